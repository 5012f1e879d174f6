import EventStoreTestSupport
import Testing

@testable import EventStore

struct EncodingTests {
    /// The expected values come from xxHash's reference implementation.
    @Test func hashesAgreeWithTheReference() {
        let text = String(repeating: "0123456789", count: 11)
        let hashes = [0, 3, 8, 31, 32, 110].map { count in
            String(text.prefix(count)).withBytes { XXHash.hash($0, seed: 7) }
        }
        let expected: [UInt64] = [
            0x95F0_626F_6F0A_4409, 0x260F_F875_4612_8AD0, 0x5422_59D1_69C6_0B7F, 0xF8AB_2037_D54B_6106,
            0x54A4_7459_13E1_BF05, 0xC3CC_0D06_8247_B5E5,
        ]
        #expect(hashes == expected)
        #expect(XXHash.hash(0x3736_3534_3332_3130, seed: 7) == expected[2])
    }

    @Test(arguments: 0...61) func aColumnOfAnyWidthReadsBack(width: Int) throws {
        var dice = SeededGenerator(seed: UInt64(width))
        for scale in width < 40 ? [1, 1000, 1_000_000] : [1] {
            let values = (0..<1 + dice.below(70)).map { _ in dice.below(1 << width) * scale - 12345 }
            var buffer = ByteBuffer()
            Column.write(values, areTimes: true, to: &buffer)
            buffer.append(zeros: Column.padding)
            var reader = ByteReader(buffer.bytes)
            let column = try Column(&reader, count: values.count, within: .min ..< .max)
            #expect(values.indices.map { column[$0] } == values)
            #expect(reader.rest.count == Column.padding)
        }
    }

    @Test(arguments: 0...58) func aColumnKnowsItsRangeAndFindsItsNumbers(width: Int) throws {
        var dice = SeededGenerator(seed: UInt64(width))
        for scale in width < 40 ? [1, 1, 1, 1000] : [1] {
            let choices = (0..<4).map { _ in dice.below(1 << width) * scale + 7 }
            let values = (0..<2 + dice.below(130)).map { _ in choices[dice.below(4)] }
            let buffer = SharedBytes(capacity: 0)
            Column.write(values, areTimes: true, to: &buffer.buffer)
            buffer.buffer.append(contentsOf: Array(repeating: 0xFF, count: Column.padding))
            func read(within allowed: Range<Int>) -> Column? {
                var reader = ByteReader(buffer.buffer.bytes)
                return try? Column(&reader, count: values.count, within: allowed)
            }
            let (least, most) = (try #require(values.min()), try #require(values.max()))
            #expect(read(within: least..<most) == nil && read(within: least + 1..<most + 1) == nil)
            let column = try #require(read(within: least..<most + 1))
            for wanted in choices + [0, most + 1] {
                let indices = dice.below(2)..<values.count - dice.below(2)
                var found: [Int] = []
                column.forEachIndex(of: wanted, among: indices) { found.append($0) }
                #expect(found == indices.filter { values[$0] == wanted })
            }
            withExtendedLifetime(buffer) {}
        }
    }

    @Test(arguments: [0, 1, 3, 8, 11, 33, 56, 61]) func aColumnFindsWhereEachRunOfEqualNumbersEnds(width: Int) throws {
        var dice = SeededGenerator(seed: UInt64(width))
        let values = (0..<12).flatMap { _ in Array(repeating: dice.below(1 << width), count: 1 + dice.below(70)) }
        let buffer = SharedBytes(capacity: 0)
        Column.write(values, to: &buffer.buffer)
        buffer.buffer.append(contentsOf: Array(repeating: 0xA5, count: Column.padding))
        var reader = ByteReader(buffer.buffer.bytes)
        let column = try Column(&reader, count: values.count, within: 0..<Int.max)
        for start in values.indices {
            let end = start + 1 + dice.below(values.count - start)
            #expect(
                column.endOfRun(from: start, before: end) == (start..<end).first { values[$0] != values[start] } ?? end)
        }
        withExtendedLifetime(buffer) {}
    }

    @Test func lengthsThatOverflowShowAtTheEndOfTheirOffsets() {
        var starts = Offsets(runsOf: 5)
        starts.fill(0..<3, length: 1 << 31)
        starts.fill(3..<5, length: 1)
        #expect(starts.end == Offsets.limit)
    }

    @Test func aGeneratedIDIsAUUIDThatLeadsBackToItsPosition() {
        let commit = Commit(count: 1, recorded: Timestamp(microseconds: 1_700_000_000_000_000), seed: 42)
        for position in [1, 2, 1 << 20, Limits.position] {
            let id = EventID.generated(position: position, commit: commit)
            #expect(id.split(separator: "-").map(\.count) == [8, 4, 4, 4, 12])
            #expect(id.withBytes(EventID.position(ofGenerated:)) == position)
        }
    }

    @Test func aCascadeKeepsItsLineageAndStaysInOneBlock() throws {
        var input = NewEvent(type: "ask", stream: "bus", id: "tap")
        input.lineage = .input
        let answers = (0..<1500).map { cause in
            var answer = NewEvent(type: "answer", stream: "bus")
            answer.lineage = Lineage(role: .derived, cause: cause, sender: "Teller")
            return answer
        }
        let store = Store.inMemory()
        #expect(try store.append(EventBatch(NewEvent.ticks(0..<1000) + [input] + answers)).appended == 1001)
        let events = try store.view().events(.stream("bus"))
        #expect(events[0].cascadeCount == 1500)
        #expect(
            [events[1500].id, events[1500].cause, events[1500].request, events[1500].sender] == [
                "tap#1500", "tap#1499", "tap", "Teller",
            ])
        let retry = try store.append(
            EventBatch([input] + answers + [NewEvent(type: "answer", stream: "bus", id: "tap#7")]))
        #expect([retry.appended, retry.duplicates] == [0, 2])
    }

    @Test func aNewHandleFindsAnyPositionAmongFramesOfVeryDifferentSizes() throws {
        var dice = SeededGenerator(seed: 1)
        let files = MemoryFileSystem()
        func open() throws -> Store { try TestLog.open(in: files, segmentBytes: 1 << 20).store }
        let store = try open()
        for (commits, events, words) in [(300, 1, 0), (4, 1, 4000), (3, 900, 0), (150, 1, 3), (3, 100, 20)] {
            for _ in 0..<commits {
                let noise = (0..<events).map { _ in (0..<words).map { _ in String(dice.next()) }.joined() }
                _ = try store.append(EventBatch(noise.map { NewEvent(type: "t", stream: "s", data: JSON($0)) }))
            }
        }
        let last = try store.view().position
        for position in Array(298...306) + [1, last] + (0..<100).map({ _ in 1 + dice.below(last) }) {
            #expect(try open().view().events(.all.after(position - 1).limit(1)).map(\.position) == [position])
        }
    }

    @Test func aLongScanGivesEveryEventInEitherDirection() throws {
        let store = Store.inMemory(options: Store.Options(segmentBytes: 100_000))
        let filler = JSON(String(repeating: "filler ", count: 150))
        for start in stride(from: 0, to: 6000, by: 500) {
            _ = try store.append(
                EventBatch((start..<start + 500).map { NewEvent(type: "t", stream: "s", data: [JSON($0), filler]) }))
        }
        #expect(try store.view().events(.all).map { $0.data[0]?.int } == Array(0..<6000))
        #expect(try store.view().events(.all.backward()).map(\.position) == Array((1...6000).reversed()))
    }
}
