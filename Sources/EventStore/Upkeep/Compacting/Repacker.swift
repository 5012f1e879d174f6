/// Gathers the events of frames into full blocks of a new segment. Positions, ids, times and commits stay as they are.
final class Repacker {
    private let emit: (Frame) throws -> Void
    private let layout: BlockLayout
    private let batch = EventBatch()
    private var first = 0
    private var versions: [Int] = []
    private var commits: [Commit] = []
    private var continuesCommit = false
    private var leavesCommitOpen = false

    init(allowing layout: BlockLayout = .compact, into emit: @escaping (Frame) throws -> Void) {
        self.layout = layout
        self.emit = emit
    }

    func add(_ block: Block, _ header: FrameHeader, rows given: Range<Int>? = nil) throws {
        let rows = given ?? 0..<block.count
        let numbers =
            block.envelope.commitNumber(at: rows.lowerBound)...block.envelope.commitNumber(at: rows.upperBound - 1)
        var table = numbers.map { block.envelope.commit(numbered: $0) }
        if given != nil {
            for (index, number) in numbers.enumerated() {
                table[index].count = rows.count { block.envelope.commitNumber(at: $0) == number }
            }
        }
        let continues = header.continuesCommit && rows.lowerBound == 0
        if commits.isEmpty {
            first = block.first + rows.lowerBound
            continuesCommit = continues
        } else if continues && leavesCommitOpen && table[0].isLike(commits[commits.count - 1]) {
            // The frames of a replica's message are all joined, even where one of its commits ends.
            commits[commits.count - 1].count += table.removeFirst().count
        }
        commits += table
        leavesCommitOpen = header.leavesCommitOpen && rows.upperBound == block.count
        for row in rows {
            batch.append(block, row: row)
            versions.append(block.version(at: row))
        }
        if batch.byteCount >= 1 << 20 { try flush() }
    }

    /// Passes on as much of a frame as lies at these positions. One without positions counts as lying at its first.
    func keep(_ positions: Range<Int>, of frame: Frame) throws {
        let header = frame.header
        let kept = (header.first..<header.last + 1).clamped(to: positions)
        if kept.count == header.count {
            if positions.contains(header.first) { try copy(frame) }
        } else if header.kind == .events, !kept.isEmpty {
            try add(Block(whole: frame), header, rows: kept.lowerBound - header.first..<kept.upperBound - header.first)
        } else if !kept.isEmpty {
            try copy(frame.narrowed(to: kept))
        }
    }

    /// Passes a frame on unchanged, after all that was added before it.
    func copy(_ frame: Frame) throws {
        try flush()
        try emit(frame)
    }

    func flush() throws {
        guard batch.count > 0 else { return }
        let placement = Placement(
            batch: batch, first: first, versions: versions, commits: commits,
            continuesCommit: continuesCommit, leavesCommitOpen: leavesCommitOpen)
        for frame in placement.frames(effort: .thorough, allowing: layout) {
            // These frames are about to replace the only copy.
            precondition(readsBack(frame, from: frame.header.first - placement.first), "a repacked block differs")
            try emit(frame)
        }
        batch.removeAll()
        versions = []
        commits = []
    }

    private func readsBack(_ frame: Frame, from start: Int) -> Bool {
        guard let block = try? Block(whole: frame) else { return false }
        return (0..<block.count).allSatisfy { row in
            let index = start + row
            return sameBytes(block.data(at: row), batch.data(at: index)) && block.version(at: row) == versions[index]
                && sameBytes(block.stream(at: row), batch.stream(at: index))
                && sameBytes(block.type(at: row), batch.type(at: index))
                && block.envelope.withGivenID(at: row) { sameBytes($0, batch.id(of: batch.rows[index])) }
                && block.time(at: row) == batch.rows[index].time
        }
    }
}

extension Segment {
    /// Fills a draft through a repacker, and seals it as this sealed segment is.
    func rewrite(into draft: SegmentDraft, through last: Int, _ treat: (Frame, Repacker) throws -> Void) throws {
        let repacker = Repacker(into: draft.append)
        guard let seal = try forEachFrame(through: last, { try treat($0, repacker) }) else {
            preconditionFailure("without a limit, the walk ends at a seal or throws")
        }
        try repacker.flush()
        try draft.seal(nextID: seal.nextID)
    }
}
