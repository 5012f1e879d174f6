import EventStoreJSON

/// An immutable file of sorted index entries for a stretch of the log, in pages with a checksum each.
///
/// A plain page is its entries, and every version reads it. A compact one is less than half the size, so its pages
/// differ in length, and a table of their offsets ends the file. Only a store of format 2 gets compact runs, since an
/// earlier version would replace them each time that it came by.
struct IndexRun: Sendable {
    /// The run cannot be trusted. It is dropped, and its stretch is indexed again.
    struct Unreadable: Error {
        let name: String
    }

    static var pageEntries: Int { 256 }
    private static var headerSize: Int { 76 }

    /// The run covers the positions after `start`, through `end`.
    let start: HistoryPoint
    let end: HistoryPoint
    let count: Int
    private let file: any File
    /// Where the table of offsets starts. Nil in a plain run.
    private var tableOffset: Int?

    var name: String { Self.name(after: start.position, through: end.position) }

    private init(_ file: any File, start: HistoryPoint, end: HistoryPoint, count: Int) {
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
        func header(of kind: FileKind) -> IndexRun? {
            try? file.withBytes(headerSize, at: 0) { bytes in
                try kind.parse(bytes, from: name) { reader in
                    guard try LogID(&reader) == store else { throw Malformed() }
                    return IndexRun(
                        file, start: try HistoryPoint(&reader), end: try HistoryPoint(&reader), count: try reader.u64())
                }
            }
        }
        if var run = header(of: .compactIndex) {
            let tableOffset = try file.status().size - 8 * (run.pageCount + 1)
            run.tableOffset = tableOffset
            return run.name == name && tableOffset >= headerSize ? run : nil
        }
        guard let run = header(of: .index), run.name == name, try file.status().size / 8 >= run.count else {
            return nil
        }
        return run
    }

    /// Writes a run of the `count` entries that `next` gives in order.
    @inline(__always) static func write(
        count: Int, from start: HistoryPoint, to end: HistoryPoint, in folder: Folder, store: LogID,
        layout: BlockLayout, next: () throws -> UInt64
    ) throws -> IndexRun {
        let draft = try folder.draft(name(after: start.position, through: end.position))
        var run = IndexRun(draft.file, start: start, end: end, count: count)
        var output = (layout == .plain ? FileKind.index : .compactIndex).record { header in
            store.write(to: &header)
            start.write(to: &header)
            end.write(to: &header)
            header.append(u64: count)
        }
        var table = ByteBuffer()
        var written = 0
        for page in 0..<run.pageCount {
            let pageStart = output.count
            table.append(u64: written + pageStart)
            if layout == .plain {
                for _ in 0..<run.entryCount(ofPage: page) { output.append(littleEndian: try next()) }
            } else {
                try CompactPage.write(count: run.entryCount(ofPage: page), to: &output, next: next)
            }
            output.append(littleEndian: XXHash.hash(output[pageStart..<output.count], seed: run.seed(ofPage: page)))
            if output.count >= 256 << 10 {
                try draft.append(output.bytes)
                written += output.count
                output.truncate()
            }
        }
        if layout == .compact {
            run.tableOffset = written + output.count
            table.append(u64: written + output.count)
            output.append(table.bytes)
        }
        try draft.append(output.bytes)
        try draft.publish()
        return run
    }

    var pageCount: Int { (count + Self.pageEntries - 1) / Self.pageEntries }

    @inline(__always) func entryCount(ofPage page: Int) -> Int {
        min(Self.pageEntries, count - page * Self.pageEntries)
    }

    /// Some pages that have been read and checked.
    struct Pages {
        let numbers: Range<Int>
        fileprivate let bytes: SharedBytes
        fileprivate let bounds: [Int]

        /// Without its hash.
        fileprivate subscript(number: Int) -> Bytes {
            let index = number - numbers.lowerBound
            return bytes.buffer[bounds[index] - bounds[0]..<bounds[index + 1] - bounds[0] - 8]
        }
    }

    func read(_ numbers: Range<Int>) throws -> Pages {
        do {
            let bounds = try bounds(of: numbers)
            let bytes = SharedBytes(capacity: bounds[numbers.count] - bounds[0])
            try file.read(bounds[numbers.count] - bounds[0], at: bounds[0], into: &bytes.buffer)
            var reader = ByteReader(bytes.buffer.bytes)
            for (index, page) in numbers.enumerated() {
                let stored = try reader.bytes(bounds[index + 1] - bounds[index] - 8)
                guard try reader.read() == XXHash.hash(stored, seed: seed(ofPage: page)) else { throw Malformed() }
            }
            return Pages(numbers: numbers, bytes: bytes, bounds: bounds)
        } catch {
            throw Unreadable(name: name)
        }
    }

    /// Gives as many of a page's first entries as fit the room, and returns the part of the room that they fill.
    @discardableResult func decode(_ page: Int, of pages: Pages, into room: UnsafeMutableBufferPointer<UInt64>) throws
        -> UnsafeBufferPointer<UInt64>
    {
        let (stored, count) = (pages[page], entryCount(ofPage: page))
        let entries = room.extracting(..<min(count, room.count))
        defer { withExtendedLifetime(pages) {} }
        if tableOffset == nil {
            for index in entries.indices { entries[index] = stored.baseAddress.unsafelyUnwrapped.word(at: 8 * index) }
        } else if (try? CompactPage.read(stored, count: count, into: entries)) == nil {
            throw Unreadable(name: name)
        }
        return UnsafeBufferPointer(entries)
    }

    /// Where each page starts, and the last one ends. The table needs no checksum: a wrong offset fails its page's.
    private func bounds(of pages: Range<Int>) throws -> [Int] {
        let edges = pages.lowerBound...pages.upperBound
        guard let tableOffset else {
            return edges.map { Self.headerSize + 8 * (min($0 * Self.pageEntries, count) + $0) }
        }
        return try file.withBytes(8 * edges.count, at: tableOffset + 8 * pages.lowerBound) { bytes in
            var reader = ByteReader(bytes)
            let bounds = try edges.map { _ in try reader.u64() }
            guard (0...pages.count * CompactPage.sizeLimit).contains(bounds[pages.count] - bounds[0]) else {
                throw Malformed()
            }
            return bounds
        }
    }

    private func seed(ofPage page: Int) -> UInt64 { start.fingerprint &+ 3 &* end.fingerprint &+ UInt64(page) }
}

/// A page as its first key, a column of the steps from key to key, and a column of buckets. Sorted hashes lie close.
private enum CompactPage {
    static var sizeLimit: Int { 8 * IndexRun.pageEntries + 64 }

    @inline(__always) static func write(count: Int, to output: inout ByteBuffer, next: () throws -> UInt64) rethrows {
        var (steps, buckets) = ([Int](repeating: 0, count: count), [Int](repeating: 0, count: count))
        var previous: IndexKeys.Key = 0
        for index in 0..<count {
            let entry = try next()
            let key = IndexKeys.key(of: entry)
            if index == 0 { output.append(littleEndian: key) } else { steps[index] = Int(key &- previous) }
            (previous, buckets[index]) = (key, IndexKeys.bucket(of: entry))
        }
        Column.write(steps, to: &output)
        Column.write(buckets, to: &output)
    }

    /// The page's hash follows it, and is the columns' padding.
    static func read(_ page: Bytes, count: Int, into entries: UnsafeMutableBufferPointer<UInt64>) throws(Malformed) {
        var reader = ByteReader(page)
        var key: IndexKeys.Key = try reader.read()
        let steps = try Column(&reader, count: count, within: 0..<1 << 32)
        let buckets = try Column(&reader, count: count, within: 0..<1 << 32)
        for index in entries.indices {
            key &+= IndexKeys.Key(truncatingIfNeeded: steps[index])
            entries[index] = IndexKeys.entry(key, bucket: buckets[index])
        }
    }
}

/// Gives a run's entries in order, a page at a time.
final class RunReader {
    private static var pagesAtOnce: Int { 32 }

    private let run: IndexRun
    private let room = Words(count: IndexRun.pageEntries)
    private var pages: IndexRun.Pages?
    private var page = 0

    init(_ run: IndexRun) { self.run = run }

    /// Valid until the next call, while the reader lives. Nil once the run has ended.
    func nextPage() throws -> UnsafeBufferPointer<UInt64>? {
        guard page < run.pageCount else { return nil }
        let pages =
            try (page % Self.pagesAtOnce == 0 ? nil : pages)
            ?? run.read(page..<min(page + Self.pagesAtOnce, run.pageCount))
        defer { (self.pages, page) = (pages, page + 1) }
        return try run.decode(page, of: pages, into: room[0..<room.count])
    }
}
