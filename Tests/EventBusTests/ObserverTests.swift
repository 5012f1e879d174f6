import EventBus
import EventStore
import Testing

@Suite struct ObserverTests {
    @Test func anObserverHearsItsCasesOnceTheyAreCommitted() async throws {
        let bus = try await bank()
        try await bus.send(Bank.requestDeposit(cents: 1))
        let heard = Heard<String>()
        let token = bus.observe(Bank.self, types: ["deposited"]) { [store = bus.log.store] event, record in
            heard.add("\(event) at \(record.position) of \((try? store.view().position) ?? 0)")
        }
        try await bus.send(Bank.requestDeposit(cents: 2))
        try await bus.send(Bank.requestWithdrawal(cents: 2))
        token.cancel()
        #expect(heard.all == ["deposited(cents: 2) at 4 of 4"])
    }

    @Test func aSubscriptionEndsWithItsTokenOrItsTask() async throws {
        let bus = try await bank()
        let heard = Heard<Bank>()
        _ = bus.observe(Bank.self) { event, _ in heard.add(event) }
        let token = bus.observe(Bank.self) { event, _ in heard.add(event) }
        let task = Task { await token.keepUntilTaskIsCancelled() }
        task.cancel()
        await task.value
        try await bus.send(Bank.requestDeposit(cents: 1))
        withExtendedLifetime(token) { #expect(heard.all.isEmpty) }
    }

    @Test func anEventThatAnObserverMissesIsADiagnosticOfItsOwnKind() async throws {
        enum Odd: DomainEvent { case deposited(cents: String) }
        let kinds = Heard<Diagnostic.Kind>()
        var options = EventLog.Options()
        options.onDiagnostic = { kinds.add($0.kind) }
        let log = EventLog.inMemory(options: options)
        let bus = try await Bus(log, stream: "bank", servers: bank().initialServers)
        let token = bus.observe(Odd.self) { _, _ in }
        try await bus.send(Bank.requestDeposit(cents: 1))
        token.cancel()
        #expect(kinds.all.filter { $0 != .warning } == [.unheardEvent])
    }

    @Test func liveServersHearWhatARebuildWouldHear() async throws {
        struct Lossy: Codable {
            var note = ""
            enum CodingKeys: CodingKey {}
        }
        enum Noting: DomainEvent {
            case note
            case noted(entry: Lossy)
        }
        struct Notary: Server {
            var notes: [String] = []
            mutating func apply(_ event: Noting, _ record: RecordedEvent) {
                if case .noted(let entry) = event { notes.append(entry.note) }
            }
            func respond(to event: Noting, _ context: Context) -> [Noting] {
                if case .note = event { [.noted(entry: Lossy(note: "never stored"))] } else { [] }
            }
        }
        let bus = try await Bus(.inMemory(), stream: "notes", servers: [Notary()])
        try await bus.send(Noting.note)
        #expect(try await bus.state(of: Notary.self).notes == [""])
    }

    @Test func aRebuildIsNotHeard() async throws {
        let bus = try await bank()
        let heard = Heard<Int>()
        let token = bus.observe(Bank.self, types: ["deposited"]) { _, record in heard.add(record.position) }
        try await bus.send(Bank.requestDeposit(cents: 1))
        _ = try? await bus.send(Bank.ping)  // It fails, so the servers are rebuilt.
        try await bus.send(Bank.requestDeposit(cents: 1))
        token.cancel()
        #expect(heard.all == [2, 4])
    }

    @Test func othersCommitsAreHeardInTheOrderOfTheLog() async throws {
        let bus = try await bank()
        let other = try await bank(bus.log)
        let heard = Heard<Bank>()
        let token = bus.observe(Bank.self, types: ["deposited"]) { event, _ in heard.add(event) }
        try await other.send(Bank.requestDeposit(cents: 1))
        try await bus.send(Bank.requestDeposit(cents: 2))
        token.cancel()
        #expect(heard.all == [.deposited(cents: 1), .deposited(cents: 2)])
    }

    @Test(.timeLimit(.minutes(10))) func followingHearsOthersWithoutASend() async throws {
        let bus = try await bank()
        let (events, continuation) = AsyncStream<Bank>.makeStream()
        let token = bus.observe(Bank.self, types: ["deposited"]) { event, _ in continuation.yield(event) }
        let following = Task { try await bus.follow() }
        let other = try await bank(bus.log)
        var iterator = events.makeAsyncIterator()
        for cents in 1...3 {
            try await other.send(Bank.requestDeposit(cents: cents))
            #expect(await iterator.next() == .deposited(cents: cents))
        }
        following.cancel()
        try await following.value
        token.cancel()
    }

    @Test func anErrorEndsNoSubscription() async throws {
        enum Mistaken: DomainEvent {
            case requestDeposit(euros: String)
            case deposited(cents: Int)
        }
        let bus = try await bank()
        let heard = Heard<String>()
        let token = bus.observe(Mistaken.self) { _, record in
            heard.add(record.type)
        } onError: { _ in
            heard.add("error")
        }
        for _ in 0..<2 { try await bus.send(Bank.requestDeposit(cents: 1)) }
        token.cancel()
        #expect(heard.all == ["error", "deposited", "error", "deposited"])
    }
}
