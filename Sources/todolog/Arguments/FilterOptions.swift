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

    /// The times that were given as so long ago, and so mean another moment at each run.
    static func relativeTimes(in arguments: Arguments) -> [(option: Option, text: String)] {
        [since, until].compactMap { option in
            arguments.value(option).flatMap { TimeParser.isRelative($0) ? (option, $0) : nil }
        }
    }

    private static func query(from arguments: Arguments, withRelativeTimes: Bool) throws -> Query {
        var found = Query.all.types(ifAny: arguments.values(type)).tags(arguments.values(tag))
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

    static func filter(from arguments: Arguments) throws -> EventFilter {
        let found = try query(from: arguments, withRelativeTimes: true)
        let tests = try arguments.values(test, as: FieldTest.init)
        for (typed, field) in zip(arguments.values(test), tests.map(\.field))
        where typed.filter({ $0 != " " }).hasPrefix("\(field)=~") {
            Console.warn(#"--where \#(typed) looks for text that starts with ~; write \#(field)~PATTERN, or ="~TEXT""#)
        }
        var filter = EventFilter(query: found, tests: tests)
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

extension FilterOptions {
    static let decimalMarkHint = "; say how they are written with --decimal-mark , or --decimal-mark ."

    static func warn(_ warning: FilterWatch.Warning) {
        Console.warn(warning.message + (warning.needsDecimalMark ? decimalMarkHint : ""))
    }
}
