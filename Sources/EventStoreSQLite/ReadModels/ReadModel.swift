import EventStore

/// The tables of a ``TableProjection``, in an SQLite file that follows a log.
///
/// ```swift
/// let orders = try await ReadModel(Orders(), of: log, at: "orders.db")
/// let open: [Order] = try await orders.query("select * from orders where status = ? limit 50", "open")
/// ```
///
/// Each event is applied exactly once, whatever crashes, and however many processes share the file. A query first applies
/// what is new, so it sees every commit that was acknowledged before it began. After a new version, a removal or a
/// restore the tables are built anew, and removed text is then nowhere in the file or its journal.
///
/// Its work runs off the cooperative pool, one call at a time. A call that throws leaves the checkpoint where the last
/// whole transaction put it.
///
/// To take removed text out, the file is vacuumed, its write-ahead log is emptied, and each full-text index is merged
/// or rebuilt. A read model that has yet to apply a removal holds back any prune that would prevent that.
public final class ReadModel<Tables: TableProjection>: Sendable {
    /// The log that it follows.
    public let log: EventLog

    private let lane = Lane()
    private let tables: Tables
    private let path: String?
    /// It has no keeper before its first use, and after the log has been suspended.
    private let state = Guarded<(keeper: TableKeeper<Tables>?, isClosed: Bool)>((nil, false))
    /// Ends the calls that wait for a suspended log, since `close` waits for those.
    private let isClosing = Guarded(false)

    /// Opens a file, which is made, private to its owner, if it is missing, and brings its tables up to date.
    ///
    /// - Parameter allowsPlainText: SQLite's files are not encrypted. So an encrypted log takes a file only if this says that
    ///   plain text on disk is intended. Otherwise keep its tables in memory, with ``init(_:of:)``.
    /// - Throws: `EventStoreError` if SQLite refuses the schema or the file holds tables of another log, and
    ///   ``TableProjectionError`` for what `apply` throws.
    public convenience init(_ tables: Tables, of log: EventLog, at path: String, allowsPlainText: Bool = false)
        async throws
    {
        guard allowsPlainText || !log.store.isEncrypted else {
            throw EventStoreError(
                .invalidInput,
                "The log is encrypted, and \(path) would not be. Leave out `at:` to keep the tables in memory, or pass "
                    + "`allowsPlainText: true`.")
        }
        try await self.init(tables, of: log, path: path)
    }

    /// Builds the tables in memory, for a test or a small log.
    public convenience init(_ tables: Tables, of log: EventLog) async throws {
        try await self.init(tables, of: log, path: nil)
    }

    private init(_ tables: Tables, of log: EventLog, path: String?) async throws {
        self.log = log
        self.tables = tables
        self.path = try path.map { $0.isEmpty ? $0 : try PosixFileSystem().absolutePath($0) }
        log.store.companions.add(self)
        try await withKeeper { keeper in
            try keeper.read { _ in }
            keeper.settle()
        }
    }

    /// The rows of one statement, with a value for each `?`. See ``Database/query(_:_:)`` for how they decode.
    public func query<Row: Decodable>(_ sql: String, _ values: (any SQLValueConvertible)?...) async throws -> [Row] {
        try await query(sql, values: values)
    }

    /// As ``query(_:_:)``, for values that are in an array.
    public func query<Row: Decodable>(_ sql: String, values: [(any SQLValueConvertible)?]) async throws -> [Row] {
        try await read { try $0.rows(sql, values) }.decode()
    }

    /// Runs `body` on the tables as of one commit, so that its queries agree. It cannot change them.
    public func read<Result: Sendable>(_ body: @escaping @Sendable (Database) throws -> Result) async throws -> Result {
        try await withKeeper { try $0.read(body) }
    }

    /// The rows of a statement now, and again whenever they have changed, until the task is cancelled.
    ///
    /// ```swift
    /// for try await open in orders.follow(Order.self, "select * from orders where status = ?", "open") { show(open) }
    /// ```
    ///
    /// A slow reader skips to the latest rows, and never sees part of a commit. It uses no CPU while it waits.
    public func follow<Row: Decodable>(_: Row.Type, _ sql: String, _ values: (any SQLValueConvertible)?...)
        -> LiveRows<Row>
    {
        follow(Row.self, sql, values: values)
    }

    /// As ``follow(_:_:_:)``, for values that are in an array.
    public func follow<Row: Decodable>(_: Row.Type, _ sql: String, values: [(any SQLValueConvertible)?])
        -> LiveRows<Row>
    {
        LiveRows(store: log.store) { try await self.read { try $0.rows(sql, values) } }
    }

    /// The rows of a statement, kept up to date for a view.
    @MainActor public func live<Row: Decodable & Sendable>(
        _: Row.Type, _ sql: String, _ values: (any SQLValueConvertible)?...
    )
        -> LiveValue<[Row]>
    {
        let last = Guarded<Rows?>(nil)
        return LiveValue(following: log) { [self] hasValue in
            let (rows, position) = try await withKeeper { keeper in
                (try keeper.read { try $0.rows(sql, values) }, keeper.lastReadPosition)
            }
            guard !hasValue || last.withLock({ $0 != rows }) else { return (nil, position) }
            let decoded: [Row] = try rows.decode()
            last.withLock { $0 = rows }
            return (decoded, position)
        }
    }

    /// Applies every commit so far, for other programs that read the file. Returns the position reached.
    ///
    /// Call it after another handle's erase to be sure that the text has left the file. It throws `.lockTimeout` if a long read by
    /// another program prevents that, where a query only reports it as a diagnostic.
    @discardableResult
    public func catchUp() async throws -> Int { try await withKeeper { try $0.catchUp() } }

    /// Applies commits as they come, until the task is cancelled or the log is closed. Queries then have less to do.
    public func keepUp() async throws {
        _ = try await Subscription(to: log.store).first { () -> Never? in
            try await read { _ in }
            return nil
        }
    }

    /// Lets go of the file, as its last reference does. Followers end, and any later call is the error `.closed`.
    public func close() async {
        isClosing.withLock { $0 = true }
        _ = try? await Executor.run(on: lane) { [state] in state.withLock { $0 = (nil, true) } }
        log.store.wakeSubscriptions()
    }

    private func withKeeper<Result: Sendable>(_ body: @escaping @Sendable (TableKeeper<Tables>) throws -> Result)
        async throws -> Result
    {
        try await Executor.runCancellably(on: lane) { [state, isClosing, tables, path, store = log.store] in
            func requireOpen(_ isClosed: Bool) throws {
                if isClosed { throw EventStoreError(.closed, "The read model \(Tables.name) was closed.") }
            }
            return try store.suspension.holding(checking: { try requireOpen(isClosing.withLock { $0 }) }) {
                try state.withLock { state in
                    try requireOpen(state.isClosed)
                    let keeper = try state.keeper ?? TableKeeper(tables, of: store, at: path)
                    state.keeper = keeper
                    return try body(keeper)
                }
            }
        }
    }
}

extension ReadModel: Companion {
    package func catchUpWithLog() async {
        guard !isClosing.withLock({ $0 }) else { return }
        do {
            try await catchUp()
        } catch {
            log.store.diagnostics.attempt("Bringing the read model \(Tables.name) up to date") { throw error }
        }
    }

    /// Tables in memory have no lock to give up. It does not use the lane, where a call may be waiting for the log to resume.
    package func letGo() async {
        guard path != nil else { return }
        _ = try? await Executor.run { [state] in state.withLock { $0.keeper = nil } }
    }
}
