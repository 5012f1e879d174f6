import EventFormats
import EventStore
import EventStoreCommandLine

extension Command {
    static let read = Command(
        name: "read",
        summary: "Print events, as JSON Lines by default",
        details: """
            Every filter must hold. A consumer's cursor is saved once the output has been read, so each event is printed \
            at least once. The cursor remembers its filters; --after resets it. To act on each event, use consume. \
            On a replica, events that wait come last, with "pending":true. --follow and --consumer leave those out.
            """,
        options: FilterOptions.all + [
            Read.order, Read.backward, Read.limit, Read.format, Read.fields, Read.exitStatus, .follow, .consumer,
        ],
        examples: [
            Example("The last ten events", "todolog read --backward --limit 10 --format table"),
            Example("Large orders of the last day", "todolog read --type paid --since 1d --where 'data.cents>=10000'"),
            Example("Some columns, for a spreadsheet", "todolog read --format csv --fields time,stream,data.total"),
            Example("Whatever is new since the last run", "todolog read --consumer mailer --tag env:prod"),
            Example("Did the backup run?", "todolog read --type backup.finished --since 25h --exit-status"),
            Example("Copy a store", "todolog read | todolog append --store copy"),
        ]
    ) { call in
        try Read(call).run()
    }
}

private final class Read {
    static let order = Option("order", choices: ["position", "time"], help: "What to sort by (default position)")
    static let backward = Option("backward", help: "Newest first")
    static let limit = Option("limit", "N", help: "Stop after N events", short: "n")
    static let format = Option("format", choices: EventPrinter.Format.allCases.map(\.rawValue), help: "How to print")
    static let fields = Option(
        "fields", "FIELD,…", help: "Only these columns of a table or CSV. Also position, version, time, recorded, tags",
        repeats: true)
    static let exitStatus = Option("exit-status", help: "Exit with 1 if nothing matched")

    private let call: Invocation
    private let filter: EventFilter
    private let printer: EventPrinter
    private let limit: Int
    private let store: Store
    private let sortsByTime: Bool
    private var unseen: UnseenFields

    init(_ call: Invocation) throws {
        let arguments = call.arguments
        try arguments.forbid(Self.backward, with: .follow, .consumer)
        let format = arguments.value(Self.format).flatMap(EventPrinter.Format.init) ?? .jsonl
        if format == .table || format == .csv, call.wantsJSON {
            throw Failure("--json cannot be used with --format \(format)")
        }
        let columns = try arguments.values(Self.fields, as: Self.columns).flatMap { $0 }
        guard columns.isEmpty || format == .table || format == .csv else {
            throw Failure("--fields needs --format csv or --format table")
        }
        sortsByTime = arguments.value(Self.order) == "time"
        if sortsByTime { try arguments.forbid(Self.order, with: .follow, .consumer) }
        limit = try arguments.integer(Self.limit) ?? .max
        _ = try FilterOptions.filter(from: arguments)

        let follows = arguments.has(.follow)
        store = try call.store(for: follows ? .following : .reading, mayIdle: follows)
        var filter = try FilterOptions.filter(from: arguments, in: store)
        if arguments.has(Self.backward) { filter.query = filter.query.backward() }
        self.call = call
        self.filter = filter
        unseen = UnseenFields(
            filter.tests.map(\.field) + columns.compactMap(\.field), readsParts: follows || arguments.has(.consumer))
        printer = EventPrinter(format, columns: columns, filter: filter, limit: limit, to: call.output)
    }

    func run() throws -> ExitCode {
        let follows = call.arguments.has(.follow)
        var cursor = try call.arguments.value(.consumer).map {
            try NamedCursor(named: $0, in: store, arguments: call.arguments)
        }
        let query = filter.query.after(cursor?.position ?? 0)
        let feed = Feed(filter.tests.isEmpty && !sortsByTime ? query.limit(limit) : query, of: store, follows: follows)
        if cursor != nil { feed.isConfirmedOnly = true }
        try printer.begin()

        /// Prints what the log now holds. Returns nil if there may be more to come.
        func catchUp() throws -> Void? {
            let position = try sortsByTime ? printByTime(feed) : print(feed)
            try printer.flush()
            // What lies unread in a pipe is lost if its reader ends, as one that never started has.
            guard cursor == nil || Descriptor.standardOutput.waitUntilRead() else { throw ClosedPipe() }
            try cursor?.advance(to: position)
            unseen.takeWarnings().forEach(Console.warn)
            return feed.isFinished || printer.count == limit ? () : nil
        }
        if follows {
            Self.exitWhenNobodyReads()
            try Subscription(to: store).first(blocking: catchUp)
        } else {
            try catchUp()
        }
        return printer.count == 0 && call.arguments.has(Self.exitStatus) ? .no : .done
    }

    /// Prints what matches in one view, and returns the last position that it dealt with.
    private func print(_ feed: Feed) throws -> Int {
        guard printer.count < limit else { return 0 }
        return try Progress.show("Reading", unless: Descriptor.standardOutput.kind == .pipe) { progress in
            do {
                while let run = try feed.next() {
                    unseen.see(run)
                    printer.confirmedPosition = feed.confirmedPosition
                    if let last = try printer.print(run) { return last }
                    progress.update(printer.count.counting("event"))
                }
                return feed.position
            } catch let error as EventStoreError {
                try printer.flush()  // What comes before damage, or before pruned events, is sound.
                throw error
            }
        }
    }

    private func printByTime(_ feed: Feed) throws -> Int {
        let sorter = TimeSorter(isBackward: filter.query.isBackward, keeping: limit)
        try Progress.show("Sorting") { _ in
            var scratch = ByteBuffer()
            while let run = try feed.next() {
                unseen.see(run)
                for event in run where try filter.admits(event, scratch: &scratch) {
                    try sorter.add(event, isPending: event.position > feed.confirmedPosition)
                }
            }
        }
        printer.confirmedPosition = feed.confirmedPosition
        try sorter.forEachLine(printer.print(line:))
        return feed.position
    }

    private static func columns(in list: String) throws -> [EventColumn] {
        try list.listedFields.map { try EventColumn($0) }
    }

    /// Otherwise `read --follow | head` would hang until the next commit showed that the pipe is closed.
    private static func exitWhenNobodyReads() {
        Executor.start {
            if Descriptor.standardOutput.waitUntilAbandoned() { ExitCode.done.exit() }
        }
    }
}
