import EventStoreTestSupport
import Testing

@testable import EventStore

struct CompactBlockTests {
    private static let uuid = "751832b1-1f14-45a0-8447-02915534cfb7"

    private func frames(of batch: EventBatch, allowing layout: BlockLayout) -> [Frame] {
        let commit = Commit(count: batch.count, recorded: Timestamp(microseconds: 0), seed: 1)
        return Placement(batch: batch, first: 1, versions: batch.rows.map { _ in 1 }, commits: [commit])
            .frames(effort: .fast, allowing: layout)
    }

    private func records(in frames: [Frame]) throws -> [RecordedEvent] {
        try frames.flatMap { EventRun(try Block(whole: $0), matching: .all).map(Array.init) ?? [] }
    }

    private func randomUUID(_ dice: inout SeededGenerator) -> String {
        var text = ByteBuffer()
        CanonicalUUID(high: dice.next(), low: dice.next(), letters: .lower).write(textTo: &text)
        return text.bytes.text
    }

    /// Names that are, or only look like, what gets packed.
    private func awkwardName(_ dice: inout SeededGenerator) -> String {
        let digits = (0..<dice.below(70)).map { _ in String(dice.below(16), radix: 16) }.joined()
        var nearly = Array(randomUUID(&dice))
        nearly[dice.below(36)] = ["g", "G", "A", "-", "/", ":", "@", "`", "é", "\u{10}"][dice.below(10)]
        let tails = [
            "", "0", "007", digits, digits.uppercased(), randomUUID(&dice), randomUUID(&dice).uppercased(),
            String(nearly), String(randomUUID(&dice).dropLast()), "00000000-0000-0000-0000-000000000000",
        ]
        let stems = ["", "", "order-", "é", "abc", "x\u{0}", String(repeating: "long", count: 230)]
        let name = stems[dice.below(stems.count)] + tails[dice.below(tails.count)]
        return name.isEmpty ? "f" : name
    }

    @Test(arguments: [1, 7, 8, 700]) func everyNameAndIDReadsBackAsItWasGiven(count: Int) throws {
        var dice = SeededGenerator(seed: UInt64(count))
        let events = (0..<count).map { number in
            NewEvent(
                type: awkwardName(&dice), stream: awkwardName(&dice), data: [JSON(number), JSON(awkwardName(&dice))],
                id: dice.oneIn(4) ? nil : awkwardName(&dice), tags: (0..<dice.below(3)).map { _ in awkwardName(&dice) })
        }
        let compact = frames(of: try EventBatch(events), allowing: .compact)
        let plain = try records(in: frames(of: EventBatch(events), allowing: .plain))
        #expect(count < 8 || compact.allSatisfy { $0.header.layout == .compact })
        let found = try records(in: compact)
        #expect(found.map(\.id) == zip(events, plain).map { $0.id ?? $1.id })
        #expect(found.map { [$0.type, $0.stream] } == events.map { [$0.type, $0.stream] })
        #expect(found.map(\.tags) == events.map(\.tags.sortedSetOfNames))
        #expect(found.map(\.data) == events.map(\.data))
    }

    @Test func onlyACanonicalSpellingIsAUUID() {
        for index in 0..<36 {
            for byte in UInt8.min...UInt8.max {
                var text = Array(Self.uuid.utf8)
                text[index] = byte
                let isCanonical =
                    [8, 13, 18, 23].contains(index) ? byte == 0x2D : "0123456789abcdef".utf8.contains(byte)
                #expect(text.withUnsafeBytes { CanonicalUUID(text: $0) != nil } == isCanonical)
            }
        }
    }

    @Test(arguments: [false, true]) func aUUIDTakesSixteenBytesInEitherCase(isUpperCase: Bool) throws {
        var dice = SeededGenerator(seed: 1)
        func size(withIDs: Bool) throws -> Int {
            let ids = (0..<500).map { _ in isUpperCase ? randomUUID(&dice).uppercased() : randomUUID(&dice) }
            let batch = try EventBatch(ids.map { NewEvent(type: "t", stream: "s", id: withIDs ? $0 : nil) })
            return frames(of: batch, allowing: .compact).reduce(0) { $0 + $1.header.frameSize }
        }
        #expect((8000...8010).contains(try size(withIDs: true) - size(withIDs: false)))
    }

    @Test func dataThatRepeatsItsIDTakesNoMoreRoomThanInAPlainBlock() throws {
        var dice = SeededGenerator(seed: 1)
        let events = (0..<300).map { _ in randomUUID(&dice) }.map {
            NewEvent(type: "t", stream: "s", data: ["id": JSON($0)], id: $0)
        }
        let sizes = try [BlockLayout.plain, .compact].map {
            frames(of: try EventBatch(events), allowing: $0)[0].header.frameSize
        }
        #expect(sizes[1] <= sizes[0] + 10)
    }

    @Test func aBatchThatWasPackedAheadIsPackedAgainForAMessageToTheCluster() throws {
        let batch = try EventBatch([NewEvent(type: "t", stream: "s", id: Self.uuid)])
        batch.pack()
        #expect(frames(of: batch, allowing: .compact).map(\.header.layout) == [.compact])
        let plain = frames(of: batch, allowing: .plain)
        #expect(plain.map(\.header.layout) == [.plain])
        #expect(try records(in: plain).map(\.id) == [Self.uuid])
    }

    @Test func aRetryWithAUUIDIsADuplicateButItsOtherSpellingIsNot() throws {
        let store = Store.inMemory()
        func append(_ ids: String...) throws -> Receipt {
            try store.append(EventBatch(ids.map { NewEvent(type: "t", stream: "s", id: $0) }))
        }
        #expect(try append(Self.uuid, "other", Self.uuid).appended == 2)
        #expect(try append(Self.uuid).duplicates == 1)
        #expect(try append(Self.uuid.uppercased()).appended == 1)
        #expect(try store.view().events(.all).map(\.id) == [Self.uuid, "other", Self.uuid.uppercased()])
    }

    @Test func aForgedEnvelopeIsRefusedOrReadsWithinItsMemory() throws {
        var dice = SeededGenerator(seed: 2)
        let events = (0..<12).map { number in
            NewEvent(
                type: "t", stream: "s-\(number % 2 == 0 ? randomUUID(&dice) : String(dice.next(), radix: 16))",
                id: number % 3 == 0 ? "e\(number)" : randomUUID(&dice))
        }
        let intact = frames(of: try EventBatch(events), allowing: .compact)[0]
        var refused = 0
        for offset in intact.envelope.indices {
            var bytes = Array(intact.envelope) + Array(intact.payload)
            bytes[offset] ^= 1 << dice.below(8)
            let owner = SharedBytes(capacity: bytes.count)
            owner.buffer.append(contentsOf: bytes)
            var forged = Frame(header: intact.header, body: owner.buffer.bytes, owner: owner)
            #expect(throws: Malformed.self) { try Block(envelopeOf: forged) }
            forged.header.envelope.checksum = XXHash.checksum(forged.envelope)
            guard let found = try? records(in: [forged]) else {
                refused += 1
                continue
            }
            #expect(found.allSatisfy { !$0.id.isEmpty && !$0.stream.isEmpty })
        }
        #expect(refused > 10)
    }
}
