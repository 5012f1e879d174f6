import EventStore

/// Rids a file of what is left of deleted rows: in free pages, in the gaps of used ones, and in the write-ahead log.
///
/// SQLite's `secure_delete` is not enough, since a page keeps copies of the rows that were moved out of it. The duty is
/// recorded with the deletion, so after a crash the next process does it.
struct Scrubber {
    private let connection: Connection
    private let registry: Registry
    private let diagnostics: Diagnostics

    /// The count of removals after which this handle last rewrote the file.
    private var vacuumed = 0
    private var scrubbed = 0

    init(_ connection: Connection, registry: Registry, diagnostics: Diagnostics) {
        self.connection = connection
        self.registry = registry
        self.diagnostics = diagnostics
    }

    /// Returns false if someone is still reading the old pages after `patience`.
    mutating func scrub(after entry: Registration, within patience: Duration) throws -> Bool {
        guard entry.scrubbed < entry.removals else { return true }
        if vacuumed != entry.removals {
            try clearSearchIndexes(over: entry.objects)
            try vacuum()
            vacuumed = entry.removals
        }
        guard try connection.emptyWriteAheadLog(within: patience) else { return false }
        try registry.markScrubbed(through: entry.removals)
        scrubbed = entry.removals
        return true
    }

    /// Whether the file may still hold text of deleted rows.
    func isDue(after entry: Registration) -> Bool { max(entry.scrubbed, scrubbed) < entry.removals }

    /// For a caller that can go on without it: waits a moment for readers the first time, and after that not at all.
    mutating func scrubIfPossible(after entry: Registration) {
        diagnostics.attempt("Clearing removed text") {
            let patience: Duration = vacuumed == entry.removals ? .zero : .seconds(1)
            guard try scrub(after: entry, within: patience) else { throw obstacle }
        }
    }

    /// A full-text index keeps the words of deleted rows until its parts are merged. One that reads its text from the read
    /// model's tables may not even have been told of the deletion, so it is made again.
    private func clearSearchIndexes(over tables: [Registration.Object]) throws {
        struct Index: Decodable { let name, sql: String }
        let indexes: [Index] = try connection.query(
            "select name, sql from sqlite_master where type = 'table' and rootpage = 0 and sql like '%using%fts%'")
        for index in indexes {
            let options = index.sql.lowercased().filter { !$0.isWhitespace && !"'\"`[]".contains($0) }
                .split { "(,)".contains($0) }
            let readsOurs = tables.contains { options.contains("content=\($0.name.lowercased())"[...]) }
            let table = index.name.quotedForSQL
            do {
                try connection.writing {
                    try connection.execute(
                        "insert into \(table)(\(table)) values (?)", readsOurs ? "rebuild" : "optimize")
                }
            } catch let error as EventStoreError where error.kind == .invalidInput {
                // It may need a tokenizer that only its own program has.
                diagnostics.warnOnce(
                    "The full-text index \(index.name.debugDescription) may keep removed words until you rebuild it. \(error)"
                )
            }
        }
    }

    /// `VACUUM` numbers the rows of a table anew if that has neither a key nor an index, and a search index of that table
    /// would then lead to the wrong rows. So each such table has an empty index meanwhile.
    private func vacuum() throws {
        struct Table: Decodable { let name, column: String }
        let prefix = "eventstore_keeps_rowids_"
        try connection.writing {
            let tables: [Table] = try connection.query(
                """
                select name, (select name from pragma_table_info(t.name)) as column from sqlite_master as t
                where type = 'table' and rootpage > 0 and name not like 'sqlite\\_%' escape '\\'
                    and not exists (select 1 from pragma_index_list(t.name))
                    and not exists (select 1 from pragma_table_info(t.name) where pk)
                """)
            for table in tables {
                let index = (prefix + table.name).quotedForSQL
                let place = table.name.quotedForSQL
                try connection.run(script: "create index \(index) on \(place)(\(table.column.quotedForSQL)) where 0")
            }
        }
        try connection.run(script: "vacuum")
        try connection.writing {
            let indexes: [String] = try connection.query(
                "select name from sqlite_master where type = 'index' and instr(name, ?) = 1", prefix)
            for index in indexes { try connection.run(script: "drop index \(index.quotedForSQL)") }
        }
    }

    var obstacle: EventStoreError {
        EventStoreError(
            .lockTimeout,
            "\(connection.name): The rows are up to date, but removed text stays in the file while another program is "
                + "reading an older state of it. End that read, and try again.")
    }
}
