import EventJSON

/// An immutable file of sorted index entries for a stretch of the log, in pages with a checksum each.
///
/// Sendable because its cache of pages is touched only under the mutex of the index that owns it.
final class IndexRun: @unchecked Sendable {
    /// The run cannot be trusted. It is dropped, and its stretch is indexed again.
    struct Unreadable: Error {
        let name: String
    }

    private static var headerSize: Int { 76 }
    private static var pageEntries: Int { 256 }
    private static var pageSize: Int { 8 * pageEntries + 8 }
    private static var cachedPageLimit: Int { 16384 }

    /// The run covers the positions after `start`, through `end`.
    let start: Mark
    let end: Mark
    let count: Int
    private let file: any File
    @exclusivity(unchecked) private var pages: [[UInt64]] = []
    /// Of each page that has ever been read, or else 0.
    @exclusivity(unchecked) private var firstEntries: [UInt64] = []
    private var cachedPageCount = 0

    var name: String { Self.name(after: start.position, through: end.position) }

    private init(_ file: any File, start: Mark, end: Mark, count: Int) {
        self.file = file
        self.start = start
        self.end = end
        self.count = count
    }

    static func name(after start: Int, through end: Int) -> String { "\(start + 1)-\(end).run" }

    static func positions(named name: String) -> (after: Int, through: Int)? {
        let numbers = name.dropLast(4).split(separator: "-").compactMap { UInt(String($0)).flatMap(Int.init(exactly:)) }
        guard name.hasSuffix(".run"), numbers.count == 2, numbers[0] <= numbers[1] else { return nil }
        return (numbers[0] - 1, numbers[1])
    }

    /// Nil if the file is not a whole run of this store.
    static func open(_ name: String, in folder: Folder, store: LogID) throws -> IndexRun? {
        let file = try folder.open(name, for: .reading)
        let run = try? file.withBytes(headerSize, at: 0) { bytes in
            try FileKind.index.parse(bytes, from: name) { reader in
                guard try LogID(&reader) == store else { throw Malformed() }
                return IndexRun(file, start: try Mark(&reader), end: try Mark(&reader), count: try reader.u64())
            }
        }
        guard let run, run.name == name, try file.status().size >= 8 * run.count else { return nil }
        return run
    }

    /// Merges consecutive runs and the sorted entries that follow them into one new run.
    static func write(
        _ runs: [IndexRun], _ recent: [UInt64], from start: Mark, to end: Mark, in folder: Folder, store: LogID
    ) throws -> IndexRun {
        let draft = try folder.draft(name(after: start.position, through: end.position))
        let run = IndexRun(draft.file, start: start, end: end, count: runs.reduce(recent.count) { $0 + $1.count })
        var output = FileKind.index.record { header in
            store.write(to: &header)
            start.write(to: &header)
            end.write(to: &header)
            header.append(u64: run.count)
        }
        var sources = try runs.map { try Source($0) } + [Source(recent)]
        for page in 0..<run.pageCount {
            let pageStart = output.count
            for _ in 0..<run.entryCount(ofPage: page) {
                var smallest = 0
                for index in 1..<sources.count where sources[index].next < sources[smallest].next { smallest = index }
                output.append(littleEndian: sources[smallest].next)
                try sources[smallest].advance()
            }
            output.append(littleEndian: XXHash.hash(output[pageStart..<output.count], seed: run.seed(ofPage: page)))
            if output.count >= 256 << 10 {
                try draft.append(output.bytes)
                output.truncate()
            }
        }
        try draft.append(output.bytes)
        try draft.publish()
        return run
    }

    /// How many entries are smaller than `target`.
    func rank(of target: UInt64) throws -> Int {
        let next = try (0..<pageCount).partitionPoint { page in
            if page >= firstEntries.count || firstEntries[page] == 0 { try cache(page) }
            return firstEntries[page] >= target
        }
        guard next > 0 else { return 0 }
        if pages[next - 1].isEmpty { try cache(next - 1) }
        let page = pages[next - 1]
        // Keys are hashes, so they are spread evenly enough to guess the place, which saves most cache misses.
        let ceiling = next < pageCount ? firstEntries[next] : .max
        var index = min(Int(Double(target - page[0]) / Double(ceiling - page[0]) * Double(page.count)), page.count)
        while index < page.count, page[index] < target { index += 1 }
        while index > 0, page[index - 1] >= target { index -= 1 }
        return (next - 1) * Self.pageEntries + index
    }

    subscript(index: Int) -> UInt64 {
        @inline(__always) get throws {
            let page = index / Self.pageEntries
            if page >= pages.count || pages[page].isEmpty { try cache(page) }
            return pages[page][index % Self.pageEntries]
        }
    }

    private var pageCount: Int { (count + Self.pageEntries - 1) / Self.pageEntries }

    private func entryCount(ofPage page: Int) -> Int { min(Self.pageEntries, count - page * Self.pageEntries) }

    private func seed(ofPage page: Int) -> UInt64 { start.fingerprint &+ 3 &* end.fingerprint &+ UInt64(page) }

    private func cache(_ page: Int) throws {
        if pages.isEmpty || cachedPageCount == Self.cachedPageLimit {
            (pages, cachedPageCount) = (Array(repeating: [], count: pageCount), 0)
        }
        if firstEntries.isEmpty { firstEntries = Array(repeating: 0, count: pageCount) }
        pages[page] = try read(page)
        firstEntries[page] = pages[page][0]
        cachedPageCount += 1
    }

    private func read(_ page: Int) throws -> [UInt64] {
        let count = entryCount(ofPage: page)
        let entries = try? [UInt64](unsafeUninitializedCapacity: count + 1) { words, initialized in
            let room = UnsafeMutableRawBufferPointer(UnsafeMutableBufferPointer(rebasing: words[...count]))
            guard try file.read(into: room, at: Self.headerSize + page * Self.pageSize) == room.count,
                XXHash.hash(Bytes(room).part(from: 0, count: 8 * count), seed: seed(ofPage: page)).littleEndian
                    == words[count]
            else { return }
            for index in 0..<count { words[index] = UInt64(littleEndian: words[index]) }
            initialized = count
        }
        guard let entries, !entries.isEmpty else { throw Unreadable(name: name) }
        return entries
    }

    /// One sorted input of a merge.
    private struct Source {
        private let run: IndexRun?
        private var entries: [UInt64] = []
        private var (index, page) = (0, 0)
        /// The largest number once the input has ended.
        private(set) var next = UInt64.max

        init(_ run: IndexRun) throws {
            self.run = run
            try advance()
        }

        init(_ sorted: [UInt64]) throws {
            (run, entries) = (nil, sorted)
            try advance()
        }

        @inline(__always) mutating func advance() throws {
            if index == entries.count, let run, page < run.pageCount {
                (entries, index, page) = (try run.read(page), 0, page + 1)
            }
            next = index < entries.count ? entries[index] : .max
            index += 1
        }
    }
}
