import EventFormats
import EventStore
import EventStoreSQLite

/// The table of `mirror`: a row for each event, with what `read` prints of it.
struct EventTable: PositionalTableProjection {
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
