import EventBus
import EventReplay
import EventStore
import EventStoreConformance
import EventStorePostgres
import EventStoreSQLite
import Foundation
import Testing

private enum Alarm: DomainEvent {
    case set(name: String)
    case rang(name: String)
}

private struct Alarms: SchedulingServer {
    var rung: [String] = []

    mutating func apply(_ event: Alarm, _ record: RecordedEvent) {
        if case .rang(let name) = event { rung.append(name) }
    }

    func respond(to event: Alarm, _ context: Context) -> [Alarm] { [] }

    func work(after event: Alarm, _ context: Context) -> [Work<Alarm>] {
        guard case .set(let name) = event else { return [] }
        return [.timer(name, after: .zero, send: .rang(name: name))]
    }
}

private struct Ticket: DomainEvent {
    let number: Int
    let holder: String
}

private struct Queue: Projection {
    var holders: [String] = []
    var filter: Query { .stream("tickets") }

    mutating func apply(_ event: Ticket, _ record: RecordedEvent) { holders.append(event.holder) }
}

private struct Tickets: TableProjection {
    static let schema = "create table tickets(number integer primary key, holder text)"
    var seeds: [Seed] {
        [
            Seed(Queue()) { queue, db in
                for (number, holder) in queue.holders.enumerated() {
                    try db.execute("insert into tickets values (?, ?)", number, holder)
                }
            }
        ]
    }
    var filter: Query { .stream("tickets") }

    func apply(_ event: Ticket, _ record: RecordedEvent, in db: Database) throws {
        try db.execute("insert into tickets values (?, ?)", event.number, event.holder)
    }
}

/// One machine of an app that uses all of a shared log at once.
private struct Machine {
    let number: Int
    let log: EventLog
    let bus: Bus
    let tickets: ReadModel<Tickets>

    init(_ number: Int, in folder: String, on shared: any SharedLog) async throws {
        self.number = number
        var sharing = Sharing(shared, timeout: .seconds(100))
        sharing.machine = "machine-\(number)"
        var options = EventLog.Options()
        options.segmentBytes = 20_000
        log = try await EventLog.open(at: "\(folder)/\(number)", sharing: sharing, options: options)
        bus = try await Bus(log, stream: "alarms", servers: [Alarms()])
        tickets = try await ReadModel(Tickets(), of: log, at: "\(folder)/\(number).db")
        _ = try await tickets.catchUp()
    }

    /// Its writes have no ids, so one that was sent twice would show. Returns the name that it has written.
    func work(round: Int) async throws -> String {
        let name = "\(number)-\(round)"
        try await bus.send(Alarm.set(name: name))
        try await log.decide(on: Queue()) {
            [try NewEvent(Ticket(number: $0.holders.count, holder: name), stream: "tickets")]
        }
        try await log.append([NewEvent(type: "confided", stream: "secret-\(name)", data: JSON("CONFIDED-\(name)"))])
        try await again { try await log.erase(stream: "secret-\(name)", includingCascades: false) }
        try await again { try await bus.runDueWork() }
        try await again { _ = try await tickets.catchUp() }
        guard round % 3 == number else { return name }
        try await again {
            do {
                try await log.prune(.through(max(try await log.position - 25, 0)), keeping: [KeptState(Queue())])
            } catch let error as EventStoreError where error.kind == .stillNeeded {}
        }
        return name
    }

    /// For what is safe to repeat. The list of dependants is given up on sooner than a commit.
    private func again(_ work: () async throws -> Void) async throws {
        while true {
            do {
                return try await work()
            } catch let error as EventStoreError where [.unavailable, .outcomeUnknown].contains(error.kind) {
                try await Task.sleep(for: .milliseconds(100))
            }
        }
    }
}

/// tools/cluster-test runs this on a PostgreSQL that it harms meanwhile. Otherwise the log is in memory.
struct FleetTests {
    private let server = InMemoryServer()
    private let name = "fleet-\(UUID())"
    /// A file in which each machine notes its rounds. They go on until it is removed.
    private let rounds = ProcessInfo.processInfo.environment["TODOLOG_TEST_ROUNDS"]

    private func connect() throws -> any SharedLog {
        try ConformanceTests.server.map { try PostgresLog("\($0)?log=\(name)") } ?? server.connect()
    }

    private func goesOn(_ machine: Machine, to round: Int) -> Bool {
        guard let rounds else { return round < 12 }
        let file = open(rounds, O_WRONLY | O_APPEND)
        defer { close(file) }
        return write(file, String(machine.number), 1) == 1
    }

    @Test func threeMachinesAppendDecideEraseAndPruneAtOnce() async throws {
        let folder = NSTemporaryDirectory() + name
        defer { try? FileManager.default.removeItem(atPath: folder) }
        var machines: [Machine] = []
        for number in 0..<3 { machines.append(try await Machine(number, in: folder, on: connect())) }

        let acknowledged = try await withThrowingTaskGroup(of: [String].self) { group in
            for machine in machines {
                group.addTask {
                    var names: [String] = []
                    while goesOn(machine, to: names.count) { names.append(try await machine.work(round: names.count)) }
                    return names
                }
            }
            return try await group.reduce([], +).sorted()
        }
        try await machines[0].bus.runDueWork()
        for machine in machines { _ = try await machine.tickets.catchUp() }
        let first = try await machines[0].log.withView { try $0.firstPosition }
        #expect(first > 1 || rounds == nil, "a prune has succeeded in the middle of the work")
        machines.append(try await Machine(3, in: folder, on: connect()))

        var transcripts: Set<[String]> = []
        for machine in machines {
            let holders = try await machine.log.state(of: Queue()).holders
            #expect(holders.sorted() == acknowledged)
            #expect(try await machine.tickets.query("select holder from tickets order by number") == holders)
            #expect(try await machine.bus.state(of: Alarms.self).rung.sorted() == acknowledged)
            #expect(try await machine.bus.pendingWork().isEmpty)
            #expect(try await machine.bus.recordedSession().replay(on: [Alarms()]).divergence == nil)
            #expect(try await machine.log.verify().damage.isEmpty)
            let events = try await machine.log.withView { try $0.events(.all) }
            transcripts.insert(
                events.map { "\($0.position) \($0.stream) \($0.version) \($0.id) \($0.recorded) \($0.data)" })
            #expect(events.allSatisfy { $0.isErased == ($0.type == "confided") })
            await machine.tickets.close()
            await machine.log.close()
        }
        #expect(transcripts.count == 1)
        let stored = try connect().fetch(from: 1, count: 10_000, within: .seconds(10)).flatMap(\.bytes)
        #expect(stored.firstRange(of: "CONFIDED".utf8) == nil)
    }
}
