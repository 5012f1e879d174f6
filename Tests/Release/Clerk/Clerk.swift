import Bank
import EventBus
import EventReplay
import EventStore
import FeedbackLoop
import Foundation
import Transfers

/// One program, built once on the release and once on today's library, so that one can go on where the other stopped.
///
/// It may use only what the release's docs show. Every id and time comes from its arguments, so equal stores give equal
/// output.
@main
struct Clerk {
    let log: EventLog

    static let accounts = ["rent", "savings", "holiday"]

    /// Each round takes place a day after the one before.
    static func time(ofRound round: Int) throws -> Timestamp {
        try Timestamp(parsing: String(format: "2020-01-%02dT00:00:00Z", round))
    }

    /// A cursor remembers its query, so there is a consumer for each way to make one.
    static func consumers() throws -> [(name: String, query: Query)] {
        [
            ("all", .all),
            ("stream", .stream(Money.stream)),
            ("prefix", .streams(prefix: "account-")),
            ("types", .types("withdrew", "deposited")),
            ("renamed", .types("opened")),
            ("excluding", .all.excluding(types: "deposited")),
            ("tags", .tags("account:rent")),
            ("clauses", .any(of: [.init(types: ["deposited"], tags: ["account:savings"])])),
            ("times", .all.since(try time(ofRound: 1)).until(try time(ofRound: 30))),
            ("positions", .all.after(3).through(100_000)),
            ("versions", .stream(Money.stream).from(version: 2).through(version: 100_000)),
            ("inputs / é", .all.inputs()),
        ]
    }

    /// Usage: clerk ROUND COMMAND [OPERAND]
    static func main() async throws {
        let round = Int(CommandLine.arguments[1])!
        let command = CommandLine.arguments[2]
        let operand = CommandLine.arguments.last!

        var options = EventLog.Options()
        options.clock = ManualClock(try time(ofRound: round))
        let clerk = Clerk(log: try await EventLog.open(at: "store", options: options))
        try await clerk.run(command, round: round, operand: operand)
        await clerk.log.close()
    }

    func run(_ command: String, round: Int, operand: String) async throws {
        switch command {
        case "open": try await openAccount(round)
        case "trade": try await trade(round)
        case "import": try await importDeposits(round)
        case "consume": try await consume(limit: 2)
        case "consume-all": try await consume(limit: .max)
        case "report": try await report()
        case "erase": print(try await log.erase(tag: operand, includingCascades: true).erased)
        case "prune": try await prune()
        case "export": try await bus().exportSession(to: operand)
        case "replay": try Self.replay(operand)
        case "record-loop": try await recordLoop(to: operand)
        case "replay-loop": try Self.replayLoop(operand)
        case "crash": try await crash()
        case "report-crashes": try await reportCrashes()
        case "draft": try await draftTransfers(round)
        case "work": try await doDueWork(isClearingHouseOpen: operand == "open")
        case "pending": try await printPendingWork()
        case "park": try await parkNotices()
        case "unpark": try await retryNotices()
        case "table": try await printTable()
        case "feed": try await printChanges()
        default: fatalError("The clerk has no command \(command).")
        }
    }

    func bus() async throws -> Bus { try await Bus(log, stream: Money.stream, servers: [Teller()], session: "counter") }

    /// Appends typed events with ids. The other version finds them to be duplicates only if it encodes them alike.
    func openAccount(_ round: Int) async throws {
        let time = try Self.time(ofRound: round)
        let opened = Account.opened(name: "a\(round)", owner: "Zoë \(round)")
        let note = Note(labels: ["b", "a", "c"], counts: ["y": 2, "x": 1], share: 0.1, due: time, remark: nil)
        let receipt = try await log.append([
            NewEvent(opened, stream: "account-a\(round)", id: "opening", time: time),
            NewEvent(note, stream: "notes", id: "note-\(round)", time: time),
        ])
        print(receipt.appended, receipt.duplicates, receipt.position)
    }

    /// Sends requests through a bus. They have ids, so a round that is repeated gets its first answers again.
    func trade(_ round: Int) async throws {
        let bus = try await bus()
        for (number, account) in Self.accounts.enumerated() {
            let requests: [Money] = [
                .requestDeposit(account: account, cents: 400 + round),
                .requestWithdrawal(account: account, cents: 900 * number),
            ]
            for (step, request) in requests.enumerated() {
                let cascade = try await bus.send(request, id: "\(round)-\(account)-\(step)")
                print(cascade.records.map(\.position), cascade.records.map(\.id), cascade.responses)
            }
        }
    }

    /// Appends so many events that the next reader of a projection saves a snapshot.
    func importDeposits(_ round: Int) async throws {
        let time = try Self.time(ofRound: round)
        let events = try (0..<1500).map { number in
            let deposit = Money.deposited(account: Self.accounts[number % 3], cents: 1 + number % 7)
            return try NewEvent(
                deposit, stream: Money.stream, id: "\(round).\(number)", time: time, tags: ["import:\(round)"])
        }
        print(try await log.append(events).position)
    }

    /// Moves each consumer on by up to `limit` events.
    func consume(limit: Int) async throws {
        for (name, query) in try Self.consumers() {
            let consumer = log.consumer(name, of: query)
            var positions: [Int] = []
            for try await record in try await consumer.read().prefix(limit) { positions.append(record.position) }
            if let last = positions.last { try await consumer.acknowledge(through: last) }
            print(name, positions.count, positions.prefix(2))
        }
    }

    /// Prunes as far as nothing holds it back, and keeps every state that the clerk reads.
    func prune() async throws {
        var kept = Self.accounts.map { KeptState(Statement(account: $0)) }
        kept.append(KeptState(Directory()))
        kept.append(try KeptState(servers: [Teller()], stream: Money.stream))
        kept.append(try KeptState(servers: [TransferDesk()], stream: "transfers"))
        let pruning = try await log.prune(.through(log.position), keeping: kept)
        print(pruning.pruned)
        print(pruning.first)
    }

    func report() async throws {
        try printJSON(await log.state(of: Directory()))
        try printJSON(await bus().state(of: Teller.self))
        for account in Self.accounts {
            let statement = try await log.state(of: Statement(account: account))
            print(account, statement.lines.count, statement.balance)
        }
        for try await record in log.read(.stream("notes")) {
            let note = try record.decode(Note.self)
            print(record.data, note.labels.sorted(), note.due)
        }
        print(try await log.firstPosition, try await log.position, try await log.version(of: Money.stream))
    }

    func crash() async throws {
        let bus = try await Bus(log, stream: "fuse", servers: [Fuse()], session: "surge")
        for amperes in [5, 30] { try await bus.send(Fuse.Current(amperes: amperes), id: "\(amperes) A") }
    }

    func reportCrashes() async throws {
        for crash in try await log.crashedSessions() {
            let session = try await crash.session(on: [Fuse()])
            print(crash.stream, try session.inputs().map(\.data))
            try await crash.dismiss()
        }
    }

    func recordLoop(to path: String) async throws {
        let loop = Loop<Tally, Tally.Event>(initial: Tally()) { $0.reduce($1) }
        let recorder = try await LoopRecorder(loop, to: log, stream: "tally", session: path)
        loop.start()
        for event in [Tally.Event.added(amount: 2), .cleared, .added(amount: 5)] { loop.send(event) }
        try await recorder.recordedSession().write(to: path)
    }

    static func replay(_ path: String) throws {
        let replay = try Session(contentsOf: path).replay(on: [Teller()])
        print(replay.isVerified, replay.compared, replay.unchecked)
        try printJSON(replay.state(of: Teller.self))
    }

    static func replayLoop(_ path: String) throws {
        let replay = try Session(contentsOf: path).replay(on: Tally.servers)
        print(replay.isVerified, replay.compared, replay.state(of: Tally.self)?.total ?? -1)
    }
}

func printJSON(_ value: some Encodable) throws {
    let encoder = JSONEncoder()
    encoder.outputFormatting = .sortedKeys
    print(String(decoding: try encoder.encode(value), as: UTF8.self))
}

/// A server that traps, so that its session is kept as a crash report.
struct Fuse: Server {
    struct Current: DomainEvent {
        let amperes: Int
    }

    mutating func apply(_ event: Current, _ record: RecordedEvent) {}

    func respond(to event: Current, _ context: Context) -> [Current] {
        precondition(event.amperes <= 16, "The fuse has blown.")
        return []
    }
}

/// An event with the kinds of value whose encoding could drift.
struct Note: DomainEvent {
    var labels: Set<String>
    var counts: [String: Int]
    var share: Double
    var due: Timestamp
    var remark: String?
}

struct Tally: RecordableState {
    enum Event: DomainEvent {
        case added(amount: Int)
        case cleared
    }

    var total = 0

    mutating func reduce(_ event: Event) {
        switch event {
        case .added(let amount): total += amount
        case .cleared: total = 0
        }
    }
}
