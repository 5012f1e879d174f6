import Bank
import EventBus
import EventReplay
import EventStore
import EventStorePostgres
import Foundation

@main
struct BankCommand {
    static let usage = """
        usage: bank open ACCOUNT OWNER | close ACCOUNT | deposit ACCOUNT CENTS | withdraw ACCOUNT CENTS
                    | batch FILE | statement ACCOUNT | export FILE | sync URL
        Each line of a batch is a deposit or a withdrawal, as above. The log is the folder bank.events.
        """

    struct Refusal: Error, CustomStringConvertible {
        let description: String
    }

    static func main() async {
        do {
            try await run(Array(CommandLine.arguments.dropFirst()))
        } catch {
            FileHandle.standardError.write(Data("\(error)\n".utf8))
            exit(1)
        }
    }

    static func run(_ words: [String]) async throws {
        guard words.count > 1 else { throw Refusal(description: usage) }
        // After its first sync the folder is a replica, and the other commands use it as before, with no network.
        let log =
            try await words[0] == "sync"
            ? EventLog.open(at: "bank.events", replicaOf: Sharing(PostgresLog(words[1])))
            : EventLog.open(at: "bank.events")
        try await reportCrashes(in: log)
        let subject = words[1]
        switch (words[0], words.count) {
        case ("open", 3):
            try await log.openAccount(subject, for: words[2])
        case ("close", 2):
            try await log.closeAccount(subject)
        case ("deposit", 3), ("withdraw", 3):
            try await send([words], to: bus(on: log))
        case ("batch", 2):
            let lines = try String(contentsOfFile: subject, encoding: .utf8).split(whereSeparator: \.isNewline)
            let bus = try await Bus(log, stream: Money.stream, servers: [Teller()])
            try await send(lines.map { $0.split(separator: " ").map(String.init) }, to: bus)
        case ("statement", 2):
            let statement = try await log.state(of: Statement(account: subject))
            for line in statement.lines { print(line.time, line.text, line.cents) }
            print("balance", statement.balance)
        case ("sync", 2):
            for line in try await log.syncBranch() { print(line) }
        case ("export", 2):
            try await bus(on: log).exportSession(to: subject)
        default:
            throw Refusal(description: usage)
        }
    }

    static func bus(on log: EventLog) async throws -> Bus {
        try await Bus(log, stream: Money.stream, servers: [Teller()], session: "counter")
    }

    /// Checks all the requests, and then sends one after another.
    static func send(_ lines: [[String]], to bus: Bus) async throws {
        let owners = try await bus.log.state(of: Directory()).owners
        let requests = try lines.map { words -> Money in
            guard words.count == 3, ["deposit", "withdraw"].contains(words[0]), let cents = Int(words[2]) else {
                throw Refusal(description: "\"\(words.joined(separator: " "))\" is no request.\n\(usage)")
            }
            let account = words[1]
            guard owners[account] != nil else { throw Refusal(description: "There is no open account \(account).") }
            return words[0] == "deposit"
                ? .requestDeposit(account: account, cents: cents) : .requestWithdrawal(account: account, cents: cents)
        }
        for request in requests {
            for response in try await bus.send(request).responses { print(response) }
        }
    }

    /// Writes each session that ended in a trap, without the customers' names, for the user to send in.
    static func reportCrashes(in log: EventLog) async throws {
        for crash in try await log.crashedSessions() where crash.stream == Money.stream {
            let redaction = try await crash.session(on: [Teller()]).redacted(on: [Teller()], keeping: [Money.stream])
            let file = "crash-\(crash.id).jsonl"
            try redaction.session.write(to: file)
            try await crash.dismiss()
            FileHandle.standardError.write(Data("The bank crashed. Please send us \(file).\n\(redaction)\n".utf8))
        }
    }
}
