/// Drafts a log's first segment anew, with another prologue.
///
/// The draft stands in for every segment that the cut reaches, and holds what is left of the last of them. So one rename
/// changes the tombstones, the base states and the first position together.
struct FirstSegment {
    var log: LogReader
    /// The positions that are to leave tombstones.
    let going: Range<Int>
    /// If not, they are being retracted, and the cut stays where it is.
    let isPruning: Bool
    let bases: [BaseState]

    private var tombstones: TombstoneWriter { TombstoneWriter(log: log, going: going, isPruning: isPruning) }
    private var cut: Int { get throws { try isPruning ? going.upperBound - 1 : log.prunedThrough() } }

    /// About the size of the draft, found without writing it.
    func byteCount() throws -> Int {
        var bytes = bases.reduce(0) { $0 + $1.frame.header.frameSize }
        _ = try tombstones.write { bytes += $0.header.frameSize }
        guard case let next = try cut + 1, next <= log.position, case let rest = try log.span(holding: next),
            rest.segment.first < next || next == 1
        else { return bytes }
        var cursor = log.cursor()
        let straddling = try cursor.frame(holding: next, withPayload: false).frame.header
        return bytes + straddling.frameSize + rest.limit - cursor.offset
    }

    /// The log's active segment must begin after the cut.
    func draft(in folder: Folder) throws -> SegmentDraft {
        let cut = try cut
        var header = try log.span(holding: 1).segment.nextGeneration
        header.features.formUnion(log.active.segment.header.features)
        let draft = try SegmentDraft(header, in: folder)

        // Tombstones that a repair has lost stay lost, so one more is claimed than there are.
        let missing = try log.prologue()?.hasEveryTombstone == false ? 1 : 0
        let frames = try tombstones.write(to: draft.append) + missing
        for base in bases { try draft.append(base.frame) }
        try draft.appendGap(through: cut, Cut(point: log.historyPoint(at: cut), tombstoneFrames: frames).frame)

        let rest = try log.span(holding: cut + 1)
        if rest.segment.first == cut + 1, cut > 0 {
            try draft.seal(nextID: rest.segment.header.id)
        } else {
            try rest.segment.rewrite(into: draft, through: rest.last) { frame, repacker in
                if !frame.header.kind.isInPrologue { try repacker.keep(cut + 1..<Int.max, of: frame) }
            }
        }
        return draft
    }
}
