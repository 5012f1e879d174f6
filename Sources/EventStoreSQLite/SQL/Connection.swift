import EventStore
internal import EventStoreCSQLite

/// An open SQLite file, for one thread at a time.
final class Connection {
    /// Whose SQL is running. An app's runs inside a transaction of ours, and must stay within it.
    enum Caller { case library, schema, handler, query }

    /// What errors call the file.
    let name: String
    let handle: OpaquePointer
    private(set) var caller = Caller.library

    private let lockTimeout: Duration
    private var waitingSince = ContinuousClock.now
    private var waitsForLocks = true

    /// SQLite judges a statement when it is prepared, so one caller must not find another's.
    private var ownStatements = StatementCache()
    private var lentStatements = StatementCache()

    /// Closing any descriptor of a file drops this process's locks on it. So no thread may open a new file with SQLite
    /// until the thread that made it has closed it.
    private static let creating = Guarded(Turn())

    /// Opens or makes the file at `path`, or else a database in memory.
    convenience init(path: String?, named name: String, lockTimeout: Duration) throws {
        try self.init(opening: try path.map(Self.prepareFile) ?? ":memory:", named: name, lockTimeout: lockTimeout)
    }

    /// Makes a database that moves to a nameless file once it has outgrown its cache.
    convenience init(scratchFor name: String) throws { try self.init(opening: "", named: name, lockTimeout: .zero) }

    private init(opening fileName: String, named name: String, lockTimeout: Duration) throws {
        self.name = name
        self.lockTimeout = lockTimeout
        var opened: OpaquePointer?
        let flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX
        let code = sqlite3_open_v2(fileName, &opened, flags, nil)
        guard let opened else { throw EventStoreError(.io, "There is no memory left to open \(name).") }
        handle = opened
        guard code == SQLITE_OK else { throw failure() }
        sqlite_refuse_double_quoted_strings(handle)
        installCallbacks()
    }

    /// SQLite closes the file once the statements have gone too.
    deinit { sqlite3_close_v2(handle) }

    /// A copy of a log's contents is as private as the log, so a new file is its owner's alone.
    private static func prepareFile(at path: String) throws -> String {
        guard !path.isEmpty, !path.utf8.contains(0) else {
            throw EventStoreError(.invalidInput, "\(path.debugDescription) is not the path of a file.")
        }
        // With a folder in front, SQLite takes no name for a URI or for ":memory:".
        let plain = path.hasPrefix("/") ? path : "./" + path
        let code = creating.withLock { _ in sqlite_create_private_file(plain) }
        guard code == 0 else {
            let kind: EventStoreError.Kind = code == ENOSPC || code == EIO ? .io : .invalidInput
            throw EventStoreError(kind, "Cannot make \(path): \(String(cString: strerror(code))).")
        }
        return plain
    }

    /// The file's path with every link followed, as SQLite names its journal by. Nil in memory.
    var resolvedPath: String? {
        sqlite3_db_filename(handle, "main").map { String(cString: $0) }.flatMap { $0.isEmpty ? nil : $0 }
    }

    /// SQLite would go on writing to a file that has been deleted or replaced, where nobody will ever find the rows.
    func requireFileInPlace() throws {
        var hasMoved: Int32 = 0
        sqlite3_file_control(handle, "main", SQLITE_FCNTL_HAS_MOVED, &hasMoved)
        guard hasMoved != 0 else { return }
        throw EventStoreError(.invalidInput, "\(name) was deleted, moved or replaced while it was open. Open it again.")
    }

    // MARK: Running SQL

    /// Runs any number of statements that take no values.
    func run(script: String) throws {
        guard sqlite3_exec(handle, script, nil, nil, nil) == SQLITE_OK else { throw failure() }
    }

    func statement(_ sql: String) throws -> Statement {
        if caller == .library { return try ownStatements.statement(sql, on: self) }
        try requireTransaction()
        let statement = try lentStatements.statement(sql, on: self)
        guard caller != .query || statement.onlyReads else {
            throw EventStoreError(
                .readOnly, "A query cannot change a read model, whose rows come from events alone: \(sql)")
        }
        return statement
    }

    func execute(_ sql: String, _ values: (any SQLValueConvertible)?...) throws {
        try statement(sql).execute(values, on: self)
    }

    func query<Row: Decodable>(_ sql: String, _ values: (any SQLValueConvertible)?...) throws -> [Row] {
        try statement(sql).rows(values, on: self).decode()
    }

    /// How many rows the statement that `body` runs has changed itself.
    func countingChanges(_ body: () throws -> Void) rethrows -> Int {
        let before = sqlite3_total_changes(handle)
        try body()
        // After a statement that cannot change rows, SQLite still gives the count of the last one that could.
        return sqlite3_total_changes(handle) == before ? 0 : Int(sqlite3_changes(handle))
    }

    /// Runs an app's SQL under the rules for that kind of caller.
    func lend<Result>(to caller: Caller, _ body: (Database) throws -> Result) throws -> Result {
        self.caller = caller
        defer { self.caller = .library }
        let result = try body(Database(self))
        try requireTransaction()
        return result
    }

    // MARK: Transactions

    /// Runs `body` on the file as of one moment.
    func reading<Result>(_ body: () throws -> Result) throws -> Result { try transaction("begin", body) }

    /// Runs `body` as the file's only writer, and keeps all that it did or none of it.
    func writing<Result>(_ body: () throws -> Result) throws -> Result { try transaction("begin immediate", body) }

    /// Runs `body` as the file's only writer, and keeps nothing that it did.
    func writingInVain<Result>(_ body: () throws -> Result) throws -> Result {
        try transaction("begin immediate", endingIn: "rollback", body)
    }

    private func transaction<Result>(_ begin: String, endingIn end: String = "commit", _ body: () throws -> Result)
        throws -> Result
    {
        try execute(begin)
        do {
            let result = try body()
            try execute(end)
            return result
        } catch {
            if sqlite3_get_autocommit(handle) == 0 { try execute("rollback") }
            throw error
        }
    }

    /// Some failures end the transaction. If the app swallowed one, its next statement would be committed by itself.
    private func requireTransaction() throws {
        guard sqlite3_get_autocommit(handle) != 0 else { return }
        throw EventStoreError(.invalidInput, "\(name): SQLite ended the transaction after an error that was ignored.")
    }

    // MARK: Waiting for others

    /// Makes the journal a write-ahead log, with which readers and the writer do not wait for each other.
    func useWriteAheadLog() throws {
        let isDone = try retrying(for: lockTimeout) {
            sqlite3_exec(handle, "pragma journal_mode = wal", nil, nil, nil)
        }
        if !isDone { throw failure() }
    }

    /// Moves the write-ahead log into the file, and cuts it to nothing. False if others kept using it for that long.
    func emptyWriteAheadLog(within patience: Duration) throws -> Bool {
        try retrying(for: patience) { sqlite3_wal_checkpoint_v2(handle, "main", SQLITE_CHECKPOINT_TRUNCATE, nil, nil) }
    }

    /// For the calls in which SQLite may give up at once, without asking whether to wait.
    private func retrying(for patience: Duration, _ call: () -> Int32) throws -> Bool {
        waitsForLocks = false
        defer { waitsForLocks = true }
        let start = ContinuousClock.now
        while case let code = call(), code != SQLITE_OK {
            guard code == SQLITE_BUSY else { throw failure() }
            try Cancellation.check()
            guard start.duration(to: .now) < patience else { return false }
            sqlite3_sleep(1)
        }
        return true
    }

    /// Pauses, and says whether to try a lock again.
    private func waitsOn(afterTries tries: Int32) -> Bool {
        if tries == 0 { waitingSince = .now }
        guard waitsForLocks, waitingSince.duration(to: .now) < lockTimeout, !Self.isCancelled else { return false }
        sqlite3_sleep(min(tries + 1, 10))
        return true
    }

    private static var isCancelled: Bool { (try? Cancellation.check()) == nil }

    private func allows(_ action: Int32) -> Bool {
        switch action {
        case SQLITE_TRANSACTION, SQLITE_ATTACH: caller == .library
        // A table that the schema does not name would be left behind by a rebuild, erased text and all.
        case SQLITE_CREATE_TABLE, SQLITE_CREATE_TEMP_TABLE: caller == .library || caller == .schema
        default: true
        }
    }

    private func installCallbacks() {
        let context = Unmanaged.passUnretained(self).toOpaque()
        sqlite3_busy_handler(handle, { context, tries in owner(context).waitsOn(afterTries: tries) ? 1 : 0 }, context)
        sqlite3_set_authorizer(
            handle, { context, action, _, _, _, _ in owner(context).allows(action) ? SQLITE_OK : SQLITE_DENY }, context)
        // A long query of the app's ends with its task. Our own statements are short, and one of them is the rollback.
        sqlite3_progress_handler(
            handle, 100_000, { context in owner(context).caller == .query && Connection.isCancelled ? 1 : 0 }, context)
    }

    // MARK: Errors

    /// The error of the last call, which ran `sql`.
    func failure(in sql: String? = nil) -> any Error {
        let code = sqlite3_errcode(handle)
        if code == SQLITE_BUSY || code == SQLITE_INTERRUPT, Self.isCancelled { return CancellationError() }
        let cause = "\(name): \(String(cString: sqlite3_errmsg(handle)))"
        let place = sql.map { " in: \($0)" } ?? "."
        return switch code {
        case SQLITE_BUSY: EventStoreError(.lockTimeout, "\(cause). Another writer has held it for \(lockTimeout).")
        case SQLITE_FULL, SQLITE_IOERR, SQLITE_NOMEM: EventStoreError(.io, "\(cause).")
        case SQLITE_READONLY: EventStoreError(.readOnly, "\(cause).")
        case SQLITE_NOTADB, SQLITE_CANTOPEN: EventStoreError(.invalidInput, "\(cause). Choose another path.")
        case SQLITE_CORRUPT: EventStoreError(.io, "\(cause). Move it away, and its tables are built anew from the log.")
        case SQLITE_AUTH:
            EventStoreError(
                .invalidInput,
                "\(name): A read model runs its own transactions on one file, and only its schema makes tables. "
                    + "So this is not allowed\(place)")
        default: EventStoreError(.invalidInput, cause + place)
        }
    }
}

private func owner(_ context: UnsafeMutableRawPointer?) -> Connection {
    guard let context else { preconditionFailure("each callback is installed with its connection") }
    return Unmanaged.fromOpaque(context).takeUnretainedValue()
}

extension String {
    /// This name as an identifier in SQL.
    var quotedForSQL: String { "\"" + replacing("\"", with: "\"\"") + "\"" }
}
