/// The index entries that are not in a run yet: a list in log order, with each key's entries chained newest first.
struct RecentEntries {
    private var entries: [UInt64] = []
    /// For each entry, the number of its key's previous one, or -1.
    private var earlier: [Int32] = []
    /// Open addressing: the number of each key's newest entry, or -1.
    private var slots = [Int32](repeating: -1, count: 256)
    private var keyCount = 0

    var count: Int { entries.count }
    var list: [UInt64] { entries }

    @inline(__always) func holds(_ key: IndexKeys.Key) -> Bool { slots[slot(for: key)] >= 0 }

    mutating func add(_ key: IndexKeys.Key, bucket: Int) {
        let (slot, entry) = (slot(for: key), IndexKeys.entry(key, bucket: bucket))
        let newest = slots[slot]
        if newest >= 0 && entries[Int(newest)] == entry { return }
        slots[slot] = Int32(entries.count)
        entries.append(entry)
        earlier.append(newest)
        if newest < 0 { keyCount += 1 }
        if keyCount * 2 > slots.count { grow() }
    }

    /// Visits the key's buckets, newest first, for as long as `body` returns true.
    func forEachBucket(of key: IndexKeys.Key, _ body: (Int) -> Bool) {
        var number = Int(slots[slot(for: key)])
        while number >= 0, body(IndexKeys.bucket(of: entries[number])) { number = Int(earlier[number]) }
    }

    @inline(__always) private func slot(for key: IndexKeys.Key) -> Int {
        var slot = Int(key) & (slots.count - 1)
        while slots[slot] >= 0, entries[Int(slots[slot])] >> 32 != key { slot = (slot + 1) & (slots.count - 1) }
        return slot
    }

    private mutating func grow() {
        let old = slots
        slots = [Int32](repeating: -1, count: old.count * 4)
        for number in old where number >= 0 { slots[slot(for: UInt32(entries[Int(number)] >> 32))] = number }
    }
}
