import EventBus
import EventStore
import Synchronization

enum Bank: ReportingEvent, Equatable {
    case requestDeposit(cents: Int)
    case requestWithdrawal(cents: Int)
    case deposited(cents: Int)
    case withdrew(cents: Int)
    case declined(Reason)
    case audited(id: String, at: Timestamp)
    case requestStatement
    case statement(lines: [Int])
    case counted(lines: Int)
    case ping
    case pong

    enum Reason: String, Codable { case insufficientFunds }

    func report() throws -> Report? {
        if case .statement(let lines) = self { try Report(of: lines) } else { nil }
    }
}

struct Teller: Server {
    var lines: [Int] = []
    var statementsApplied = 0

    var cents: Int { lines.reduce(0, +) }

    mutating func apply(_ event: Bank, _ record: RecordedEvent) {
        switch event {
        case .deposited(let amount): lines.append(amount)
        case .withdrew(let amount): lines.append(-amount)
        case .statement: statementsApplied += 1
        default: break
        }
    }

    func respond(to event: Bank, _ context: Context) -> [Bank] {
        switch event {
        case .requestDeposit(let amount): [.deposited(cents: amount)]
        case .requestWithdrawal(let amount):
            [amount <= cents ? .withdrew(cents: amount) : .declined(.insufficientFunds)]
        case .requestStatement: [.statement(lines: lines)]
        case .ping: [.deposited(cents: 1), .pong]
        case .pong: [.ping]
        default: []
        }
    }
}

/// Has an event type of its own, which shares some cases with `Bank`.
struct Auditor: Server {
    enum Event: DomainEvent {
        case requestWithdrawal(cents: Int)
        case withdrew(cents: Int)
        case statement(lines: [Int])
        case audited(id: String, at: Timestamp)
        case counted(lines: Int)
    }

    /// What it was told of each event's place in the log.
    var seen: [String] = []

    mutating func apply(_ event: Event, _ record: RecordedEvent) {
        seen.append(
            "\(record.position) \(record.version) \(record.id) \(record.time) \(record.recorded) \(record.tags)")
    }

    func respond(to event: Event, _ context: Context) -> [Event] {
        switch event {
        case .requestWithdrawal, .withdrew: [.audited(id: context.newID(), at: context.time)]
        case .statement(let lines): [.counted(lines: lines.count)]
        default: []
        }
    }
}

/// Collects what an observer hears.
final class Heard<Value: Sendable>: Sendable {
    private let values = Mutex<[Value]>([])

    var all: [Value] { values.withLock { $0 } }

    func add(_ value: Value) { values.withLock { $0.append(value) } }
}

func bank(_ log: EventLog = .inMemory(), session: String? = nil) async throws -> Bus {
    try await Bus(log, stream: "bank", servers: [Teller(), Auditor()], session: session)
}

extension EventLog {
    var everything: [RecordedEvent] {
        get throws { try store.view().events(.all) }
    }
}
