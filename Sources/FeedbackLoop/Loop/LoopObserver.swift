/// Hears a loop's whole life: a state to begin with, every reduction after it, and the end.
package final class LoopObserver<State: Sendable, Event: Sendable>: Sendable {
    /// Runs while the loop's state is locked, so it must not call the loop.
    let began: @Sendable (State) -> Void
    let reduced: @Sendable (Event, State) -> Void
    let stopped: @Sendable () -> Void

    package init(
        began: @escaping @Sendable (State) -> Void = { _ in },
        reduced: @escaping @Sendable (Event, State) -> Void,
        stopped: @escaping @Sendable () -> Void = {}
    ) {
        self.began = began
        self.reduced = reduced
        self.stopped = stopped
    }
}
