/// Hashes what can be looked up. An index entry is such a hash above the number of a bucket of 64 positions.
///
/// Hashes collide and buckets are coarse, so the index only says where to look. The envelopes there decide.
struct IndexKeys {
    typealias Key = UInt32

    static var bucketBits: Int { 6 }

    /// From the store's id, so that no one input collides in every store.
    private let seed: UInt64

    init(store: LogID) { seed = store.low }

    static func entry(_ key: Key, bucket: Int) -> UInt64 { UInt64(key) << 32 | UInt64(bucket) }
    static func key(of entry: UInt64) -> Key { Key(truncatingIfNeeded: entry &>> 32) }
    static func bucket(of entry: UInt64) -> Int { Int(entry & 0xFFFF_FFFF) }
    static func bucket(holding position: Int) -> Int { position >> bucketBits }
    static func positions(in bucket: Int) -> Range<Int> { bucket << bucketBits..<(bucket + 1) << bucketBits }

    func stream(_ name: Bytes) -> Key { XXHash.checksum(name, seed: seed) }
    func type(_ name: Bytes) -> Key { XXHash.checksum(name, seed: seed &+ 1) }
    func tag(_ name: Bytes) -> Key { XXHash.checksum(name, seed: seed &+ 2) }
    func id(_ id: Bytes, stream: Key) -> Key { XXHash.checksum(id, seed: seed ^ UInt64(stream) << 8) }

    /// The key of each event's id, or 0 if it was given none.
    func ids(of batch: EventBatch) -> [Key] {
        batch.rows.map { $0.idCount == 0 ? 0 : id(batch.id(of: $0), stream: stream(batch.stream(of: $0))) }
    }

    /// The key of a name's start, up to its first separator: `account-` of `account-7`.
    func category(_ name: Bytes) -> Key? { categories(of: [name])[0] }

    private static func categoryName(in name: Bytes) -> Bytes? {
        let end = name.firstIndex { $0 == 0x2D || $0 == 0x2E || $0 == 0x2F || $0 == 0x3A || $0 == 0x5F }
        return end.map { name.part(from: 0, count: $0 + 1) }
    }

    /// Neighbours mostly share their category, which then needs no finding or hashing.
    private func categories(of names: [Bytes]) -> [Key?] {
        var last: (name: Bytes, key: Key)?
        return names.map { name in
            if let last, name.count >= last.name.count,
                name.part(from: 0, count: last.name.count).hasSameBytes(as: last.name)
            {
                return last.key
            }
            last = Self.categoryName(in: name).map { ($0, XXHash.checksum($0, seed: seed &+ 3)) }
            return last?.key
        }
    }

    /// The entries of some of a block's events, in their order.
    func entries(of block: Block, rows: Range<Int>) -> [UInt64] {
        let envelope = block.envelope
        var entries: [UInt64] = []
        entries.reserveCapacity(2 * rows.count + 2)
        let streamNames = (0..<envelope.streamCount).map { envelope.stream(numbered: $0) }
        let streams = streamNames.map(stream)
        let categories = categories(of: streamNames)
        var seenStreams = Sightings(count: envelope.streamCount)
        var seenTypes = Sightings(count: envelope.labelCount)
        var seenTags = Sightings(count: envelope.tagNameCount)
        var lastCategory: UInt64?
        for row in rows {
            let bucket = Self.bucket(holding: block.first + row)
            let streamNumber = envelope.streams[row]
            let typeNumber = envelope.types[row]
            if seenStreams.isFirst(streamNumber, in: bucket) {
                entries.append(Self.entry(streams[streamNumber], bucket: bucket))
                if let key = categories[streamNumber], case let entry = Self.entry(key, bucket: bucket),
                    exchange(&lastCategory, with: entry) != entry
                {
                    entries.append(entry)
                }
            }
            if seenTypes.isFirst(typeNumber, in: bucket) {
                entries.append(Self.entry(type(envelope.label(numbered: typeNumber)), bucket: bucket))
            }
            for index in 0..<envelope.tagCounts[row] {
                let number = envelope.tags[envelope.tagStarts[row] + index]
                if seenTags.isFirst(number, in: bucket) {
                    entries.append(Self.entry(tag(envelope.tag(numbered: number)), bucket: bucket))
                }
            }
            if envelope.hasGivenID(at: row) {
                let key = envelope.withGivenID(at: row) { id($0, stream: streams[streamNumber]) }
                entries.append(Self.entry(key, bucket: bucket))
            }
        }
        return entries
    }
}

/// The bucket in which each of a block's names was last seen, which spares most rows any hashing.
private struct Sightings {
    private var buckets: [Int]

    init(count: Int) { buckets = Array(repeating: -1, count: count) }

    @inline(__always) mutating func isFirst(_ name: Int, in bucket: Int) -> Bool {
        exchange(&buckets[name], with: bucket) != bucket
    }
}

extension [UInt64] {
    /// A radix sort on the upper half of each entry. Entries with equal keys stay in their order.
    func sortedByKey() -> [UInt64] {
        var source = self
        var target = self
        for shift: UInt64 in [32, 43, 54] {
            var starts = [Int](repeating: 0, count: 2049)
            for entry in source { starts[Int(entry &>> shift & 2047) + 1] += 1 }
            for digit in 1..<starts.count { starts[digit] += starts[digit - 1] }
            for entry in source {
                let digit = Int(entry &>> shift & 2047)
                target[starts[digit]] = entry
                starts[digit] += 1
            }
            swap(&source, &target)
        }
        return source
    }
}
