import EventStore

/// What a file knows of one read model. It is saved in the same transaction as the model's rows.
struct Registration: Decodable, Equatable {
    /// A table or a view. Indexes and triggers go with their tables.
    struct Object: Codable, Equatable {
        let type: String
        let name: String
    }

    /// The version, the schema, the filter and the settings that the rows were made with.
    var definition: String
    /// The names and shapes of the events that they were made from.
    var events: String
    /// What the schema made, in the order in which it can be dropped.
    let objects: [Object]
    /// The first position that the rows take into account, or 0 if the tables have been emptied and wait to be built.
    var start: Int
    var checkpoint: Checkpoint
    /// How many transactions have deleted rows whose text must go.
    var removals: Int
    /// How many of those have left no trace in the file or beside it.
    let scrubbed: Int

    var isEmptied: Bool { start == 0 }

    /// Whether it was made from these events. An app and its extension may each have them in a module of their own.
    func isOf(events other: String) -> Bool {
        func withoutModules(_ text: String) -> String {
            let shapes = text.lastIndex(of: "}") ?? text.startIndex
            let names = text[..<shapes].utf8.split { ":<,( ".utf8.contains($0) }.map { name in
                name.firstIndex(of: UInt8(ascii: ".")).map { name[$0...] } ?? name
            }
            return String(decoding: Array(names.joined(separator: " ".utf8)), as: UTF8.self) + text[shapes...]
        }
        return events == other || withoutModules(events) == withoutModules(other)
    }

    /// The statements that made its tables, which end its definition.
    var schema: String {
        definition.firstRange(of: "\nsettings ").map {
            String(definition[$0.upperBound...].drop { $0 != "\n" }.dropFirst())
        } ?? ""
    }
}

/// The table `eventstore_read_models`, which has a row for each read model in a file, and `eventstore_builds`, which names
/// the builds of programs whose rules are known to give that read model's rows.
final class Registry {
    private static let schema = """
        create table if not exists eventstore_read_models(
            name text primary key, definition text not null, events text not null, objects text not null,
            start integer not null, checkpoint text not null, removals integer not null, scrubbed integer not null);
        create table if not exists eventstore_builds(name text not null, build text not null, primary key(name, build))
        """

    /// Older builds are checked again if they come back.
    private static let buildsKept = 16

    private let name: String
    private let connection: Connection
    /// Each query loads the row, and it seldom changes.
    private var last: (rows: Rows, registration: Registration?)?

    init(of name: String, in connection: Connection) throws {
        self.name = name
        self.connection = connection
        try connection.run(script: Self.schema)
    }

    func load() throws -> Registration? {
        let rows = try connection.statement("select * from eventstore_read_models where name = ?")
            .rows([name], on: connection)
        if let last, last.rows == rows { return last.registration }
        do {
            last = (rows, (try rows.decode() as [Registration]).first)
            return last?.registration
        } catch {
            throw EventStoreError(
                .invalidInput,
                "\(connection.name): The record of the read model \(name) is malformed. Move the file away, and its "
                    + "tables are built anew from the log. \(error)")
        }
    }

    func save(_ entry: Registration) throws {
        try connection.execute(
            "insert or replace into eventstore_read_models values (?, ?, ?, ?, ?, ?, ?, ?)", name, entry.definition,
            entry.events, JSON(encoding: entry.objects), entry.start, entry.checkpoint.description, entry.removals,
            entry.scrubbed)
    }

    func markScrubbed(through removals: Int) throws {
        try connection.execute(
            "update eventstore_read_models set scrubbed = max(scrubbed, ?) where name = ?", removals, name)
    }

    func lists(build: String) throws -> Bool {
        try connection.query("select count(*) from eventstore_builds where name = ? and build = ?", name, build) == [1]
    }

    /// - Parameter isAlone: Whether it has made the rows by rules that the others may not share.
    func add(build: String, isAlone: Bool) throws {
        try connection.execute("insert or replace into eventstore_builds values (?, ?)", name, build)
        try connection.execute(
            """
            delete from eventstore_builds where name = ?1
            and rowid not in (select rowid from eventstore_builds where name = ?1 order by rowid desc limit ?2)
            """, name, isAlone ? 1 : Self.buildsKept)
    }

    /// The checkpoints of all read models in the file.
    func checkpoints() throws -> [Checkpoint] {
        try connection.query("select checkpoint from eventstore_read_models")
    }
}
