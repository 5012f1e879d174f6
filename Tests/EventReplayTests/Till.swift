import EventBus
import EventReplay
import EventStore
import Foundation

enum Cash: DomainEvent, Equatable {
    case requestDeposit(cents: Int)
    case requestWithdrawal(cents: Int)
    case deposited(cents: Int)
    case withdrew(cents: Int, left: Int)
    case declined
    case alerted
}

/// One server under one name, with a rule that a test can swap.
struct Till<Rule: TillRule>: Server {
    static var name: String { "Till" }
    static var version: Int { Rule.version }

    var cents = 0

    mutating func apply(_ event: Cash, _ record: RecordedEvent) {
        if case .deposited(let amount) = event { cents += amount + Rule.interest }
        if case .withdrew(let amount, _) = event { cents -= amount }
    }

    func respond(to event: Cash, _ context: Context) -> [Cash] {
        switch event {
        case .requestDeposit(let amount): Rule.revise([.deposited(cents: amount)])
        case .requestWithdrawal(let amount) where amount <= cents:
            Rule.revise([.withdrew(cents: amount, left: cents - amount)])
        case .requestWithdrawal: Rule.revise([.declined, .alerted])
        default: Rule.revise([])
        }
    }
}

protocol TillRule: Sendable {
    static var version: Int { get }
    static var interest: Int { get }
    static func revise(_ answers: [Cash]) -> [Cash]
}

extension TillRule {
    static var version: Int { 1 }
    static var interest: Int { 0 }
    static func revise(_ answers: [Cash]) -> [Cash] { answers }
}

enum Usual: TillRule {}

enum Newer: TillRule {
    static let version = 2
}

enum PaysInterest: TillRule {
    static let interest = 1
}

enum NeverAlerts: TillRule {
    static func revise(_ answers: [Cash]) -> [Cash] { answers.filter { $0 != .alerted } }
}

enum NeverStops: TillRule {
    static func revise(_ answers: [Cash]) -> [Cash] { [.alerted] }
}

enum MiscountsSevens: TillRule {
    static func revise(_ answers: [Cash]) -> [Cash] {
        guard case .withdrew(7, let left) = answers.first else { return answers }
        return [.withdrew(cents: 7, left: left + 1)]
    }
}

func bus(_ server: any Server = Till<Usual>(), on log: EventLog = .inMemory(), named name: String? = "test")
    async throws -> Bus
{
    try await Bus(log, stream: "cash", servers: [server], session: name)
}

func record(_ inputs: [Cash], with server: any Server = Till<Usual>()) async throws -> Session {
    let bus = try await bus(server)
    for input in inputs { try await bus.send(input) }
    return try await bus.recordedSession()
}

/// A folder that is removed with its test.
final class Scratch: Sendable {
    private let folder = URL.temporaryDirectory.appending(path: "replay-\(UUID())")

    init() throws { try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true) }

    deinit { try? FileManager.default.removeItem(at: folder) }

    func path(_ name: String) -> String { folder.appending(path: name).path }

    func lines(of session: Session) throws -> [String] {
        try session.write(to: path("whole.jsonl"))
        return try String(contentsOfFile: path("whole.jsonl"), encoding: .utf8).split(separator: "\n").map(String.init)
    }

    func session(of lines: some Sequence<String>) throws -> Session {
        let file = path("\(UUID()).jsonl")
        try lines.joined(separator: "\n").write(toFile: file, atomically: false, encoding: .utf8)
        return try Session(contentsOf: file)
    }
}

/// The message of the error that `work` throws, or nothing.
func complaint(_ work: () throws -> Any) -> String {
    do {
        _ = try work()
        return ""
    } catch {
        return "\(error)"
    }
}
