import EventFormats
import EventStore

/// Looks in a log for the signs that a filter is mistyped, since one that matches nothing gives an answer that looks right.
struct FilterSurvey {
    /// Suggestions come from this many of the latest events.
    private static var sampledEvents: Int { 100_000 }

    let view: LogView
    let renames: Renames

    func has(type: String) throws -> Bool {
        let query = renames.widening(.types(type))
        var scan = view.scan(query.limit(1), payloads: false)
        return try scan.next() != nil || view.knowsPrunedNames && view.mayHavePruned(query)
    }

    /// - Parameter types: Those that no event has as they are spelled.
    func warnings(ofTypes types: [String], tests: [String]) throws -> [String] {
        guard view.position > 0 else { return [] }
        return try types.compactMap(warning(ofType:)) + tests.compactMap(warning(ofTest:))
    }

    private func warning(ofType type: String) throws -> String? {
        let isPrefix = type.hasSuffix("*")
        if isPrefix, renames.latest.values.contains(where: { $0.hasPrefix(type.dropLast()) }) { return nil }
        if isPrefix, try anyEvent(passes: FieldTest(anyOfTypes: [], orStarting: [String(type.dropLast())])) {
            return nil
        }
        var known: Set<String> = []
        var scan = view.scan(.all.backward().limit(Self.sampledEvents), payloads: false)
        while let run = try scan.next() { known.formUnion(run.lazy.map(\.type)) }
        let parts = type.split(separator: ",").map(String.init)
        let hint =
            parts.count > 1 && parts.contains(where: known.contains)
            ? "; for several, repeat --type"
            : Suggestion.closest(to: type, among: known).map { "; did you mean \($0)?" } ?? ""
        return "no event has \(isPrefix ? "a type like" : "the type") '\(type)'\(hint)"
    }

    private func warning(ofTest typed: String) throws -> String? {
        let test = try FieldTest(typed)
        let value = typed.drop { !"=<>~".contains($0) }.dropFirst().drop { $0 == "=" || $0 == " " }
        let advice: String? =
            if [" or ", " and ", "||", "&&"].contains(where: value.lowercased().contains) {
                "a test has no 'or' and no 'and'. Write \(test.field)~^(A|B)$ for either, and repeat --where for both"
            } else if value.count > 1, "'‘“".contains(value.prefix(1)), "'’”".contains(value.suffix(1)) {
                "those quotes are part of the value. Leave them out, or use straight double ones"
            } else if value.hasPrefix("~") {
                "it looks for text that starts with ~. For a pattern, write \(test.field)~PATTERN"
            } else {
                nil
            }
        // With `!=`, such a slip matches everything instead.
        guard let advice, try !anyEvent(passes: FieldTest(typed.replacing("!=", with: "=", maxReplacements: 1))) else {
            return nil
        }
        return "the value in --where \(typed) matches no event: \(advice)"
    }

    private func anyEvent(passes test: FieldTest) throws -> Bool {
        var scan = view.scan(.all, payloads: test.field.needsPayload)
        var scratch = ByteBuffer()
        while let run = try scan.next() {
            if run.contains(where: { test.matches(test.field.value(in: $0, scratch: &scratch)) }) { return true }
        }
        return false
    }
}
