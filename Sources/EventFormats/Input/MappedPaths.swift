import EventStore

/// Fills the envelope from the paths of a `KeyMap`, and notices a path that no row has.
struct MappedPaths {
    private let sources: [Source]
    /// The paths in the first row, for suggestions.
    private var known: [String]?

    init(_ keys: KeyMap) { sources = keys.sources.map(Source.init) }

    @inline(__always)
    mutating func apply(to row: inout Row, isCell: Bool) throws {
        if !sources.isEmpty { try fill(&row, isCell: isCell) }
    }

    /// The keys for which no row so far has had any path. It is a slip if the rows have one that is spelled nearly so.
    func unmatched(_ key: EnvelopeKey? = nil) -> [(problem: InputProblem, isSlip: Bool)] {
        guard known != nil else { return [] }
        return sources.filter { key ?? $0.rule.key == $0.rule.key && !hasMatch(for: $0.rule.key) }.map {
            (complaint(about: $0), suggestion(for: $0) != nil)
        }
    }

    /// A fallback may well go unused. It is suspect only if the rows have a path that is spelled nearly so.
    var suspectFallbacks: [InputProblem] {
        sources.filter { !$0.hasMatched && hasMatch(for: $0.rule.key) && suggestion(for: $0) != nil }.map(complaint)
    }

    private func hasMatch(for key: EnvelopeKey) -> Bool { sources.contains { $0.rule.key == key && $0.hasMatched } }

    private func suggestion(for source: Source) -> String? {
        let unmapped = (known ?? []).filter { name in !sources.contains { $0.rule.path.text == name } }
        return Suggestion.closest(to: source.missingPart, among: unmapped)
    }

    private func complaint(about source: Source) -> InputProblem {
        let hint = suggestion(for: source).map { "; did you mean '\($0)'?" } ?? ""
        return InputProblem("\(.map(source.rule.key, path: source.rule.path.text)) matched no row\(hint)")
    }

    private mutating func fill(_ row: inout Row, isCell: Bool) throws {
        let whole = try row.whole()
        if known == nil { known = JSONPath.some(in: whole) }
        var filled: UInt8 = 0
        for source in sources where filled & source.rule.key.bit == 0 || !source.hasMatched {
            guard let value = source.value(in: whole), filled & source.rule.key.bit == 0 else { continue }
            if value.isAbsent || isCell && value.kind == .string && value.contents.allSatisfy(\.isBlank) { continue }
            row[source.rule.key] = value
            // A list or an object is an error only if no later path has a name or a time.
            if value.kind != .array && value.kind != .object { filled |= source.rule.key.bit }
        }
    }
}

/// One path of one key, and what has come of it.
private final class Source {
    let rule: KeyMap.Rule
    @exclusivity(unchecked) private(set) var hasMatched = false
    private var partsMissing: Set<Int>
    private var joined = ByteBuffer()

    init(_ rule: KeyMap.Rule) {
        self.rule = rule
        partsMissing = Set(rule.parts.indices)
    }

    var missingPart: String { partsMissing.min().map { rule.parts[$0].text } ?? rule.path.text }

    /// The value, valid until the next call.
    func value(in row: JSONSlice) -> JSONSlice? {
        guard let value = Self.find(rule.path, in: row) else { return rule.parts.isEmpty ? nil : join(in: row) }
        hasMatched = true
        return value
    }

    /// A date without its time of day is still a time, but half a name would be another name.
    private func join(in row: JSONSlice) -> JSONSlice? {
        let found = rule.parts.map { Self.find($0, in: row) }
        if !hasMatched {
            partsMissing = partsMissing.filter { found[$0] == nil }
            hasMatched = partsMissing.isEmpty
        }
        let values = found.compactMap { $0 }.filter { !$0.isAbsent }
        guard values.count == found.count || rule.key == .time else { return nil }
        if let misfit = values.first(where: { $0.kind != .string && $0.kind != .number }) { return misfit }
        joined.truncate()
        joined.append(literal: "\"")
        for (index, value) in values.enumerated() {
            if index > 0 { joined.append(literal: " ") }
            joined.append(value.kind == .string ? value.contents : value.bytes)
        }
        joined.append(literal: "\"")
        return JSONSlice(validated: joined.bytes)
    }

    private static func find(_ path: JSONPath, in row: JSONSlice) -> JSONSlice? {
        path.find(in: row) ?? row.members.first { $0.key.withText { $0.equalsInAnyCase(path.text.utf8) } }?.value
    }
}
