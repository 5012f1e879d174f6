import EventStore
internal import EventStoreCSQLite

/// One prepared SQL statement.
final class Statement {
    let sql: String
    let onlyReads: Bool

    private static let roomForText = 256

    private let handle: OpaquePointer
    private let parameterCount: Int
    /// Room for a short text in each parameter. SQLite would otherwise allocate a copy for every row.
    private let texts: UnsafeMutableRawPointer

    init(_ sql: String, on connection: Connection) throws {
        let (first, hasMore) = try sql.withCString { text in
            var first = OpaquePointer?.none
            var second = OpaquePointer?.none
            var rest = UnsafePointer<CChar>?.none
            guard sqlite3_prepare_v2(connection.handle, text, -1, &first, &rest) == SQLITE_OK else {
                throw connection.failure(in: sql)
            }
            // SQLite would ignore whatever follows the first statement. Blanks and comments prepare as nothing.
            defer { sqlite3_finalize(second) }
            return (first, sqlite3_prepare_v2(connection.handle, rest, -1, &second, nil) != SQLITE_OK || second != nil)
        }
        guard let first, !hasMore, !sql.utf8.contains(0) else {
            sqlite3_finalize(first)
            throw EventStoreError(.invalidInput, "A call takes exactly one SQL statement, unlike: \(sql)")
        }
        self.sql = sql
        handle = first
        onlyReads = sqlite3_stmt_readonly(first) != 0
        parameterCount = Int(sqlite3_bind_parameter_count(first))
        texts = .allocate(byteCount: max(1, parameterCount * Self.roomForText), alignment: 1)
    }

    deinit {
        sqlite3_finalize(handle)
        texts.deallocate()
    }

    func execute(_ values: [(any SQLValueConvertible)?], on connection: Connection) throws {
        defer { sqlite3_reset(handle) }
        try bind(values, on: connection)
        while try step(on: connection) {}
    }

    func rows(_ values: [(any SQLValueConvertible)?], on connection: Connection) throws -> Rows {
        defer { sqlite3_reset(handle) }
        try bind(values, on: connection)
        guard try step(on: connection) else { return Rows(columns: [], values: []) }
        // The first step prepares the statement anew if the schema has changed, so only now are its columns known.
        let columns = 0..<sqlite3_column_count(handle)
        var found: [SQLValue] = []
        repeat {
            for column in columns { found.append(value(in: column)) }
        } while try step(on: connection)
        return Rows(columns: columns.map { String(cString: sqlite3_column_name(handle, $0)) }, values: found)
    }

    /// Whether it has come to a row.
    private func step(on connection: Connection) throws -> Bool {
        switch sqlite3_step(handle) {
        case SQLITE_ROW: true
        case SQLITE_DONE: false
        default: throw connection.failure(in: sql)
        }
    }

    private func bind(_ values: [(any SQLValueConvertible)?], on connection: Connection) throws {
        guard values.count == parameterCount else {
            throw EventStoreError(.invalidInput, "This SQL takes \(parameterCount) values, not \(values.count): \(sql)")
        }
        for offset in values.indices {
            guard try bind(values[offset]?.sqlValue ?? .null, at: Int32(offset + 1)) == SQLITE_OK else {
                throw connection.failure(in: sql)
            }
        }
    }

    private func bind(_ value: SQLValue, at index: Int32) throws -> Int32 {
        switch value {
        case .null: sqlite3_bind_null(handle, index)
        case .integer(let number): sqlite3_bind_int64(handle, index, number)
        case .real(let number) where number.isNaN:
            throw EventStoreError(.invalidInput, "Value \(index) is NaN, which SQLite cannot hold, in: \(sql)")
        case .real(let number): sqlite3_bind_double(handle, index, number)
        case .text(let text): text.withBytes { bind(text: $0, at: index) }
        case .blob(let bytes): sqlite_bind_blob(handle, index, bytes, bytes.count)
        }
    }

    private func bind(text: Bytes, at index: Int32) -> Int32 {
        guard text.count <= Self.roomForText else {
            return sqlite_bind_text(handle, index, text.baseAddress, text.count)
        }
        let room = texts + Int(index - 1) * Self.roomForText
        UnsafeMutableRawBufferPointer(start: room, count: text.count).copyMemory(from: text)
        return sqlite3_bind_text(handle, index, room.assumingMemoryBound(to: CChar.self), Int32(text.count), nil)
    }

    private func value(in column: Int32) -> SQLValue {
        func bytes(at start: UnsafeRawPointer?) -> Bytes {
            Bytes(start: start, count: Int(sqlite3_column_bytes(handle, column)))
        }
        return switch sqlite3_column_type(handle, column) {
        case SQLITE_INTEGER: .integer(sqlite3_column_int64(handle, column))
        case SQLITE_FLOAT: .real(sqlite3_column_double(handle, column))
        case SQLITE_TEXT: .text(String(decoding: bytes(at: sqlite3_column_text(handle, column)), as: UTF8.self))
        case SQLITE_BLOB: .blob(Array(bytes(at: sqlite3_column_blob(handle, column))))
        default: .null
        }
    }
}

/// The statements that were prepared last. An app has few, so looking through them is faster than hashing the SQL.
struct StatementCache {
    private static let capacity = 128

    private var statements: [Statement] = []

    mutating func statement(_ sql: String, on connection: Connection) throws -> Statement {
        let known = sql.withBytes { text in statements.first { $0.sql.withBytes { sameBytes($0, text) } } }
        if let known { return known }
        let statement = try Statement(sql, on: connection)
        if statements.count == Self.capacity { statements.removeFirst() }
        statements.append(statement)
        return statement
    }
}
