/// What a scan has yet to read: ranges of the log's positions, and chunks of the copies that cover the rest.
struct ScanPlan {
    enum Step {
        case log(Range<Int>)
        case chunk(StreamCopy.Chunk)
    }

    /// Wanted positions this close together are fetched by one read: it is three buckets of the index.
    private static var bridgedGap: Int { 3 << IndexKeys.bucketBits }
    /// One read bridges at most this many of those gaps, so that planning it stays cheap.
    private static var bridgedRanges: Int { 8 }
    /// A stored byte of a chunk holds about one part in this many of an event.
    private static var chunkBytesPerEvent: Int { 32 }

    /// Each has the next at its end.
    private var ranges: [Range<Int>] = []
    private var chunks: [StreamCopy.Chunk] = []
    private let isBackward: Bool
    /// The positions that the scan has not come by yet.
    private(set) var unread = 0..<Int.max

    init(for query: Query, in view: LogView) throws {
        isBackward = query.isBackward
        var copies = query.streams.isEmpty ? [] : view.context.caches.copies.open(for: view.log.confirmed)
        if let tail = view.log.tail { copies.removeAll { $0.positions.upperBound > tail.base + 1 } }
        if copies.isEmpty {
            ranges = try view.candidates(for: query)
        } else if query.lowerPosition < query.upperPosition {
            try divide(query, between: copies, and: view)
        }
        if !isBackward {
            ranges.reverse()
            chunks.reverse()
        }
    }

    /// The index is asked only about the positions that no copy covers. The query ends within the view.
    private mutating func divide(_ query: Query, between copies: [StreamCopy], and view: LogView) throws {
        let wanted = query.lowerPosition + 1..<query.upperPosition + 1
        let key = query.streams[0].withUnsafeBytes(view.keys.stream)
        var uncovered: [Range<Int>] = []
        var next = wanted.lowerBound
        chunks.reserveCapacity(copies.count)
        for copy in copies where copy.positions.overlaps(wanted) {
            if next < copy.positions.lowerBound { uncovered.append(next..<copy.positions.lowerBound) }
            copy.addChunks(of: key, at: wanted, to: &chunks)
            next = copy.positions.upperBound
        }
        if next < wanted.upperBound { uncovered.append(next..<wanted.upperBound) }

        guard let first = uncovered.first, let last = uncovered.last else { return }
        let candidates = try view.candidates(for: query.between(first.lowerBound - 1, last.upperBound - 1))
        ranges = uncovered.flatMap { gap in candidates.lazy.filter(gap.overlaps).map { $0.clamped(to: gap) } }
    }

    var isFinished: Bool { ranges.isEmpty && chunks.isEmpty }

    /// About how many events it has yet to look at.
    var reach: Int {
        ranges.reduce(0) { $0 + $1.count } + chunks.reduce(0) { $0 + $1.storedCount } / Self.chunkBytesPerEvent
    }

    /// A chunk comes only once. A range comes until it has been passed.
    mutating func nextStep() -> Step? {
        guard let chunk = chunks.last else { return ranges.last.map(Step.log) }
        if let range = ranges.last, (range.lowerBound < chunk.positions.lowerBound) != isBackward { return .log(range) }
        return .chunk(chunks.removeLast())
    }

    /// Has the positions of a chunk that could not be read come from the log.
    mutating func readFromLog(_ positions: Range<Int>) {
        if case let rest = positions.clamped(to: unread), !rest.isEmpty { ranges.append(rest) }
    }

    /// The last position that is sure to be wanted, with gaps too small to be worth a separate read. It runs forward.
    var aim: Int? {
        guard var end = ranges.last?.upperBound else { return nil }
        for range in ranges.reversed().dropFirst().prefix(Self.bridgedRanges)
        where range.lowerBound - end <= Self.bridgedGap {
            end = range.upperBound
        }
        return end - 1
    }

    /// Takes these positions, and all that the scan has come by, out of what is still to read.
    mutating func pass(_ positions: Range<Int>) {
        unread = unread.clamped(to: isBackward ? 0..<positions.lowerBound : positions.upperBound..<Int.max)
        while let range = ranges.popLast() {
            let rest = range.clamped(to: unread)
            guard !rest.isEmpty else { continue }
            ranges.append(rest)
            return
        }
    }

    mutating func abandon() {
        ranges = []
        chunks = []
    }
}
