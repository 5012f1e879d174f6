/// Wakes a handle's subscriptions when the store may have changed. They share one signal, and it watches the folder only
/// while one of them holds it.
final class ChangeWatch: Sendable {
    private struct State { weak var signal: Signal? }

    private let folder: Folder
    private let peers: Peers?
    private let state = Guarded(State())

    init(_ folder: Folder, peers: Peers?) {
        self.folder = folder
        self.peers = peers
    }

    func signal() -> Signal {
        state.withLock { state in
            let signal = state.signal ?? makeSignal()
            state.signal = signal
            return signal
        }
    }

    func wakeAll() { state.withLock { $0.signal }?.fire() }

    /// Stops watching, and wakes the subscriptions so that they find the log closed.
    func close() {
        let signal = state.withLock { $0.signal.take() }
        signal?.keep([])
        signal?.fire()
    }

    private func makeSignal() -> Signal {
        let signal = Signal()
        let fire: @Sendable () -> Void = { [weak signal] in signal?.fire() }
        signal.keep([folder.files.watch(folder.path, onChange: fire), peers?.watch(onChange: fire)].compactMap(\.self))
        return signal
    }
}
