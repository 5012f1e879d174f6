import EventBus
import EventStore
import EventStoreSQLite
import Foundation
import Transfers

/// Stands in for a clearing house: each payment is a file that is named for its key, so a repeat pays nothing more.
private struct Outbox: ClearingHouse {
    let folder = URL(filePath: "outbox")

    func pay(_ payment: Payment, key: String) throws -> String {
        try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true)
        try JSONEncoder().encode(payment).write(to: folder.appending(path: key), options: .atomic)
        return String(key.prefix(8))
    }
}

@main
enum TransfersCommand {
    static let usage = """
        usage: transfers draft ID PAYEE CENTS | confirm ID | show ID | forget ID | list STATUS | payees
               transfers pending | work [--once] | notify [--parked]
        """

    static func main() async {
        do {
            try await run(Array(CommandLine.arguments.dropFirst()), on: .transfers(on: .open(at: "transfers.events")))
        } catch {
            fail("\(error)")
        }
    }

    private static func run(_ arguments: [String], on bus: Bus) async throws {
        func send(_ request: Transfer) async throws {
            for response in try await bus.send(request).responses { print(response) }
        }
        switch (arguments.first, arguments.count) {
        case ("draft", 4):
            guard let cents = Int(arguments[3]) else { fail(usage) }
            try await send(.requestTransfer(id: arguments[1], payee: arguments[2], cents: cents))
        case ("confirm", 2):
            try await send(.requestConfirmation(id: arguments[1]))
        case ("show", 2):
            for try await record in bus.log.read(.stream("transfer-\(arguments[1])")) {
                print(record.type, record.data)
            }
        case ("forget", 2):
            print(try await bus.log.erase(stream: "transfer-\(arguments[1])").erased, "events erased")
            // Each copy would learn of it at its next use. The payee is to be gone from their files now.
            try await table(of: bus.log).catchUp()
            _ = try await payees(of: bus.log)
        case ("list", 2):
            guard let status = TransferTable.Status(rawValue: arguments[1]) else { fail(usage) }
            for row in try await table(of: bus.log).newest(status) { print(row.id, row.payee, row.cents) }
        case ("payees", 1):
            for name in try await payees(of: bus.log) { print(name) }
        case ("notify", 1):
            try await Notices(of: bus.log) { print($0) }.sendNew()
        case ("notify", 2) where arguments[1] == "--parked":
            print(try await Notices(of: bus.log) { print($0) }.sendParked(), "still parked")
        case ("pending", 1):
            for work in try await bus.pendingWork() {
                print(work.effectType ?? "timer", work.key, work.due?.description ?? "now")
            }
        case ("work", 1):
            try await bus.runWork(effects: [Outbox().handler])
        case ("work", 2) where arguments[1] == "--once":
            try await bus.runDueWork(effects: [Outbox().handler])
        default:
            fail(usage)
        }
    }

    private static func table(of log: EventLog) async throws -> ReadModel<TransferTable> {
        try await ReadModel(TransferTable(), of: log, at: "transfers.db")
    }

    private static func payees(of log: EventLog) async throws -> [String] {
        let file = URL(filePath: "payees.json")
        var book =
            try FileManager.default.contents(atPath: file.path).map {
                try JSONDecoder().decode(PayeeBook.self, from: $0)
            } ?? PayeeBook()
        try await book.update(from: log)
        try JSONEncoder().encode(book).write(to: file, options: .atomic)
        return book.names
    }

    private static func fail(_ message: String) -> Never {
        FileHandle.standardError.write(Data("\(message)\n".utf8))
        exit(2)
    }
}
