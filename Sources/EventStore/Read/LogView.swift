/// What all views of one handle share.
final class ViewContext: Sendable {
    let caches: Caches
    let types: TypeRegistry
    let subjects = SubjectVerdicts()
    let diagnostics: Diagnostics
    let files: any FileSystem
    let isReadOnly: Bool
    let now: @Sendable () -> Timestamp
    private let playedBuild: String?

    var build: String { playedBuild ?? Build.running }

    init(
        caches: Caches, diagnostics: Diagnostics, files: any FileSystem, isReadOnly: Bool,
        build: String?, now: @escaping @Sendable () -> Timestamp
    ) {
        self.now = now
        playedBuild = build
        self.caches = caches
        self.diagnostics = diagnostics
        self.files = files
        self.isReadOnly = isReadOnly
        types = TypeRegistry(reportingTo: diagnostics)
    }
}

/// The log at one moment. Later commits do not show in it, and neither does any part of a later erase or retraction.
///
/// ```swift
/// let (opened, closed) = try await log.withView { view in
///     (try view.events(.types("opened")), try view.events(.types("closed")))
/// }
/// ```
///
/// Its methods block, so use it within `withView`, which runs off the cooperative pool. It holds no lock.
public struct LogView: Sendable {
    private(set) var log: LogReader
    let context: ViewContext
    /// That of the events which wait in an outbox.
    var waitingIndex: Index?
    /// Whether its thread holds the store's lock, and so must not wait for it.
    var isUnderLock = false
    /// Set once `forEach` has called an app's code with an event, which running the read again would repeat.
    var hasHandedOut: Guarded<Bool>?

    /// The last position that it shows, or 0 if the log is empty.
    public var position: Int { log.position }

    /// The last position that the shared log has confirmed. On a replica, the later ones wait in its outbox, and a sync may
    /// move, change or refuse them. On any other log it is ``position``.
    public var confirmedPosition: Int { log.confirmedPosition }

    /// The same moment, without the events that wait in a replica's outbox.
    public var confirmed: LogView {
        var shorter = self
        shorter.log = log.confirmed
        return shorter
    }

    package var isReplica: Bool { log.isReplica }

    /// The time by its handle's clock.
    package var now: Timestamp { context.now() }

    /// Its end, as a place in the log's history. See ``Condition/noChanges(matching:since:)``.
    public var checkpoint: Checkpoint {
        get throws { try log.portableCheckpoint(at: position) }
    }

    /// Calls `body` with each matching event, in bounded memory. This is the fastest way to read.
    public func forEach(_ query: Query, _ body: (RecordedEvent) throws -> Void) throws {
        var scan = try scanToHandOut(query)
        while let run = try scan.next() {
            hasHandedOut?.withLock { $0 = true }
            try run.forEachEvent(body)
        }
    }

    /// All matching events.
    public func events(_ query: Query) throws -> [RecordedEvent] {
        context.types.check(untyped: query)
        try warnIfPruned(query)
        var events: [RecordedEvent] = []
        var scan = scan(query)
        while let run = try scan.next() { run.forEachEvent { events.append($0) } }
        return events
    }

    /// Events that have been handed out cannot be taken back, so the files are opened before the first.
    private func scanToHandOut(_ query: Query) throws -> Scan {
        context.types.check(untyped: query)
        try warnIfPruned(query)
        if query.maximumCount == .max { try log.holdFiles() }
        return scan(query)
    }

    /// The version of the stream's last event, or 0 if it has none.
    public func version(of stream: String) throws -> Int {
        var finder = EventFinder(self)
        return try stream.withBytes { name in
            let version = try finder.version(of: name)
            // A search passes over events that are gone, and this view's tombstones may not count them yet.
            if !isUnderLock, try log.newerTombstone(ofStream: name)?.version ?? 0 > version {
                throw EventStoreError(
                    .overtaken, "Events of \(stream.debugDescription) were removed while it was being read. Read again."
                )
            }
            return version
        }
    }

    /// Its end, for a holder that never leaves this handle.
    package var checkpointInHandle: Checkpoint {
        get throws { try log.checkpointInHandle() }
    }

    /// Whether what is made from it may be saved as a cache.
    var maySaveCaches: Bool { !context.isReadOnly && !isUnderLock && !log.epoch.isUnfinished }

    /// Tells the log's owner.
    package func warn(_ message: String) { context.diagnostics.report(Diagnostic(.warning, message)) }

    /// Without `payloads`, asking an event for its data or metadata is a bug.
    package func scan(_ query: Query, payloads: Bool = true, preparing prepare: Scan.Preparation? = nil) -> Scan {
        Scan(self, query, payloads: payloads, prepare: prepare)
    }

    package func upTo(_ position: Int) -> LogView {
        var shorter = self
        shorter.log = log.upTo(position)
        return shorter
    }

    /// The view that this one was cut from.
    var whole: LogView {
        var longer = self
        longer.log = log.whole
        return longer
    }

    /// The last position that had been recorded by `time`.
    ///
    /// A clock that was ahead leaves `recorded` in the future, where it tells nothing. From there on, the log goes up
    /// to the first event whose own time lies between `time` and `now`.
    package func position(at time: Timestamp, now: Timestamp) throws -> Int {
        func recorded(after position: Int) throws -> Timestamp? {
            var scan = self.scan(.all.after(position).limit(1), payloads: false)
            return try scan.next()?.first?.recorded
        }
        let known = try (0..<position).partitionPoint { try recorded(after: $0).map { $0 > time } ?? true }
        // With no event left to ask, the end of the log still tells when the last commit was recorded.
        guard let next = try recorded(after: known) else { return time >= log.active.end.recorded ? position : known }
        guard next > now else { return known }
        Diagnostic(recorded: next, aheadOf: now).map(context.diagnostics.reportOnce)
        guard time <= now else { return known }
        var scan = self.scan(.all.after(known), payloads: false)
        while let run = try scan.next() {
            if let later = run.first(where: { $0.time > time && $0.time <= now }) {
                return later.position - later.ordinal - 1
            }
        }
        return position
    }

    var storeID: LogID { log.storeID }

    var keys: IndexKeys { IndexKeys(store: log.storeID) }

    /// Runs `body` with an index that covers at least this view. Waiting events have one of their own, and `join` makes one
    /// answer of the two.
    func consultIndex<Result: Sendable>(
        _ body: (borrowing IndexState) throws -> Result, joining join: (Result, Result) -> Result
    ) throws -> Result {
        guard let tail = log.tail else { return try context.caches.index.consult(for: log, body) }
        let confirmed = try context.caches.index.consult(for: log.confirmed, body)
        guard position > tail.base, let waitingIndex else { return confirmed }
        return join(confirmed, try waitingIndex.consult(for: tail.log.upTo(position), body))
    }
}
