/// The body of a frame that stands in for retracted positions: which commits stood there.
///
/// A checkpoint or a cursor at one of those positions can then still tell this history from a restored one.
struct RetractedCommits {
    private static var perFrame: Int { 4096 }

    /// In order. The first may begin before the frame does, and the last may end after it.
    private var commits: [(last: Int, identity: UInt64)] = []

    init() {}

    /// Nil if the frame is not intact.
    init?(_ frame: Frame) {
        let parsed = frame.parseBody { reader in
            var commits: [(last: Int, identity: UInt64)] = []
            while !reader.rest.isEmpty { commits.append((try reader.u64(), try reader.read())) }
            return commits
        }
        guard let parsed else { return nil }
        commits = parsed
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

    func historyPoint(at position: Int) -> HistoryPoint {
        commits.first { $0.last >= position }.map { HistoryPoint(position: position, commit: $0.identity) }
            ?? .lost(at: position)
    }

    func frame(for positions: Range<Int>) -> Frame {
        Frame(.retracted, first: positions.lowerBound, count: positions.count) { body in
            for commit in commits {
                body.append(u64: commit.last)
                body.append(littleEndian: commit.identity)
            }
        }
    }
}
