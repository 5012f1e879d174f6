import EventStore

/// Notices fields that no event has. A mistyped one would otherwise filter nothing, or everything, in silence.
package struct UnseenFields {
    private static let sampledRuns = 50

    private var unseen: [Field]
    /// The fields of some of the events, for suggestions.
    private var known: Set<String> = []
    private var runs = 0

    private let readsParts: Bool

    /// - Parameter readsParts: Whether the reader takes the log in parts. It will often meet one without a rare field, so only a
    ///   likely slip counts then.
    package init(_ fields: [Field], readsParts: Bool) {
        self.readsParts = readsParts
        unseen = Set(fields.filter { !$0.path.text.isEmpty }).sorted { $0.description < $1.description }
    }

    /// Names each field that no event so far has had, once. There is none before the first event.
    package mutating func takeWarnings() -> [String] {
        guard runs > 0 else { return [] }
        return exchange(&unseen, with: []).compactMap { field in
            // The root is the same in all of them, and would make any two names look alike.
            let prefix = field.root.rawValue + "."
            let paths = known.filter { $0.hasPrefix(prefix) }.map { String($0.dropFirst(prefix.count)) }
            let hint = Suggestion.closest(to: field.path.text, among: paths).map { "; did you mean \(prefix + $0)?" }
            return readsParts && hint == nil ? nil : "no event that was read has \(field)\(hint ?? "")"
        }
    }

    /// It costs nothing once every field has been seen.
    package mutating func see(_ run: EventRun) {
        guard !unseen.isEmpty, run.count > 0 else { return }
        var scratch = ByteBuffer()
        unseen.removeAll { field in run.contains { field.value(in: $0, scratch: &scratch) != nil } }
        runs += 1
        guard !unseen.isEmpty, runs <= Self.sampledRuns else { return }
        for event in run.prefix(20) {
            for (root, json) in [(Field.Root.data, event.dataBytes), (.metadata, event.metadataBytes)]
            where !json.isEmpty && known.count < 10_000 {
                known.formUnion(JSONPath.some(in: JSONSlice(validated: json)).map { "\(root).\($0)" })
            }
        }
    }
}
