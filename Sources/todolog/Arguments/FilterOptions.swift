import EventFormats
import EventStore
import EventStoreCommandLine

/// The options that choose events, shared by `read`, `stats` and `forward`.
enum FilterOptions {
    static let stream = Option("stream", "S", help: "Only this stream; a trailing * matches a prefix")
    static let type = Option("type", "T", help: "Only any of these types", repeats: true)
    static let tag = Option("tag", "X", help: "Only events with all of these tags", repeats: true)
    static let query = Option(
        "query", "QUERY", help: #"Any item of [{"types":["A","B"],"tags":["x"]}, …]: any of its types, all of its tags"#
    )
    static let after = Option("after", "P", help: "Only positions above P")
    static let through = Option("through", "P", help: "Only positions up to P")
    static let since = Option("since", "TIME", help: "Only from this time on; 2h means two hours ago")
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

    static func filter(from arguments: Arguments) throws -> EventFilter {
        var found = Query.types(arguments.values(type)).tags(arguments.values(tag))
        if let name = arguments.value(stream) {
            found = name.hasSuffix("*") ? found.streams(prefix: String(name.dropLast())) : found.stream(name)
        }
        if let clauses = try arguments.value(query, as: Query.clauses(parsing:)) { found = found.any(of: clauses) }
        if let position = try arguments.integer(after) { found = found.after(position) }
        if let position = try arguments.integer(through) { found = found.through(position) }
        if let time = try arguments.time(since) { found = found.since(time) }
        if let time = try arguments.time(until) { found = found.until(time) }
        if arguments.has(inputs) { found = found.inputs() }
        let tests = try arguments.values(test, as: FieldTest.init)
        for (typed, field) in zip(arguments.values(test), tests.map(\.field))
        where typed.filter({ $0 != " " }).hasPrefix("\(field)=~") {
            Console.warn(#"--where \#(typed) looks for text that starts with ~; write \#(field)~PATTERN, or ="~TEXT""#)
        }
        var filter = EventFilter(query: found, tests: tests)
        filter.decimalMark = arguments.value(decimalMark).map { $0 == "," ? .comma : .point }
        return filter
    }

    /// The filters as a cursor remembers them: without positions, in one order, and with times as they were typed,
    /// so that `--since 2h` is the same filter tomorrow.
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

extension FilterOptions {
    static let decimalMarkHint = "; say how they are written with --decimal-mark , or --decimal-mark ."

    static func warn(_ warning: FilterWatch.Warning) {
        Console.warn(warning.message + (warning.needsDecimalMark ? decimalMarkHint : ""))
    }
}
