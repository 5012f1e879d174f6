import Dispatch

/// Wakes tasks and threads that wait for something to change.
///
/// To miss nothing, a waiter takes `count`, then looks at the thing, then waits for a higher count.
package final class Signal: Sendable {
    private struct State {
        var count = 0
        var nextTicket = 0
        var waiters: [Int: @Sendable () -> Void] = [:]
        var sources: [any AnyObject & Sendable] = []
    }

    private let state = Guarded(State())

    package init() {}

    package var count: Int { state.withLock { $0.count } }

    /// Keeps whatever fires this signal alive for as long as the signal is.
    package func keep(_ sources: [any AnyObject & Sendable]) { state.withLock { $0.sources = sources } }

    package func fire() {
        let waiters = state.withLock { state in
            defer {
                state.count += 1
                state.waiters = [:]
            }
            return state.waiters.values
        }
        for wake in waiters { wake() }
    }

    /// Also returns when the task is cancelled.
    package func wait(beyond seen: Int) async {
        let ticket = newTicket()
        await withTaskCancellationHandler {
            await withCheckedContinuation { continuation in
                register(ticket, beyond: seen) { continuation.resume() }
            }
        } onCancel: {
            state.withLock { $0.waiters.removeValue(forKey: ticket) }?()
        }
    }

    package func block(beyond seen: Int) {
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
