import EventFormats
import EventStore
import EventStoreCommandLine

/// The options that choose events, shared by every command that reads.
enum FilterOptions {
    static let stream = Option("stream", "S", help: "Only this stream; a trailing * matches a prefix")
    static let type = Option("type", "T", help: "Only any of these types; a trailing * matches a prefix", repeats: true)
    static let tag = Option("tag", "X", help: "Only events with all of these tags", repeats: true)
    static let query = Option(
        "query", "QUERY", help: #"Any item of [{"types":["A","B"],"tags":["x"]}, …]: any of its types, all of its tags"#
    )
    static let after = Option("after", "P", help: "Only positions above P")
    static let through = Option("through", "P", help: "Only positions up to P")
    static let since = Option(
        "since", "TIME", help: "Only from this time on; such as 2026-03, yesterday, or 2h for two hours ago")
    static let until = Option("until", "TIME", help: "Only before this time")
    static let inputs = Option("inputs", help: "No events that servers sent")
    static let test = Option(
        "where", "FIELD=VALUE",
        help:
            #"Also != < <= > >=, and ~ !~ for a pattern. "7" is text. FIELD is type, stream, id, data.a.b or metadata.a"#,
        repeats: true)
    static let decimalMark = Option(
        "decimal-mark", choices: [".", ","], help: "How numbers in strings are written; the other separates thousands")

    static let all = [stream, type, tag, query, after, through, since, until, inputs, test, decimalMark, .timeZone]

    /// The times that were given as so long ago, and so mean another moment at each run.
    static func relativeTimes(in arguments: Arguments) -> [(option: Option, text: String)] {
        [since, until].compactMap { option in
            arguments.value(option).flatMap { TimeParser.isRelative($0) ? (option, $0) : nil }
        }
    }

    private static func query(from arguments: Arguments, withRelativeTimes: Bool, withTypes: Bool = true) throws
        -> Query
    {
        var found = Query.all.types(ifAny: withTypes ? arguments.values(type) : []).tags(arguments.values(tag))
        if let name = arguments.value(stream) {
            found = name.hasSuffix("*") ? found.streams(prefix: String(name.dropLast())) : found.stream(name)
        }
        if let clauses = try arguments.value(query, as: Query.clauses(parsing:)) { found = found.any(of: clauses) }
        if let position = try arguments.integer(after) { found = found.after(position) }
        if let position = try arguments.integer(through) { found = found.through(position) }
        let leftOut = withRelativeTimes ? [] : relativeTimes(in: arguments).map(\.option.name)
        if !leftOut.contains(since.name), let time = try arguments.time(since) { found = found.since(time) }
        if !leftOut.contains(until.name), let time = try arguments.time(until) { found = found.until(time) }
        return arguments.has(inputs) ? found.inputs() : found
    }

    /// The filter for a store, which tells a prefix from a type that is spelled so. It warns of what looks like a slip.
    static func filter(from arguments: Arguments, in store: Store) throws -> EventFilter {
        guard arguments.has(type) || arguments.has(test) else { return try filter(from: arguments) }
        let found = try store.read { try filter(from: arguments, on: $0) }
        found.warnings.forEach(Console.warn)
        return found.filter
    }

    /// The same on one view.
    ///
    /// - Parameter renames: Those that the reader follows.
    static func filter(from arguments: Arguments, on view: LogView, following renames: Renames = Renames()) throws
        -> (filter: EventFilter, warnings: [String])
    {
        let survey = FilterSurvey(view: view, renames: renames)
        let absent = try arguments.values(type).filter { try !survey.has(type: $0) }
        return (
            try filter(from: arguments, prefixes: absent.filter { $0.hasSuffix("*") }, renames: renames),
            try survey.warnings(ofTypes: absent, tests: arguments.values(test))
        )
    }

    /// - Parameter prefixes: The types whose `*` stands for any ending.
    static func filter(from arguments: Arguments, prefixes: [String] = [], renames: Renames = Renames()) throws
        -> EventFilter
    {
        var tests = try arguments.values(test, as: FieldTest.init)
        if !prefixes.isEmpty {
            let types =
                arguments.values(type).map(renames.name(of:))
                + prefixes.flatMap { renames.names(formerlyStarting: $0.dropLast()) }
            tests.insert(
                FieldTest(anyOfTypes: types, orStarting: prefixes.map { String($0.dropLast()) }), at: 0
            )
        }
        var filter = EventFilter(
            query: try query(from: arguments, withRelativeTimes: true, withTypes: prefixes.isEmpty), tests: tests)
        filter.decimalMark = arguments.value(decimalMark).map { $0 == "," ? .comma : .point }
        return filter
    }

    /// The filters as a cursor remembers them: the query's fingerprint, as a Swift consumer would save it, and then what no
    /// query can express. A relative time stays as it was typed, so that `--since 2h` is the same filter tomorrow.
    static func fingerprint(of arguments: Arguments) throws -> String {
        let rest =
            relativeTimes(in: arguments)
            + [test, decimalMark].flatMap { option in Set(arguments.values(option)).sorted().map { (option, $0) } }
        let parts =
            [try query(from: arguments, withRelativeTimes: false).fingerprint]
            + rest.map { "\($0.name)(\($1.debugDescription))" }
        return parts.filter { !$0.isEmpty }.joined(separator: " ")
    }

    /// The options themselves, without positions and in one order. A mirror's file knows its filters by this.
    static func description(of arguments: Arguments) throws -> String {
        let hasTimes = arguments.has(since) || arguments.has(until)
        let remembered =
            [stream, type, tag, query, since, until, inputs, test, decimalMark] + (hasTimes ? [.timeZone] : [])
        return try remembered.flatMap { option in
            let values = try arguments.values(option) { text in
                option.name == query.name ? try JSON(parsing: text).description : text.debugDescription
            }
            return Set(values).sorted().map { option.placeholder == nil ? option.spelling : "\(option.spelling) \($0)" }
        }.joined(separator: " ")
    }
}
