import Dispatch

/// Wakes a handle's followers when a store may have changed. They share one, which watches only while they hold it.
///
/// To miss nothing, a follower takes `count`, then looks at the log, then waits for a higher count.
final class ChangeSignal: Sendable {
    struct Holder {
        weak var signal: ChangeSignal?
        /// A blocking follower has no object of its own to keep the signal between its waits.
        var kept: ChangeSignal?
    }

    private struct State {
        var count = 0
        var nextTicket = 0
        var waiters: [Int: @Sendable () -> Void] = [:]
        var watches: [any AnyObject & Sendable] = []
    }

    private let state = Guarded(State())

    init(watching folder: Folder, and peers: Peers?) {
        let fire: @Sendable () -> Void = { [weak self] in self?.fire() }
        let watches = [folder.files.watch(folder.path, onChange: fire), peers?.watch(onChange: fire)].compactMap(\.self)
        state.withLock { $0.watches = watches }
    }

    var count: Int { state.withLock { $0.count } }

    func fire() {
        let waiters = state.withLock { state in
            defer { (state.count, state.waiters) = (state.count + 1, [:]) }
            return state.waiters.values
        }
        for wake in waiters { wake() }
    }

    /// Also returns when the task is cancelled.
    func wait(beyond seen: Int) async {
        let ticket = newTicket()
        await withTaskCancellationHandler {
            await withCheckedContinuation { continuation in
                register(ticket, beyond: seen) { continuation.resume() }
            }
        } onCancel: {
            state.withLock { $0.waiters.removeValue(forKey: ticket) }?()
        }
    }

    func block(beyond seen: Int) {
        let semaphore = DispatchSemaphore(value: 0)
        register(newTicket(), beyond: seen) { semaphore.signal() }
        semaphore.wait()
    }

    private func newTicket() -> Int {
        state.withLock { state in
            state.nextTicket += 1
            return state.nextTicket
        }
    }

    private func register(_ ticket: Int, beyond seen: Int, _ wake: @escaping @Sendable () -> Void) {
        let isWaiting = state.withLock { state in
            guard state.count == seen, !Task.isCancelled else { return false }
            state.waiters[ticket] = wake
            return true
        }
        if !isWaiting { wake() }
    }
}

extension Store {
    func changes() -> ChangeSignal {
        changeSignal.withLock { holder in
            let signal = holder.signal ?? ChangeSignal(watching: folder, and: link?.peers)
            holder.signal = signal
            return signal
        }
    }

    /// Blocks, using no CPU, until the log has grown past `position`.
    package func wait(after position: Int) throws -> LogView {
        let signal = changes()
        changeSignal.withLock { $0.kept = signal }
        while true {
            let (seen, view) = (signal.count, try view())
            if view.position > position { return view }
            signal.block(beyond: seen)
        }
    }
}
