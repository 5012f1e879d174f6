import EventStore
import Testing

struct AppendingTests {
    let log: EventLog

    init() throws { log = try TestLog().open() }

    @Test func anEventReadsBackWhole() async throws {
        let time = try Timestamp(parsing: "2026-03-01T10:00:00.123456Z")
        let data = try JSON(parsing: #"{"big":12345678901234567890123,"text":"日本\n"}"#)
        try await log.append([
            NewEvent(
                type: "déployé", stream: "s", data: data, id: "e1", time: time, tags: ["b", "a", "b"],
                metadata: ["by": "ci"])
        ])
        let event = try #require(try await log.all().first)
        #expect([event.type, event.stream, event.id] == ["déployé", "s", "e1"])
        #expect([event.position, event.version, event.schemaVersion] == [1, 1, 1])
        #expect(event.time == time)
        #expect(event.tags == ["a", "b"])
        #expect(event.data.description == data.description)
        #expect(event.metadata == ["by": "ci"])
        #expect(event.request == nil)
    }

    @Test func aTypedEventIsStoredAsCleanJSON() async throws {
        try await log.append(Posting.deposited(cents: 500), to: "account-7")
        let event = try #require(try await log.all().first)
        #expect(event.type == "deposited")
        #expect(event.data.description == #"{"cents":500}"#)
        #expect(event.time == event.recorded)
        #expect(try event.decode(Posting.self) == .deposited(cents: 500))
    }

    @Test func oneCommitSpansStreamsAndEachCountsItsOwnVersions() async throws {
        let receipt = try await log.append(NewEvent.ticks(0..<2, stream: "a") + NewEvent.ticks(0..<1, stream: "b"))
        try await log.append(NewEvent.ticks(0..<1, stream: "a"))
        #expect([receipt.appended, receipt.position] == [3, 3])
        #expect(try await log.all().map(\.version) == [1, 2, 1, 3])
        #expect(try await log.version(of: "a") == 3)
        #expect(try await log.version(of: "nobody") == 0)
    }

    @Test func namesCompareByTheirBytes() async throws {
        let (composed, decomposed) = ("caf\u{E9}", "cafe\u{301}")
        try await log.append(NewEvent.ticks(0..<1, stream: composed) + NewEvent.ticks(0..<1, stream: decomposed))
        #expect(try await log.all().map(\.version) == [1, 1])
        #expect(try await log.positions(.stream(decomposed)) == [2])
    }

    @Test func aWrongVersionSaysWhatWasExpectedAndFound() async throws {
        try await log.append(Posting.deposited(cents: 1), to: "a", expecting: .version(0))
        let error = await storeError {
            try await log.append(Posting.deposited(cents: 2), to: "a", expecting: .version(0))
        }
        #expect(error?.conflict == .version(stream: "a", expected: 0, found: 1))
        #expect(try await log.position == 1)
    }

    @Test func aQueryConditionFailsOnlyOnAMatchAfterItsPosition() async throws {
        try await log.append(NewEvent.ticks(0..<2, tags: ["seat:1"]))
        let error = await storeError {
            try await log.append(NewEvent.ticks(0..<1), if: [.noEvents(matching: .tags("seat:1"), after: 1)])
        }
        #expect(error?.conflict == .query(after: 1, found: 2))
        try await log.append(NewEvent.ticks(0..<1), if: [.noEvents(matching: .tags("seat:1"), after: 2)])
        try await log.append(NewEvent.ticks(0..<1), if: [.noEvents(matching: .tags("seat:2"))])
        #expect(try await log.position == 4)
    }

    @Test func aRetryIsADuplicateAtAnyAgeWhateverItsCondition() async throws {
        let first = NewEvent(type: "paid", stream: "p", data: try JSON(parsing: #"{"a":1,"b":2}"#), id: "p1")
        try await log.append([first], if: [.version(0, of: "p")])
        for _ in 0..<8 { try await log.append(NewEvent.ticks(0..<500)) }
        var retry = first
        retry.data = try JSON(parsing: #"{"b":2,"a":1}"#)
        let receipt = try await log.append([retry], if: [.version(0, of: "p")])
        #expect([receipt.appended, receipt.duplicates, receipt.position] == [0, 1, 4001])
    }

    @Test func aGeneratedIDIsADuplicateToo() async throws {
        try await log.append(NewEvent.ticks(0..<3))
        let stored = try await log.all()
        #expect(Set(stored.map(\.id)).count == 3)
        let again = NewEvent(type: "tick", stream: "s", data: stored[1].data, id: stored[1].id)
        #expect(try await log.append([again]).duplicates == 1)
    }

    @Test func anIDWithOtherContentIsAConflictButAnotherStreamMayUseIt() async throws {
        try await log.append(Posting.deposited(cents: 1), to: "a", id: "x")
        let error = await storeError { try await log.append(Posting.deposited(cents: 2), to: "a", id: "x") }
        #expect(error?.conflict == .id("x", stream: "a", found: 1))
        #expect(try await log.append(Posting.deposited(cents: 2), to: "b", id: "x").appended == 1)
    }

    @Test func anIDRepeatedWithinACallCountsOnce() async throws {
        let event = NewEvent(type: "t", stream: "s", id: "x")
        let receipt = try await log.append([event, event] + NewEvent.ticks(0..<1))
        #expect([receipt.appended, receipt.duplicates] == [2, 1])
        let clash = [NewEvent(type: "t", stream: "s", id: "y"), NewEvent(type: "u", stream: "s", id: "y")]
        #expect(await storeError { try await log.append(clash) }?.conflict == .id("y", stream: "s", found: nil))
    }

    @Test func whatBreaksALimitIsRefusedAndNothingIsWritten() async throws {
        let bad: [NewEvent] = [
            NewEvent(type: "", stream: "s"),
            NewEvent(type: "t", stream: String(repeating: "s", count: 1025)),
            NewEvent(type: "t", stream: "s", id: ""),
            NewEvent(type: "t", stream: "s", tags: (0...64).map(String.init)),
            NewEvent(type: "t", stream: "s", metadata: [1]),
            NewEvent(type: "t", stream: "s", time: Timestamp(microseconds: .max)),
        ]
        for event in bad {
            #expect(await storeError { try await log.append(NewEvent.ticks(0..<1) + [event]) }?.kind == .invalidInput)
        }
        #expect(try await log.position == 0)
    }

    @Test func oneOfManyRacersWins() async throws {
        let wins = await withTaskGroup { group in
            for _ in 0..<32 {
                group.addTask {
                    (try? await log.append(Posting.deposited(cents: 1), to: "a", expecting: .version(0))) != nil
                }
            }
            return await group.reduce(0) { $0 + ($1 ? 1 : 0) }
        }
        #expect(wins == 1)
        #expect(try await log.position == 1)
    }

    @Test func decisionsNeverOverdrawHoweverManyCompete() async throws {
        try await log.append(Posting.deposited(cents: 10), to: "a")
        try await withThrowingDiscardingTaskGroup { group in
            for _ in 0..<25 {
                group.addTask {
                    try await log.decide(on: Balances()) { balances in
                        balances.cents["a"] == 0 ? [] : [try NewEvent(Posting.withdrew(cents: 1), stream: "a")]
                    }
                }
            }
        }
        #expect(try await log.state(of: Balances()).cents == ["a": 0])
        #expect(try await log.position == 11)
    }
}
