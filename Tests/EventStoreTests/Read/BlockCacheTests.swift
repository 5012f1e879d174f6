import EventStoreTestSupport
import Testing

@testable import EventStore

struct BlockCacheTests {
    private func store(cacheBytes: Int) -> Store {
        var options = Store.Options(segmentBytes: 20_000)
        (options.cacheBytes, options.worksInBackground) = (cacheBytes, false)
        return Store.inMemory(options: options)
    }

    private func events(_ count: Int, dice: inout SeededGenerator) -> [NewEvent] {
        (0..<count).map { _ in
            var event = NewEvent(
                type: "t\(dice.below(3))", stream: "s-\(dice.below(30))",
                data: [JSON(dice.below(1 << 40)), JSON(String(repeating: "words ", count: dice.below(40)))],
                id: "\(dice.next())", tags: ["g\(dice.below(20))", "h\(dice.below(3))"])
            if dice.oneIn(3) { event.metadata = ["n": JSON(dice.below(100))] }
            return event
        }
    }

    private func contents(_ events: some Sequence<RecordedEvent>) -> [String] {
        events.map { "\($0.position) \($0.id) \($0.stream) \($0.version) \($0.data) \($0.metadata)" }
    }

    /// A read of everything never uses the cache, so it tells what the others should find.
    @Test(arguments: [40_000, 64 << 20]) func answersStayRightThroughAppendsRepacksAndErases(cacheBytes: Int) throws {
        var dice = SeededGenerator(seed: UInt64(cacheBytes))
        let store = store(cacheBytes: cacheBytes)
        var peak = 0
        for round in 0..<6 {
            for _ in 0..<12 {
                _ = try store.append(EventBatch(events(dice.oneIn(8) ? 200 : 1 + dice.below(3), dice: &dice)))
            }
            if round == 2 { try store.compact() }
            if round == 4 { try store.erase(.tag("h1")) }
            let view = try store.view()
            let all = try view.events(.all)
            for _ in 0..<24 {
                let (stream, tag) = ("s-\(dice.below(31))", "g\(dice.below(21))")
                let query = [
                    Query.stream(stream), .tags(tag), .tags(tag, "h1"), .stream(stream).types("t1"),
                    .any(of: [.init(tags: [tag]), .init(types: ["t0"], tags: ["h0"])]),
                    .any(of: [.init(tags: [tag]), .init(tags: ["g3"])]).types("t1", "t2"),
                    .any(of: [.init(tags: [tag]), .init(types: ["t0"])]), .tags(tag).tags("h2"),
                    .stream(stream).tags("h0"),
                ][dice.below(9)].after(dice.below(view.position / 2)).through(view.position - dice.below(20))
                let expected = contents(all.filter(query.matches))
                #expect(try contents(view.events(query)) == expected)
                #expect(
                    try contents(view.events(query.backward().limit(5))) == expected.reversed().prefix(5).map(\.self))
                peak = max(peak, store.context.caches.blocks.byteCount)
            }
        }
        #expect((1...cacheBytes).contains(peak))
    }

    @Test func aBlockIsKeptOnlyWhenAStreamOrTagIsReadAgain() throws {
        var dice = SeededGenerator(seed: 1)
        let store = store(cacheBytes: 1 << 20)
        _ = try store.append(EventBatch(events(200, dice: &dice)))
        for query in [Query.all, .all, .types("t0"), .types("t0"), .stream("s-1")] {
            _ = try store.view().events(query)
        }
        #expect(store.context.caches.blocks.byteCount == 0)
        _ = try store.view().events(.stream("s-2"))
        #expect(store.context.caches.blocks.byteCount > 0)
        store.close()
        #expect(store.context.caches.blocks.byteCount == 0)
    }

    @Test func eventsThatAreHeldStayRightWhileTheCacheTurnsOver() throws {
        var dice = SeededGenerator(seed: 2)
        let store = store(cacheBytes: 300_000)
        for _ in 0..<50 { _ = try store.append(EventBatch(events(200, dice: &dice))) }
        let view = try store.view()
        let held = try (0..<8).map { try view.events(.stream("s-\($0)")) }
        let all = try view.events(.all)
        store.close()
        for (number, events) in held.enumerated() {
            #expect(contents(events) == contents(all.filter { $0.stream == "s-\(number)" }))
        }
    }

    @Test func aSliceThatIsDamagedAfterItsEnvelopeWasKeptIsReported() throws {
        var dice = SeededGenerator(seed: 1)
        let store = store(cacheBytes: 1 << 20)
        _ = try store.append(EventBatch(events(200, dice: &dice)))
        let (view, queries) = (try store.view(), (0..<30).map { Query.stream("s-\($0)") })
        let before = try queries.map { try contents(view.events($0)) }
        let (file, last) = (
            try store.folder.open(Segment.name(first: 1), for: .writing), view.log.active.end.offset - 1
        )
        try [file.withBytes(1, at: last) { ~$0[0] }].withUnsafeBytes { try file.write($0, at: last) }
        var failures = 0
        for (query, expected) in zip(queries, before) {
            do {
                let found = try contents(view.events(query))
                #expect(found == expected)
            } catch let error as EventStoreError where error.kind == .damaged {
                failures += 1
            }
        }
        #expect((1..<15).contains(failures))
    }
}
