extension EventLog {
    /// The matching events that the log holds when iteration begins. Cancelling the task throws.
    public func read(_ query: Query = .all) -> EventSequence {
        store.types.check(untyped: query)
        return EventSequence(store: store, query: query, follows: false)
    }

    /// The matching events so far, and then those that any process commits, with no gap and no repeat.
    ///
    /// It ends when the task is cancelled or the log is closed, or at the query's limit or last position. It uses no CPU while it waits.
    public func follow(_ query: Query = .all) -> EventSequence {
        store.types.check(untyped: query)
        return EventSequence(store: store, query: query, follows: true)
    }

    /// The position of the last event, or 0 if there is none.
    public var position: Int {
        get async throws { try await Executor.run { [store] in try store.view().position } }
    }

    /// The first position that has not been pruned. It is 1 until the log is first pruned.
    public var firstPosition: Int {
        get async throws { try await withView { try $0.firstPosition } }
    }

    /// The version of the stream's last event, or 0 if it has none.
    public func version(of stream: String) async throws -> Int {
        try await Executor.run { [store] in try store.log.againIfAltered { try store.view().version(of: stream) } }
    }

    /// The streams whose name starts with `prefix`, sorted by their UTF-8 bytes.
    public func streams(prefix: String = "") async throws -> [StreamSummary] {
        try await withView { try $0.streams(prefix: prefix) }
    }

    /// Runs `body` off the cooperative pool, on the log as it is now. All its reads see the same commits.
    ///
    /// Once the task is cancelled, they throw `CancellationError`.
    public func withView<Result: Sendable>(_ body: @escaping @Sendable (LogView) throws -> Result) async throws
        -> Result
    {
        try await Executor.runCancellably { [store] in try body(store.view()) }
    }
}

/// Events from a log. They are read as they are asked for, so a slow reader holds a bounded amount of memory.
public struct EventSequence: AsyncSequence, Sendable {
    let store: Store
    let query: Query
    let follows: Bool

    /// Starts reading anew.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(feed: Feed(self)) }

    /// Reads for one task.
    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let feed: Feed
        private var run: EventRun?
        private var (index, count) = (0, 0)

        fileprivate init(feed: Feed) { self.feed = feed }

        /// The next event, or nil at the end.
        @inlinable public mutating func next(isolation actor: isolated (any Actor)?) async throws -> RecordedEvent? {
            if let event = nextIfReady() { return event }
            return try await refill(isolation: actor)
        }

        /// The next event, or nil at the end.
        @inlinable public mutating func next() async throws -> RecordedEvent? { try await next(isolation: nil) }

        @usableFromInline mutating func nextIfReady() -> RecordedEvent? {
            guard index < count else { return nil }
            defer { index += 1 }
            return run?[index]
        }

        @usableFromInline mutating func refill(isolation: isolated (any Actor)?) async throws -> RecordedEvent? {
            run = try await feed.nextRun(isolation: isolation)
            (index, count) = (0, run?.count ?? 0)
            return nextIfReady()
        }
    }
}

/// Scans one view after another.
///
/// Sendable because one task drives it, and waits while another thread does its blocking work.
private final class Feed: @unchecked Sendable {
    private let source: EventSequence
    private var scan: Scan?
    /// What is left to read after the current scan. Nil if nothing is.
    private var rest: Query?
    private var deliveredCount = 0
    private var hasScanned = false
    private var signal: Signal?
    private var seenChanges = 0

    init(_ source: EventSequence) {
        self.source = source
        rest = source.query
    }

    func nextRun(isolation: isolated (any Actor)?) async throws -> EventRun? {
        guard !source.follows || !source.query.isBackward else {
            throw EventStoreError(.invalidInput, "A backward query cannot be followed.")
        }
        while !Task.isCancelled {
            var run = scan?.nextIfReady()
            if run == nil, rest == nil, scan?.isFinished != false { return nil }
            do {
                if run == nil { run = try await Executor.runCancellably { try self.read() } }
            } catch  where source.follows && (Task.isCancelled || source.store.isClosed) {
                (scan, rest, signal) = (nil, nil, nil)
                return nil
            }
            deliveredCount += run?.count ?? 0
            guard run == nil, rest != nil, let signal else { return run }
            await signal.wait(beyond: seenChanges)
        }
        // A read that ended in silence would pass for a complete one.
        if source.follows { return nil } else { throw CancellationError() }
    }

    /// Nil once a scan of the latest view has nothing more.
    private func read() throws -> EventRun? {
        try source.store.requireOpen()
        let run = try readOneRun()
        scan?.readyMore()
        return run
    }

    private func readOneRun() throws -> EventRun? {
        if let run = try scan?.next() { return run }
        scan = nil
        if deliveredCount == source.query.maximumCount { rest = nil }
        guard let query = rest else { return nil }
        if source.follows && signal == nil { signal = source.store.changes() }
        seenChanges = signal?.count ?? 0
        let view = try source.store.view()
        if hasScanned {
            try view.requireUnpruned(query, for: "The follower", advice: "It fell too far behind.")
        } else {
            try view.warnIfPruned(query)
        }
        hasScanned = true
        scan = view.scan(query.limit(source.query.maximumCount - deliveredCount))
        scan?.jobBytes *= 2
        rest = source.follows && view.position < query.upperPosition ? query.after(view.position) : nil
        return try scan?.next()
    }
}
