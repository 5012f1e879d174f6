import EventStoreTestSupport
import Testing

@testable import EventStore

/// Blocks with enough events and streams to be cut into slices.
struct SliceTests {
    private func events(_ count: Int, streams: Int, dice: inout SeededGenerator) -> [NewEvent] {
        (0..<count).map { number in
            // Noise makes some slices stay plain among packed ones.
            let stream = dice.below(streams)
            let noise = (0..<(stream == 2 ? 30 : dice.below(3))).map { _ in String(dice.next(), radix: 36) }.joined()
            var event = NewEvent(
                type: "t\(dice.below(6))", stream: "s\(stream)",
                data: [
                    JSON(number), JSON(noise + String(repeating: "words ", count: stream == 2 ? 0 : dice.below(30))),
                ],
                tags: ["g\(dice.below(40))"])
            if dice.oneIn(3) { event.metadata = ["n": JSON(number)] }
            return event
        }
    }

    private func frame(of events: [NewEvent]) throws -> Frame {
        let commit = Commit(count: events.count, recorded: Timestamp(microseconds: 0), seed: 1)
        let placement = Placement(
            batch: try EventBatch(events), first: 1, versions: events.map { _ in 1 }, commits: [commit])
        return placement.frames(effort: .fast, allowing: .compact)[0]
    }

    private func copy(of frame: Frame, changing change: (inout [UInt8]) -> Void) -> Frame {
        var bytes = Array(frame.envelope) + Array(frame.payload)
        change(&bytes)
        let owner = SharedBytes(capacity: bytes.count)
        owner.buffer.append(contentsOf: bytes)
        return Frame(header: frame.header, body: owner.buffer.bytes, owner: owner)
    }

    private func data(matching query: Query, in frame: Frame) throws -> [JSON] {
        guard let run = EventRun(try Block(envelopeOf: frame), matching: query) else { return [] }
        try run.unpackPayloads(of: frame)
        return run.map(\.data)
    }

    @Test(arguments: [2, 5, 40, 1000]) func everyQueryGetsItsOwnPayloads(streams: Int) throws {
        var dice = SeededGenerator(seed: UInt64(streams))
        var written = events(900, streams: streams, dice: &dice)
        let store = Store.inMemory()
        _ = try store.append(EventBatch(written))
        for isErased in [false, true] {
            let view = try store.view()
            for _ in 0..<25 {
                let (sample, after) = (written[dice.below(written.count)], dice.below(600))
                let through = after + dice.below(600)
                for (query, matches): (Query, (NewEvent) -> Bool) in [
                    (.stream(sample.stream), { $0.stream == sample.stream }),
                    (.tags(sample.tags), { $0.tags == sample.tags }), (.all, { _ in true }),
                ] {
                    let expected = written.prefix(through).dropFirst(after).filter(matches).map {
                        [$0.data, $0.metadata]
                    }
                    let bounded = query.after(after).through(through)
                    #expect(try view.events(bounded).map { [$0.data, $0.metadata] } == expected)
                    #expect(try view.events(bounded.backward()).map { [$0.data, $0.metadata] } == expected.reversed())
                }
            }
            guard !isErased else { break }
            // An erase packs the blocks again, with more effort, and leaves events without a payload.
            try store.erase(.stream("s1"))
            for index in written.indices where written[index].stream == "s1" {
                (written[index].data, written[index].metadata) = (.null, [:])
            }
        }
    }

    @Test func aFlippedBitStopsTheStreamsOfItsSliceAndNoOthers() throws {
        var dice = SeededGenerator(seed: 1)
        let written = events(250, streams: 20, dice: &dice)
        let intact = try frame(of: written)
        let flipped = copy(of: intact) { $0[$0.count - 1] ^= 1 }
        let readable = try (0..<20).map { Query.stream("s\($0)") }.filter { query in
            guard let found = try? data(matching: query, in: flipped) else { return false }
            let expected = try data(matching: query, in: intact)
            #expect(found == expected)
            return true
        }
        #expect((10..<20).contains(readable.count))
        #expect(throws: Malformed.self) { try data(matching: .all, in: flipped) }
        #expect(throws: Malformed.self) { try Block(whole: flipped) }
    }

    @Test func whatPassesAsAWholeWithAForgedEnvelopeAlsoReadsInPart() throws {
        var dice = SeededGenerator(seed: 2)
        let intact = try frame(of: events(90, streams: 9, dice: &dice))
        var refused = 0
        for offset in intact.envelope.indices {
            var forged = copy(of: intact) { $0[offset] ^= 1 << dice.below(8) }
            forged.header.envelope.checksum = XXHash.checksum(forged.envelope)
            let isWhole = (try? Block(whole: forged)) != nil
            let block = try? Block(envelopeOf: forged)
            let isReadable = (try? block?.unpackPayload(of: forged, picks: Picks(40..<41))) != nil
            _ = try? Envelope(forged, isKept: true)
            #expect(isReadable || !isWhole)
            if !isWhole { refused += 1 }
        }
        #expect(refused > 50)
    }
}
