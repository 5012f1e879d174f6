import EventStore
import EventStoreBase

/// A log that PostgreSQL holds for many machines. It can erase and prune, and keeps the consumers' cursors.
///
/// ```swift
/// let log = try await EventLog.open(at: "shop.cache", postgres: "postgres://events@db.example/shop?log=orders")
/// ```
///
/// The first use makes its tables. Neither its name nor any error shows a password.
public final class PostgresLog: RevisableLog {
    /// PostgreSQL takes no value of a gigabyte.
    private static var largestMessage: Int { 1_000_000_000 }
    /// A revision holds the next place, so it is not given up lightly.
    private static var revisionPatience: Duration { .seconds(10) }

    private let database: Database
    /// A commit sends its own notice, which saves a round trip. So all notices go under this number.
    private let writer = UInt64.random(in: 0 ... .max)
    private let hasClaimed = Guarded(false)
    private let listener = Guarded<Listener?>(nil)

    /// Checks an address, and connects only when it is first used.
    ///
    /// - Parameter address: A libpq URI with `log=NAME` among its options. libpq's variables and password files apply.
    /// - Throws: `.invalidInput` for a mistake in it, or if libpq is not installed.
    public init(_ address: String) throws {
        database = Database(at: try Address(parsing: address))
        try Libpq.require(for: database.address)
    }

    /// Whether an address is meant for PostgreSQL.
    package static func takes(_ address: String) -> Bool { Address.schemes.contains(where: address.hasPrefix) }

    /// The address, without its password and options.
    public var name: String { database.address.description }
    package var addressWithoutPasswords: String { database.address.withoutPasswords }
    /// What follows `log=`.
    package var shortName: String { database.address.name }

    private var log: Parameter { .text(shortName) }
    /// A name has at most 63 bytes. Logs that share a channel only wake each other in vain.
    private var channel: String { "todolog_\(shortName.prefix(55))" }

    // MARK: Messages

    /// See `SharedLog`.
    public func lastSequence(creatingIfMissing: Bool, within limit: Duration) throws -> Int {
        try database.using(within: limit) { connection in
            do throws(Complaint) {
                let found = try connection.run(SQL.lastSequence, [log], within: limit)
                // A pooler may have turned to another server since the connection was made.
                if found.isTrue(0, 1) { throw Complaint(message: "its server is a read-only standby") }
                return found.integer(0, 0)
            } catch  where error.code == Complaint.missingTable {
                if creatingIfMissing { try connection.run(SQL.createTables, within: limit) }
                return 0
            }
        }
    }

    /// See `SharedLog`.
    public func fetch(from first: Int, count: Int, within limit: Duration) throws -> [StoredMessage] {
        let rows = try read(SQL.fetch, [.integer(first), .integer(min(count, 10_000))], within: limit)
        return (0..<rows.count).map { StoredMessage(sequence: rows.integer($0, 0), bytes: rows.bytes($0, 1)) }
    }

    /// See `SharedLog`.
    public func publish(_ message: StoredMessage, within limit: Duration) throws -> Publication {
        try publishing([message], within: limit) { connection in
            let statement = SQL.publish(isFirst: message.sequence == 1)
            return try inDoubt { try connection.commit(statement, parameters(of: message), within: limit).count == 1 }
        }
    }

    /// See `RevisableLog`.
    public func publish(_ message: StoredMessage, revising revision: Revision, within limit: Duration) throws
        -> Publication
    {
        try publishing([message] + revision.replacements, within: limit) { connection in
            try connection.run("BEGIN", within: limit)
            try connection.run(SQL.limitIdleness, within: limit)
            let statement = SQL.publish(isFirst: message.sequence == 1)
            guard try connection.run(statement, parameters(of: message), within: limit).count == 1 else {
                try connection.run("ROLLBACK", within: limit)
                return false
            }
            try carryOut(revision, on: connection, within: limit + Self.revisionPatience)
            return try inDoubt {
                try connection.commit("COMMIT", within: limit + Self.revisionPatience)
                return true
            }
        }
    }

    /// A standby has every earlier commit once it has confirmed a later one. So this writes a lease that nobody else uses.
    public func settle(within limit: Duration) throws {
        guard try lease("", to: "", for: .zero, within: limit) else { throw Outage("it did not take a write") }
    }

    private func parameters(of message: StoredMessage) -> [Parameter] {
        [
            log, .integer(message.sequence), .bytes(message.bytes), .text(channel),
            .text(Notice(writer: writer, claim: .zero).text),
        ]
    }

    /// In statements that are each short, so that a large revision is not taken for silence.
    private func carryOut(_ revision: Revision, on connection: Connection, within limit: Duration) throws {
        var next = 1
        while next < revision.firstKept {
            let last = try connection.run(
                SQL.removeSome, [log, .integer(next), .integer(revision.firstKept)], within: limit)
            next = last.integer(0, 0) > 0 ? last.integer(0, 0) + 1 : revision.firstKept
        }
        var rest = revision.replacements[...]
        while !rest.isEmpty {
            var size = 0
            let some = rest.prefix(200).prefix { exchange(&size, with: size + $0.bytes.count) < 4 << 20 }
            let values = some.flatMap { [Parameter.integer($0.sequence), .bytes($0.bytes)] }
            try connection.run(SQL.replace(count: some.count), [log] + values, within: limit)
            rest.removeFirst(some.count)
        }
    }

    private struct Doubt: Error { let outage: Outage }

    private func inDoubt(_ commit: () throws -> Bool) throws -> Bool {
        do {
            return try commit()
        } catch let complaint as Complaint where complaint.leavesDoubt {
            throw Doubt(outage: Outage(complaint.message))
        }
    }

    private func publishing(_ messages: [StoredMessage], within limit: Duration, _ store: (Connection) throws -> Bool)
        throws -> Publication
    {
        guard messages.allSatisfy({ $0.bytes.count <= Self.largestMessage }) else {
            throw EventStoreError(
                .invalidInput, "\(name) takes no message of more than a gigabyte. Nothing was written.",
                remedy: .smallerCommits)
        }
        do {
            return try database.using(within: limit) { connection in
                guard try store(connection) else {
                    try database.requireSafety(of: connection, within: limit)
                    return .outOfTurn
                }
                hasClaimed.withLock { $0 = false }
                return .stored
            }
        } catch let doubt as Doubt {
            return .unanswered(doubt.outage)
        }
    }

    // MARK: Notes and leases

    /// See `RevisableLog`.
    public func noteNames(within limit: Duration) throws -> [String] {
        let rows = try read(SQL.noteNames, [], within: limit)
        return (0..<rows.count).map { String(decoding: rows.bytes($0, 0), as: UTF8.self) }
    }

    /// See `RevisableLog`.
    public func note(named name: String, within limit: Duration) throws -> [UInt8]? {
        let rows = try read(SQL.note, [.text(name)], within: limit)
        return rows.count == 0 ? nil : rows.bytes(0, 0)
    }

    /// See `RevisableLog`.
    public func setNote(_ bytes: [UInt8]?, named name: String, within limit: Duration) throws {
        let statement = bytes == nil ? SQL.removeNote : SQL.setNote
        let isWritten = try write(statement, [.text(name)] + (bytes.map { [.bytes($0)] } ?? []), within: limit)
        guard isWritten || bytes == nil else { throw Outage("it did not take a write") }
    }

    /// See `RevisableLog`.
    public func lease(_ name: String, to holder: String, for duration: Duration, within limit: Duration) throws -> Bool
    {
        try write(SQL.lease, [.text(name), .text(holder), .integer(duration.wholeMicroseconds)], within: limit)
    }

    private func read(_ statement: String, _ parameters: [Parameter], within limit: Duration) throws -> Rows {
        try database.using(within: limit) { try $0.run(statement, [log] + parameters, within: limit) }
    }

    /// For a write that is safe to repeat. Returns whether it gave a row.
    private func write(_ statement: String, _ parameters: [Parameter], within limit: Duration) throws -> Bool {
        try database.using(within: limit) { connection in
            guard try connection.commit(statement, [log] + parameters, within: limit).count == 0 else { return true }
            try database.requireSafety(of: connection, within: limit)
            return false
        }
    }

    // MARK: Notices

    /// See `SharedLog`.
    public func broadcast(_ notice: Notice) {
        let isClaim = notice.claim > .zero
        guard hasClaimed.withLock({ exchange(&$0, with: isClaim) }) || isClaim else { return }
        let text = Notice(writer: writer, claim: notice.claim).text
        _ = try? read(SQL.notify, [.text(channel), .text(text)], within: .milliseconds(500))
    }

    /// See `SharedLog`.
    public func listen(_ receive: @escaping @Sendable (Notice) -> Void) {
        let new = Listener(to: channel, at: database.address) { [writer] text in
            if let notice = Notice(text: text), notice.writer != writer { receive(notice) }
        }
        listener.withLock { $0 = new }
    }

    /// See `SharedLog`.
    public func close() {
        listener.withLock { $0 = nil }
        database.close()
    }
}

extension EventLog {
    /// Opens a log in PostgreSQL, with the folder at `path` as this machine's cache of it, and catches up.
    ///
    /// It is short for `open(at: path, sharing: Sharing(PostgresLog(address)))`.
    public static func open(at path: String, postgres address: String, options: Options = Options()) async throws
        -> EventLog
    {
        try await open(at: path, sharing: Sharing(try PostgresLog(address)), options: options)
    }
}
