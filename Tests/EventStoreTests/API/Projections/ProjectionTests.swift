import EventStore
import EventStoreTestSupport
import Synchronization
import Testing

/// Counts calls of `apply` outside its state, to show which events a snapshot spared it.
private struct Tally<Version: Numbered>: Projection {
    static var name: String { "Tally" }
    static var version: Int { Version.number }
    var owner: String
    var sum = 0

    mutating func apply(_ event: Posting, _ record: RecordedEvent) {
        applied.withLock { $0[owner, default: 0] += 1 }
        if case .deposited(let cents) = event { sum += cents * Version.number }
    }
}

private protocol Numbered: SendableMetatype { static var number: Int { get } }
private enum One: Numbered { static let number = 1 }
private enum Two: Numbered { static let number = 2 }
private let applied = Mutex<[String: Int]>([:])

struct ProjectionTests {
    let log: EventLog

    init() throws { log = try TestLog().open() }

    private func deposit(_ count: Int) async throws {
        try await log.append([Posting](repeating: .deposited(cents: 1), count: count), to: "a")
    }

    @Test func aLimitOrADirectionInAFilterIsRefused() async throws {
        struct Latest: Projection {
            var positions: [Int] = []
            var filter: Query { .all.backward().limit(1) }

            mutating func apply(_ event: AnyEvent, _ record: RecordedEvent) { positions.append(record.position) }
        }
        let heard = try await HeardLog()
        try await heard.log.append(NewEvent.ticks(0..<3))
        #expect(await storeError { _ = try await heard.log.state(of: Latest()) }?.message.contains("limit") == true)
    }

    @Test func anEmptyListOfTypesOrClausesMatchesNothing() async throws {
        try await deposit(3)
        for query in [Query.types([]), .any(of: []), .stream("a").types([]), .stream("a").any(of: [])] {
            #expect(try await log.positions(query).isEmpty)
            try await log.append(NewEvent.ticks(0..<1), if: [.noEvents(matching: query)])
        }
        #expect(try await log.positions(.stream("a").tags([])) == [1, 2, 3])
    }

    @Test func aRaisedSchemaVersionWithNoUpcastIsAnError() async throws {
        enum Fine: DomainEvent {
            case fined(amount: Int)
            static let schemaVersion = 2
        }
        let old = try RecordedEvent(NewEvent(type: "fined", stream: "fines", data: ["amount": 5]))
        #expect(await storeError { _ = try old.decode(Fine.self) }?.message.contains("upcast(_:of:from:)") == true)
    }

    @Test(arguments: [0, 40]) func theLastOfARepeatedKeyCounts(otherKeys: Int) throws {
        let others = (0..<otherKeys).map { #""k\#($0)":0,"# }.joined()
        let data = try JSON(parsing: #"{"cents":1,\#(others)"c\u0065nts":900}"#)
        let record = try RecordedEvent(NewEvent(type: "deposited", stream: "a", data: data))
        #expect(try record.decode(Posting.self) == .deposited(cents: 900))
        #expect(data["cents"] == 900 && data.object?["cents"] == 900)
        #expect(try data.decode([String: Int].self)["cents"] == 900)
        #expect(try data == JSON(parsing: #"{\#(others)"cents":900}"#))
    }

    @Test func anEndlessAgeKeepsEveryEvent() async throws {
        let heard = try await HeardLog { $0.retention = Retention(age: .seconds(Int.max)) }
        for _ in 0..<2 { try await heard.log.append(NewEvent.ticks(0..<1)) }
        #expect(try await heard.log.positions() == [1, 2] && heard.messages(.backgroundFailure).isEmpty)
        #expect(Timestamp.now + .seconds(Int.max) * 4 == Timestamp(microseconds: .max))
    }

    @Test func aSnapshotSparesAllButTheTail() async throws {
        try await deposit(1000)
        #expect(try await log.state(of: Tally<One>(owner: "tail")).sum == 1000)
        try await deposit(7)
        #expect(try await log.state(of: Tally<One>(owner: "tail")).sum == 1007)
        #expect(applied.withLock { $0["tail"] } == 1007)
    }

    @Test func anotherVersionOrInitialStateUsesNoOldSnapshot() async throws {
        try await deposit(1000)
        #expect(try await log.state(of: Tally<One>(owner: "key")).sum == 1000)
        #expect(try await log.state(of: Tally<Two>(owner: "key")).sum == 2000)
        #expect(try await log.state(of: Tally<Two>(owner: "key", sum: 5)).sum == 2005)
    }

    @Test func stateAsOfAnyPositionEqualsAFullReplay() async throws {
        var (dice, truth) = (SeededGenerator(seed: 1), [Balances()])
        for _ in 0..<12 {
            let events = try (0..<dice.below(300)).map { _ in
                try NewEvent(Posting.deposited(cents: dice.below(100)), stream: "account-\(dice.below(5))")
            }
            for event in events {
                truth.append(truth[truth.count - 1])
                truth[truth.count - 1].cents[event.stream, default: 0] += try #require(event.data["cents"]?.int)
            }
            try await log.append(events)
            #expect(try await log.state(of: Balances()) == truth.last)
            let past = dice.below(truth.count)
            #expect(try await log.state(of: Balances(), at: past) == truth[past])
        }
    }

    @Test func stateAsOfATimeIsWhatHadBeenRecordedByThen() async throws {
        for _ in 0..<20 { try await deposit(2) }
        let events = try await log.all()
        let time = events[20].recorded
        #expect(try await log.state(of: Balances(), at: time).cents["a"] == events.count { $0.recorded <= time })
        #expect(try await log.state(of: Balances(), at: events[0].recorded - .seconds(1)) == Balances())
    }

    @Test func unknownTypesAreSkippedAndAKnownOneThatDoesNotDecodeNamesItsPosition() async throws {
        try await log.append(NewEvent.ticks(0..<2))
        #expect(try await log.state(of: Balances()) == Balances())
        try await log.append([NewEvent(type: "deposited", stream: "a", data: ["cents": "many"])])
        let error = await storeError { _ = try await log.state(of: Balances()) }
        #expect(error?.kind == .undecodable)
        #expect(error?.message.contains("position 3") == true)
    }
}
