import EventBus
import Testing

@testable import EventStore

/// A prune asks the store's list, whichever handle runs it.
struct DependantsTests {
    private struct Teller: Server {
        var cents = 0

        mutating func apply(_ event: Posting, _ record: RecordedEvent) {
            if case .deposited(let amount) = event { cents += amount }
        }

        func respond(to event: Posting, _ context: Context) -> [Posting] { [] }
    }

    private let files = MemoryFileSystem()

    private func open() throws -> EventLog { try TestLog.open(in: files) }

    private func deposit(_ count: Int) async throws {
        try await open().append((0..<count).map { _ in try NewEvent(Posting.deposited(cents: 1), stream: "account") })
    }

    @Test func aProjectionThatWasKeptOnceMustBeKeptByEveryPrune() async throws {
        try await deposit(10)
        try await open().prune(.through(2), keeping: [KeptState(Balances())])
        #expect(try await open().dependants().map(\.kind) == [.projection])
        let refusal = await storeError { try await open().prune(.through(5)) }
        #expect(refusal?.kind == .stillNeeded && refusal?.message.contains("Balances") == true)
        #expect(await storeError { try await open().removeDependant(named: "Balances") }?.kind == .stillNeeded)
        #expect(try await open().state(of: Balances()).cents == ["account": 10])
    }

    @Test func aProjectionThatARetentionKeepsIsOnTheListBeforeAnyPrune() async throws {
        var options = Store.Options()
        options.files = files
        options.retention = Retention(bytes: 50_000_000, keeping: [KeptState(Balances())])
        try await EventLog(Store.open(at: "/log", options: options)).append(Posting.deposited(cents: 1), to: "account")
        #expect(await storeError { try await open().prune(.through(1)) }?.kind == .stillNeeded)
        #expect(try await open().removeDependant(named: "Balances"))
        #expect(try await open().prune(.through(1)).pruned == 1)
    }

    @Test func aBusOfAnotherHandleStopsOnlyThePrunesThatTakeItsEvents() async throws {
        try await open().append(NewEvent.ticks(0..<3))
        let bus = try await Bus(open(), stream: "teller", servers: [Teller()])
        try await open().append(Posting.deposited(cents: 7), to: "teller")
        #expect(try await open().dependants().map(\.name) == ["teller"])
        #expect(try await open().prune(.through(3)).pruned == 3)
        #expect(await storeError { try await open().prune(.through(4)) }?.kind == .stillNeeded)
        #expect(try await bus.log.prune(.through(4)).pruned == 1)
        #expect(try await Bus(open(), stream: "teller", servers: [Teller()]).state(of: Teller.self).cents == 7)
    }

    @Test func aDamagedListRefusesOnlyPrunes() async throws {
        _ = try await Bus(open(), stream: "teller", servers: [Teller()])
        let name = try #require(try files.list("/log/cursors").first)
        let garbage = Array("garbage".utf8)
        try garbage.withUnsafeBytes { try files.open("/log/cursors/\(name)", for: .creating).write($0, at: 20) }

        try await deposit(5)
        try await open().erase(stream: "account")
        try await open().retract(5...5)
        #expect(try await open().dependants().map(\.kind) == [.damaged])
        #expect(await storeError { try await open().prune(.through(2)) }?.message.contains(name) == true)
        #expect(try await open().removeDependant(named: name))
        #expect(try await open().prune(.through(2)).pruned == 2)
    }
}
