import EventStore
import EventStoreSQLite
import Foundation
import Testing

enum Shop: DomainEvent {
    case placed(id: String, address: String, cents: Int)
    case paid(id: String)

    static let splits = [
        EventSplit<Shop>("bought") { data, _ in
            let id = data["id"]?.string ?? ""
            return [.placed(id: id, address: "", cents: 5), .paid(id: id)]
        }
    ]
}

struct Order: Codable, Equatable {
    let id: String
    let address: String
    let cents: Int
    var timesPaid: Int
}

struct OrderState: Projection {
    static let entities = Entities(streamPrefix: "order-") { OrderState(id: $0) }

    let id: String
    var row: Order?

    var filter: Query { .stream("order-\(id)") }

    mutating func apply(_ event: Shop, _ record: RecordedEvent) {
        switch event {
        case .placed(let id, let address, let cents): row = Order(id: id, address: address, cents: cents, timesPaid: 0)
        case .paid: row?.timesPaid += 1
        }
    }
}

/// An event that is applied twice breaks its primary key or its count.
struct Orders: TableProjection {
    static let name = "Orders"
    static let schema = """
        create table orders(id text primary key, address text, cents integer, times_paid integer);
        create index orders_by_address on orders(address);
        """

    var filter = Query.streams(prefix: "order-")
    var settings = ""
    var seeds: [Seed] = []
    var willApply: @Sendable (RecordedEvent, Database) throws -> Void = { _, _ in }

    func apply(_ event: Shop, _ record: RecordedEvent, in db: Database) throws {
        try willApply(record, db)
        switch event {
        case .placed(let id, let address, let cents):
            try db.execute("insert into orders values (?, ?, ?, 0)", id, address, cents)
        case .paid(let id): try db.execute("update orders set times_paid = times_paid + 1 where id = ?", id)
        }
    }
}

extension Orders {
    static var seeded: Orders {
        let seed = Seed(OrderState.self) { state, db in
            guard let row = state.row else { return }
            try db.execute("insert into orders values (?, ?, ?, ?)", row.id, row.address, row.cents, row.timesPaid)
        }
        return Orders(seeds: [seed])
    }
}

extension ReadModel {
    var orders: [Order] { get async throws { try await query("select * from orders order by id") } }
    var ids: [String] { get async throws { try await query("select id from orders order by id") } }
}

extension EventLog {
    func place(_ ids: String..., address: String = "High Street") async throws {
        try await place(ids, address: address)
    }

    func place(_ ids: [String], address: String = "High Street") async throws {
        try await append(
            ids.map { try NewEvent(Shop.placed(id: $0, address: address, cents: 5), stream: "order-\($0)") })
    }
}

/// A folder for a log and its SQLite file.
final class Site: Sendable {
    let folder = URL.temporaryDirectory.appending(path: "read-model-\(UUID())").path
    let diagnostics = Guarded<[String]>([])

    var logPath: String { folder + "/log" }
    var backupPath: String { folder + "/backup" }
    var dbPath: String { folder + "/tables.db" }

    init() throws { try FileManager.default.createDirectory(atPath: folder, withIntermediateDirectories: true) }

    deinit { try? FileManager.default.removeItem(atPath: folder) }

    func log(lockTimeout: Duration = .seconds(60)) async throws -> EventLog {
        var options = EventLog.Options()
        options.lockTimeout = lockTimeout
        options.onDiagnostic = { [diagnostics] diagnostic in diagnostics.withLock { $0.append(diagnostic.message) } }
        return try await EventLog.open(at: logPath, options: options)
    }

    func restore() throws {
        try FileManager.default.removeItem(atPath: logPath)
        try FileManager.default.moveItem(atPath: backupPath, toPath: logPath)
    }

    func databaseHolds(_ text: String) throws -> Bool { try succeeds("cat \"$1\"* | grep -aq \"$0\"", text, dbPath) }
    func anyFileHolds(_ text: String) throws -> Bool { try succeeds("grep -raq \"$0\" \"$1\"", text, folder) }

    /// Asks another process, since closing a file would drop this one's SQLite locks on it.
    private func succeeds(_ script: String, _ arguments: String...) throws -> Bool {
        let shell = try Process.run(URL(filePath: "/bin/sh"), arguments: ["-c", script] + arguments)
        shell.waitUntilExit()
        return shell.terminationStatus == 0
    }
}

/// Checks that `body` throws an `EventStoreError` of this kind, whose message has these words.
func expectFailure(
    _ kind: EventStoreError.Kind, saying words: String, sourceLocation: SourceLocation = #_sourceLocation,
    _ body: () async throws -> some Any
) async {
    let error = await #expect(throws: EventStoreError.self, sourceLocation: sourceLocation) { _ = try await body() }
    guard let error else { return }
    #expect(error.kind == kind && error.message.contains(words), "\(error)", sourceLocation: sourceLocation)
}
