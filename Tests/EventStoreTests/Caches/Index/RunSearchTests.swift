import EventStoreTestSupport
import Testing

@testable import EventStore

struct RunSearchTests {
    private func run(of entries: [UInt64]) throws -> IndexRun {
        let folder = Folder("/index", in: MemoryFileSystem())
        try folder.create()
        var rest = entries[...]
        return try IndexRun.write(
            count: entries.count, from: .start, to: .lost(at: 1), in: folder, store: LogID(low: 1, high: 2)
        ) { rest.removeFirst() }
    }

    /// One key has a third of the entries, as a common type does, and the cache holds a fraction of the pages.
    @Test(arguments: [0, 1, 255, 256, 257, 9000])
    func findsWhatADictionaryFinds(keyCount: Int) throws {
        var dice = SeededGenerator(seed: UInt64(keyCount))
        var model: [IndexKeys.Key: [Int]] = [:]
        for _ in 0..<keyCount { model[UInt32(truncatingIfNeeded: dice.next())] = [dice.below(100)] }
        if keyCount > 1000 { (model[0], model[1 << 30], model[.max]) = ([0, 3], Array(0..<4500), [99]) }
        let entries = model.flatMap { key, buckets in buckets.map { IndexKeys.entry(key, bucket: $0) } }
        let search = RunSearch(try run(of: entries.sorted()), cacheBytes: 10_000)
        for known in model.keys.sorted().filter({ _ in dice.oneIn(1 + keyCount / 300) }) + [0, 1 << 30, .max] {
            for key in [known, known &+ 1, UInt32(truncatingIfNeeded: dice.next())] {
                let range = dice.below(30)...70 + dice.below(2000)
                var found: [Int] = []
                try search.forEachBucket(of: key, in: range) { found.append($0) }
                #expect(found == model[key, default: []].filter(range.contains))
                let last = try search.lastBucket(of: key, through: range.upperBound)
                #expect(last == model[key]?.last { $0 <= range.upperBound })
            }
        }
    }

    @Test func aCompactRunWithAnyByteChangedGivesItsEntriesOrIsUnreadable() throws {
        var dice = SeededGenerator(seed: 3)
        let entries = (0..<600).map { IndexKeys.entry(.init(truncatingIfNeeded: dice.next()), bucket: $0) }.sorted()
        let (folder, store) = (Folder("/index", in: MemoryFileSystem()), LogID(low: 1, high: 2))
        try folder.create()
        var rest = entries[...]
        let name = try IndexRun.write(
            count: entries.count, from: .start, to: .lost(at: 1), in: folder, store: store
        ) { rest.removeFirst() }.name
        func readsAll() throws -> Bool {
            guard let run = try IndexRun.open(name, in: folder, store: store) else { return false }
            let (reader, search) = (RunReader(run), RunSearch(run))
            var found: [UInt64] = []
            for entry in [entries[0], entries[255], entries[256], entries[599]] {
                do {
                    let bucket = try search.lastBucket(of: IndexKeys.key(of: entry), through: 600)
                    #expect(bucket == IndexKeys.bucket(of: entry))
                } catch is IndexRun.Unreadable {}
            }
            do {
                while let page = try reader.nextPage() { found += page }
            } catch is IndexRun.Unreadable {
                return false
            }
            #expect(found == entries)
            return true
        }
        #expect(try readsAll())
        let file = try folder.open(name, for: .writing)
        let size = try file.status().size
        #expect(size < 5 * entries.count)
        for offset in (0..<size).filter({ $0 < 90 || $0 >= size - 48 || $0 % 29 == 0 }) {
            let byte = try file.withBytes(1, at: offset) { $0[0] }
            try [byte ^ 1 << dice.below(8)].withUnsafeBytes { try file.write($0, at: offset) }
            #expect(try !readsAll())
            try [byte].withUnsafeBytes { try file.write($0, at: offset) }
        }
    }

    @Test func futileSearchesEarnAFilterThatRulesOutMostKeys() throws {
        var dice = SeededGenerator(seed: 1)
        let keys = (0..<10_000).map { _ in UInt32(truncatingIfNeeded: dice.next()) }
        let (present, absent) = (keys.prefix(5000), keys.suffix(5000))
        let search = RunSearch(try run(of: present.map { IndexKeys.entry($0, bucket: 0) }.sorted()))
        #expect(absent.allSatisfy(search.mayHold))
        for key in absent.prefix(200) { #expect(try search.lastBucket(of: key, through: 0) == nil) }
        #expect(present.allSatisfy(search.mayHold))
        #expect(absent.count(where: search.mayHold) < 100)
    }
}
