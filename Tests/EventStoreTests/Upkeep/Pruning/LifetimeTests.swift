import EventBus
import EventStoreTestSupport
import Testing

@testable import EventStore

/// What projections, conditions, consumers and copies see of a log that is pruned and retracted.
struct LifetimeTests {
    private static func bank(_ options: EventLog.Options = .init()) async throws -> EventLog {
        let log = EventLog.inMemory(options: options)
        for cents in 1...10 {
            try await log.append(Posting.deposited(cents: cents), to: cents <= 3 ? "old-1" : "new-1")
        }
        return log
    }

    @Test func aProjectionOfPrunedEventsIsRightOrAnError() async throws {
        let log = try await Self.bank()
        try await log.prune(.through(5), keeping: [KeptState(Balances()), KeptState(Sum(of: "old-1"))])
        #expect(try await log.state(of: Balances()).cents == ["old-1": 6, "new-1": 49])
        #expect(try await log.state(of: Sum(of: "old-1")).cents == 6)
        #expect(try await log.state(of: Sum(of: "never-used")).cents == 0)
        #expect(try await log.state(of: Recent()).count == 5)
        #expect(await storeError { _ = try await log.state(of: Sum(of: "new-1")) }?.kind == .pruned)
        #expect(await storeError { _ = try await log.state(of: Balances(), at: 4) }?.kind == .pruned)
        #expect(await storeError { _ = try await log.state(of: Later.Balances()) }?.kind == .pruned)
    }

    @Test func aLogWithNoEventLeftHasItsStateFromItsLastCommitOn() async throws {
        let log = try await Self.bank()
        let last = try #require(try await log.all().last).recorded
        try await log.prune(.through(10), keeping: [KeptState(Balances())])
        #expect(try await log.state(of: Balances(), at: last).cents == ["old-1": 6, "new-1": 49])
        let earlier = await storeError { _ = try await log.state(of: Balances(), at: last - .microseconds(1)) }
        #expect(earlier?.message.contains("as it was before position 10") == true)
    }

    @Test func aNewVersionNeedsAMigration() async throws {
        let log = try await Self.bank()
        try await log.prune(.through(5), keeping: [KeptState(Sum(of: "old-1")), KeptState(Sum(of: "new-1"))])
        #expect(await storeError { _ = try await log.state(of: Unmigrated(of: "old-1")) }?.kind == .pruned)
        #expect(await storeError { _ = try await log.state(of: WithNote(of: "old-1")) }?.kind == .pruned)
        #expect(try await log.state(of: Migrated(of: "new-1")).total == 49)
        #expect(await storeError { _ = try await log.state(of: Widened()) }?.kind == .pruned)
        #expect(try await log.prune(.through(5), keeping: [KeptState(Migrated(of: "old-1"))]).pruned == 0)
        #expect(await storeError { _ = try await log.state(of: Sum(of: "old-1")) }?.message.contains("newer") == true)
        try await log.prune(.through(7), keeping: [KeptState(Migrated(of: "new-1"))])
        #expect(try await log.state(of: Migrated(of: "new-1")).total == 49)
        #expect(try await log.state(of: Migrated(of: "old-1")).total == 6)
    }

    @Test func aFilterMayGainOnlyTypesThatNoPrunedEventHad() async throws {
        let log = EventLog.inMemory()
        try await log.append(["a", "b", "a", "a", "c"].map { NewEvent(type: $0, stream: "s") })
        try await log.prune(.through(3), keeping: [KeptState(Tally<OnlyA>())])
        #expect(try await log.state(of: Tally<AAndC>()).count == 4)
        #expect(await storeError { _ = try await log.state(of: Tally<AAndB>()) }?.kind == .pruned)
    }

    @Test func aBaseStateIsDroppedOnlyByForce() async throws {
        let log = try await Self.bank()
        try await log.prune(.through(2), keeping: [KeptState(Balances())])
        #expect(await storeError { try await log.prune(.through(4)) }?.kind == .stillNeeded)
        #expect(try await log.prune(.through(4), force: true).pruned == 2)
        #expect(await storeError { _ = try await log.state(of: Balances()) }?.kind == .pruned)
    }

    @Test func anEraseOfWhatABaseStateMayHoldNeedsAnAmendment() async throws {
        let log = try await Self.bank()
        let copy = try await log.change(after: nil).checkpoint
        try await log.prune(.through(3), keeping: [KeptState(Balances())])
        #expect(await storeError { try await log.erase(stream: "old-1") }?.kind == .pruned)
        #expect(try await log.erase(stream: "new-1").erased == 7)
        try await log.erase(stream: "old-1", amending: [Amendment(Balances.self) { $0.cents["old-1"] = nil }])
        #expect(try await log.state(of: Balances()).cents == [:])
        let change = try await log.change(after: copy)
        #expect(change.removed == [4...10] && change.prunedErasures.map(\.stream) == ["old-1"])
    }

    @Test func versionsGoOnAndIDsAreFreeAgain() async throws {
        let log = EventLog.inMemory()
        let events = ["a", "b", "c"].map { NewEvent(type: "t", stream: $0, id: "same") }
        try await log.append(events)
        try await log.prune(.through(1))
        try await log.retract(3...3)
        #expect(await storeError { try await log.append(events, if: [.version(0, of: "c")]) }?.kind == .conflict)
        #expect(try await log.append(events, if: [.version(1, of: "a"), .exists(stream: "a")]).appended == 2)
        #expect(try await log.all().map { "\($0.position) \($0.stream) \($0.version)" } == ["2 b 1", "4 a 2", "5 c 2"])
    }

    @Test func aConditionPassesOnlyIfNoPrunedEventMatched() async throws {
        let log = EventLog.inMemory()
        try await log.append([NewEvent(type: "claimed", stream: "name-x", tags: ["x"])] + NewEvent.ticks(0..<3))
        try await log.prune(.through(3))
        func outcome(_ query: Query, after: Int = 0) async -> EventStoreError.Kind? {
            await storeError { try await log.append([], if: [.noEvents(matching: query, after: after)]) }?.kind
        }
        for query in [
            Query.tags("x"), .types("claimed"), .stream("name-x"), .streams(prefix: "name-"), .streams(prefix: "na"),
        ] {
            #expect(await outcome(query) == .pruned)
            #expect(await outcome(query, after: 3) == nil)
        }
        for query in [
            Query.tags("y"), .types("other"), .stream("name-y"), .streams(prefix: "user-"),
            .stream("name-x").types("tick"),
        ] {
            #expect(await outcome(query) == nil)
        }
        #expect(await outcome(.tags("x"), after: 1) == nil)
    }

    @Test func aConsumerHoldsPruningBackAndIsToldIfItIsPassed() async throws {
        let heard = try await HeardLog()
        try await heard.log.append(NewEvent.ticks(0..<10))
        let consumer = heard.log.consumer("slow")
        try await consumer.acknowledge(through: 3)
        let short = try await heard.log.prune(.through(8))
        #expect(short.first == 4 && short.heldBy.count == 1)
        try await heard.log.prune(.through(8), force: true)
        #expect(try await consumer.position == 8)
        #expect(heard.messages(.missedEvents).first?.contains("4 to 8") == true)
    }

    @Test func aCheckpointOrAFollowerThatPruningHasPassedIsAnError() async throws {
        let log = try await Self.bank()
        let early = try await log.change(after: nil).checkpoint
        var follower = log.follow().makeAsyncIterator()
        for _ in 0..<10 { _ = try await follower.next() }
        try await log.append(NewEvent.ticks(0..<5))
        try await log.prune(.through(10))
        #expect(try await log.change(after: early).events.count == 5)
        try await log.prune(.through(11))
        #expect(await storeError { _ = try await log.change(after: early) }?.kind == .pruned)
        #expect(await storeError { _ = try await follower.next() }?.kind == .pruned)
        #expect(try await log.change(after: nil).lacksPrunedEvents)
    }

    @Test func cascadesStayWholeAndABusKeepsItsState() async throws {
        let log = EventLog.inMemory()
        let bus = try await Bus(log, stream: "bus", servers: [Echo()])
        for _ in 0..<4 { try await bus.send(Posting.deposited(cents: 1)) }
        #expect(try await log.prune(.through(3)).first == 3)
        #expect(await storeError { try await log.retract(6...8) }?.message.contains("5 to 6") == true)
        #expect(try await log.retract(7...8).retracted == 2)
        #expect(try await bus.state(of: Echo.self).heard == 6)
        #expect(try await Bus(log, stream: "bus", servers: [Echo()]).state(of: Echo.self).heard == 6)
    }

    @Test func aLogKeepsToItsAge() async throws {
        let clock = ManualClock(Timestamp(microseconds: 1 << 50))
        var options = EventLog.Options()
        (options.clock, options.retention) = (clock, Retention(age: .seconds(100), keeping: [KeptState(Balances())]))
        let log = try await Self.bank(options)
        for _ in 0..<2 {
            clock.advance(by: .seconds(60))
            try await log.append(Posting.deposited(cents: 100), to: "old-1")
        }
        #expect(try await log.positions() == [11, 12])
        #expect(try await log.state(of: Balances()).cents == ["old-1": 206, "new-1": 49])
    }

    @Test func aBusKeepsToItsSizeAndItsState() async throws {
        var options = EventLog.Options()
        options.retention = Retention(bytes: 1_000_000)
        let log = EventLog.inMemory(options: options)
        let bus = try await Bus(log, stream: "bus", servers: [Echo()])
        var (random, largest) = (SeededGenerator(seed: 1), 0)
        for _ in 0..<400 {
            let noise = (0..<600).map { _ in String(random.next(), radix: 36) }.joined()
            try await bus.send(Posting.deposited(cents: 1), metadata: ["noise": "\(noise)"])
            largest = max(largest, try log.store.byteCount())
        }
        #expect((900_000...1_250_000).contains(largest))
        #expect(try await log.firstPosition > 400)
        #expect(try await Bus(log, stream: "bus", servers: [Echo()]).state(of: Echo.self).heard == 800)
    }

    @Test func tombstonesAreTheSameHoweverFewFitInMemory() async throws {
        let log = EventLog.inMemory()
        try await log.append((0..<3000).map { NewEvent(type: "t", stream: "s-\($0 % 1500)", tags: ["n:\($0)"]) })
        try await log.prune(.through(1000))
        func frames(namesInMemory: Int) throws -> (Int, UInt32) {
            let reader = try log.store.log.reader()
            let draft = try SegmentDraft(reader.span(holding: 1).segment.header, in: log.store.folder)
            let fresh = FreshTombstones(log: reader, going: 1001..<3001, isPruning: true, namesInMemory: namesInMemory)
            let writer = try TombstoneWriter(adding: fresh, merging: .everythingIntoSegment)
            return (try writer.write(to: draft.append), draft.end.lastChecksum)
        }
        #expect(try frames(namesInMemory: 500) == frames(namesInMemory: .max) && frames(namesInMemory: .max).0 == 5)
    }
}

private protocol Summing: Projection where Event == Posting {
    var stream: String { get }
    var cents: Int { get set }
}

extension Summing {
    static var name: String { "Adder" }
    var filter: Query { .stream(stream) }

    mutating func apply(_ event: Posting, _ record: RecordedEvent) {
        if case .deposited(let amount) = event { cents += amount }
    }
}

private struct Sum: Summing {
    let stream: String
    var cents = 0

    init(of stream: String) { self.stream = stream }
}

private struct WithNote: Summing {
    let stream: String
    var cents = 0
    var note: String?

    init(of stream: String) { self.stream = stream }
}

private struct Unmigrated: Summing {
    static let version = 2
    let stream: String
    var cents = 0

    init(of stream: String) { self.stream = stream }
}

private struct Migrated: Summing, MigratingProjection {
    static let version = 2
    let stream: String
    var total = 0
    var cents: Int {
        get { total }
        set { total = newValue }
    }

    init(of stream: String) { self.stream = stream }

    static func migrate(_ state: JSON, from version: Int) -> JSON {
        ["stream": state["stream"] ?? .null, "total": state["cents"] ?? .null]
    }
}

private struct Widened: MigratingProjection {
    static let name = "Adder"
    static let version = 2
    var cents = 0

    static func migrate(_ state: JSON, from version: Int) -> JSON { state }

    func apply(_ event: Posting, _ record: RecordedEvent) {}
}

private protocol Release { static var types: [String] { get } }
private enum OnlyA: Release { static let types = ["a"] }
private enum AAndB: Release { static let types = ["a", "b"] }
private enum AAndC: Release { static let types = ["a", "c"] }

/// It could do without pruned events, but must not pass over a base state of its own in silence.
private struct Tally<App: Release>: Projection {
    static var name: String { "Tallies" }
    static var mayStartAfterPruning: Bool { true }
    var count = 0
    var filter: Query { .types(App.types) }

    mutating func apply(_ event: AnyEvent, _ record: RecordedEvent) { count += 1 }
}

private struct Recent: Projection {
    static let mayStartAfterPruning = true
    var count = 0

    mutating func apply(_ event: Posting, _ record: RecordedEvent) { count += 1 }
}

private enum Later {
    struct Balances: Projection {
        var cents: [String: Int] = [:]

        func apply(_ event: Posting, _ record: RecordedEvent) {}
    }
}

private struct Echo: Server {
    var heard = 0

    mutating func apply(_ event: Posting, _ record: RecordedEvent) { heard += 1 }

    func respond(to event: Posting, _ context: Context) -> [Posting] {
        if case .deposited(let cents) = event { [.withdrew(cents: cents)] } else { [] }
    }
}
