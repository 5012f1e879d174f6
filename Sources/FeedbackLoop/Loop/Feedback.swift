/// What a feedback does with its running effect when a new state arrives.
public struct FeedbackStrategy: Sendable, Hashable {
    let cancelsOnNewState: Bool

    /// Cancels the effect, and drops those of its events that have not been reduced yet.
    public static let cancel = FeedbackStrategy(cancelsOnNewState: true)

    /// Lets the effect finish beside the new one, and delivers the events of both.
    public static let `continue` = FeedbackStrategy(cancelsOnNewState: false)
}

/// Turns a loop's states into effects, whose events lead to the next states.
///
///     Feedback(on: \.query, using: api) { query, api in
///         .task { .found(try await api.search(query)) }
///     }
///     .filter { $0.isOnline }
///
/// A feedback sees the initial state and each later one, in order. Its closure runs between two reductions, so slow
/// work belongs inside the ``Effect`` that it returns.
public struct Feedback<State: Sendable, Event: Sendable>: Sendable {
    typealias Focus = any Equatable & Sendable

    let strategy: FeedbackStrategy
    let effect: @Sendable (State) -> Effect<Event>
    /// The part of the state whose changes matter, or `nil` when every state does.
    private(set) var focus: @Sendable (State) -> Focus? = { _ in nil }
    private(set) var accepts: @Sendable (State) -> Bool = { _ in true }

    /// A feedback that reacts to every state.
    public init(strategy: FeedbackStrategy = .cancel, _ effect: @escaping @Sendable (State) -> Effect<Event>) {
        self.strategy = strategy
        self.effect = effect
    }

    /// A feedback that reacts only when one part of the state changes. Other changes leave its effect running.
    public init<Value: Equatable & Sendable>(
        on keyPath: any KeyPath<State, Value> & Sendable,
        strategy: FeedbackStrategy = .cancel,
        _ effect: @escaping @Sendable (Value) -> Effect<Event>
    ) {
        self.init(strategy: strategy) { effect($0[keyPath: keyPath]) }
        focus = { .some($0[keyPath: keyPath]) }
    }

    /// A feedback that reacts to every state, and is handed what it needs from the outside world.
    public init<Dependencies: Sendable>(
        using dependencies: Dependencies,
        strategy: FeedbackStrategy = .cancel,
        _ effect: @escaping @Sendable (State, Dependencies) -> Effect<Event>
    ) {
        self.init(strategy: strategy) { effect($0, dependencies) }
    }

    /// A feedback that reacts to one part of the state, and is handed what it needs from the outside world.
    public init<Value: Equatable & Sendable, Dependencies: Sendable>(
        on keyPath: any KeyPath<State, Value> & Sendable,
        using dependencies: Dependencies,
        strategy: FeedbackStrategy = .cancel,
        _ effect: @escaping @Sendable (Value, Dependencies) -> Effect<Event>
    ) {
        self.init(on: keyPath, strategy: strategy) { effect($0, dependencies) }
    }

    /// A feedback that starts one effect with the loop and keeps it, whatever the state: a timer, a socket, a keyboard.
    public static func source(_ effect: Effect<Event>) -> Feedback {
        var feedback = Feedback { _ in effect }
        feedback.focus = { _ in true }
        return feedback
    }

    /// Starts effects only for states that pass a test.
    ///
    /// Under ``FeedbackStrategy/cancel`` a state that fails also cancels the running effect. The next state that
    /// passes starts a new one, even if the part in focus has not changed.
    public func filter(_ isIncluded: @escaping @Sendable (State) -> Bool) -> Feedback {
        var filtered = self
        filtered.accepts = { [accepts] in accepts($0) && isIncluded($0) }
        return filtered
    }
}
