/// Finds entries in one run, and keeps what makes the next search quicker.
///
/// Sendable because it is used only under the mutex of the index that owns it.
final class RunSearch: @unchecked Sendable {
    /// The work of a search and of a read, where putting one entry into a filter counts as 1.
    private static var searchCost: Int { 40 }
    private static var readCost: Int { 800 }

    let run: IndexRun
    /// The first entry of each page that has ever been read, or else 0.
    private let firstEntries: Words
    /// A page can be in one slot only. `slotPages` has the number of the page in each, plus one.
    private let slots, slotPages: Words
    private let slotMask: Int
    /// The pages that were read last. Those that no search has gone into are not in a slot.
    @exclusivity(unchecked) private var latest: IndexRun.Pages?
    @exclusivity(unchecked) private var filter: KeyFilter?
    /// The work spent on searches, and the part of it that found nothing.
    @exclusivity(unchecked) private var work = (all: 0, futile: 0)

    /// The limit is a power of two, from 4. By default the cache takes up to 8 MiB.
    init(_ run: IndexRun, cachedPageLimit: Int = 4096) {
        self.run = run
        slotMask = cachedPageLimit - 1
        firstEntries = Words(count: run.pageCount)
        slotPages = Words(count: min(run.pageCount, cachedPageLimit))
        slots = Words(count: min(run.pageCount, cachedPageLimit) * IndexRun.pageEntries)
    }

    @inline(__always) func mayHold(_ key: IndexKeys.Key) -> Bool { filter?.mayHold(key) != false }

    /// Calls `body` with each of the key's buckets within a range, in order.
    @inline(__always)
    func forEachBucket(of key: IndexKeys.Key, in range: ClosedRange<Int>, _ body: (Int) -> Void) throws {
        try search(for: key) {
            let highest = IndexKeys.entry(key, bucket: range.upperBound)
            let first = try rank(of: IndexKeys.entry(key, bucket: range.lowerBound))
            var index = first
            while index < run.count, case let entry = try entry(at: index), entry <= highest {
                body(IndexKeys.bucket(of: entry))
                index += 1
            }
            return index > first
        }
    }

    /// The key's last bucket up to `limit`.
    func lastBucket(of key: IndexKeys.Key, through limit: Int) throws -> Int? {
        var found: Int?
        try search(for: key) {
            let rank = try rank(of: IndexKeys.entry(key, bucket: limit) + 1)
            guard rank > 0, case let entry = try entry(at: rank - 1), entry >> 32 == key else { return false }
            found = IndexKeys.bucket(of: entry)
            return true
        }
        return found
    }

    /// A new id or stream is in no run, so an import searches in vain for each. Once that has cost as much as making
    /// a filter would, the run gets one. A process that asks little never pays for it.
    @inline(__always) private func search(for key: IndexKeys.Key, _ finds: () throws -> Bool) throws {
        guard mayHold(key) else { return }
        let before = work.all
        work.all += Self.searchCost
        guard try !finds(), filter == nil else { return }
        work.futile += work.all - before
        if work.futile > run.count { try makeFilter() }
    }

    private func makeFilter() throws {
        let made = KeyFilter(capacity: run.count)
        let reader = RunReader(run)
        while let page = try reader.nextPage() {
            for entry in page { made.insert(IndexKeys.key(of: entry)) }
        }
        filter = consume made
    }

    /// How many entries are smaller than `target`.
    private func rank(of target: UInt64) throws -> Int {
        let next = try firstPage(startingAtOrAbove: target)
        guard next > 0 else { return 0 }
        let (floor, ceiling) = (firstEntries[next - 1], next < run.pageCount ? firstEntries[next] : .max)
        let page = try page(next - 1)
        var index = min(Int(Double(target - floor) / Double(ceiling - floor) * Double(page.count)), page.count)
        while index < page.count, page[index] < target { index += 1 }
        while index > 0, page[index - 1] >= target { index -= 1 }
        return (next - 1) * IndexRun.pageEntries + index
    }

    /// Keys are hashes, so they are spread evenly enough to guess a place, and a few guesses beat bisecting. Only a key
    /// with very many entries spoils that.
    private func firstPage(startingAtOrAbove target: UInt64) throws -> Int {
        let pagesPerKey = Double(run.pageCount) / 0x1p32
        var candidates = 0..<run.pageCount
        var (probe, entry) = (0, UInt64(0))
        for _ in 0..<6 where !candidates.isEmpty {
            let guess = probe + Int((Double(Int(target >> 32) - Int(entry >> 32)) * pagesPerKey).rounded(.down))
            probe = min(max(guess, candidates.lowerBound), candidates.upperBound - 1)
            entry = try firstEntry(ofPage: probe)
            candidates = entry >= target ? candidates.lowerBound..<probe : probe + 1..<candidates.upperBound
        }
        return try candidates.partitionPoint { try firstEntry(ofPage: $0) >= target }
    }

    @inline(__always) private func firstEntry(ofPage number: Int) throws -> UInt64 {
        if firstEntries[number] == 0 { _ = try pages(around: number) }
        return firstEntries[number]
    }

    @inline(__always) private func entry(at index: Int) throws -> UInt64 {
        try page(index / IndexRun.pageEntries)[index % IndexRun.pageEntries]
    }

    /// Valid until another page is asked for.
    @inline(__always) private func page(_ number: Int) throws -> UnsafeMutableBufferPointer<UInt64> {
        let slot = number & slotMask
        if slotPages[slot] != number + 1 { try load(number) }
        return slots[slot * IndexRun.pageEntries..<slot * IndexRun.pageEntries + run.entryCount(ofPage: number)]
    }

    /// Decoding costs more than reading, so a page's neighbours are decoded only once they are read a second time.
    private func load(_ page: Int) throws {
        let isReadAgain = firstEntries[page] != 0 && latest?.numbers.contains(page) != true
        let pages = try pages(around: page)
        for number in isReadAgain ? pages.numbers : page..<page + 1 where slotPages[number & slotMask] != number + 1 {
            let slot = number & slotMask
            slotPages[slot] = 0
            try run.decode(
                number, of: pages, into: slots[slot * IndexRun.pageEntries..<(slot + 1) * IndexRun.pageEntries])
            slotPages[slot] = UInt64(number + 1)
        }
    }

    /// Reads the page with its neighbours, which costs little more, and is where a search tends to look next.
    private func pages(around page: Int) throws -> IndexRun.Pages {
        if let latest, latest.numbers.contains(page) { return latest }
        let start = page - page % 4
        let pages = try run.read(start..<min(start + 4, run.pageCount))
        for number in pages.numbers where firstEntries[number] == 0 {
            try run.decode(number, of: pages, into: firstEntries[number..<number + 1])
        }
        latest = pages
        work.all += Self.readCost
        return pages
    }
}
