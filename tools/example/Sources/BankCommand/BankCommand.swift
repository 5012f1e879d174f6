import Bank
import EventBus
import EventReplay
import EventStore
import Foundation

@main
struct BankCommand {
    static let usage = """
        usage: bank open ACCOUNT OWNER | close ACCOUNT | deposit ACCOUNT CENTS | withdraw ACCOUNT CENTS
                    | statement ACCOUNT | export FILE
        The log is the folder bank.events.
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
        let log = try await EventLog.open(at: "bank.events")
        let subject = words[1]
        switch (words[0], words.count, words.last.flatMap { Int($0) }) {
        case ("open", 3, _):
            try await log.openAccount(subject, for: words[2])
        case ("close", 2, _):
            try await log.closeAccount(subject)
        case ("deposit", 3, let cents?):
            try await send(.requestDeposit(account: subject, cents: cents), for: subject, on: log)
        case ("withdraw", 3, let cents?):
            try await send(.requestWithdrawal(account: subject, cents: cents), for: subject, on: log)
        case ("statement", 2, _):
            let statement = try await log.state(of: Statement(account: subject))
            for line in statement.lines { print(line.time, line.text, line.cents) }
            print("balance", statement.balance)
        case ("export", 2, _):
            try await bus(on: log).exportSession(to: subject)
        default:
            throw Refusal(description: usage)
        }
    }

    static func bus(on log: EventLog) async throws -> Bus {
        try await Bus(log, stream: Money.stream, servers: [Teller()], session: "counter")
    }

    static func send(_ request: Money, for account: String, on log: EventLog) async throws {
        guard try await log.state(of: Directory()).owners[account] != nil else {
            throw Refusal(description: "There is no open account \(account).")
        }
        for response in try await bus(on: log).send(request).responses { print(response) }
    }
}
