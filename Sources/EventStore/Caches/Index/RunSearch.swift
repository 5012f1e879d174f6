/// Finds entries in one run, and keeps what makes the next search quicker.
///
/// Sendable because it is used only under the mutex of the index that owns it.
final class RunSearch: @unchecked Sendable {
    /// The work of a search and of a read, where putting one entry into a filter counts as 1.
    private static var searchCost: Int { 40 }
    private static var readCost: Int { 800 }

    private static var pagesPerRead: Int { 4 }
    private static var offsetsPerRead: Int { 256 }

    let run: IndexRun
    /// The first entry of each page that has ever been read, and where each page starts in the file. 0 is unknown.
    private let firstEntries, offsets: Words
    /// The last two reads. A search often probes the next pages and comes back.
    @exclusivity(unchecked) private var latest, beforeLatest: IndexRun.Pages?
    @exclusivity(unchecked) private var kept: KeptPages
    @exclusivity(unchecked) private var filter: KeyFilter?
    /// The work spent on searches, and the part of it that found nothing.
    @exclusivity(unchecked) private var work = (all: 0, futile: 0)

    /// The cache must have room for one read.
    init(_ run: IndexRun, cacheBytes: Int = 8 << 20) {
        self.run = run
        firstEntries = Words(count: run.pageCount)
        offsets = Words(count: run.pageCount + 1)
        kept = KeptPages(count: run.pageCount, byteLimit: cacheBytes)
    }

    @inline(__always) func mayHold(_ key: IndexKeys.Key) -> Bool { filter?.mayHold(key) != false }

    /// Calls `body` with each of the key's buckets within a range, in order. It must not search.
    @inline(__always)
    func forEachBucket(of key: IndexKeys.Key, in range: ClosedRange<Int>, _ body: (Int) -> Void) throws {
        try search(for: key) {
            let lowest = IndexKeys.entry(key, bucket: range.lowerBound)
            let highest = IndexKeys.entry(key, bucket: range.upperBound)
            var number = max(try firstPage(startingAtOrAbove: lowest) - 1, 0)
            var hasFound = false
            func take(_ entry: UInt64) -> Bool {
                guard lowest <= entry, entry <= highest else { return entry < lowest }
                body(IndexKeys.bucket(of: entry))
                hasFound = true
                return true
            }
            while number < run.pageCount, try page(number).walk(from: key, while: take) { number += 1 }
            return hasFound
        }
    }

    /// The key's last bucket up to `limit`.
    func lastBucket(of key: IndexKeys.Key, through limit: Int) throws -> Int? {
        var found: Int?
        try search(for: key) {
            let highest = IndexKeys.entry(key, bucket: limit)
            guard case let next = try firstPage(startingAtOrAbove: highest + 1), next > 0 else { return false }
            try page(next - 1).walk(from: key) { entry in
                if entry <= highest { found = IndexKeys.bucket(of: entry) }
                return entry <= highest
            }
            return found != nil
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
        filter = made
    }

    /// Keys are hashes, so they are spread evenly enough to guess a place, and a few guesses beat bisecting. Only a key
    /// with very many entries spoils that.
    private func firstPage(startingAtOrAbove target: UInt64) throws -> Int {
        let pagesPerKey = Double(run.pageCount) / 0x1p32
        var candidates = 0..<run.pageCount
        var probe = 0
        var entry = UInt64(0)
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

    /// Valid until another page is asked for.
    ///
    /// New memory costs as much as several reads. So a page is kept once it is read again, and only after the searches
    /// have cost as much as reading the whole run twice.
    @inline(__always) private func page(_ number: Int) throws -> IndexPage {
        if let stored = kept[number] { return try run.page(number, in: stored) }
        let isReadAgain = firstEntries[number] != 0 && recentPages(with: number) == nil
        let pages = try pages(around: number)
        if isReadAgain, work.all > 2 * Self.readCost * run.pageCount / Self.pagesPerRead { kept.add(pages) }
        return try run.page(number, in: pages.bytes.buffer[pages.place(of: number)])
    }

    private func recentPages(with page: Int) -> IndexRun.Pages? {
        latest?.numbers.contains(page) == true
            ? latest : beforeLatest?.numbers.contains(page) == true ? beforeLatest : nil
    }

    /// Reads the page with its neighbours, which costs little more, and is where a search tends to look next.
    private func pages(around page: Int) throws -> IndexRun.Pages {
        if let recent = recentPages(with: page) { return recent }
        let numbers = group(of: Self.pagesPerRead, around: page)
        if offsets[numbers.lowerBound] == 0 || offsets[numbers.upperBound] == 0 {
            let many = group(of: Self.offsetsPerRead, around: page)
            for (number, offset) in zip(many.lowerBound..., try run.bounds(of: many)) {
                offsets[number] = UInt64(offset)
            }
        }
        let pages = try run.read(numbers, bounds: offsets[numbers.lowerBound..<numbers.upperBound + 1].map(Int.init))
        for number in numbers where firstEntries[number] == 0 {
            firstEntries[number] = try run.page(number, in: pages.bytes.buffer[pages.place(of: number)]).first
        }
        beforeLatest = latest
        latest = pages
        work.all += Self.readCost
        return pages
    }

    private func group(of size: Int, around page: Int) -> Range<Int> {
        page - page % size..<min(page - page % size + size, run.pageCount)
    }
}

/// Copies of a run's pages as they are stored, end to end. When the room is full, it starts over.
private struct KeptPages: ~Copyable {
    private let room: Words
    /// The start of each page in the room, times 2^32, plus its end. 0 if it is not there.
    private let places: Words
    private var used = 0

    init(count: Int, byteLimit: Int) {
        room = Words(count: min(count * IndexPage.sizeLimit, byteLimit) / 8)
        places = Words(count: count)
    }

    private var bytes: UnsafeMutableRawBufferPointer { UnsafeMutableRawBufferPointer(room[0..<room.count]) }

    @inline(__always) subscript(number: Int) -> Bytes? {
        guard case let place = Int(places[number]), place != 0 else { return nil }
        return Bytes(rebasing: bytes[place >> 32..<place & 0xFFFF_FFFF])
    }

    mutating func add(_ pages: IndexRun.Pages) {
        let stored = pages.bytes.buffer.bytes
        if used + stored.count > bytes.count {
            places[0..<places.count].update(repeating: 0)
            used = 0
        }
        bytes.part(from: used, count: stored.count).copyMemory(from: stored)
        for number in pages.numbers {
            let place = pages.place(of: number)
            places[number] = UInt64((used + place.lowerBound) << 32 | (used + place.upperBound))
        }
        used += stored.count
    }
}
