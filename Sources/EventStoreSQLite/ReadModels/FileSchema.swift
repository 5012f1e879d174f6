import EventStore

/// Makes and drops one read model's tables, in a file that may hold a user's own tables, indexes and triggers too.
final class FileSchema {
    /// An index or a trigger.
    private struct Attachment: Decodable {
        let type: String
        let name: String
        let table: String
        let sql: String
    }

    /// A foreign key.
    private struct Reference: Decodable {
        let child: String
        let parent: String
        let action: String
    }

    private let name: String
    private let connection: Connection
    private let diagnostics: Diagnostics
    /// What `missing` last found, and for which objects and which version of the file's schema.
    private var checked: (version: [Int], objects: [Registration.Object], missing: Registration.Object?)?

    init(of name: String, in connection: Connection, diagnostics: Diagnostics) {
        self.name = name
        self.connection = connection
        self.diagnostics = diagnostics
    }

    /// One of these that someone has dropped.
    func missing(of objects: [Registration.Object]) throws -> Registration.Object? {
        let version: [Int] = try connection.query("pragma schema_version")
        if let checked, checked.version == version, checked.objects == objects { return checked.missing }
        let present = try Self.objects(in: connection)
        checked = (version, objects, objects.first { !present.contains($0) })
        return checked?.missing
    }

    /// Runs work that deletes rows of these tables only to make them again, or to take erased text out. A user's rows that
    /// refer to them are neither deleted nor changed, and do not stand in the way.
    func sparingOthers<Result>(than own: [Registration.Object], _ work: () throws -> Result) throws -> Result {
        let ours = Set(own.map { $0.name.lowercased() })
        let references: [Reference] = try connection.query(
            """
            select t.name as child, k."table" as parent, k.on_delete as action
            from sqlite_master as t, pragma_foreign_key_list(t.name) as k where t.type = 'table' and t.rootpage > 0
            """
        ).filter { (found: Reference) in
            ours.contains(found.parent.lowercased()) && !ours.contains(found.child.lowercased())
        }
        guard !references.isEmpty else { return try work() }

        let acted = Set(references.filter { !["NO ACTION", "RESTRICT"].contains($0.action) }.map(\.child)).sorted()
        let guards = acted.flatMap { table in ["delete", "update"].map { (change: $0, table: table) } }
        for (number, (change, table)) in guards.enumerated() {
            try connection.run(
                script: "create temp trigger eventstore_guard_\(number) before \(change) on main.\(table.quotedForSQL) "
                    + "begin select raise(ignore); end")
        }
        // Switching this off again forgets the references that were broken meanwhile. A failure rolls all of it back.
        try connection.run(script: "pragma defer_foreign_keys = on")
        let result = try work()
        try connection.run(script: "pragma defer_foreign_keys = off")
        for number in guards.indices { try connection.run(script: "drop trigger temp.eventstore_guard_\(number)") }
        return result
    }

    /// Drops the tables that an earlier schema made, and runs this one. A user's indexes and triggers on them come back.
    func replace(_ old: Registration?, byRunning schema: String) throws -> [Registration.Object] {
        let attachments = try old.map(drop) ?? []

        // With `if not exists`, the schema would take over a table that has rows already. So it is tried by itself first.
        let made = try Self.objects(in: scratch(running: schema))
        let present = try Self.objects(in: connection)
        if let taken = made.first(where: { new in present.contains { $0.name.lowercased() == new.name.lowercased() } })
        {
            throw EventStoreError(
                .invalidInput,
                "\(connection.name) already has a \(taken.type) \(taken.name.debugDescription), which the read model "
                    + "\(name) did not make. Use another file, or drop that \(taken.type).")
        }
        try Self.run(schema, of: name, on: connection)
        for attachment in attachments {
            do {
                try connection.run(script: attachment.sql)
            } catch let error as EventStoreError where error.kind == .invalidInput {
                diagnostics.warnOnce(
                    "The \(attachment.type) \(attachment.name.debugDescription) does not fit the new tables of the read "
                        + "model \(name), and has gone with the old ones. It was: \(attachment.sql) (\(error))")
            }
        }
        return made
    }

    /// Returns the indexes and triggers on those tables that their schema did not make.
    private func drop(_ old: Registration) throws -> [Attachment] {
        let tables = Set(old.objects.map { $0.name.lowercased() })
        let own = Set(try Self.attachments(in: scratch(running: old.schema)).map(\.name))
        let attached = try Self.attachments(in: connection).filter { tables.contains($0.table.lowercased()) }
        for trigger in attached where trigger.type == "trigger" && own.contains(trigger.name) {
            try connection.run(script: "drop trigger \(trigger.name.quotedForSQL)")
        }
        try sparingOthers(than: old.objects) {
            try connection.run(script: "pragma defer_foreign_keys = on")
            // Dropping a table fires no trigger. A user's may keep a search index, which must lose these rows too.
            let ordinary: [String] = try connection.query(
                "select name from pragma_table_list where type = 'table' and schema = 'main'")
            for object in old.objects where ordinary.contains(object.name) {
                try connection.run(script: "delete from \(object.name.quotedForSQL)")
            }
            for object in old.objects {
                try connection.run(
                    script: "drop \(object.type == "view" ? "view" : "table") if exists \(object.name.quotedForSQL)")
            }
            try connection.run(script: "pragma defer_foreign_keys = off")
        }
        return attached.filter { !own.contains($0.name) }
    }

    private func scratch(running schema: String) throws -> Connection {
        let scratch = try Connection(scratchFor: connection.name)
        try scratch.writing { try Self.run(schema, of: name, on: scratch) }
        return scratch
    }

    static func run(_ schema: String, of name: String, on connection: Connection) throws {
        do {
            try connection.lend(to: .schema) { _ in try connection.run(script: schema) }
        } catch let error as EventStoreError where error.kind == .invalidInput {
            throw EventStoreError(.invalidInput, "SQLite refuses the schema of the read model \(name). \(error)")
        }
    }

    /// A virtual table comes before the tables that hold its data, since dropping it takes those along.
    private static func objects(in connection: Connection) throws -> [Registration.Object] {
        try connection.query(
            """
            select type, name from sqlite_master where type in ('table', 'view') and name not like 'sqlite\\_%' escape '\\'
            order by type = 'view' desc, rootpage = 0 desc, rowid desc
            """)
    }

    private static func attachments(in connection: Connection) throws -> [Attachment] {
        try connection.query(
            """
            select type, name, tbl_name as "table", sql from sqlite_master
            where type in ('index', 'trigger') and sql is not null order by rowid
            """)
    }
}
