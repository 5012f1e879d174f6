import EventBus
import EventStore
import Testing

private enum Old {
    enum Loan: DomainEvent { case lent, returned }
}

private enum Renamed {
    enum Loan: DomainEvent {
        case checkedOut, returned
        static let formerNames = ["lent": "checkedOut"]
    }
}

private enum Grown {
    enum Loan: DomainEvent { case lent, returned, renewed }
}

private enum Retired {
    enum Loan: DomainEvent {
        case lent, returned
        static let splits = [EventSplit<Loan>("renewed") { _, _ in [] }]
    }
}

private struct Count<Event: DomainEvent>: Server {
    static var name: String { "Count" }

    var types: [String] = []
    var count = 0

    var filter: Query { types.isEmpty ? .all : .types(types) }

    mutating func apply(_ event: Event, _ record: RecordedEvent) { count += 1 }
    func respond(to event: Event, _ context: Context) -> [Event] { [] }
}

/// Two versions of an app on one log. Neither may skip an event of its own family in silence.
struct FamilyTests {
    let test = TestLog()

    @Test(arguments: [[], ["lent"]]) func anOldVersionStopsAtARenamedEvent(types: [String]) async throws {
        let old = try test.open()
        try await test.open().append(Renamed.Loan.returned, to: "book")
        #expect(try await old.state(of: Count<Old.Loan>()).count == 1)
        try await test.open().append(Renamed.Loan.checkedOut, to: "book")
        let error = await storeError { try await old.decide(on: Count<Old.Loan>(types: types)) { _ in [] } }
        #expect(error?.kind == .undecodable && error?.message.contains("has renamed \"lent\"") == true)
        #expect(try await old.state(of: Count<Old.Loan>(types: ["returned"])).count == 1)
    }

    @Test func aConditionOnTheOldNameSeesTheNewOne() async throws {
        try await test.open().append(Renamed.Loan.checkedOut, to: "book")
        let condition = Condition.noEvents(matching: .types("lent"), after: 0)
        #expect(
            await storeError {
                try await test.open().append([NewEvent(Old.Loan.lent, stream: "book")], if: [condition])
            }?.kind == .conflict)
    }

    @Test func aDroppedCaseStopsEveryReaderUntilItIsRetired() async throws {
        let log = try test.open()
        try await log.append([Grown.Loan.lent, .renewed], to: "book")
        try await log.append(Posting.deposited(cents: 1), to: "book")
        let readers: [() async throws -> Void] = [
            { _ = try await log.state(of: Count<Old.Loan>()) },
            { _ = try await Bus(log, stream: "book", servers: [Count<Old.Loan>()]) },
            { for try await _ in log.read(Old.Loan.self) {} },
            { try await log.consumer("c").run(Old.Loan.self) { _, _ in } },
        ]
        for read in readers {
            #expect(await storeError(read)?.message.contains("\"renewed\" event at position 2") == true)
        }
        #expect(try await log.state(of: Count<Retired.Loan>()).count == 1)
    }

    @Test func theNamesOutliveRollsCompactionPrunesAndRepairs() async throws {
        let log = try TestLog.open(in: test.files, segmentBytes: 600)
        try await log.append(Grown.Loan.lent, to: "book")
        for _ in 0..<20 { try await log.append(NewEvent.ticks(0..<5)) }
        try await log.compact()
        try await log.prune(.through(.max), keeping: [KeptState(Count<Old.Loan>())])
        try await log.repair()
        try await log.append([NewEvent(type: "renewed", stream: "book")])
        let error = await storeError { _ = try await TestLog.open(in: test.files).state(of: Count<Old.Loan>()) }
        #expect(error?.kind == .undecodable)
    }

    @Test func aSharedLogCarriesThemToEveryMachine() async throws {
        let cluster = FakeCluster()
        try await cluster.open().append(Grown.Loan.renewed, to: "book")
        #expect(await storeError { _ = try await cluster.open().state(of: Count<Old.Loan>()) }?.kind == .undecodable)
    }
}
