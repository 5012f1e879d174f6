/// Lists a loop's feedbacks one a line, with `if`, `switch` and `for`.
@resultBuilder
public struct FeedbackBuilder<State: Sendable, Event: Sendable> {
    /// The feedbacks listed so far.
    public typealias Feedbacks = [Feedback<State, Event>]

    /// One feedback.
    public static func buildExpression(_ feedback: Feedback<State, Event>) -> Feedbacks { [feedback] }

    /// The lines of a block, in order.
    public static func buildBlock(_ lines: Feedbacks...) -> Feedbacks { buildArray(lines) }

    /// An `if` without an `else`.
    public static func buildOptional(_ feedbacks: Feedbacks?) -> Feedbacks { feedbacks ?? [] }

    /// The first branch of a choice.
    public static func buildEither(first feedbacks: Feedbacks) -> Feedbacks { feedbacks }

    /// The second branch of a choice.
    public static func buildEither(second feedbacks: Feedbacks) -> Feedbacks { feedbacks }

    /// The rounds of a `for`.
    public static func buildArray(_ rounds: [Feedbacks]) -> Feedbacks { rounds.flatMap { $0 } }
}
