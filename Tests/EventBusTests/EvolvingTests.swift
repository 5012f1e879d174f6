import EventBus
import EventStore
import Testing

private enum Desk: DomainEvent, Equatable {
    case asked(text: String)
    case answered(text: String)

    static let formerNames = ["replied": "answered"]
    static let splits = [EventSplit<Desk>("repliedTwice") { _, _ in [.answered(text: "1"), .answered(text: "2")] }]
}

private struct Echo: Server {
    var answers = 0
    var filter: Query { .types("answered") }

    mutating func apply(_ event: Desk, _ record: RecordedEvent) { answers += 1 }

    func respond(to event: Desk, _ context: Context) -> [Desk] {
        if case .asked(let text) = event { [.answered(text: text)] } else { [] }
    }
}

struct EvolvingTests {
    @Test func serversAndObserversHearFormerNamesAndSplits() async throws {
        let log = EventLog.inMemory()
        let (bus, heard) = (try await Bus(log, stream: "desk", servers: [Echo()]), Guarded<[Desk]>([]))
        let token = bus.observe(Desk.self, types: ["answered"]) { event, _ in heard.withLock { $0.append(event) } }
        try await log.append(
            ["replied", "repliedTwice"].map { NewEvent(type: $0, stream: "desk", data: ["text": "0"]) })
        try await bus.send(Desk.asked(text: "3"))
        #expect(try await bus.state(of: Echo.self).answers == 4)
        #expect(heard.withLock { $0 } == (0...3).map { .answered(text: "\($0)") })
        token.cancel()
    }

    @Test func aDerivedIDNeverRepeatsAGivenOne() async throws {
        let log = EventLog.inMemory()
        let bus = try await Bus(log, stream: "desk", servers: [Echo()])
        try await bus.send(Desk.asked(text: "a"), id: "x#1")
        let error = await #expect(throws: EventStoreError.self) { try await bus.send(Desk.asked(text: "b"), id: "x") }
        #expect(error?.conflict == .id("x#1", stream: "desk", found: 1))
        for ids in [["y", "y#1"], ["z#1", "z"]] {
            let batch = try EventBatch(ids.map { try NewEvent(Desk.asked(text: "c"), stream: "desk", id: $0) })
            let core = BlockingBus(log.store, servers: try ServerSet([Echo()], stream: "desk"))
            #expect(throws: EventStoreError.self) { try core.append(batch, inputs: [0, 1]) { _ in () } }
        }
        #expect(try await log.position == 2)
    }

    @Test func anEraseTakesWholeCascadesOrCountsWhatIsLeft() async throws {
        let log = EventLog.inMemory()
        let bus = try await Bus(log, stream: "desk", servers: [Echo()])
        for tag in ["user:1", "user:2", "user:1"] { try await bus.send(Desk.asked(text: tag), tags: [tag]) }
        let refusal = await #expect(throws: EventStoreError.self) { try await log.erase(tag: "user:1") }
        #expect(refusal?.message.contains("2 in all") == true)
        let part = try await log.erase(tag: "user:1", includingCascades: false)
        #expect((part.erased, part.leftInCascades) == (2, 2))
        let erasure = try await log.erase(tag: "user:1", includingCascades: true)
        #expect((erasure.erased, erasure.leftInCascades) == (2, 0))
        #expect(
            try await log.withView { try $0.events(.all).map(\.isErased) } == [true, true, false, false, true, true])
        #expect(try await log.verify().isIntact)
    }
}
