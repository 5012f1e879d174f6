/// Writes a ``StreamCopy``. It gathers events in memory, sorts them by stream, and writes each stream's as a chunk.
///
/// When the memory is full it does that for the events so far, and a stream then has several chunks.
struct StreamCopyWriter: ~Copyable {
    /// The copy would take more room than it may.
    struct TooLarge: Error {}

    /// A chunk ends here, so that a read of a long stream's last event unpacks little.
    private static var chunkBytes: Int { 32 << 10 }
    /// Most chunks are too short to compress by themselves. They start from this much of typical events.
    private static var dictionaryBytes: Int { 2 << 10 }
    /// Chunks are compressed and written once they add up to this.
    private static var writeBytes: Int { 256 << 10 }

    private let draft: DraftFile
    private let salt: UInt64
    private let keys: IndexKeys
    private let memoryLimit: Int
    private let sizeLimit: Int
    private var spelling: CopiedEvents?
    private var dictionary = ByteBuffer()

    /// The events that have been gathered, and the position of each.
    private var gathered = NameList()
    private var positions: [Int] = []
    /// For each of those, its stream's key above its number.
    private var entries: [UInt64] = []

    /// The chunks that wait to be compressed, and how many events each has.
    private var waiting = NameList()
    private var eventCounts: [Int] = []

    /// For each chunk so far, its stream's key above its number.
    private var chunks: [UInt64] = []
    private var lastPositions: [Int] = []
    /// With one more for the end of the last chunk that has been written.
    private var offsets: [Int]

    /// The draft has its heading already.
    init(to draft: DraftFile, salt: UInt64, keys: IndexKeys, memoryLimit: Int, sizeLimit: Int) {
        self.draft = draft
        self.salt = salt
        self.keys = keys
        self.memoryLimit = memoryLimit
        self.sizeLimit = sizeLimit
        offsets = [draft.size]
        // Memory that is never touched costs nothing, and growing into it would hold it twice.
        gathered.bytes.reserve(memoryLimit + Self.writeBytes)
    }

    mutating func add(_ rows: Range<Int>, of block: Block) throws {
        let spelling = spelling ?? CopiedEvents(near: block)
        self.spelling = spelling
        for row in rows {
            entries.append(IndexKeys.entry(keys.stream(block.stream(at: row)), bucket: gathered.count))
            positions.append(block.first + row)
            spelling.write(row, of: block, to: &gathered.bytes)
            gathered.endName()
        }
        if gathered.bytes.count >= memoryLimit { try writeGathered() }
    }

    /// Returns false if there were no events.
    mutating func finish() throws -> Bool {
        guard let spelling else { return false }
        try writeGathered()
        let order = chunks.sortedByKey()
        func number(_ entry: UInt64) -> Int { IndexKeys.bucket(of: entry) }

        var directory = ByteBuffer()
        spelling.write(to: &directory)
        directory.append(u32: dictionary.count)
        directory.append(dictionary.bytes)
        directory.append(varint: UInt64(order.count))
        Column.write(order, to: &directory) { Int(IndexKeys.key(of: $0)) }
        Column.write(order, to: &directory) { lastPositions[number($0)] }
        Column.write(order, to: &directory) { offsets[number($0)] }
        Column.write(order, to: &directory) { offsets[number($0) + 1] - offsets[number($0)] }
        directory.append(zeros: Column.padding)
        let size = directory.count
        directory.append(littleEndian: XXHash.checksum(directory.bytes, seed: salt))
        directory.append(u64: size)
        try write(directory.bytes)
        return true
    }

    private mutating func writeGathered() throws {
        if chunks.isEmpty { chooseDictionary() }
        let sorted = entries.sortedByKey()
        var start = 0
        var startOffset = 0
        for (index, entry) in sorted.enumerated() {
            if index + Self.prefetchDistance < sorted.count {
                System.prefetch(gathered[IndexKeys.bucket(of: sorted[index + Self.prefetchDistance])])
            }
            let event = IndexKeys.bucket(of: entry)
            waiting.bytes.append(gathered[event])

            let key = IndexKeys.key(of: entry)
            let count = index + 1 - start
            let streamGoesOn = index + 1 < sorted.count && IndexKeys.key(of: sorted[index + 1]) == key
            let isFull = count == StreamCopy.chunkEvents || waiting.bytes.count - startOffset >= Self.chunkBytes
            guard isFull || !streamGoesOn else { continue }

            waiting.endName()
            eventCounts.append(count)
            chunks.append(IndexKeys.entry(key, bucket: chunks.count))
            lastPositions.append(positions[event])
            if waiting.bytes.count >= Self.writeBytes { try writeWaiting() }
            start = index + 1
            startOffset = waiting.bytes.count
        }
        try writeWaiting()
        gathered.removeAll()
        positions.removeAll(keepingCapacity: true)
        entries.removeAll(keepingCapacity: true)
    }

    /// Sorted events lie all over the memory, so each is fetched this many events before its turn.
    private static var prefetchDistance: Int { 8 }

    /// Takes the starts of events from all over, since neighbours tend to be of a kind.
    private mutating func chooseDictionary() {
        guard gathered.count > 0 else { return }
        let longest = Self.dictionaryBytes / 2
        let usual = min(gathered.bytes.count / gathered.count, longest)
        let step = max(gathered.count * usual / Self.dictionaryBytes, 1)
        for event in stride(from: 0, to: gathered.count, by: step) where dictionary.count < Self.dictionaryBytes {
            dictionary.append(gathered[event].part(from: 0, count: min(gathered[event].count, longest)))
        }
    }

    private mutating func writeWaiting() throws {
        var packed = ByteBuffer(capacity: waiting.bytes.count)
        let packedCounts = waiting.withNames {
            Compressor.ofThread().pack(each: $0[...], dictionary: dictionary.bytes, into: &packed)
        }
        var output = ByteBuffer(capacity: packed.count + 8 * packedCounts.count)
        var packedStart = 0
        for (index, packedCount) in packedCounts.enumerated() {
            let start = output.count
            output.append(u32: 0)
            output.append(varint: UInt64(eventCounts[index]))
            output.append(varint: UInt64(waiting[index].count))
            output.append(packed[packedStart..<packedStart + packedCount])
            let checksum = XXHash.checksum(output[start + 4..<output.count], seed: salt &+ UInt64(draft.size + start))
            withUnsafeBytes(of: checksum.littleEndian) { output.overwrite(at: start, with: $0) }
            packedStart += packedCount
            offsets.append(draft.size + output.count)
        }
        try write(output.bytes)
        waiting.removeAll()
        eventCounts.removeAll(keepingCapacity: true)
    }

    private func write(_ bytes: Bytes) throws {
        guard draft.size + bytes.count <= sizeLimit else { throw TooLarge() }
        try draft.append(bytes)
    }
}
