import EventStoreBase
import Testing

struct WorkAheadTests {
    private struct Failed: Error, Equatable { let number: Int }

    @Test(arguments: [1, 2, 8]) func resultsComeInTheOrderOfTheirWork(threads: Int) throws {
        let ahead = WorkAhead<Int>(threads: threads)
        for number in 0..<500 { ahead.add { number } }
        #expect(try (0..<500).map { _ in try ahead.next() } == Array(0..<500))
        #expect(try ahead.next() == nil)
    }

    @Test func theErrorIsThatOfTheEarliestElement() {
        #expect(throws: Failed(number: 70)) {
            try (0..<500).mapInParallel { if $0 >= 70 { throw Failed(number: $0) } }
        }
    }

    @Test func aLaneRunsItsJobsInOrder() {
        let lane = Lane()
        let done = Guarded<[Int]>([])
        for number in 0..<500 { lane.add { done.withLock { $0.append(number) } } }
        lane.waitUntilDone()
        #expect(done.withLock { $0 } == Array(0..<500))
    }

    @Test func aBackoffDoublesUpToItsLimit() {
        let backoff = Backoff(from: .seconds(1), upTo: .seconds(5))
        #expect([1, 2, 3, 4, .max].map(backoff.wait(afterFailures:)) == [1, 2, 4, 5, 5].map { .seconds($0) })
    }
}
