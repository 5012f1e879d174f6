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
            the copy, and pruned events stay in it. Other filters than the last run's build the table anew.
            """,
        options: FilterOptions.all + [.follow],
        examples: [
            Example("Copy the log, or bring the copy up to date", "todolog mirror events.db"),
            Example("Ask in SQL", "sqlite3 events.db \"select sum(data ->> 'cents') from events where type = 'paid'\""),
            Example("Keep a copy of the orders up to date", "todolog mirror orders.db --stream 'order-*' --follow"),
        ],
        run: Mirror.run)
}

private enum Mirror {
    static func run(_ call: Invocation) throws -> ExitCode {
        let (path, follows) = (call.arguments.operands[0], call.arguments.has(.follow))
        guard path != "-" else { throw Failure("an SQLite file cannot go to stdout; name a file") }
        let table = EventTable(
            events: try FilterOptions.filter(from: call.arguments),
            settings: try FilterOptions.description(of: call.arguments))
        let store = try call.store(for: follows ? .following : .existing)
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
        let signal = store.changes()
        while true {
            let seen = signal.count
            do {
                let position = try catchUp(keeper)
                if position >= last { return position }
                signal.block(beyond: seen)
            } catch let error as EventStoreError where error.kind == .lockTimeout {
                // Someone has the file open in a long transaction, which is no reason to stop for good.
                store.diagnostics.warnOnce(error.message)
            }
        }
    }
}

/// A row for each event, with what `read` prints of it.
private struct EventTable: PositionalTableProjection {
    static let name = "todolog mirror"
    static let schema = """
        create table events(
            position integer primary key, stream text not null, version integer not null, type text not null,
            id text not null, time text not null, recorded text not null, tags text not null, metadata text not null,
            data text)
        """

    let events: EventFilter
    let settings: String

    var filter: Query { events.query }

    func apply(_: AnyEvent, _ record: RecordedEvent, in db: Database) throws { try apply(skipped: record, in: db) }

    func apply(skipped record: RecordedEvent, in db: Database) throws {
        var scratch = ByteBuffer()
        guard events.admits(record, scratch: &scratch) else { return }
        func text(_ write: (inout ByteBuffer) -> Void) -> String {
            scratch.truncate()
            write(&scratch)
            return scratch.copyString()
        }
        try db.execute(
            "insert into events values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", record.position, record.stream, record.version,
            record.type, record.id, text(record.time.write), text(record.recorded.write),
            text { EventLine.writeTags(of: record, to: &$0) }, text { EventLine.writeMetadata(of: record, to: &$0) },
            record.isErased ? nil : record.withDataBytes { String(decoding: $0, as: UTF8.self) })
    }

    func remove(_ positions: ClosedRange<Int>, in db: Database) throws {
        try db.execute("delete from events where position between ? and ?", positions.lowerBound, positions.upperBound)
    }

    func holds(_ record: RecordedEvent, in db: Database) throws -> Bool {
        let sql = "select count(*) from events where position = ? and id = ? and recorded = ?"
        return try db.query(sql, record.position, record.id, record.recorded.description) == [1]
    }

    func erase(_ erased: Change.Erased, before position: Int, in db: Database) throws {
        // A response has its input's id in `request`, and that id with `#` and its distance from the input as its own.
        try db.execute(
            """
            with placed as (
                select position, stream, tags, json_extract(metadata, '$.request') || '#' as prefix, id
                from events where position < ?1),
            traced as materialized (
                select position, stream = ?2 or ?3 in (select value from json_each(tags)) as named,
                    position - iif(substr(id, 1, length(prefix)) = prefix, cast(substr(id, length(prefix) + 1) as integer), 0)
                        as input
                from placed)
            update events set data = null, metadata = iif(
                position in (select position from traced where input < position),
                json_object(
                    'cause', json_extract(metadata, '$.cause'), 'request', json_extract(metadata, '$.request'),
                    'sender', json_extract(metadata, '$.sender')),
                '{}')
            where position in (
                select position from traced where named or ?4 and input in (select input from traced where named))
            """, position, erased.stream, erased.tag, erased.includesCascades)
    }
}
