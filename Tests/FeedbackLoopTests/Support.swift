import FeedbackLoop
import Synchronization

/// Collects values from any thread.
final class Collected<Value: Sendable>: Sendable {
    private let storage = Mutex<[Value]>([])

    var values: [Value] { storage.withLock { $0 } }

    func add(_ value: Value) { storage.withLock { $0.append(value) } }
}

/// Holds tasks back until it is opened. It ignores cancellation, like an effect that never checks for it.
final class Gate: Sendable {
    private let waiting = Mutex<[CheckedContinuation<Void, Never>]?>([])

    func open() {
        for waiter in waiting.withLock({ $0.take() }) ?? [] { waiter.resume() }
    }

    func pass() async {
        await withCheckedContinuation { waiter in
            if waiting.withLock({ $0?.append(waiter) }) == nil { waiter.resume() }
        }
    }
}

struct Failure: Error {}

extension Loop {
    @discardableResult
    func reaches(_ condition: @Sendable (State) -> Bool) async -> State? {
        for await state in states where condition(state) { return state }
        return nil
    }
}

/// A loop whose state is the events that it has reduced.
func listLoop() -> Loop<[Int], Int> { Loop(initial: []) { $0.append($1) } }

extension Effect {
    /// Runs until it is cancelled, and opens a gate when it starts and another when it ends.
    static func endless(started: Gate, cancelled: Gate) -> Effect {
        .run { _ in
            started.open()
            await withTaskCancellationHandler(operation: cancelled.pass, onCancel: cancelled.open)
        }
    }
}
