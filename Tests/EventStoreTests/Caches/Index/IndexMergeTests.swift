import EventStoreTestSupport
import Testing

@testable import EventStore

struct IndexMergeTests {
    /// The sizes end runs before, at and after the ends of a page and of a reader's buffer. Layouts mix, as after an upgrade.
    @Test func theChainHoldsEveryEntryOnceWithEachRunInOrder() throws {
        var dice = SeededGenerator(seed: 1)
        let folder = Folder("/index", in: MemoryFileSystem())
        try folder.create()
        var (chain, all) = ([IndexRun](), [UInt64]())
        for (bucket, count) in [8192, 257, 0, 1, 255, 256, 0, 8193, 3000, 700, 100, 9000].enumerated() {
            let recent = (0..<count).map { _ in IndexKeys.entry(.init(truncatingIfNeeded: dice.next()), bucket: bucket)
            }
            all += recent
            chain = try IndexMerge(
                chain: chain, recent: recent, end: .lost(at: bucket + 1), folder: folder,
                lock: folder.files.open(folder.path, for: .directory), store: LogID(low: 1, high: 2),
                generation: 0
            ).write()
            let stored = try chain.map(entries(of:))
            #expect(stored.allSatisfy { zip($0, $0.dropFirst()).allSatisfy(<=) })
            #expect(Set(stored.joined()) == Set(all) && stored.joined().count == all.count)
        }
        #expect(chain.count == 1)
    }

    private func entries(of run: IndexRun) throws -> [UInt64] {
        let reader = RunReader(run)
        var entries: [UInt64] = []
        while let page = try reader.nextPage() { entries += page }
        return entries
    }
}
