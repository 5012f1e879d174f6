/// Tells its owner when it has not been used for a moment. It ticks only from a use until then, so idling costs nothing.
final class IdleWatch: Sendable {
    /// Is told whether there has been no use since the last tick. Returns false if it must be called again regardless.
    typealias Handler = @Sendable (_ isIdle: Bool) -> Bool

    private struct State {
        var handler: Handler?
        var wasUsed = false
        var isTicking = false
    }

    /// Long enough that opening files again is a negligible share of any work that pauses this long.
    private static var interval: Duration { .milliseconds(250) }

    private let state = Guarded(State())

    func onTick(_ handler: @escaping Handler) { state.withLock { $0.handler = handler } }

    func noteUse() {
        let wasTicking = state.withLock { state in
            state.wasUsed = true
            return exchange(&state.isTicking, with: true)
        }
        if !wasTicking { scheduleTick() }
    }

    private func scheduleTick() { Executor.start(after: Self.interval) { [weak self] in self?.tick() } }

    private func tick() {
        let (handler, isIdle) = state.withLock { ($0.handler, !exchange(&$0.wasUsed, with: false)) }
        let isDone = handler?(isIdle) != false && isIdle
        let goesOn = state.withLock { state in
            state.isTicking = !isDone || state.wasUsed
            return state.isTicking
        }
        if goesOn { scheduleTick() }
    }
}
