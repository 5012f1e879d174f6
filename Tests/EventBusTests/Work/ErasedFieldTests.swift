import EventBus
import EventStore
import Testing

private enum Visit: DomainEvent {
    case book(why: String?, due: String?)
    case remind(why: String?, room: String)
}

private struct Desk: Server {
    mutating func apply(_ event: Visit, _ record: RecordedEvent) {}
    func respond(to event: Visit, _ context: Context) -> [Visit] { [] }

    func work(after event: Visit, _ context: Context) -> [Work<Visit>] {
        guard case .book(let why, _) = event else { return [] }
        return [.timer("visit", after: .seconds(5), send: .remind(why: why, room: "2"))]
    }
}

/// An erase of fields sees a timer's request as the input that it holds.
struct ErasedFieldTests {
    @Test func theTimerStillFiresWithoutTheField() async throws {
        let clock = ManualClock()
        var options = EventLog.Options()
        options.clock = clock
        let log = EventLog.inMemory(options: options)
        let bus = try await Bus(log, stream: "desk", servers: [Desk()])
        try await bus.send(Visit.book(why: "a rash", due: "March"))

        let refusal = await #expect(throws: EventStoreError.self) {
            try await log.erase(stream: "desk", fields: ["data.room"])
        }
        #expect(refusal?.message.contains("would no longer decode") == true)
        #expect(try await log.erase(stream: "desk", fields: ["data.why", "data.due"]).erased == 2)
        clock.advance(by: .seconds(9))
        try await bus.runDueWork(effects: [])
        var data: [JSON] = []
        for try await record in log.read() { data.append(record.data) }
        #expect(data.count == 3 && data.last == ["why": .null, "room": "2"])
        #expect(!data.description.contains("rash") && !data.description.contains("March"))
    }

    @Test func anEmptyListOfFieldsIsRefused() async throws {
        let refusal = await #expect(throws: EventStoreError.self) {
            try await EventLog.inMemory().erase(stream: "desk", fields: [])
        }
        #expect(refusal?.kind == .invalidInput)
    }
}
