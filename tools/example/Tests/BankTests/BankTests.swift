import Bank
import EventBus
import EventReplay
import EventStore
import Testing

@Suite struct AccountTests {
    let log = EventLog.inMemory()

    @Test func aNameOpensOnceAndAnOwnerGetsOneAccount() async throws {
        try await log.openAccount("savings", for: "customer-1")

        await #expect(throws: EventStoreError.self) { try await log.openAccount("savings", for: "customer-2") }
        await #expect(throws: EventStoreError.self) { try await log.openAccount("holiday", for: "customer-1") }
        #expect(try await log.state(of: Directory()).owners == ["savings": "customer-1"])
    }

    @Test func eventsUnderTheFormerNameStillCount() async throws {
        let data: JSON = ["name": "old", "owner": "customer-1"]
        try await log.append([NewEvent(type: "created", stream: "account-old", data: data)])
        #expect(try await log.state(of: Directory()).owners == ["old": "customer-1"])

        try await log.closeAccount("old")
        #expect(try await log.state(of: Directory()).owners.isEmpty)
    }

    @Test func aStatementHoldsOneAccount() async throws {
        let bus = try await Bus(log, stream: Money.stream, servers: [Teller()])
        try await bus.send(Money.requestDeposit(account: "savings", cents: 1000))
        try await bus.send(Money.requestDeposit(account: "holiday", cents: 70))
        try await bus.send(Money.requestWithdrawal(account: "savings", cents: 300))

        #expect(try await log.state(of: Statement(account: "savings")).lines.map(\.cents) == [1000, -300, -150])
    }
}

@Suite struct TellerTests {
    let funded: Scenario<Money>

    init() throws {
        funded = try Scenario<Money>(on: [Teller()]).given(.deposited(account: "savings", cents: 500))
    }

    @Test func aWithdrawalCostsTheFee() throws {
        try funded
            .when(.requestWithdrawal(account: "savings", cents: 350))
            .then(.withdrew(account: "savings", cents: 350, fee: 150))
            .then(state: Teller(cents: ["savings": 0]))
    }

    @Test func theFeeMustBeCoveredToo() throws {
        try funded
            .when(.requestWithdrawal(account: "savings", cents: 351))
            .then(.declined(account: "savings", reason: .insufficientFunds))
    }

    @Test func aNegativeDepositIsNoWayOut() throws {
        try funded
            .when(.requestDeposit(account: "savings", cents: -500))
            .then(.declined(account: "savings", reason: .invalidAmount))
    }
}
