import EventFormats
import EventStore
import EventStoreCommandLine
import EventStoreSQLite

extension Command {
    static let mirror = Command(
        name: "mirror",
        summary: "Keep a copy of the events in an SQLite file",
        operands: Operands("FILE", completion: .files),
        details: """
            The table events(position, stream, version, type, id, time, recorded, tags, metadata, data) holds what read \
            prints, with JSON as text and NULL for erased data. Each run adds what is new. Erases and restores reach \
            the copy, and pruned events stay in it. Other filters than the last run's fill the table anew. No prune \
            passes what the copy has yet to get, while FILE is there.
            """,
        options: FilterOptions.all + [.follow, .plainText],
        examples: [
            Example("Copy the log, or bring the copy up to date", "todolog mirror events.db"),
            Example("Ask in SQL", "sqlite3 events.db \"select sum(data ->> 'cents') from events where type = 'paid'\""),
            Example("Keep a copy of the orders up to date", "todolog mirror orders.db --stream 'order-*' --follow"),
        ],
        run: Mirror.run)
}

extension Option {
    fileprivate static let plainText = Option(
        "allow-plain-text", help: "Copy an encrypted store, though the file is not encrypted")
}

private enum Mirror {
    static func run(_ call: Invocation) throws -> ExitCode {
        let path = call.arguments.operands[0]
        let follows = call.arguments.has(.follow)
        guard path != "-" else { throw Failure("an SQLite file cannot go to stdout; name a file") }
        if let (option, text) = FilterOptions.relativeTimes(in: call.arguments).first,
            let time = try call.arguments.time(option)
        {
            throw Failure(
                "\(option.spelling) \(text) would be another filter at each run, and each would copy the log anew; "
                    + "give a fixed time, such as \(option.spelling) \(time.wholeSeconds)")
        }
        _ = try FilterOptions.filter(from: call.arguments)
        let store = try call.store(for: follows ? .following : .existing, mayIdle: follows)
        guard !store.isEncrypted || call.arguments.has(.plainText) else {
            throw Failure(
                "the store is encrypted, and an SQLite file is not; if that is intended, add --allow-plain-text")
        }
        let table = EventTable(
            events: try FilterOptions.filter(from: call.arguments, in: store),
            settings: try FilterOptions.description(of: call.arguments))
        let keeper = try TableKeeper(table, of: store, at: path)
        let position = try follows ? follow(store, with: keeper, through: table.filter.upperPosition) : catchUp(keeper)
        if call.wantsJSON {
            try call.output.line(json: ["position": JSON(position)])
        } else {
            try call.output.line("Mirrored the log through position \(position.grouped) in \(path.escapingControls).")
        }
        return .done
    }

    private static func catchUp(_ keeper: TableKeeper<EventTable>) throws -> Int {
        try Progress.show("Mirroring") { progress in try keeper.catchUp(progress: progress.update(done:of:)) }
    }

    private static func follow(_ store: Store, with keeper: TableKeeper<EventTable>, through last: Int) throws -> Int {
        try Subscription(to: store).first {
            while true {
                do {
                    let position = try catchUp(keeper)
                    return position >= last ? position : nil
                } catch let error as EventStoreError where error.kind == .lockTimeout {
                    // Someone has the file open in a long transaction, which is no reason to stop for good.
                    store.diagnostics.warnOnce(error.message)
                }
            }
        } ?? last
    }
}
