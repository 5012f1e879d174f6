/// The work that commits leave for later: extending the index, and repacking and merging sealed segments.
///
/// None of it is needed for a correct log. If it fails, that is reported, and it is tried again after later commits.
final class BackgroundWork: Sendable {
    /// The index is saved once it lacks this many events, so that a busy handle does not write many small runs.
    private static var unindexedWhileOpen: Int { 1 << 16 }
    /// Fewer than this cost the next process less to index than to load.
    private static var unindexedAtClose: Int { 2048 }

    private let compactor: Compactor
    private let reserve: ReservedSpace
    /// Nil in a simulation, where the work runs on the thread that caused it.
    private let lane: Lane?
    private let state = Guarded((due: LogWriter.Backlog(), isScheduled: false))
    /// Where the next look at the sealed segments starts, so that its cost does not grow with their number.
    private let unsettledFrom = Guarded(1)

    init(_ compactor: Compactor, reserve: ReservedSpace, usesThread: Bool) {
        self.compactor = compactor
        self.reserve = reserve
        lane = usesThread ? Lane() : nil
    }

    /// Call this without the lock.
    func add(_ backlog: LogWriter.Backlog) {
        let mustSchedule = state.withLock { state in
            state.due.unindexed += backlog.unindexed
            state.due.hasSealedSegment = state.due.hasSealedSegment || backlog.hasSealedSegment
            guard !state.isScheduled, state.due.hasSealedSegment || state.due.unindexed >= Self.unindexedWhileOpen
            else { return false }
            state.isScheduled = true
            return true
        }
        guard mustSchedule else { return }
        if let lane { lane.add { self.run() } } else { run() }
    }

    /// Waits for work that is under way, and does what else is worth sparing the next process.
    func finish() {
        lane?.waitUntilDone()
        if state.withLock({ $0.due.unindexed >= Self.unindexedAtClose }) { run() }
    }

    private func run() {
        let due = state.withLock { state in
            state.isScheduled = false
            return exchange(&state.due, with: LogWriter.Backlog())
        }
        let diagnostics = compactor.gate.log.diagnostics
        // Another process may discard the index meanwhile, and the new file with it.
        if due.unindexed > 0 {
            diagnostics.attempt("Saving the index") { try unlessMissing(compactor.saveIndex) ?? () }
        }
        guard due.hasSealedSegment else { return }
        diagnostics.attempt("Setting room aside", reserve.restore)
        diagnostics.attempt("Repacking") {
            let next = try compactor.repackSealedSegments(from: unsettledFrom.withLock { $0 }, isAskedFor: false)
            unsettledFrom.withLock { $0 = next }
        }
    }
}
