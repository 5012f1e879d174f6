import EventFormats
import EventStore

/// A session without its users' text, and an account of what was left in it.
public struct Redaction: Sendable, CustomStringConvertible {
    /// Something of the original that the redacted session still shows.
    public struct Kept: Hashable, Sendable {
        /// Why it was kept. Later versions may add reasons.
        public struct Reason: Hashable, Sendable, CustomStringConvertible {
            /// The reason's name.
            public let description: String

            /// The caller named the field or the word.
            public static let named = Reason(description: "named")
            /// The Swift type takes no other text there, as an enum does not, or no other start or end.
            public static let type = Reason(description: "type")
            /// The Swift type takes no other key there, as a struct does not.
            public static let key = Reason(description: "key")
            /// A server's filter or an entity's prefix names this stream or tag.
            public static let filter = Reason(description: "filter")
            /// The servers gave this very text in the redacted session, before an input repeated it.
            public static let madeByServers = Reason(description: "madeByServers")
            /// The stand-ins have the length and punctuation of the originals.
            public static let shape = Reason(description: "shape")
            /// Times stay unless their field is named.
            public static let time = Reason(description: "time")
            /// The failure needs these numbers, or the servers trap without them.
            public static let number = Reason(description: "number")
        }

        /// The field, as in `data.priority` or `state.accounts.*.currency`.
        public let field: String
        /// Why it was kept.
        public let reason: Reason
        /// The texts that were kept, sorted. Empty for shapes, times and numbers.
        public let values: [String]
    }

    /// The redacted session. It is held in memory.
    public let session: Session

    /// What was kept, by field.
    public let kept: [Kept]

    /// The names to keep or replace that matched nothing in this session.
    public let unmatchedNames: [String]

    /// The recorded position of the first input whose responses are now of other types than the recorded ones.
    ///
    /// Either the servers have changed, or they look for a text that was replaced. Name that text as one to keep.
    public let firstChangedInput: Int?

    /// Whether the redacted session still fails in the same way. Nil if there was no failure to look for.
    public internal(set) var failureSurvived: Bool?

    /// What was kept, and then any warnings, on a line each.
    public var description: String { (keptLines + warnings).joined(separator: "\n") }

    package var keptLines: [String] {
        func list(_ items: some Sequence<String>) -> String {
            Set(items).sorted().map { $0.shortened(to: 60) }.joined(separator: ", ")
        }
        func line(_ reason: Kept.Reason, _ title: String, _ items: (Kept) -> [String]) -> String? {
            let items = kept.filter { $0.reason == reason }.flatMap(items)
            return items.isEmpty ? nil : "Kept \(title): \(list(items))"
        }
        let quoted = { (kept: Kept) in kept.values.map { JSON.string($0).description } }
        return [
            line(.named, "as named, in") { [$0.field] }, line(.type, "because the types need them", quoted),
            line(.key, "as keys", \.values), line(.filter, "so that the servers still hear them", quoted),
            line(.madeByServers, "as the servers' own words", quoted),
            line(.shape, "the length and punctuation of") { [$0.field] }, line(.time, "the times in") { [$0.field] },
            line(.number, "for the failure, the numbers in") { [$0.field] },
        ].compactMap(\.self)
    }

    package var warnings: [String] {
        let advice = "Name the field or the word that the servers look for as one to keep."
        return [
            unmatchedNames.isEmpty ? nil : "Nothing in the session is named \(unmatchedNames.joined(separator: ", ")).",
            firstChangedInput.map { "From position \($0) on, the servers answer otherwise than in the recording." },
            failureSurvived == false ? "The failure did not survive the redaction. \(advice)" : nil,
        ].compactMap(\.self)
    }
}
