/// The body of a frame that stands in for retracted positions: which commits stood there.
///
/// A checkpoint or a cursor at one of those positions can then still tell this history from a restored one.
struct RetractedCommits {
    private static var perFrame: Int { 4096 }

    /// In order. The first may begin before the frame does, and the last may end after it.
    private var commits: [(last: Int, identity: UInt64)] = []
    /// In a message of a shared log, and so in the caches that have taken it, the number of that message. Otherwise 0.
    var sequence = 0

    init() {}

    /// Nil if the frame is not intact.
    init?(_ frame: Frame) {
        let parsed = frame.parseBody { reader in
            var commits: [(last: Int, identity: UInt64)] = []
            while reader.rest.count > 8 { commits.append((try reader.u64(), try reader.read())) }
            return (commits, reader.rest.isEmpty ? 0 : try reader.u64())
        }
        guard let parsed else { return nil }
        (commits, sequence) = parsed
    }

    var isFull: Bool { commits.count >= Self.perFrame }

    /// Adds the commits of a block's events at these positions.
    mutating func add(_ positions: Range<Int>, of block: Block) {
        for position in positions {
            let identity = block.commit(at: position - block.first).identity
            if commits.last?.identity == identity { commits.removeLast() }
            commits.append((position, identity))
        }
    }

    mutating func add(commit identity: UInt64, through last: Int) { commits.append((last, identity)) }

    /// The commit that stood at a position.
    func commit(at position: Int) -> (last: Int, identity: UInt64)? { commits.first { $0.last >= position } }

    func historyPoint(at position: Int) -> HistoryPoint {
        commit(at: position).map { HistoryPoint(position: position, commit: $0.identity) } ?? .lost(at: position)
    }

    func frame(for positions: Range<Int>) -> Frame {
        Frame(.retracted, first: positions.lowerBound, count: positions.count) { body in
            for commit in commits {
                body.append(u64: commit.last)
                body.append(littleEndian: commit.identity)
            }
            if sequence > 0 { body.append(u64: sequence) }
        }
    }
}
