/// What the log keeps about a commit. A repack keeps all of it.
struct Commit: Equatable {
    static var seeds: Range<Int> { 0..<1 << 48 }

    /// Its events. In a block's table, only those within that block.
    var count: Int
    var recorded: Timestamp
    /// Random, so that two copies of a store never generate the same id for different events.
    var seed: Int
    /// Its message's number in the shared log, or 0.
    var sequence = 0

    /// What makes this commit's events differ from any others that could stand at their positions.
    var identity: UInt64 { XXHash.hash(UInt64(bitPattern: recorded.microseconds), seed: UInt64(seed)) }

    /// Whether the two could be pieces of one commit.
    func isLike(_ other: Commit) -> Bool { (recorded, seed, sequence) == (other.recorded, other.seed, other.sequence) }

    func fingerprint(at position: Int) -> UInt64 { HistoryPoint(position: position, commit: identity).fingerprint }
}

/// A position and its commit. Caches and cursors name one, so that they notice a log with another history.
struct HistoryPoint: Hashable {
    static let start = HistoryPoint(position: 0, fingerprint: 0)

    let position: Int
    let fingerprint: UInt64
}

extension HistoryPoint {
    /// A position that is lost or pruned has no commit.
    static func lost(at position: Int) -> HistoryPoint { HistoryPoint(position: position, fingerprint: 0) }

    init(position: Int, commit identity: UInt64) {
        self.init(position: position, fingerprint: XXHash.hash(UInt64(position), seed: identity))
    }

    init(_ reader: inout ByteReader) throws(Malformed) {
        self.init(position: try reader.u64(), fingerprint: try reader.read())
    }

    func write(to output: inout ByteBuffer) {
        output.append(u64: position)
        output.append(littleEndian: fingerprint)
    }
}
