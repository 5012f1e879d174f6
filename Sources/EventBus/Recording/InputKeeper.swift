import EventStore

/// Keeps each input of a commit aside while the servers run on it, so that one which traps them leaves a trace.
///
/// An input counts as fatal only while the servers have it. They are done before the commit is written, so a process
/// that is killed during or after that write leaves no crash behind.
final class InputKeeper {
    private enum Phase {
        case idle
        case keeping
        /// The file cannot be written, as on a full disk. That must not fail a send, so inputs go without for a while.
        case failed(retryAt: ContinuousClock.Instant)
    }

    private let pending: PendingInputs
    private let stream: String
    private let store: Store
    private var phase = Phase.idle

    /// The end of the log when the bus first read it, where a session without a name begins.
    var since: Int?

    init(in store: Store, stream: String) {
        pending = PendingInputs(in: store)
        self.stream = stream
        self.store = store
    }

    /// Call this before the servers see an event of a transaction that began at the position `start`.
    func keep(_ entry: PendingInputs.Entry, after start: Int) {
        if case .failed = phase { return }
        do {
            if case .idle = phase { try pending.begin(.init(stream: stream, since: since ?? start, after: start)) }
            phase = .keeping
            try pending.write(running: entry)
        } catch {
            release()
            phase = .failed(retryAt: store.instant + .seconds(1))
            store.diagnostics.attempt("Keeping the inputs of \(stream) aside in case of a crash") { throw error }
        }
    }

    /// Call this when the servers are done with the transaction, however it ends.
    func release() {
        switch phase {
        case .idle: break
        case .keeping:
            store.diagnostics.attempt("Clearing the inputs of \(stream) that were kept aside", pending.clear)
        case .failed(let retryAt): guard store.instant >= retryAt else { return }
        }
        phase = .idle
    }
}
