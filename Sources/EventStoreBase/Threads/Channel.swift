import Dispatch

/// A bounded queue from one thread to another. Both ends block, so neither belongs on the cooperative pool.
///
/// The receiver takes everything that waits at once, and brings back what it has used. So small elements cost one
/// wake-up for hundreds of them, and the sender can fill their memory again, or free it on the thread that made it.
package final class Channel<Element: Sendable>: Sendable {
    /// The receiver has gone.
    package struct Closed: Error {}

    private struct State {
        var waiting: [Element] = []
        var waitingBytes = 0
        var used: [Element] = []
        var ending: Result<Void, any Error>?
        var isClosed = false
        var senderSleeps = false
        var receiverSleeps = false
    }

    /// A sender that has this many spares to take needs no more.
    private static var sparesKept: Int { 16 }

    private let capacity: Int
    private let capacityBytes: Int
    private let state = Guarded(State())
    private let hasRoom = DispatchSemaphore(value: 0)
    private let hasNews = DispatchSemaphore(value: 0)

    /// The channel is full once this many elements, or this many bytes, are waiting.
    package init(capacity: Int, bytes: Int = .max) {
        self.capacity = capacity
        capacityBytes = bytes
    }

    /// Runs the sender on a thread of its own. The channel finishes as it does.
    package func fill(by send: @escaping @Sendable () throws -> Void) {
        Executor.start { self.finish(Result(catching: send)) }
    }

    /// Whether the receiver has yet to take something.
    package var hasBacklog: Bool { state.withLock { !$0.waiting.isEmpty } }

    /// Adds an element, and then waits if the channel is full. Returns one that the receiver has used, if there is one.
    @discardableResult
    package func send(_ element: Element, bytes: Int = 0) throws -> Element? {
        let (mustWait, spare) = try state.withLock { state in
            guard !state.isClosed else { throw Closed() }
            state.waiting.append(element)
            state.waitingBytes += bytes
            wake(&state.receiverSleeps, hasNews)
            state.senderSleeps = state.waiting.count >= capacity || state.waitingBytes >= capacityBytes
            return (state.senderSleeps, state.used.popLast())
        }
        if mustWait { hasRoom.wait() }
        return spare
    }

    /// Says that nothing more will be sent. The receiver meets a failure after everything that was sent before it.
    package func finish(_ ending: Result<Void, any Error>) {
        state.withLock { state in
            state.ending = ending
            wake(&state.receiverSleeps, hasNews)
        }
    }

    /// Waits for elements, and takes them all, in order. Returns nil after the last.
    package func receive(returning used: consuming [Element] = []) throws -> [Element]? {
        while true {
            let (taken, ending) = state.withLock { state in
                if state.used.count < Self.sparesKept { state.used += used }
                used = []
                let taken = exchange(&state.waiting, with: [])
                state.waitingBytes = 0
                state.receiverSleeps = taken.isEmpty && state.ending == nil
                wake(&state.senderSleeps, hasRoom)
                return (taken, state.ending)
            }
            if !taken.isEmpty { return taken }
            if try ending?.get() != nil { return nil }
            hasNews.wait()
        }
    }

    /// Says that nothing more will be received. The sender's next `send` throws `Closed`.
    package func close() {
        state.withLock { state in
            state.isClosed = true
            wake(&state.senderSleeps, hasRoom)
        }
    }

    private func wake(_ sleeps: inout Bool, _ semaphore: DispatchSemaphore) {
        if exchange(&sleeps, with: false) { semaphore.signal() }
    }
}
