/// A file that holds the events of one stretch of positions again, sorted by stream. ``StreamCopyWriter`` writes it.
///
/// | part | holds |
/// | --- | --- |
/// | heading | the checkpoint, as in any cache file, and a random salt for the checksums that follow |
/// | chunks | each some events of one stream: a checksum, their number and their size, and an LZ4 block |
/// | directory | the chunks' shared LZ4 dictionary, and four columns that find each chunk by its stream's key |
/// | end | the directory's checksum and its size |
///
/// The directory stays in memory, so a chunk costs one read, and a stream that has no events here costs none.
/// Sendable because nothing changes once it is open.
final class StreamCopy: @unchecked Sendable {
    struct Chunk {
        let copy: StreamCopy
        /// It holds all of the stream's events at these positions.
        let positions: Range<Int>
        fileprivate let offset: Int
        let storedCount: Int
    }

    static var suffix: String { ".copy" }
    /// Raise the number whenever the layout changes.
    static var key: String { "streams 1" }
    /// What ``CacheFiles`` puts around a salt under that key.
    static var headingSize: Int { 89 }
    static var endSize: Int { 12 }
    /// The most events in a chunk.
    static var chunkEvents: Int { 1024 }

    static func fileName(first: Int) -> String { "streams.\(first)\(suffix)" }

    let positions: Range<Int>
    /// It also tells this file from any other of its name.
    let salt: UInt64
    private let folder: Folder
    private let spelling: CopiedEvents
    private let dictionary: Bytes
    private let chunkCount: Int
    /// In order. The chunks of one key are in the order of the log.
    private let keys: Column
    private let lastPositions: Column
    private let offsets: Column
    private let storedCounts: Column
    /// The columns and the dictionary point into this.
    private let directory: SharedBytes

    /// Opens the copy that starts at `first`. Throws unless it is intact and describes this log as it is.
    init(
        first: Int, among files: CacheFiles, for log: LogReader, unless isUnwanted: (Range<Int>, _ salt: UInt64) -> Bool
    )
        throws
    {
        let name = Self.fileName(first: first)
        let file = try files.folder.open(name, for: .reading)
        guard let heading = files.load(Self.headingSize, from: file, named: name, key: Self.key, for: log),
            heading.checkpoint.position >= first
        else { throw Malformed() }
        var reader = ByteReader(heading.content)
        let salt: UInt64 = try withExtendedLifetime(heading) { try reader.read() }
        let positions = first..<heading.checkpoint.position + 1
        guard !isUnwanted(positions, salt), try log.standing(of: heading.checkpoint).goesOn else { throw Malformed() }

        let (directory, chunksEnd) = try Self.readDirectory(of: file, salt: salt)
        reader = ByteReader(directory.buffer.bytes)
        spelling = try CopiedEvents(&reader)
        dictionary = try reader.bytes(reader.u32())
        chunkCount = try reader.count(atMost: positions.count)
        keys = try Column(&reader, count: chunkCount, within: 0..<1 << 32)
        lastPositions = try Column(&reader, count: chunkCount, within: positions)
        offsets = try Column(&reader, count: chunkCount, within: 0..<chunksEnd)
        storedCounts = try Column(&reader, count: chunkCount, within: 0..<chunksEnd)
        guard chunkCount > 0, reader.rest.count == Column.padding else { throw Malformed() }
        self.positions = positions
        self.salt = salt
        self.directory = directory
        folder = files.folder
    }

    private static func readDirectory(of file: any File, salt: UInt64) throws -> (SharedBytes, offset: Int) {
        let end = try file.status().size - endSize
        guard end > headingSize else { throw Malformed() }
        let (checksum, size): (UInt32, Int) = try file.withBytes(endSize, at: end) { bytes in
            var reader = ByteReader(bytes)
            return (try reader.read(), try reader.u64())
        }
        guard size <= end else { throw Malformed() }
        let directory = SharedBytes(capacity: size)
        try file.read(size, at: end - size, into: &directory.buffer)
        guard XXHash.checksum(directory.buffer.bytes, seed: salt) == checksum else { throw Malformed() }
        return (directory, end - size)
    }

    var byteCount: Int { directory.buffer.count }

    /// Adds, in the order of the log, the chunks that may have events of the stream at these positions.
    func addChunks(of key: IndexKeys.Key, at wanted: Range<Int>, to chunks: inout [Chunk]) {
        var start = positions.lowerBound
        var index = firstChunk(atOrAbove: Int(key))
        while index < chunkCount, keys[index] == key, start < wanted.upperBound {
            let end = max(lastPositions[index] + 1, start)
            if end > wanted.lowerBound {
                chunks.append(
                    Chunk(copy: self, positions: start..<end, offset: offsets[index], storedCount: storedCounts[index]))
            }
            start = end
            index += 1
        }
    }

    /// Keys are hashes, and so are spread evenly. A few guesses come near, with fewer waits for memory than bisecting has.
    private func firstChunk(atOrAbove key: Int) -> Int {
        var guess = (key * chunkCount) >> 32
        for _ in 0..<2 { guess = min(max(guess + ((key - keys[guess]) * chunkCount) >> 32, 0), chunkCount - 1) }
        let near = max(guess - Self.guessError, 0)..<min(guess + Self.guessError, chunkCount)
        let startsBelow = near.lowerBound == 0 || keys[near.lowerBound] < key
        let endsAbove = near.upperBound == chunkCount || keys[near.upperBound] >= key
        return (startsBelow && endsAbove ? near : 0..<chunkCount).partitionPoint { keys[$0] >= key }
    }

    /// How many chunks the last guess may be off by, for all but a few keys.
    private static var guessError: Int { 16 }

    /// Reads, checks and unpacks one of its chunks.
    func events(in chunk: Chunk, for log: LogReader) throws -> LooseEvents {
        let first = positions.lowerBound
        let file = try log.segments.copy(from: first, version: salt) {
            try folder.open(Self.fileName(first: first), for: .reading)
        }
        return try Scratch.with(chunk.storedCount) { room in
            var reader = ByteReader(Bytes(room).part(from: 0, count: try file.read(into: room, at: chunk.offset)))
            let checksum: UInt32 = try reader.read()
            guard checksum == XXHash.checksum(reader.rest, seed: salt &+ UInt64(chunk.offset)) else {
                throw Malformed()
            }
            let count = try reader.count(atMost: Self.chunkEvents)
            let rawCount = try reader.count(atMost: 4 * Limits.eventBytes)

            var memory = ByteBuffer(capacity: dictionary.count + rawCount)
            memory.append(dictionary)
            try memory.append(atMost: rawCount) { target in
                try Codec.unpack(reader.rest, into: target, dictionaryCount: dictionary.count)
                return rawCount
            }
            return try spelling.read(count, in: memory, from: dictionary.count)
        }
    }
}
