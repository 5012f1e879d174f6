import EventStore
import EventStoreTestSupport
import Testing

@testable import EventAnalytics

/// The structures that only large logs take to their second stage, against the plain way.
@Suite struct CountingTests {
    @Test(arguments: [(1, 10), (2, 10), (40_000, 3), (40_001, 1 << 20), (40_000, 1 << 58)])
    func aMedianIsThatOfTheSortedNumbers(count: Int, limit: Int) {
        var dice = SeededGenerator(seed: UInt64(count))
        let numbers = (0..<count).map { _ in
            Int.random(in: 0..<limit, using: &dice) >> Int.random(in: 0..<8, using: &dice)
        }
        let sorted = numbers.sorted()
        let median = Median(of: [Array(numbers[..<(count / 3)]), [], Array(numbers[(count / 3)...])])
        #expect(median.doubled == sorted[(count - 1) / 2] + sorted[count / 2])
    }

    @Test(arguments: [2, 3, 5, 16, 17, 64, 150, 20_000]) func aFilterOfManySmallCodesKeepsTheRightRows(limit: Int)
        throws
    {
        var dice = SeededGenerator(seed: UInt64(limit))
        let codes = (0..<140_000).map { _ in Int.random(in: limit / 3..<limit, using: &dice) }
        let isKept = (0..<limit).map { $0 == limit - 1 ? 1 : UInt8.random(in: 0...1, using: &dice) }
        var stored = ByteBuffer()
        Column.write(codes, to: &stored)
        stored.append(zeros: Column.padding)
        var reader = ByteReader(stored.bytes)
        let column = try Column(&reader, count: codes.count, within: 0..<limit)
        for range in [codes.indices, 7..<139_001] {
            let rows = Rows(range).filter(column, below: limit) { isKept[$0] }
            #expect((0..<rows.count).map { rows[$0] } == range.filter { isKept[codes[$0]] == 1 })
        }
        _ = consume stored
    }

    /// The limits keep all the pairs as bits, only the first ones, and none.
    @Test(arguments: [1 << 30, 1 << 14, 0]) func aPairSetCountsEachPairOnce(bitLimit: Int) {
        var dice = SeededGenerator(seed: 7)
        var expected = [Set<UInt32>](repeating: [], count: 40)
        var sets = [PairSet(bitLimit: bitLimit), PairSet(bitLimit: bitLimit), PairSet(bitLimit: bitLimit)]
        for round in 1...10 {
            let firsts = KeyNumbers(
                all: (0..<3000).map { _ in UInt32.random(in: 0..<UInt32(4 * round), using: &dice) }, limit: 4 * round)
            let seconds = KeyNumbers(
                all: (0..<3000).map { _ in UInt32.random(in: 0..<UInt32(90 * round), using: &dice) }, limit: 90 * round)
            sets[round == 1 ? 2 : round % 2].insert(firsts, seconds)
            for (first, second) in zip(firsts.all, seconds.all) { expected[Int(first)].insert(second) }
        }
        var counts = [Int](repeating: 0, count: expected.count)
        PairSet(joining: sets, bitLimit: bitLimit).addCounts(to: &counts)
        #expect(counts == expected.map(\.count))
    }
}
