import EventStoreTestSupport
import Testing

@testable import EventStore

struct RecentEntriesTests {
    /// The keys share their low bits in groups, so they collide in tables of every size, and two have none or all set.
    @Test func findsWhatADictionaryFindsAsItGrowsAndIsUsedAgain() {
        var dice = SeededGenerator(seed: 1)
        let keys = (0..<3000).map { _ in IndexKeys.Key(dice.below(8) << 29 | dice.below(1 << 11) * 32) } + [0, .max]
        var recent = RecentEntries()
        for bucketCount in [300, 1, 0, 40] {
            recent.removeAll()
            var model: [IndexKeys.Key: [Int]] = [:]
            var list: [UInt64] = []
            for bucket in 0..<bucketCount {
                let batch = (0..<dice.below(60)).map { _ in keys[dice.below(keys.count)] } + [0, .max, 0]
                recent.add(batch.map { IndexKeys.entry($0, bucket: bucket) })
                for key in batch where model[key]?.last != bucket {
                    model[key, default: []].append(bucket)
                    list.append(IndexKeys.entry(key, bucket: bucket))
                }
            }
            let found = keys.map { key in
                var buckets: [Int] = []
                recent.forEachBucket(of: key) {
                    buckets.append($0)
                    return true
                }
                return Array(buckets.reversed())
            }
            let (held, kept) = (keys.map { recent.holds($0) }, recent.list)
            #expect(found == keys.map { model[$0, default: []] })
            #expect(held == keys.map { model[$0] != nil })
            #expect(kept == list)
        }
    }
}
