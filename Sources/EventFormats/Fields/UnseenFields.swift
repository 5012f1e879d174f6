import EventStore

/// Notices fields that no event has. A mistyped one would otherwise filter nothing, or everything, in silence.
struct UnseenFields {
    private static let sampledRuns = 50

    private var unseen: [Field]
    /// The fields of some of the events, for suggestions.
    private var known: Set<String> = []
    private var runs = 0

    init(_ fields: [Field]) {
        unseen = Set(fields.filter { !$0.path.text.isEmpty }).sorted { $0.description < $1.description }
    }

    /// Each field that no event so far has had, with the one that may be meant. There is none before the first event.
    var found: [(field: Field, suggestion: String?)] {
        guard runs > 0 else { return [] }
        return unseen.map { field in
            // The root is the same in all of them, and would make any two names look alike.
            let prefix = field.root.rawValue + "."
            let paths = known.filter { $0.hasPrefix(prefix) }.map { String($0.dropFirst(prefix.count)) }
            return (field, Suggestion.closest(to: field.path.text, among: paths).map { prefix + $0 })
        }
    }

    /// It costs nothing once every field has been seen.
    mutating func see(_ run: EventRun) {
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
