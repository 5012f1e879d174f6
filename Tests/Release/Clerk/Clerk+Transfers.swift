import EventBus
import EventStore
import EventStoreSQLite
import Foundation
import Transfers

/// The commands that leave work for later: timers, effects, parked events, a read model and a checkpoint.
extension Clerk {
    struct Closed: Error {}

    /// Leaves a timer and an effect pending.
    func draftTransfers(_ round: Int) async throws {
        let bus = try await Bus.transfers(on: log)
        let requests: [Transfer] = [
            .requestTransfer(id: "waiting-\(round)", payee: "Ann", cents: 100),
            .requestTransfer(id: "paid-\(round)", payee: "Bo", cents: 200),
            .requestConfirmation(id: "paid-\(round)"),
        ]
        for (step, request) in requests.enumerated() {
            print(try await bus.send(request, id: "transfer-\(round)-\(step)").responses)
        }
    }

    /// Fires the timers that are due, and tries each payment. A payment that fails is due again in a later round.
    func doDueWork(isClearingHouseOpen: Bool) async throws {
        var paying = EffectHandler(Payment.self) { payment, attempt in
            print("paying", payment.id, attempt.key)
            guard isClearingHouseOpen else { throw Closed() }
            return Transfer.cleared(id: payment.id, reference: "R-\(payment.id)")
        } failure: { payment, _ in
            Transfer.returned(id: payment.id, reason: "closed")
        }
        paying.attempts = 2
        paying.concurrency = 1
        try await Bus.transfers(on: log).runDueWork(effects: [paying])
    }

    func printPendingWork() async throws {
        for work in try await Bus.transfers(on: log).pendingWork() { print(work.effectType ?? "timer", work.key) }
    }

    private var notices: Consumer { Notices(of: log) { _ in }.consumer }

    func parkNotices() async throws {
        var options = Consumer.Options()
        options.attempts = 1
        options.follows = false
        try await notices.run(Transfer.self, options: options) { _, _ in throw Closed() }
    }

    func retryNotices() async throws {
        let parked = try await notices.parked().map { "\($0.failures) \($0.error)" }
        print(parked)
        print(try await Notices(of: log) { print($0) }.sendParked())
    }

    func printTable() async throws {
        let table = try await ReadModel(TransferTable(), of: log, at: "transfers.db")
        let rows: [TransferTable.Row] = try await table.query("select * from transfers order by id")
        for row in rows { print(row.id, row.payee, row.status) }
    }

    /// Prints what has happened to the drafts since the checkpoint in a file, and saves the next one there.
    func printChanges() async throws {
        let file = URL(filePath: "checkpoint.json")
        var checkpoint = try FileManager.default.contents(atPath: file.path).map {
            try JSONDecoder().decode(Checkpoint.self, from: $0)
        }
        var startsOver = false
        var removed: Set<Int> = []
        var drafts: [String] = []
        while true {
            let change = try await log.change(.types("drafted"), after: checkpoint)
            startsOver = startsOver || change.startsOver
            removed.formUnion(change.removed.joined())
            drafts += change.events.map(\.stream)
            checkpoint = change.checkpoint
            if change.isCaughtUp { break }
        }
        try JSONEncoder().encode(checkpoint).write(to: file)
        print(startsOver)
        print(!removed.isEmpty)
        try printJSON(drafts)
    }
}
