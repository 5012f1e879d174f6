/// An immutable file of sorted index entries for a stretch of the log, in pages with a checksum each.
///
/// Pages differ in length, so a table of their offsets ends the file.
struct IndexRun: Sendable {
    /// The run cannot be trusted. It is dropped, and its stretch is indexed again.
    struct Unreadable: Error {
        let name: String
    }

    private static var headerSize: Int { 76 }

    /// The run covers the positions after `start`, through `end`.
    let start: HistoryPoint
    let end: HistoryPoint
    let count: Int
    private var file: any File
    /// Where the table of offsets starts.
    private var tableOffset = 0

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
        let parsed = try? file.withBytes(headerSize, at: 0) { bytes in
            try FileKind.index.parse(bytes, from: name) { reader in
                guard try LogID(&reader) == store else { throw Malformed() }
                return IndexRun(
                    file, start: try HistoryPoint(&reader), end: try HistoryPoint(&reader), count: try reader.u64())
            }
        }
        guard var run = parsed, run.name == name else { return nil }
        run.tableOffset = try file.status().size - 8 * (run.pageCount + 1)
        return run.tableOffset >= headerSize ? run : nil
    }

    /// Writes a run of the `count` entries that `next` gives in order.
    @inline(__always) static func write(
        count: Int, from start: HistoryPoint, to end: HistoryPoint, in folder: Folder, store: LogID,
        next: () throws -> UInt64
    ) throws -> IndexRun {
        let draft = try folder.draft(name(after: start.position, through: end.position), isReadInPieces: true)
        var run = IndexRun(draft.file, start: start, end: end, count: count)
        var output = FileKind.index.record { header in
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
            try IndexPage.write(count: run.entryCount(ofPage: page), to: &output, next: next)
            output.append(littleEndian: XXHash.hash(output[pageStart..<output.count], seed: run.seed(ofPage: page)))
            if output.count >= 256 << 10 {
                try draft.append(output.bytes)
                written += output.count
                output.truncate()
            }
        }
        run.tableOffset = written + output.count
        table.append(u64: run.tableOffset)
        output.append(table.bytes)
        try draft.append(output.bytes)
        try draft.publish()
        run.file = draft.file
        return run
    }

    var pageCount: Int { (count + IndexPage.entryLimit - 1) / IndexPage.entryLimit }

    @inline(__always) func entryCount(ofPage page: Int) -> Int {
        min(IndexPage.entryLimit, count - page * IndexPage.entryLimit)
    }

    /// Some pages that have been read and checked.
    struct Pages {
        let numbers: Range<Int>
        /// The pages end to end, each with its hash.
        let bytes: SharedBytes
        fileprivate let bounds: [Int]

        /// Where a page is in `bytes`, without its hash.
        func place(of number: Int) -> Range<Int> {
            let index = number - numbers.lowerBound
            return bounds[index] - bounds[0]..<bounds[index + 1] - bounds[0] - 8
        }
    }

    /// Where each page starts, and the last one ends. The table needs no checksum: a wrong offset fails its page's.
    func bounds(of pages: Range<Int>) throws -> [Int] {
        let edges = pages.lowerBound...pages.upperBound
        return try reading {
            try file.withBytes(8 * edges.count, at: tableOffset + 8 * pages.lowerBound) { bytes in
                var reader = ByteReader(bytes)
                return try edges.map { _ in try reader.u64() }
            }
        }
    }

    func read(_ numbers: Range<Int>, bounds: [Int]) throws -> Pages {
        try reading {
            let size = bounds[numbers.count] - bounds[0]
            guard (0...numbers.count * IndexPage.sizeLimit).contains(size) else { throw Malformed() }
            let bytes = SharedBytes(capacity: size)
            try file.read(size, at: bounds[0], into: &bytes.buffer)
            var reader = ByteReader(bytes.buffer.bytes)
            for (index, page) in numbers.enumerated() {
                let stored = try reader.bytes(bounds[index + 1] - bounds[index] - 8)
                guard try reader.read() == XXHash.hash(stored, seed: seed(ofPage: page)) else { throw Malformed() }
            }
            return Pages(numbers: numbers, bytes: bytes, bounds: bounds)
        }
    }

    /// `stored` has been read and checked.
    @inline(__always) func page(_ number: Int, in stored: Bytes) throws -> IndexPage {
        try reading {
            try IndexPage(stored, count: entryCount(ofPage: number))
        }
    }

    @inline(__always) private func reading<Result>(_ body: () throws -> Result) throws -> Result {
        do { return try body() } catch { throw Unreadable(name: name) }
    }

    private func seed(ofPage page: Int) -> UInt64 { start.fingerprint &+ 3 &* end.fingerprint &+ UInt64(page) }
}

/// Gives a run's entries in order, a page at a time.
final class RunReader {
    private static var pagesAtOnce: Int { 32 }

    private let run: IndexRun
    private let room = Words(count: IndexPage.entryLimit)
    private var pages: IndexRun.Pages?
    private var page = 0

    init(_ run: IndexRun) { self.run = run }

    /// Valid until the next call, while the reader lives. Nil once the run has ended.
    func nextPage() throws -> UnsafeBufferPointer<UInt64>? {
        guard page < run.pageCount else { return nil }
        defer { page += 1 }
        let numbers = page..<min(page + Self.pagesAtOnce, run.pageCount)
        let pages =
            try (page % Self.pagesAtOnce == 0 ? nil : pages) ?? run.read(numbers, bounds: run.bounds(of: numbers))
        defer { self.pages = pages }
        let entries = room[0..<run.entryCount(ofPage: page)]
        var filled = 0
        try run.page(page, in: pages.bytes.buffer[pages.place(of: page)]).walk { entry in
            entries[filled] = entry
            filled += 1
            return true
        }
        return UnsafeBufferPointer(entries)
    }
}
