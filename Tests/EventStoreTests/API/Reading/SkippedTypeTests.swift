import EventBus
import EventStore
import EventStoreTestSupport
import Testing

/// A base state lacks the events whose types its program did not have, and no later program may take it for whole.
struct SkippedTypeTests {
    /// The stock is 10, then 7 by an event that only the newer program reads, then 17 and 27.
    private static func warehouse() async throws -> EventLog {
        let log = EventLog.inMemory()
        for event in [Newer.received(units: 10), .lost(units: 3), .received(units: 10), .received(units: 10)] {
            try await log.append(event, to: "stock")
        }
        return log
    }

    @Test func aTypeThatWasSkippedStaysMissingThroughLaterPrunes() async throws {
        let log = try await Self.warehouse()
        for last in 2...3 {
            try await log.prune(.through(last), keeping: [KeptState(Stock<Older>())])
            #expect(try await log.state(of: Stock<Older>()).units == 30)
            let error = await storeError { _ = try await log.state(of: Stock<Newer>()) }
            #expect(error?.kind == .pruned && error?.message.contains(#""lost""#) == true)
        }
    }

    @Test func aFormerNameCountsAsReadingTheType() async throws {
        let log = try await Self.warehouse()
        try await log.prune(.through(2), keeping: [KeptState(Stock<Older>())])
        #expect(await storeError { _ = try await log.state(of: Stock<Renamed>()) }?.kind == .pruned)
    }

    @Test func aNewTypeIsWelcomeIfNoneOfItsEventsWasSkipped() async throws {
        let log = try await Self.warehouse()
        try await log.prune(.through(1), keeping: [KeptState(Stock<Older>())])
        try await log.prune(.through(2), keeping: [KeptState(Stock<Newer>())])
        try await log.prune(.through(3), keeping: [KeptState(Stock<Older>())])
        #expect(try await log.state(of: Stock<Newer>()).units == 27)
    }

    @Test func aProjectionMayDoWithoutThemAndNeedNotSaySoAfterItsNextPrune() async throws {
        let log = try await Self.warehouse()
        try await log.prune(.through(2), keeping: [KeptState(Stock<Older>())])
        #expect(try await log.state(of: Stock<Forgiving>()).units == 30)
        try await log.prune(.through(3), keeping: [KeptState(Stock<Forgiving>())])
        #expect(try await log.state(of: Stock<Newer>()).units == 30)
    }

    @Test func aServerIsRefusedToo() async throws {
        let log = try await Self.warehouse()
        try await log.prune(.through(2), keeping: [try KeptState(servers: [Stock<Older>()], stream: "stock")])
        #expect(
            await storeError { _ = try await Bus(log, stream: "stock", servers: [Stock<Newer>()]) }?.kind == .pruned)
    }
}

private protocol Movement: DomainEvent {
    static var isForgiving: Bool { get }
    var change: Int { get }
}

extension Movement {
    static var isForgiving: Bool { false }
}

private enum Older: Movement {
    case received(units: Int)

    var change: Int {
        switch self {
        case .received(let units): units
        }
    }
}

private enum Newer: Movement {
    case received(units: Int)
    case lost(units: Int)

    var change: Int {
        switch self {
        case .received(let units): units
        case .lost(let units): -units
        }
    }
}

private enum Renamed: Movement {
    case received(units: Int)
    case writtenOff(units: Int)

    static let formerNames = ["lost": "writtenOff"]
    var change: Int { 0 }
}

private enum Forgiving: Movement {
    case received(units: Int)
    case lost(units: Int)

    static let isForgiving = true
    var change: Int { if case .received(let units) = self { units } else { 0 } }
}

private struct Stock<Event: Movement>: Server {
    static var name: String { "Stock" }
    static var mayStartAfterPruning: Bool { Event.isForgiving }
    var units = 0

    mutating func apply(_ event: Event, _ record: RecordedEvent) { units += event.change }
    func respond(to event: Event, _ context: Context) -> [Event] { [] }
}
