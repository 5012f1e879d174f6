import EventFormats
import EventStore
import EventStoreCommandLine

/// What `append` was asked to do.
struct AppendOptions: Sendable {
    private static let type = Option("type", "T", help: "The type; with files, for events that have none")
    private static let stream = Option("stream", "S", help: "The stream; with files, for events that have none")
    private static let tag = Option("tag", "X", help: "A tag; with files, for events that have none", repeats: true)
    private static let data = Option("data", "JSON", help: "The event's data")
    private static let set = Option("set", "KEY=TEXT", help: "A string in the event's data", repeats: true)
    private static let metadata = Option("metadata", "JSON", help: "The event's metadata, an object")
    private static let id = Option("id", "ID", help: "The event's id, which makes a retry safe")
    private static let time = Option(
        "time", "TIME", help: "When it happened (default now); with files, for events that have none")
    private static let map = Option(
        "map", "KEY=PATH",
        help:
            "Take type, stream, id or time from the first such path with a value. A+B joins two; KEY= makes KEY an ordinary key",
        repeats: true)
    private static let idPrefix = Option("id-prefix", "P", help: "Give each row without an id P plus its number")
    private static let form = Option(
        "input-format", choices: ["json", "csv", "cloudevents"], help: "By default, told from the content")
    private static let delimiter = Option("delimiter", "CHAR|none", help: "What splits a table's rows; a tab is 'tab'")
    private static let quoting = Option(
        "quoting", choices: ["csv", "none"], help: "Whether a table's cells may be in quotes")
    private static let headerLine = Option("header-line", "N", help: "The line of a table's header")
    private static let columns = Option("columns", "NAME,…", help: "The columns of a table that has no header")
    private static let total = Option(
        "total", choices: ["skip", "keep"], help: "For rows that look like totals")
    private static let parseJSON = Option(
        "parse-json", "COLUMN", help: "Read this column's cells as JSON", repeats: true)
    private static let rows = Option("rows", "PATH", help: "Take the events from this array in each JSON object")
    private static let rowsInherit = Option("rows-inherit", help: "With --rows, give each row its object's other keys")
    private static let strict = Option("strict", help: "Stop at a warning, before its commit is written")
    private static let timeFormat = Option(
        "time-format", "FORMAT", help: "For strptime, such as '%d/%m/%Y %H:%M'; or %s, unix-local, apple or excel")
    private static let batch = Option(
        "batch", "N", help: "Commit every N inputs, and within 100 ms of each line from a pipe")
    private static let expectVersion = Option(
        "expect-version", "N", help: "Only if the stream's last version is N; 0 means a new stream")
    private static let failIf = Option(
        "fail-if", "QUERY", help: #"Only if no event matches, as in [{"types":["A"],"tags":["x"]}]"#)
    private static let after = Option("after", "P", help: "Let --fail-if look only past this position")
    private static let skipConflicts = Option("skip-conflicts", help: "Skip events whose id exists with other content")
    private static let dryRun = Option("dry-run", help: "Print the events and write nothing")
    private static let quiet = Option("quiet", help: "Print only warnings and errors", short: "q")

    static let all = [
        type, stream, tag, data, set, metadata, id, time, map, idPrefix, form, .encoding, delimiter, quoting,
        headerLine, columns, total, parseJSON, rows,
        rowsInherit, timeFormat, .timeZone, batch,
        expectVersion, failIf, after, skipConflicts, strict, .session, dryRun, quiet,
    ]

    let input: Load.Input
    let guards: AppendGuards
    let isDryRun: Bool
    let isQuiet: Bool
    private(set) var loading: LoadOptions

    /// Whether events come from files or stdin, not from the options.
    var readsFiles: Bool { if case .files = input { true } else { false } }

    /// Whether to say what became of the rows.
    var reports: Bool { readsFiles && !isQuiet }

    var readsKeyboard: Bool {
        if case .files(let paths) = input { paths.contains("-") && Descriptor.standardInput.isTerminal } else { false }
    }

    init(_ arguments: Arguments, requests: LoadOptions.Requests) throws {
        try arguments.require(Self.failIf, for: Self.after)
        guards = AppendGuards(
            version: try arguments.integer(Self.expectVersion),
            forbidden: try arguments.value(Self.failIf) { Query.any(of: try Query.clauses(parsing: $0)) },
            after: try arguments.integer(Self.after) ?? 0)
        isDryRun = arguments.has(Self.dryRun)
        isQuiet = arguments.has(Self.quiet)
        loading = try Self.loadOptions(arguments)
        loading.requests = requests
        loading.isPreview = isDryRun

        if arguments.operands.isEmpty && arguments.has(Self.type) {
            input = .event(try Self.event(from: arguments))
            loading.format = .jsonLines
            try Self.warnOfUnreadInput(arguments)
        } else {
            input = .files(try Self.paths(arguments))
            if readsKeyboard { Console.note("Reading events from the keyboard, until Ctrl-D.") }
        }
    }

    private static func loadOptions(_ arguments: Arguments) throws -> LoadOptions {
        var options = LoadOptions()
        options.format = arguments.value(form).map { $0 == "csv" ? .csv : $0 == "json" ? .jsonLines : .cloudEvents }
        options.encoding = arguments.value(.encoding)
        options.delimiter =
            try arguments.value(delimiter) { text -> LoadOptions.Delimiter in
                if text == "none" { return LoadOptions.Delimiter.none }
                guard let character = ["tab", #"\t"#].contains(text) ? "\t" : text.count == 1 ? text.first : nil else {
                    throw Failure("expected one character, tab or none, not '\(text)'")
                }
                return .character(character)
            } ?? .detected
        options.quotesCells = arguments.value(quoting).map { $0 == "csv" }
        options.headerLine = try arguments.integer(headerLine, atLeast: 1)
        options.columns = arguments.value(columns)?.split(separator: ",", omittingEmptySubsequences: false).map(
            String.init)
        options.skipsTotal = arguments.value(total).map { $0 == "skip" }
        options.time = try arguments.value(time) { text in
            try Failure.namingFlags {
                let times = try TimeParser(zone: arguments.zone(), pattern: arguments.value(timeFormat))
                return try (try? times.moment(text)) ?? times.parse(text)
            }
        }
        options.jsonColumns = arguments.values(parseJSON)
        options.rows = arguments.value(rows)
        options.rowsInherit = arguments.has(rowsInherit)
        options.isStrict = arguments.has(strict)
        options.type = arguments.value(type)
        options.stream = arguments.value(stream)
        options.tags = arguments.values(tag)
        options.addedTags = try arguments.sessionTags()
        options.idPrefix = arguments.value(idPrefix)
        options.map = try rules(in: arguments)
        options.timeFormat = arguments.value(timeFormat)
        options.timeZone = try arguments.zone().name
        options.batchSize = try arguments.integer(batch, atLeast: 1)
        options.skipsConflicts = arguments.has(skipConflicts)
        return options
    }

    private static func rules(in arguments: Arguments) throws -> [LoadOptions.Key: [String]] {
        try arguments.values(map).reduce(into: [:]) { rules, rule in
            guard let (name, path) = rule.splitOnce(at: "="), let key = EnvelopeKey(rawValue: name.lowercased()) else {
                throw Failure(
                    "--map: '\(rule)' is not KEY=PATH, such as time=created_at; KEY is type, stream, id or time")
            }
            rules[LoadOptions.Key(key), default: []] += path.isEmpty ? [] : [path]
        }
    }

    private static func event(from arguments: Arguments) throws -> JSON {
        if let option = [map, form, .encoding, delimiter, quoting, headerLine, columns, total, parseJSON, rows].first(
            where: arguments.has)
        {
            throw Failure(
                "\(option.spelling) is for files, and with --type alone none is read; add a FILE, or - for stdin")
        }
        guard arguments.value(id) != "" else { throw Failure("--id is empty") }
        var content = try arguments.value(data, as: json) ?? [:]
        for assignment in arguments.values(set) {
            guard let (key, text) = assignment.splitOnce(at: "="), !key.isEmpty else {
                throw Failure("--set takes KEY=TEXT, not '\(assignment)'")
            }
            guard content.object != nil else { throw Failure("--set needs --data to be an object") }
            content[key] = JSON(stringLiteral: text)
        }
        var event: JSON = ["data": content]
        event["id"] = arguments.value(id).map(JSON.init(stringLiteral:))
        event["metadata"] = try arguments.value(metadata) { text in
            let value = try json(text)
            guard value.object != nil else { throw Failure("expected a JSON object") }
            return value
        }
        return event
    }

    private static func json(_ text: String) throws -> JSON {
        do {
            return try text.withBytes { JSON(try JSONScanner.validate($0)) }
        } catch {
            throw Failure("not valid JSON: \(error); --set KEY=TEXT takes plain text")
        }
    }

    private static func paths(_ arguments: Arguments) throws -> [String] {
        if let option = [data, set, metadata, id].first(where: arguments.has) {
            let problem =
                arguments.operands.isEmpty ? "needs --type" : "describes one event, and cannot be used with a FILE"
            throw Failure("\(option.spelling) \(problem)")
        }
        return arguments.operands.isEmpty ? ["-"] : arguments.operands
    }

    private static func warnOfUnreadInput(_ arguments: Arguments) throws {
        guard [.pipe, .file].contains(Descriptor.standardInput.kind) else { return }
        let message = "with --type alone, stdin is not read; add - to read events from it"
        guard !arguments.has(strict) else { throw Failure(message) }
        Console.warn(message)
    }
}
