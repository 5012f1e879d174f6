import EventBus
import EventStore
import EventStoreTestSupport
import Testing

/// Was `paidIn`, in euros. Its own coding is right for all amounts but 13 and 14.
private enum Purse: DirectlyCodedEvent, SubjectNamingEvent {
    case requestDeposit(cents: Int)
    case deposited(cents: Int)

    static let eventNamespace = "Purse"
    static let formerNames = ["paidIn": "deposited"]
    static let schemaVersion = 2

    static func upcast(_ data: JSON, of type: String, from version: Int) -> JSON {
        ["cents": JSON((data["cents"]?.int ?? 0) * 100)]
    }

    var eventName: String { if case .deposited = self { "deposited" } else { "requestDeposit" } }

    func eventData() -> JSON {
        switch self {
        case .requestDeposit(let cents), .deposited(let cents): ["cents": JSON(cents == 13 ? 0 : cents)]
        }
    }

    init?(eventName: String, data: JSON) {
        guard eventName == "deposited", let cents = data["cents"]?.int else { return nil }
        self = .deposited(cents: cents == 14 ? 0 : cents)
    }

    func tags(asInputIn context: Context) -> [String] { ["deposit:\(context.newID())"] }
}

/// Packs only the low byte of its state.
private struct Saver: PackedServer {
    var cents = 0
    var wasUnpacked = false

    private enum CodingKeys: CodingKey { case cents }

    init() {}

    init(packed bytes: [UInt8]) { (cents, wasUnpacked) = (Int(bytes[0]), true) }

    func packed() -> [UInt8] { [UInt8(truncatingIfNeeded: cents)] }

    mutating func apply(_ event: Purse, _ record: RecordedEvent) {
        if case .deposited(let amount) = event { cents += amount }
    }

    func respond(to event: Purse, _ context: Context) -> [Purse] {
        if case .requestDeposit(let cents) = event { [.deposited(cents: cents)] } else { [] }
    }
}

private struct Sightings: EnvelopeProjection {
    var seen: [String] = []

    mutating func apply(_ envelope: EventEnvelope) {
        seen.append("\(envelope.position) \(envelope.stream) \(envelope.type) \(envelope.isErased)")
    }

    mutating func apply(_ event: AnyEvent, _ record: RecordedEvent) { seen.append("a record without its data") }
}

@Suite(.timeLimit(.minutes(10)))
struct FastPathTests {
    let log = EventLog.inMemory()

    private func open(on log: EventLog) async throws -> Bus { try await Bus(log, stream: "purse", servers: [Saver()]) }

    @Test func directCodingKeepsToNamespacesFormerNamesAndUpcasts() async throws {
        try await log.append([NewEvent(type: "paidIn", stream: "purse", data: ["cents": 2])])
        let response = try await open(on: log).send(Purse.requestDeposit(cents: 5)).records[1]
        #expect(response.type == "Purse.deposited" && response.schemaVersion == 2)
        #expect(try await open(on: log).state(of: Saver.self).cents == 205)
    }

    @Test func anInputIsTaggedWithTheIDThatItWillMake() async throws {
        let input = try await open(on: log).send(Purse.requestDeposit(cents: 5), id: "tap").input
        #expect(input.tags == ["deposit:\(Context(time: input.time, request: "tap").newID())"])
    }

    @Test func aPackedServerStartsFromItsOwnBytes() async throws {
        try await log.append((0..<250).map { _ in try NewEvent(Purse.deposited(cents: 1), stream: "purse") })
        _ = try await open(on: log)
        let saver = try await open(on: log).state(of: Saver.self)
        #expect(saver.cents == 250 && saver.wasUnpacked)
    }

    #if DEBUG
        @Test(arguments: [(13, "writes"), (14, "reads")])
        func codingThatDisagreesWithCodableIsRefused(cents: Int, verb: String) async throws {
            let bus = try await open(on: log)
            let error = await #expect(throws: EventStoreError.self) {
                try await bus.send(Purse.requestDeposit(cents: cents))
            }
            #expect(error?.message.contains("Purse \(verb) Purse.deposited") == true)
        }

        @Test func aStateThatPackingWouldChangeIsReportedAndNotSaved() async throws {
            let (heard, events) = (Heard<String>(), Array(repeating: Purse.deposited(cents: 2), count: 250))
            var options = EventLog.Options()
            options.onDiagnostic = { heard.add($0.message) }
            let log = EventLog.inMemory(options: options)
            try await log.append(events.map { try NewEvent($0, stream: "purse") })
            _ = try await open(on: log)
            #expect(try await open(on: log).state(of: Saver.self).cents == 500)
            #expect(heard.all.contains { $0.contains("does not survive packing") })
        }
    #endif

    @Test func anEnvelopeProjectionGetsOnlyEnvelopesAndSeesErasedEvents() async throws {
        try await log.append([NewEvent(type: "a", stream: "one"), NewEvent(type: "b", stream: "two")])
        try log.store.erase(.stream("one"))
        #expect(try await log.state(of: Sightings()).seen == ["1 one a true", "2 two b false"])
    }
}
