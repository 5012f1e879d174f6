/// A reason to doubt that an answer is to the question that was meant. See ``Analysis/onWarning``.
public struct AnalysisWarning: Hashable, Sendable, CustomStringConvertible {
    /// What it is about. Later versions may add kinds.
    public struct Kind: Hashable, Sendable, CustomStringConvertible {
        /// The kind's name.
        public let description: String

        /// A test is on a field that none of the events has.
        public static let unknownField = Kind(description: "unknownField")
        /// Old events were counted as they are stored, or a test names a type by a former name. See ``Analysis/domainEvents``.
        public static let oldEvents = Kind(description: "oldEvents")
        /// No selected event fills a step, or starts a path.
        public static let emptyStep = Kind(description: "emptyStep")
        /// Events fill a step, but none of them has an actor. See ``Analysis/alias``.
        public static let stepWithoutActors = Kind(description: "stepWithoutActors")
        /// Actors are streams, and some events were loaded without one. They are left out.
        public static let defaultStream = Kind(description: "defaultStream")
        /// An actor is named `undefined`, `null` or `\N`, which programs write where they know none.
        public static let placeholderActor = Kind(description: "placeholderActor")
    }

    /// What it is about.
    public let kind: Kind
    /// The explanation for people. Its wording may change.
    public let message: String
    /// Whether it is about a step whose type the log has never had.
    package var isOfUnknownStep = false

    /// The same as `message`.
    public var description: String { message }
}
