import EventStoreTestSupport
import Testing

@testable import EventStore

struct PublishingTests {
    let cluster = FakeCluster()

    @Test func aWriterThatLosesARaceDecidesAgainOnTheWinnersCommit() throws {
        let (slow, quick) = (try cluster.open(), try cluster.open())
        cluster[\.fates] = [.after { try quick.tick(1) }]
        #expect(try slow.tick(2).position == 2)
        #expect(try slow.store.view().events(.all).map(\.version) == [1, 2])
        #expect(try slow.transcript() == quick.transcript())
    }

    @Test(arguments: [
        [FakeCluster.Fate.beatenByLostMessage], [.beatenByLostMessage, .beatenByLostMessage, .answerLost],
        [.requestLost, .beatenByLostMessage], [.delayed, .beatenByLostMessage],
    ])
    func aWriterThatLosesToACommitThatNeverHappensTriesAgain(fates: [FakeCluster.Fate]) throws {
        let log = try cluster.open()
        cluster[\.fates] = fates
        #expect(try log.tick(1).position == 1)
        #expect(try cluster.open().numbers() == [1])
    }

    @Test func aCautionAboutTheServersIsPassedOnOnce() throws {
        cluster[\.caution] = "They are old."
        let log = try cluster.open()
        try log.tick(1)
        #expect(try log.numbers() + log.numbers() == [1, 1])
        #expect(cluster[\.warnings] == ["They are old."])
    }

    @Test func aConditionIsCheckedAgainAfterALostRace() async throws {
        let (slow, quick) = (try cluster.open(), try cluster.open())
        cluster[\.fates] = [.after { try quick.tick(1) }]
        let error = await storeError { try slow.tick(2, if: [.version(0, of: "s")]) }
        #expect(error?.conflict == .version(stream: "s", expected: 0, found: 1))
        #expect(try slow.numbers() == [1])
    }

    @Test func aCacheThatIsBehindGivesNoFalseConflict() throws {
        let (first, second) = (try cluster.open(), try cluster.open())
        try first.tick(1)
        cluster[\.losesNotices] = true
        try second.tick(2)
        #expect(try first.tick(3, if: [.version(2, of: "s")]).position == 3)
    }

    @Test(arguments: [
        [FakeCluster.Fate.answerLost], [.requestLost], [.delayed], [.requestLost, .answerLost, .delayed],
    ])
    func aCommitWithoutAnAnswerIsStoredOnce(fates: [FakeCluster.Fate]) throws {
        let log = try cluster.open()
        cluster[\.fates] = fates
        #expect(try log.tick(1, if: [.version(0, of: "s")]).appended == 1)
        #expect(try log.numbers() == [1])
        #expect(try cluster.open().transcript() == log.transcript())
    }

    @Test func anotherCommitInThePlaceOfAnUnansweredOneMeansItWasNotStored() throws {
        let (slow, quick) = (try cluster.open(), try cluster.open())
        cluster[\.fates] = [.lostBefore { try quick.tick(1) }]
        #expect(try slow.tick(2).position == 2)
        #expect(try quick.numbers() == [1, 2])
    }

    @Test func anAnswerThatNeverComesIsAnUnknownOutcomeAndARetryIsSafe() async throws {
        let log = try cluster.open(timeout: .zero)
        let event = NewEvent(type: "paid", stream: "s", id: "p1")
        cluster[\.fates] = [.storedAsClusterFails]
        #expect(await storeError { try await log.append([event]) }?.kind == .outcomeUnknown)
        cluster[\.isDown] = false
        #expect(try await log.append([event]).duplicates == 1)
        #expect(try await log.position == 1)
    }

    @Test func inAnOutageAppendsFailAndReadsComeFromTheCacheWithOneWarning() async throws {
        let (log, other) = (try cluster.open(timeout: .zero), try cluster.open())
        try log.tick(1)
        try other.tick(2)
        cluster[\.isDown] = true
        #expect(await storeError { try log.tick(3) }?.kind == .unavailable)
        #expect(try log.numbers() + log.numbers() == [1, 1])
        #expect(cluster[\.warnings].map { $0.contains("may be behind") } == [true])
        cluster[\.isDown] = false
        #expect(try log.numbers() == [1, 2])
    }

    @Test func aGroupSharesOneMessageAndAConflictFailsOnlyItsOwnAppend() throws {
        let log = try cluster.open()
        let requests = try [0, 0, 1].map {
            AppendRequest(batch: try EventBatch(NewEvent.ticks($0..<$0 + 1)), conditions: [.version($0, of: "s")])
        }
        #expect(log.store.append(group: requests).map { try? $0.get().position } == [1, nil, 2])
        #expect(cluster[\.messages].count == 2)
        #expect(try cluster.open().transcript() == log.transcript())
    }

    @Test func aGroupTooLargeForOneMessageIsSplit() throws {
        let log = try cluster.open()
        var dice = SeededGenerator(seed: 1)
        let requests = try [60, 60, 600, 60].map { count in
            let noise = JSON(elements: (0..<count).map { _ in JSON(dice.below(1 << 40)) })
            return AppendRequest(batch: try EventBatch([NewEvent(type: "t", stream: "s", data: noise)]), conditions: [])
        }
        cluster[\.messageLimit] = 1500
        #expect(log.store.append(group: requests).map { try? $0.get().position } == [1, 2, nil, 3])
    }

    @Test(arguments: 1...4 as ClosedRange<UInt64>)
    func racingMachinesThatLoseAnswersAgreeOnOneHistory(seed: UInt64) async throws {
        let logs = try (0..<3).map { _ in try cluster.open(segmentBytes: 2048) }
        var dice = SeededGenerator(seed: seed)
        let fates: [FakeCluster.Fate] = [.requestLost, .answerLost, .delayed]
        cluster[\.fates] = (0..<200).map { _ in dice.oneIn(4) ? fates[dice.below(3)] : .delivered }
        try await withThrowingDiscardingTaskGroup { group in
            for (machine, log) in logs.enumerated() {
                group.addTask {
                    for number in machine * 30..<machine * 30 + 30 {
                        try await log.append(NewEvent.ticks(number..<number + 1))
                    }
                }
            }
        }
        let newcomer = try cluster.open()
        #expect(try newcomer.numbers().sorted() == Array(0..<90))
        for log in logs { #expect(try log.transcript() == newcomer.transcript()) }
    }
}
