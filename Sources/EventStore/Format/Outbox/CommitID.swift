/// Names a commit of a replica for good, wherever it comes to stand: its seed, and its positions when it was first written.
struct CommitID: Hashable, Sendable {
    let seed: Int
    let positions: Range<Int>

    func write(to output: inout ByteBuffer) {
        output.append(u64: seed)
        output.append(u64: positions.lowerBound)
        output.append(u64: positions.count)
    }
}

extension CommitID {
    init(_ reader: inout ByteReader) throws(Malformed) {
        let seed = try reader.u64()
        let first = try reader.u64()
        self.init(seed: seed, positions: first..<first + (try reader.u64()))
    }
}

/// A set of those. The commits that one handle wrote in a row take one entry.
struct CommitIDs: Sendable {
    private var positions: [Int: RangeSet<Int>] = [:]

    var isEmpty: Bool { positions.isEmpty }

    func contains(_ id: CommitID) -> Bool { positions[id.seed]?.contains(id.positions.lowerBound) == true }

    mutating func insert(_ id: CommitID) { positions[id.seed, default: RangeSet()].insert(contentsOf: id.positions) }

    mutating func formUnion(_ other: CommitIDs) { positions.merge(other.positions) { $0.union($1) } }

    func write(to output: inout ByteBuffer) {
        for (seed, set) in positions.sorted(by: { $0.key < $1.key }) {
            for range in set.ranges { CommitID(seed: seed, positions: range).write(to: &output) }
        }
    }
}

extension CommitIDs {
    /// Reads all that is left.
    init(_ reader: inout ByteReader) throws(Malformed) {
        while !reader.rest.isEmpty { insert(try CommitID(&reader)) }
    }
}
