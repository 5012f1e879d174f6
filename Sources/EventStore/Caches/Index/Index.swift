/// Says in which buckets of positions a stream, type, tag or id may occur.
///
/// It is a cache: a chain of runs on disk, each about half the size of the one before, and entries in memory for the
/// rest of the log. Any handle may extend the chain, and whatever is missing or wrong is read from the log again.
final class Index: Cache {
    private let state: Guarded<IndexState>
    /// Held for a whole save or discard, and taken before `state`.
    private let upkeep = Guarded(Turn())

    private let folder: Folder

    init(in store: Folder, diagnostics: Diagnostics) {
        folder = store.index
        state = Guarded(IndexState(folder: store.index, diagnostics: diagnostics))
    }

    var name: String { "index" }
    var holdsEventData: Bool { false }

    func byteCount() throws -> Int { try folder.byteCount() }

    /// Runs `body` with an index that covers at least what `log` shows.
    func consult<Result: Sendable>(for log: LogReader, _ body: (borrowing IndexState) throws -> Result) throws -> Result
    {
        try state.withLock { state in
            try state.droppingUnreadableRuns { state in
                try state.catchUp(to: log)
                return try body(state)
            }
        }
    }

    /// Brings the runs on disk up to the log, unless so little is missing that reading it again costs next to nothing.
    ///
    /// A merge takes as long as its runs are large, so others may consult the index meanwhile.
    func save(through log: LogReader) throws {
        try upkeep.withLock { _ in
            for _ in 0..<IndexState.attemptLimit {
                guard let merge = try state.withLock({ try $0.mergeIfWorthwhile(through: log) }) else { return }
                do {
                    // Another process may discard the index, and the new run's file with it.
                    guard let chain = try unlessMissing({ try merge.write() }) else { continue }
                    return state.withLock { $0.finish(merge, with: chain) }
                } catch let run as IndexRun.Unreadable {
                    state.withLock { $0.drop(run) }
                }
            }
        }
    }

    func closeFiles() { state.withLock { $0.forget() } }

    func discard() throws {
        try upkeep.withLock { _ in try state.withLock { try $0.discard() } }
    }
}
