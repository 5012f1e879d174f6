import EventFormats
import EventStore
import EventStoreSQLite

/// The table of `mirror`: a row for each event, with what `read` prints of it.
struct EventTable: PositionalTableProjection {
    static let name = "todolog mirror"
    /// Its rules are part of the command, which raises the version when they change.
    static let trustsVersion = true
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
        guard try events.admits(record, scratch: &scratch) else { return }
        func text(_ write: (inout ByteBuffer) -> Void) -> String {
            scratch.truncate()
            write(&scratch)
            return scratch.copyString()
        }
        try db.execute(
            """
            insert into events(position, stream, version, type, id, time, recorded, tags, metadata, data)
            values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
            """, record.position, record.stream, record.version,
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
        let tracing = """
            with placed as (
                select position, stream, tags, json_extract(metadata, '$.request') || '#' as prefix, id
                from events where position < ?1),
            traced as materialized (
                select position, stream = ?2 or ?3 in (select value from json_each(tags)) as named,
                    position - iif(substr(id, 1, length(prefix)) = prefix, cast(substr(id, length(prefix) + 1) as integer), 0)
                        as input
                from placed)
            """
        let concerned = """
            position in (select position from traced where named or ?4 and input in (select input from traced where named))
            """
        let values: [(any SQLValueConvertible)?] = [position, erased.stream, erased.tag, erased.includesCascades]
        guard erased.fields.isEmpty else {
            let rows: [Int] = try db.query("\(tracing) select position from events where \(concerned)", values: values)
            return try blank(rows, in: db) { $0.nulling(erased.fields, as: $1, ofType: $2) }
        }
        try db.execute(
            """
            \(tracing)
            update events set data = null, metadata = iif(
                position in (select position from traced where input < position),
                json_object(
                    'cause', json_extract(metadata, '$.cause'), 'request', json_extract(metadata, '$.request'),
                    'sender', json_extract(metadata, '$.sender')),
                '{}')
            where \(concerned)
            """, values: values)
    }

    func forget(_ subject: String, before position: Int, in db: Database) throws {
        let rows: [Int] = try db.query(
            """
            select position from events where position < ?1
            and (instr(data, ?2) or instr(metadata, ?2) or instr(data, '\\') or instr(metadata, '\\'))
            """, position, subject)
        try blank(rows, in: db) { document, _, _ in document.forgetting(subject) }
    }

    /// - Parameter edit: Is given each row's `data` and `metadata`, with that name and its type.
    private func blank(_ positions: [Int], in db: Database, by edit: (JSON, _ root: String, _ type: String) -> JSON)
        throws
    {
        for position in positions {
            let types: [String] = try db.query("select type from events where position = ?", position)
            for column in ["data", "metadata"] {
                let found: [String?] = try db.query("select \(column) from events where position = ?", position)
                guard let text = found[0],
                    case let edited = edit(try JSON(parsing: text), column, types[0]).description,
                    edited != text
                else { continue }
                try db.execute("update events set \(column) = ? where position = ?", edited, position)
            }
        }
    }
}
