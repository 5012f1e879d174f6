import EventBus
import EventStore
import Testing

@Suite struct BusTests {
    @Test func aCascadeIsRecordedFirstInFirstOutWithItsLineage() async throws {
        let bus = try await bank(session: "launch")
        try await bus.send(Bank.requestDeposit(cents: 900))
        let cascade = try await bus.send(Bank.requestWithdrawal(cents: 500), id: "w", tags: ["mine"])
        let stored = try Array(bus.log.everything.dropFirst(2))
        for records in [cascade.records, stored] {
            #expect(records.map(\.type) == ["requestWithdrawal", "withdrew", "audited", "audited"])
            #expect(records.map(\.id) == ["w", "w#1", "w#2", "w#3"])
            #expect(records.map(\.cause) == [nil, "w", "w", "w#1"])
            #expect(records.map(\.request) == [nil, "w", "w", "w"])
            #expect(records.map(\.sender) == [nil, "Teller", "Auditor", "Auditor"])
            #expect(records[0].tags == ["mine", "session:launch"])
            #expect(records[3].tags == ["session:launch"])
        }
    }

    @Test func timeAndNewIDsComeFromTheEventBeingAnswered() async throws {
        let time = try Timestamp(parsing: "2026-03-01T14:00:00Z")
        let cascade = try await bank().send(Bank.requestWithdrawal(cents: 1), id: "w", time: time)
        let context = Context(time: time, request: "w")
        #expect(cascade.responses == [.declined(.insufficientFunds), .audited(id: context.newID(), at: time)])
        #expect(context.newID() != context.newID(1))
    }

    @Test func aRebuildShowsServersWhatTheyFirstSaw() async throws {
        let bus = try await bank(session: "launch")
        try await bus.send(Bank.requestDeposit(cents: 900))
        try await bus.log.append([NewEvent(type: "elsewhere", stream: "other")])
        try await bus.send(Bank.requestWithdrawal(cents: 500))
        let live = try await bus.state(of: Auditor.self).seen
        let rebuilt = try await bank(bus.log).state(of: Auditor.self).seen
        #expect(live.count == 4)
        #expect(rebuilt == live)
    }

    @Test func aChangedRuleDoesNotRewriteThePast() async throws {
        struct StrictTeller: Server {
            var cents = 0
            mutating func apply(_ event: Bank, _ record: RecordedEvent) {
                if case .deposited(let amount) = event { cents += amount }
            }
            func respond(to event: Bank, _ context: Context) -> [Bank] { [] }
        }
        let bus = try await bank()
        try await bus.send(Bank.requestDeposit(cents: 900))
        let later = try await Bus(bus.log, stream: "bank", servers: [StrictTeller()])
        #expect(try await later.state(of: StrictTeller.self).cents == 900)
    }

    @Test func otherStreamsAreNotHeard() async throws {
        let bus = try await bank()
        try await bus.log.append([NewEvent(Bank.deposited(cents: 5), stream: "other")])
        try await bus.log.append([NewEvent(Bank.deposited(cents: 7), stream: "bank")])
        #expect(try await bus.state(of: Teller.self).lines == [7])
    }

    @Test func aDuplicateRunsNoServerAndGetsItsRecordedOutcome() async throws {
        let bus = try await bank()
        let first = try await bus.send(Bank.requestWithdrawal(cents: 5), id: "w")
        try await bus.send(Bank.requestDeposit(cents: 900))
        let retry = try await bus.send(Bank.requestWithdrawal(cents: 5), id: "w")
        #expect(retry.isDuplicate && !first.isDuplicate)
        #expect(retry.responses == first.responses)
        #expect(retry.input.position == 1)
        let error = await #expect(throws: EventStoreError.self) {
            try await bus.send(Bank.requestWithdrawal(cents: 6), id: "w")
        }
        #expect(error?.kind == .conflict)
        #expect(try await bus.state(of: Teller.self).cents == 900)
    }

    @Test func aReportReachesRespondAndObserversButNeitherApplyNorTheLog() async throws {
        let bus = try await bank()
        for cents in [11_111, 22_222] { try await bus.send(Bank.requestDeposit(cents: cents)) }
        let heard = Heard<Bank>()
        let token = bus.observe(Bank.self, types: ["statement"]) { event, _ in heard.add(event) }
        let cascade = try await bus.send(Bank.requestStatement)
        token.cancel()
        #expect(cascade.responses == [.statement(lines: [11_111, 22_222]), .counted(lines: 2)])
        #expect(heard.all == [.statement(lines: [11_111, 22_222])])
        let stored = try bus.log.everything[5].data
        #expect(stored.object?.keys.sorted() == ["count", "digest"])
        #expect(stored["count"]?.int == 2)
        #expect(try await bus.state(of: Teller.self).statementsApplied == 0)
        #expect(try await bank(bus.log).state(of: Teller.self).statementsApplied == 0)
    }

    @Test func aRunawayCascadeLeavesNoTraceAndCarriesWhatReproducesIt() async throws {
        let bus = try await bank()
        try await bus.send(Bank.requestDeposit(cents: 900))
        let heard = Heard<Bank>()
        let token = bus.observe(Bank.self) { event, _ in heard.add(event) }
        let runaway = try await #require(throws: RunawayCascade.self) { try await bus.send(Bank.ping) }
        token.cancel()
        #expect(heard.all.isEmpty)
        #expect(try bus.log.everything.count == 2)
        #expect(try await bus.state(of: Teller.self).lines == [900])
        #expect(runaway.description.contains("Teller: ping → Teller: pong"))

        let servers = try ServerSet([Teller(), Auditor()], stream: runaway.stream)
        try servers.restore(#require(runaway.startingStates))
        #expect(servers.server(Teller.self)?.lines == [900])
        #expect(throws: RunawayCascade.self) { try servers.run(runaway.input) { _ in 0 } }
    }

    @Test func aCommitThatFailsAfterServersRanChangesNoState() async throws {
        let bus = try await bank()
        let core = BlockingBus(bus.log.store, servers: try ServerSet([Teller()], stream: "bank"))
        let batch = try EventBatch([NewEvent(Bank.requestDeposit(cents: 5), stream: "bank")])
        #expect(throws: CancellationError.self) {
            try core.append(batch, inputs: [0]) { _ -> Int? in throw CancellationError() }
        }
        try core.catchUp()
        #expect(core.servers.server(Teller.self)?.lines == [])
        #expect(try bus.log.everything.isEmpty)
    }

    @Test func tasksOnTwoBusesMakeOneSerialHistory() async throws {
        let first = try await bank()
        let buses = [first, try await bank(first.log)]
        try await first.send(Bank.requestDeposit(cents: 50))
        let granted = try await withThrowingTaskGroup(of: Bool.self) { group in
            for number in 0..<120 {
                group.addTask {
                    let cascade = try await buses[number % 2].send(Bank.requestWithdrawal(cents: 1))
                    return cascade.responses.first == .withdrew(cents: 1)
                }
            }
            return try await group.reduce(0) { $0 + ($1 ? 1 : 0) }
        }
        #expect(granted == 50)
        for bus in buses { #expect(try await bus.state(of: Teller.self).cents == 0) }
    }

    @Test func oneBadSendAmongManyFailsAloneAndRepeatsRunOnce() async throws {
        let bus = try await bank()
        try await bus.send(Bank.requestStatement, id: "taken")
        let failures = await withTaskGroup(of: Bool.self) { group in
            for number in 0..<40 {
                let id = number == 17 ? "taken" : "d\(number / 4)"
                group.addTask { (try? await bus.send(Bank.requestDeposit(cents: 1), id: id)) == nil }
            }
            return await group.reduce(0) { $0 + ($1 ? 1 : 0) }
        }
        #expect(failures == 1)
        #expect(try await bus.state(of: Teller.self).cents == 10)
    }

    @Test func twoServersCannotShareAName() async {
        await #expect(throws: EventStoreError.self) {
            try await Bus(.inMemory(), stream: "bank", servers: [Teller(), Teller()])
        }
    }

    @Test func aSnapshotRestoresEveryServer() async throws {
        let bus = try await bank()
        try await bus.send(Bank.requestDeposit(cents: 900))
        try await bus.send(Bank.requestWithdrawal(cents: 1))
        let core = BlockingBus(bus.log.store, servers: try ServerSet([Teller(), Auditor()], stream: "bank"))
        try core.catchUp()
        var snapshot = ByteBuffer()
        try core.servers.pack(into: &snapshot)
        let restored = try ServerSet([Teller(), Auditor()], stream: "bank")
        try restored.unpack(snapshot.bytes)
        #expect(try restored.states() == core.servers.states())
        snapshot.truncate(to: snapshot.count - 1)
        let outcome = Result { try restored.unpack(snapshot.bytes) }
        #expect(throws: EventStoreError.self) { try outcome.get() }
    }
}
