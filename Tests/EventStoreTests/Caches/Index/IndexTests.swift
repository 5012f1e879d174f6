import Testing

@testable import EventStore

struct IndexTests {
    let files = MemoryFileSystem()

    private func open(_ path: String = "/log") throws -> Store {
        var options = Store.Options(segmentBytes: 64 << 10)
        (options.files, options.worksInBackground) = (files, false)
        return try Store.open(at: path, options: options)
    }

    /// Each round is a process of its own, which leaves a run behind. Stream `k` has positions `10k + 1` to `10k + 10`.
    private func fill(_ path: String = "/log", rounds: Int, prefix: String = "s") throws {
        for _ in 0..<rounds {
            let store = try open(path)
            let start = try store.view().position
            let events = (start..<start + 2500).map {
                NewEvent(type: "t", stream: "\(prefix)\($0 / 10)", id: "e\($0)", tags: ["tag\($0 / 100)"])
            }
            _ = try store.append(EventBatch(events))
            store.finishBackgroundWork()
        }
    }

    private func expectRightAnswers(_ store: Store) throws {
        let view = try store.view()
        for stream in stride(from: 0, to: view.position / 10, by: 37) {
            #expect(try view.events(.stream("s\(stream)")).map(\.position) == Array(10 * stream + 1...10 * stream + 10))
            #expect(try view.version(of: "s\(stream)") == 10)
        }
        #expect(try store.append(EventBatch([NewEvent(type: "t", stream: "s12", id: "e123")])).duplicates == 1)
    }

    @Test func runsMergeSoThatFewRemain() throws {
        try fill(rounds: 8)
        let store = try open()
        #expect((1...3).contains(try store.folder.index.list().count))
        try expectRightAnswers(store)
    }

    @Test func theIndexAnswersDuringAMergeAndCatchesUpAfterIt() throws {
        try fill(rounds: 1)
        let store = try open()
        func append(_ id: String, count: Int) throws -> IndexKeys.Key {
            _ = try store.append(EventBatch(NewEvent.ticks(0..<count, stream: id)))
            return try id.withBytes(store.view().keys.stream)
        }
        var state = IndexState(folder: store.folder.index, diagnostics: store.diagnostics)
        try state.catchUp(to: store.view().log)
        let early = try append("early", count: 3000)
        let merge = try #require(try state.mergeIfWorthwhile(through: store.view().log))
        let late = try append("late", count: 3000)
        let second = try state.mergeIfWorthwhile(through: store.view().log)
        let during = try state.holds([early, late], through: 1000)
        state.finish(merge, with: try merge.write())
        try state.catchUp(to: store.view().log)
        let after = try state.holds([early, late], through: 1000)
        #expect(second == nil && during == [true, true] && after == during)
    }

    @Test func aSelectiveQueryReadsOnlyItsBlocks() throws {
        try fill(rounds: 4)
        let view = try open().view()
        for (query, count) in [(Query.stream("s500"), 10), (.tags("tag70"), 100), (.types("other"), 0)] {
            var (scan, found) = (view.scan(query), 0)
            while let run = try scan.next() { found += run.count }
            #expect(found == count)
            #expect(scan.examinedCount <= 2 * BlockPacker.targetEvents)
        }
    }

    @Test func aDamagedPageIsNoticedAndReplaced() throws {
        try fill(rounds: 3)
        let folder = try open().folder.index
        for name in try folder.list() {
            let file = try folder.open(name, for: .writing)
            for offset in stride(from: 500, to: try file.status().size, by: 2056) {
                try "junk".withBytes { try file.write($0, at: offset) }
            }
        }
        try expectRightAnswers(open())
        try expectRightAnswers(open())
    }

    @Test func theIndexOfACopyWithAnotherHistoryIsNotUsed() throws {
        try open().backup(to: "/copy")
        try fill(rounds: 1)
        try fill("/copy", rounds: 1, prefix: "other")
        let name = try #require(try open("/copy").folder.index.list().first)
        try files.rename("/copy/index/\(name)", to: "/log/index/\(name)")
        try expectRightAnswers(open())
    }

    @Test func aCursorOfALaterHistoryStartsOver() throws {
        let store = try open()
        try store.backup(to: "/copy")
        let copy = try open("/copy")
        for log in [store, copy] { _ = try log.append(EventBatch(NewEvent.ticks(0..<3))) }
        try store.save(Cursor(position: 2, filter: ""), named: "mail")
        #expect(try store.cursor(named: "mail")?.position == 2)
        let name = try #require(try store.folder.cursors.list().first)
        try copy.folder.cursors.create()
        try files.rename("/log/cursors/\(name)", to: "/copy/cursors/\(name)")
        #expect(try copy.cursor(named: "mail")?.position == 0)
        #expect(try copy.cursor(named: "mail")?.wasRewound == true)
    }

    @Test func commitsOfOneGroupSeeEachOther() throws {
        func request(_ id: String, type: String = "t", _ conditions: Condition...) throws -> AppendRequest {
            AppendRequest(
                batch: try EventBatch([NewEvent(type: type, stream: "s", id: id, tags: [id])]), conditions: conditions)
        }
        let results = try open().append(group: [
            request("a", .version(0, of: "s")), request("b", .version(0, of: "s")), request("a"),
            request("a", type: "u"),
            request("c", .noEvents(matching: .tags("a"))), request("d", .version(1, of: "s")),
        ])
        let outcomes: [Int?] = results.map { try? $0.get().appended }
        #expect(outcomes == [1, nil, 0, nil, nil, 1])
    }
}
