import EventStore
import Testing

struct FollowingTests {
    let place = TestLog()

    @Test func aFollowerGetsHistoryAndThenAnotherHandlesCommitsWithNoGapOrRepeat() async throws {
        let (writer, reader) = (try place.open(segmentBytes: 2048), try place.open())
        try await writer.append(NewEvent.ticks(0..<50))
        async let seen = reader.follow(.all.limit(350)).reduce(into: [Int]()) { $0.append($1.position) }
        for _ in 0..<100 { try await writer.append(NewEvent.ticks(0..<3)) }
        #expect(try await seen == Array(1...350))
    }

    @Test func aFollowerEndsAtItsLastPositionEvenIfThatDoesNotMatch() async throws {
        let log = try place.open()
        async let seen = log.follow(.stream("a").through(3)).reduce(into: [Int]()) { $0.append($1.position) }
        for stream in ["b", "a", "b", "a"] { try await log.append(NewEvent.ticks(0..<1, stream: stream)) }
        #expect(try await seen == [2])
    }

    @Test func cancellingEndsAFollower() async throws {
        let log = try place.open()
        try await log.append(NewEvent.ticks(0..<1))
        let (started, start) = AsyncStream<Void>.makeStream()
        let follower = Task {
            try await log.follow().reduce(0) { count, _ in
                start.finish()
                return count + 1
            }
        }
        for await _ in started {}
        follower.cancel()
        #expect(try await follower.value == 1)
    }

    @Test func aCancelledReadThrowsRatherThanLookComplete() async throws {
        let log = try place.open()
        let reader = Task {
            withUnsafeCurrentTask { $0?.cancel() }
            return try await log.positions()
        }
        await #expect(throws: CancellationError.self) { try await reader.value }
    }

    @Test func aViewDoesNotShowLaterCommits() async throws {
        let log = try place.open()
        try await log.append(NewEvent.ticks(0..<2))
        let view = try await log.withView { $0 }
        try await log.append(NewEvent.ticks(0..<2))
        #expect(try view.events(.all).count == 2)
        #expect(try view.version(of: "s") == 2)
    }

    @Test func aConsumerResumesAfterWhatItAcknowledged() async throws {
        let log = try place.open()
        try await log.append(NewEvent.ticks(0..<5))
        let consumer = log.consumer("mail/outbox", of: .types("tick"))
        #expect(try await consumer.position == 0)
        try await consumer.acknowledge(through: 3)
        let rest = try await consumer.read().reduce(into: [Int]()) { $0.append($1.position) }
        #expect(rest == [4, 5])
        let other = log.consumer("mail/outbox", of: .types("tock"))
        #expect(await storeError { _ = try await other.position }?.kind == .invalidInput)
    }

    @Test func liveStatesFollowCommitsThatConcernThem() async throws {
        let (writer, reader) = (try place.open(), try place.open())
        var states = reader.states(of: Balances()).makeAsyncIterator()
        #expect(try await states.next() == Balances())
        try await writer.append([Posting.deposited(cents: 5), .withdrew(cents: 2)], to: "a")
        #expect(try await states.next() == Balances(cents: ["a": 3]))
    }
}
