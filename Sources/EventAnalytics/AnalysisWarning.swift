/// A reason to doubt that an answer is to the question that was meant. See ``Analysis/onWarning``.
public struct AnalysisWarning: Hashable, Sendable, CustomStringConvertible {
    /// What it is about. Later versions may add kinds.
    public struct Kind: Hashable, Sendable, CustomStringConvertible {
        /// The kind's name.
        public let description: String

        /// A test is on a field that none of the events has.
        public static let unknownField = Kind(description: "unknownField")
        /// Strings that look like numbers were not read as numbers. See ``Analysis/decimalMark``.
        public static let unreadNumbers = Kind(description: "unreadNumbers")
        /// Strings with digits, such as `12 kg`, are no numbers with any decimal mark. Or a test compares numbers with
        /// such text, as `data.total>1,000` does.
        public static let notNumbers = Kind(description: "notNumbers")
        /// Amounts with different currency signs were taken as numbers of one kind.
        public static let mixedCurrencies = Kind(description: "mixedCurrencies")
        /// Events of a former name or schema version were counted as they are stored. See ``Analysis/domainEvents``.
        public static let oldEvents = Kind(description: "oldEvents")
        /// No selected event fills a step of a funnel, or starts a path.
        public static let emptyStep = Kind(description: "emptyStep")
        /// Events fill a step of a funnel, but none of them has an actor. See ``Analysis/alias``.
        public static let stepWithoutActors = Kind(description: "stepWithoutActors")
        /// Actors are streams, and some events were loaded without one. They all count as one actor.
        public static let defaultStream = Kind(description: "defaultStream")
    }

    /// What it is about.
    public let kind: Kind
    /// The explanation for people. Its wording may change.
    public let message: String

    /// The same as `message`.
    public var description: String { message }
}
