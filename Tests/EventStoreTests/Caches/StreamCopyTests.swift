import EventStoreTestSupport
import Testing

@testable import EventStore

/// Reads are the same whether copies by stream are there, stale, damaged or absent.
@Suite struct StreamCopyTests {
    private let files = MemoryFileSystem()

    /// A few hundred events then make several copies, and the first scattered reads have them made.
    private func open(_ configure: (inout Store.Options) -> Void = { _ in }) throws -> Store {
        var options = Store.Options(segmentBytes: 20_000)
        options.files = files
        options.worksInBackground = false
        options.onDiagnostic = { #expect($0.kind != .backgroundFailure, "\($0.message)") }
        options.copying = CopySettings(stretch: 128, freshEvents: 0, eventsPerDetour: 64, detoursBeforeLooking: 1)
        configure(&options)
        return try Store.open(at: "/log", options: options)
    }

    private func events(_ count: Int, dice: inout SeededGenerator) -> [NewEvent] {
        var events: [NewEvent] = []
        while events.count < count {
            let ids = [nil, "id-\(dice.next())", "0b9f4e1c-7a52-4c3d-9e80-\(100_000_000_000 + dice.below(1 << 32))"]
            var event = NewEvent(
                type: "t\(dice.below(3))", stream: "s-\(dice.below(12))",
                data: ["secret": JSON(String(repeating: "word ", count: dice.oneIn(50) ? 9000 : dice.below(30)))],
                id: dice.oneIn(4) ? ids[2]?.uppercased() : ids[dice.below(3)],
                time: Timestamp(microseconds: Int64(dice.below(1 << 50)) - 1 << 49))
            if dice.oneIn(3) { event.tags = ["g\(dice.below(3))", "h"] }
            if dice.oneIn(5) { event.metadata = ["n": JSON(dice.below(100))] }
            if dice.oneIn(9) { event.schemaVersion = 3 }
            let responses = dice.oneIn(6) ? 1 + dice.below(3) : 0
            if responses > 0 { event.lineage = .input }
            events.append(event)
            // A cascade may go through several streams.
            for ordinal in 0..<responses {
                var response = NewEvent(type: "answer", stream: "s-\(dice.below(12))", data: JSON(ordinal))
                response.lineage = Lineage(role: dice.oneIn(3) ? .report : .derived, cause: ordinal, sender: "Clerk")
                events.append(response)
            }
        }
        return events
    }

    private func contents(_ events: some Sequence<RecordedEvent>) -> [String] {
        events.map {
            let fields: [Any?] = [
                $0.position, $0.version, $0.stream, $0.type, $0.id, $0.tags, $0.time, $0.recorded, $0.data, $0.metadata,
                $0.schemaVersion, $0.isErased, $0.request, $0.cause, $0.sender, $0.role, $0.ordinal, $0.cascadeCount,
            ]
            return fields.map { "\($0 ?? "nil")" }.joined(separator: " ")
        }
    }

    private func copies(in store: Store) throws -> [String] {
        try store.folder.snapshots.list().filter { $0.contains(StreamCopy.suffix) }
    }

    private func filled(_ configure: (inout Store.Options) -> Void = { _ in }) throws -> Store {
        var dice = SeededGenerator(seed: 1)
        let store = try open(configure)
        _ = try store.append(EventBatch(events(300, dice: &dice)))
        return store
    }

    /// Returns how many of the events came from copies.
    @discardableResult private func readAllStreams(of view: LogView) throws -> Int {
        var copied = 0
        for number in 0..<12 {
            var scan = view.scan(.stream("s-\(number)"))
            while let run = try scan.next() { copied += run.isCopied ? run.count : 0 }
        }
        return copied
    }

    /// A read of everything never uses a copy, so it tells what the others should find.
    @Test(arguments: UInt64(1)...6) func randomReadsAgreeWithTheLogBetweenAppendsAndRemovals(seed: UInt64) throws {
        var dice = SeededGenerator(seed: seed)
        // With little memory, a stream has several chunks in a copy, and not all copies can be open.
        let handles = [try open(), try open { $0.cacheBytes = 6000 }, try open { $0.isReadOnly = true }]
        var copied = 0
        for _ in 0..<10 {
            _ = try handles[0].append(EventBatch(events([1, 30, 150][dice.below(3)], dice: &dice)))
            try disturb(handles[0], &dice)
            for _ in 0..<25 {
                let latest = try handles[dice.below(3)].view()
                let view = latest.upTo(latest.position - (dice.oneIn(4) ? dice.below(40) : 0))
                let stream = Query.stream("s-\(dice.below(13))")
                var query = [
                    stream, stream, stream.types("t1", "answer"), stream.tags("g1"), stream.inputs(),
                    stream.from(version: 5).through(version: 30), stream.since(Timestamp(microseconds: 0)),
                ][dice.below(7)]
                if dice.oneIn(2) {
                    query = query.after(dice.below(view.position + 1)).through(dice.below(2 * view.position + 1))
                }

                let expected = contents(try view.events(.all).filter(query.matches))
                #expect(try contents(view.events(query)) == expected)
                #expect(try contents(view.events(query.backward())) == expected.reversed())
                #expect(try contents(view.events(query.backward().limit(2))) == Array(expected.reversed().prefix(2)))
            }
            copied += try readAllStreams(of: handles[dice.below(3)].view())
        }
        #expect(copied > 0)
    }

    private func disturb(_ store: Store, _ dice: inout SeededGenerator) throws {
        let inputs = try store.view().events(.all).filter { $0.ordinal == 0 }
        let input = inputs[dice.below(inputs.count)]
        switch dice.below(8) {
        case 0: try store.erase(EraseRequest(.stream(input.stream), takingCascades: true))
        case 1 where inputs.count > 1: try store.retract(input.position...input.position + input.cascadeCount)
        case 2:
            var request = PruneRequest(.through(input.position - 1), keeping: [])
            request.isForced = true
            try store.prune(request)
        case 3: try store.compact()
        case 4, 5:
            for name in try copies(in: store) where dice.oneIn(2) {
                let file = try store.folder.snapshots.open(name, for: .writing)
                let offset = try dice.below(file.status().size)
                try dice.oneIn(3) ? file.truncate(to: offset + 1) : "?".withBytes { try file.write($0, at: offset) }
            }
        default: break
        }
    }

    @Test func anotherHandleReadsTheCopiesAndOnlyNewEventsFromTheLog() throws {
        let store = try filled()
        try readAllStreams(of: store.view())
        #expect(try copies(in: store).count == 3)
        let end = try store.view().position
        _ = try store.append(EventBatch(NewEvent.ticks(0..<2, stream: "s-1")))

        let reader = try open { $0.isReadOnly = true }
        try readAllStreams(of: reader.view())
        #expect(try readAllStreams(of: reader.view()) == end)
        #expect(try reader.view().events(.stream("s-1")).last?.position == end + 2)
    }

    @Test func aDamagedCopyIsMadeAgain() throws {
        let store = try filled()
        try readAllStreams(of: store.view())
        let file = try store.folder.snapshots.open(StreamCopy.fileName(first: 1), for: .writing)
        try "????".withBytes { try file.write($0, at: StreamCopy.headingSize) }
        #expect(try readAllStreams(of: store.view()) < store.view().position)
        try readAllStreams(of: store.view())
        #expect(try readAllStreams(of: store.view()) == store.view().position)
    }

    @Test func nothingIsCopiedForFewReadsForDenseStreamsOrForFreshEvents() throws {
        let store = try filled { $0.copying.eventsPerDetour = 1 }
        #expect(try !store.view().events(.stream("s-1")).isEmpty)
        try readAllStreams(of: open { $0.copying.freshEvents = 1000 }.view())
        try readAllStreams(of: open { $0.cacheBytes = 0 }.view())
        for _ in 0..<20 { _ = try store.append(EventBatch(NewEvent.ticks(0..<50, stream: "dense"))) }
        let eager = try open()
        for _ in 0..<5 { _ = try eager.view().events(.stream("dense").after(eager.view().position - 500)) }
        #expect(try copies(in: store).isEmpty)
    }

    @Test func anEraseLeavesNoCopyAndAnOlderViewMakesNone() throws {
        let store = try filled()
        let older = try open().view()
        try older.holdFiles()
        try readAllStreams(of: store.view())
        #expect(try store.summary().caches.contains { $0.name == "streams" && $0.bytes > 0 })
        try store.erase(EraseRequest(.stream("s-1"), takingCascades: true))
        try readAllStreams(of: older)
        #expect(try copies(in: store).isEmpty)
        #expect(try store.view().events(.stream("s-1")).allSatisfy(\.isErased))
    }

    @Test func copiesOfAnotherHistoryAreNotUsed() throws {
        let store = try filled()
        try store.backup(to: "/backup")
        var options = store.options
        options.create = false
        let restored = try Store.open(at: "/backup", options: options)
        for (handle, stream) in [(store, "s-1"), (restored, "s-2")] {
            _ = try handle.append(EventBatch(NewEvent.ticks(0..<9, stream: stream)))
        }
        try readAllStreams(of: store.view())
        try restored.folder.snapshots.create()
        for name in try copies(in: store) {
            try files.rename(store.folder.snapshots.path(of: name), to: restored.folder.snapshots.path(of: name))
        }
        let view = try restored.view()
        for stream in ["s-1", "s-2", "s-1", "s-2"] {
            #expect(
                try contents(view.events(.stream(stream))) == contents(view.events(.all).filter { $0.stream == stream })
            )
        }
    }

    @Test func copiesNeverTakeAStorePastItsRetention() throws {
        // A retention's size is at least 1 MB.
        var dice = SeededGenerator(seed: 1)
        let unlimited = try open()
        let bulky = (0..<3 * 128).map { number in
            NewEvent(
                type: "t", stream: "s-\(number % 12)",
                data: JSON(elements: (0..<200).map { _ in JSON(dice.below(1 << 60)) }))
        }
        _ = try unlimited.append(EventBatch(bulky))
        try unlimited.compact()
        let size = try unlimited.byteCount()
        try readAllStreams(of: unlimited.view())
        let limit = try (size + unlimited.byteCount()) / 2
        try unlimited.context.caches.copies.discard()

        let limited = try open { $0.retention = Retention(bytes: limit) }
        for _ in 0..<4 { try readAllStreams(of: limited.view()) }
        #expect(try (1...2).contains(copies(in: limited).count))
        #expect(try limited.byteCount() <= limit)
    }
}
