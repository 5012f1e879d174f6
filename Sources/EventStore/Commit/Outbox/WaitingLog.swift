/// The commits that wait in a replica's outbox. They form a small log of their own, which has a gap up to the confirmed position
/// that they follow. It only grows: a sync replaces it by another.
final class WaitingLog: Sendable {
    let number: Int
    let base: Int
    let folder: Folder
    let index: Index

    private let writer: LogWriter
    private let ends: EndFinder
    private let files: LogFiles
    /// It knows the history point of its end, which saves reading that back.
    private let latest = Guarded<WaitingTail?>(nil)
    private let unindexed = Guarded(0)

    init(numbered number: Int, after base: Int, beside log: OpenLog) {
        self.number = number
        self.base = base
        folder = log.folder.part(named: OutboxRecord.prefix(number))
        index = Index(in: folder, diagnostics: log.diagnostics)
        writer = LogWriter(folder, lock: log.lock, segmentBytes: .max, diagnostics: log.diagnostics)
        ends = EndFinder(folder, lock: log.lock, writer: writer)
        files = LogFiles(in: folder, durableEnd: ends.file)
    }

    /// Writes its first segment, for the store whose confirmed log this is. The caller holds the lock.
    ///
    /// - Parameter fill: Adds frames after the gap.
    func create(beside log: LogReader, names: NameCatalog, fill: (SegmentDraft) throws -> Void = { _ in }) throws {
        let header = SegmentHeader(
            store: log.storeID, id: folder.files.random(), recorded: try log.latestRecorded(),
            features: [.replica, .eventNames])
        let draft = try SegmentDraft(header, in: folder)
        if !names.families.isEmpty { try draft.append(names.frame(before: 1)) }
        try draft.appendGap(through: base)
        try fill(draft)
        try draft.publish()
    }

    // MARK: Reading

    /// The commits that any process has acknowledged. Their files are open, so a sync does not disturb the reader.
    func tail(isUnderLock: Bool = false) throws -> WaitingTail {
        guard isUnderLock else { return try tail(at: ends.find()) }
        guard let active = try ends.file.read()?.active else { throw EventStoreError.overtaken }
        return try tail(at: active)
    }

    func view(of tail: WaitingTail, after confirmed: LogView) -> LogView {
        LogView(
            log: confirmed.log.followed(by: tail), context: confirmed.context, waitingIndex: index,
            isUnderLock: confirmed.isUnderLock)
    }

    private func tail(at active: ActiveSegment, endingAt end: HistoryPoint? = nil) throws -> WaitingTail {
        if let known = latest.withLock({ $0 }), known.log.active.end.lastChecksum == active.end.lastChecksum,
            known.log.position == active.end.position
        {
            return known
        }
        try active.segment.requireKey(in: folder)
        let tail = WaitingTail(LogReader(active, from: files), numbered: number, after: base, endingAt: end)
        try tail.log.holdFiles()
        latest.withLock { $0 = tail }
        return tail
    }

    // MARK: Writing, under the lock

    var hasResumed: Bool { writer.activeIfResumed != nil }

    /// Recovers if need be, and returns the view that the next commit follows.
    func resume(after confirmed: LogView) throws -> LogView {
        try writer.resume()
        return view(of: try tail(at: writer.active), after: confirmed)
    }

    /// Returns once the commits are durable.
    func append(_ events: Placement) throws {
        try writer.remember(events.names?.families ?? [])
        let last = events.commits[events.commits.count - 1]
        try writer.writeCommits(events.framesWithTickets(), endingWith: last)
        unindexed.withLock { $0 += writer.takeBacklog().unindexed }
        let end = HistoryPoint(position: writer.active.end.position, commit: last.identity)
        // The commits are stored, so they must be acknowledged. Whoever reads next meets the same trouble.
        _ = try? tail(at: writer.active, endingAt: end)
    }

    /// Saves the index, if this handle has written at least this much since it last did.
    func saveIndex(ifLacking limit: Int) throws {
        guard unindexed.withLock({ $0 >= limit ? exchange(&$0, with: 0) : 0 }) > 0 else { return }
        try index.save(through: tail().log)
    }
}
