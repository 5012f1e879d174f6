import EventStore
import Testing

/// A log after one commit by a clock that was ten years ahead.
struct ClockTests {
    private let start = ManualClock().now
    private let clock = ManualClock()
    private var ahead: Timestamp { start + .seconds(3650 * 86400) }

    /// Deposits of 1 at the start, 10 by the wrong clock, 100 after an hour and 1000 after two.
    private func spoiledLog() async throws -> HeardLog {
        let heard = try await HeardLog { $0.clock = clock }
        for (cents, time) in [(1, start), (10, ahead), (100, start + .seconds(3600)), (1000, start + .seconds(7200))] {
            clock.now = time
            try await heard.log.append(Posting.deposited(cents: cents), to: "a")
        }
        return heard
    }

    @Test func timeIsTheClocksAndRecordedNeverDecreases() async throws {
        let heard = try await spoiledLog()
        let events = try await heard.log.all()
        #expect(events.map(\.time) == [start, ahead, start + .seconds(3600), start + .seconds(7200)])
        #expect(events.map(\.recorded) == [start, ahead, ahead, ahead])
        #expect(heard.messages(.warning).map { $0.contains("\(ahead)") } == [true])
    }

    @Test func aStagedEventReadsAsItWillBeStored() async throws {
        let log = try await spoiledLog().log
        let staged = try log.store.transact { try $0.stage(NewEvent(type: "t", stream: "s")) }
        #expect((staged.time, staged.recorded) == (clock.now, ahead))
    }

    @Test func thePastGoesByTimeWhereRecordedIsInTheFuture() async throws {
        let log = try await spoiledLog().log
        #expect(try await log.state(of: Balances(), at: clock.now).cents == ["a": 1111])
        #expect(try await log.state(of: Balances(), at: start + .seconds(5000)).cents == ["a": 111])
        #expect(try await log.state(of: Balances(), at: start - .seconds(1)).cents == [:])
    }

    @Test func clocksThatDifferByLittleGetNoWarning() async throws {
        let heard = try await HeardLog { $0.clock = clock }
        try await heard.log.append(NewEvent.ticks(0..<1))
        clock.now = start - .seconds(5)
        try await heard.log.append(NewEvent.ticks(1..<2))
        #expect(heard.messages(.warning) == [])
    }
}
