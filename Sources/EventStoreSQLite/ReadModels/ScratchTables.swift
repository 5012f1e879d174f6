import EventStore
internal import EventStoreCSQLite

/// A read model's tables in a file of their own that nobody else sees, to try its code on.
struct ScratchTables<Tables: TableProjection> {
    let filter: TypedFilter<Tables.Event>
    private let tables: Tables
    private let connection: Connection

    init(_ tables: Tables) throws {
        self.tables = tables
        filter = TypedFilter(tables.filter)
        connection = try Connection(scratchFor: "The read model \(Tables.name)")
        try connection.run(script: "pragma foreign_keys = on; pragma journal_mode = memory")
        try connection.writing { try FileSchema.run(Tables.schema, of: Tables.name, on: connection) }
    }

    /// What the read model can do about removals. Its methods show that by not throwing their defaults' error.
    func abilities() throws -> ReadModelAbilities {
        func isWritten(_ call: (Database) throws -> Void) -> Bool {
            do {
                try connection.writing { try connection.lend(to: .handler, call) }
                return true
            } catch {
                return !(error is Unwritten)
            }
        }
        var found: ReadModelAbilities = Tables.mayStartAfterPruning ? .startsAfterPruning : []
        if !Tables.Event.schema.mayHoldPersonalValues { found.insert(.forgetsPrunedValues) }
        guard isWritten({ try tables.remove(1...1, in: $0) }) else { return found }
        found.insert(.removesByPosition)
        let nothing = Change.Erased(stream: "", tag: nil, includesCascades: false, fields: [])
        if isWritten({ try tables.erase(nothing, before: 1, in: $0) }) { found.insert(.erasesPrunedEvents) }
        if isWritten({ try tables.forget("", before: 1, in: $0) }) { found.insert(.forgetsPrunedValues) }
        return found
    }

    /// Makes the rows for the end of a view: from the states at `seeded` if that is given, and from the events after it.
    func fill(through view: LogView, seededAt seeded: Int?) throws {
        try connection.writing {
            try connection.lend(to: .handler) { db in
                if let seeded { try tables.plantSeeds(at: view.upTo(seeded), in: db) }
                var scan = view.scan(filter.query.after(seeded ?? 0))
                while let run = try scan.next() {
                    try DecodedEvents(Array(run), through: filter).apply(to: tables, in: db)
                }
            }
        }
    }

    /// A statement for each table that reads all its rows. Shadow tables are left out, since they differ with the order in
    /// which a search index has been merged.
    func selections() throws -> [(table: String, sql: String)] {
        let names: [String] = try connection.query(
            """
            select name from pragma_table_list
            where schema = 'main' and type in ('table', 'virtual') and name not like 'sqlite\\_%' escape '\\' order by name
            """)
        return try names.map { name in
            let columns: [String] = try connection.query("select name from pragma_table_info(?)", name)
            return (name, "select \(columns.map(\.quotedForSQL).joined(separator: ", ")) from \(name.quotedForSQL)")
        }
    }

    func digests() throws -> [UInt64] { try selections().map { try connection.digest(ofRows: $0.sql) } }
}

extension Connection {
    /// The same for the same rows in any order.
    func digest(ofRows sql: String) throws -> UInt64 {
        var prepared: OpaquePointer?
        guard sqlite3_prepare_v2(handle, sql, -1, &prepared, nil) == SQLITE_OK else { throw failure(in: sql) }
        defer { sqlite3_finalize(prepared) }
        var sum: UInt64 = 0
        while case let code = sqlite3_step(prepared), code != SQLITE_DONE {
            guard code == SQLITE_ROW else { throw failure(in: sql) }
            var hash: UInt64 = 1
            for column in 0..<sqlite3_column_count(prepared) {
                let kind = sqlite3_column_type(prepared, column)
                hash &+= UInt64(kind)
                if kind == SQLITE_FLOAT {
                    hash = XXHash.hash(sqlite3_column_double(prepared, column).bitPattern, seed: hash)
                } else {
                    let start = sqlite3_column_blob(prepared, column)
                    hash = XXHash.hash(
                        Bytes(start: start, count: Int(sqlite3_column_bytes(prepared, column))), seed: hash)
                }
            }
            sum &+= hash
        }
        return sum
    }
}
