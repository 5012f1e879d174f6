extension Query {
    /// Reads a cursor's filter in the spelling that the command of format 1 saved: `--type "a" --type "b" --inputs`.
    /// Nothing writes that spelling.
    ///
    /// Nil for any other text, and for a filter that no query can express.
    init?(releasedCursorFilter text: String) {
        guard text.hasPrefix("--") else { return nil }
        var query = Query.all
        var types = [String]()
        var tags = [String]()
        var rest = text[...]
        while !rest.isEmpty {
            let option = rest.prefix { $0 != " " }
            rest = rest.dropFirst(option.count + 1)
            if option == "--inputs" {
                query = query.inputs()
                continue
            }
            guard let value = Self.takeValue(from: &rest) else { return nil }
            switch (option, value.string) {
            case ("--type", let name?): types.append(name)
            case ("--tag", let name?): tags.append(name)
            case ("--stream", let name?):
                query = name.hasSuffix("*") ? query.streams(prefix: String(name.dropLast())) : query.stream(name)
            case ("--since", let time?), ("--until", let time?):
                guard let time = try? Timestamp(parsing: time) else { return nil }
                query = option == "--since" ? query.since(time) : query.until(time)
            case ("--query", nil):
                guard let clauses = try? value.decode([[String: [String]]].self) else { return nil }
                query = query.any(of: clauses.map { Clause(types: $0["types"] ?? [], tags: $0["tags"] ?? []) })
            default: return nil
            }
        }
        self = query.types(ifAny: types).tags(tags)
    }

    /// A value is JSON, except that an apostrophe is escaped. It ends at the first blank before which it is whole.
    private static func takeValue(from rest: inout Substring) -> JSON? {
        for end in rest.indices.filter({ rest[$0] == " " }) + [rest.endIndex] {
            var text = ""
            var isEscaped = false
            for character in rest[..<end] {
                if isEscaped && character == "'" { text.removeLast() }
                text.append(character)
                isEscaped = !isEscaped && character == "\\"
            }
            guard let value = try? JSON(parsing: text) else { continue }
            rest = rest[end...].dropFirst()
            return value
        }
        return nil
    }
}
