/// The frames of the log as it was after one commit. It has no index, and no way to write.
///
/// It shows that one moment, or throws once an alteration has overtaken it. `OpenLog.read` then starts again.
struct LogReader: Sendable {
    let active: ActiveSegment
    /// The last position that it shows. It may be before the end of `active`.
    private(set) var position: Int
    let files: LogFiles
    let segments: SealedSegments
    /// On a replica, what it shows in place of everything after the tail's base.
    private(set) var tail: WaitingTail?
    /// Read at once, so that all who use this reader agree on what has been pruned.
    private let foundPrologue: Result<Prologue?, any Error>

    init(_ active: ActiveSegment, from files: LogFiles) {
        let segments = files.segments(at: active.end.epoch)
        self.active = active
        self.files = files
        self.segments = segments
        position = active.end.position
        foundPrologue = Result { try segments.prologue(before: active) }
    }

    var storeID: LogID { active.segment.header.store }
    var logID: LogID { active.segment.header.logID }
    var epoch: Epoch { active.end.epoch }

    func upTo(_ position: Int) -> LogReader {
        var shorter = self
        shorter.position = min(max(position, 0), self.position)
        return shorter
    }

    /// Undoes `upTo`.
    var whole: LogReader {
        var longer = self
        longer.position = lastPosition
        return longer
    }

    func followed(by tail: WaitingTail) -> LogReader {
        var longer = self
        longer.tail = tail
        return longer.whole
    }

    /// Without the events that wait in an outbox.
    var confirmed: LogReader {
        var shorter = upTo(confirmedPosition)
        shorter.tail = nil
        return shorter
    }

    /// This reader, or one that shows later commits too.
    func latest() throws -> LogReader {
        try files.durableEnd.read().map { LogReader($0.active, from: files) } ?? self
    }

    /// Whether an alteration has begun or finished since this reader's last commit.
    func isOvertaken() throws -> Bool { try files.durableEnd.epoch().map { $0 > epoch } ?? false }

    /// Whether a read may have failed only because the log changed under it. Files that have gone look like damage. If it cannot tell, the
    /// next try will.
    func mayBlameAlteration(for error: any Error) -> Bool {
        guard let kind = (error as? EventStoreError)?.kind else { return false }
        return kind == .overtaken
            || (kind == .damaged || kind == .pruned) && (epoch.isUnfinished || (try? isOvertaken()) != false)
    }

    /// Opens the sealed segments now, so that a later alteration need not disturb this reader.
    func holdFiles() throws { try segments.openAll(before: active) }

    /// A tombstone as the files have it now. Nil if this reader's are up to date.
    func newerTombstone(ofStream name: Bytes) throws -> Tombstone? {
        guard try epoch.isUnfinished || isOvertaken() else { return nil }
        return try segments.currentPrologue()?.tombstone(of: .stream, name)
    }

    func cursor() -> FrameCursor { FrameCursor(segments, active: active, prologue: foundPrologue, tail: tail) }

    func span(holding position: Int) throws -> SealedSegments.Span {
        try segments.span(holding: position, before: active)
    }

    /// Nil unless events have been pruned or retracted.
    func prologue() throws -> Prologue? { try foundPrologue.get() }

    /// The last pruned position, or 0.
    func prunedThrough() throws -> Int { try prologue()?.cut.point.position ?? 0 }

    /// The last position of the commit that holds an event.
    func endOfCommit(holding position: Int) throws -> Int {
        var cursor = cursor()
        var next = position
        while next <= self.position {
            let (frame, segment) = try cursor.frame(holding: next, withPayload: false)
            guard frame.header.kind == .events else { break }
            guard let block = try? Block(envelopeOf: frame) else { throw segment.damage(in: frame.header) }
            let commit = block.envelope.commitNumber(at: next - block.first)
            next = block.first + (0..<block.count).partitionPoint { block.envelope.commitNumber(at: $0) > commit }
            guard next > block.last, frame.header.leavesCommitOpen else { break }
        }
        return max(next - 1, position)
    }

    func historyPoint(at position: Int) throws -> HistoryPoint {
        guard position > 0 else { return .start }
        if let tail, position > tail.base { return try tail.historyPoint(at: position) }
        if let cut = try? prologue()?.cut.point, position == cut.position { return cut }
        var cursor = cursor()
        let (frame, segment) = try cursor.frame(holding: position, withPayload: false)
        let point: HistoryPoint? =
            switch frame.header.kind {
            case .events: (try? Block(envelopeOf: frame))?.historyPoint(at: position - frame.header.first)
            case .retracted: RetractedCommits(frame)?.historyPoint(at: position)
            default: .lost(at: position)
            }
        guard let point else { throw segment.damage(in: frame.header) }
        return point
    }

    /// Whether the log holds the commit at which an index or an archive ends. That may be newer than this reader.
    func confirms(_ point: HistoryPoint) throws -> Bool {
        let log = point.position <= active.end.position ? self : try latest()
        guard point.position <= log.active.end.position else { return false }
        guard point.position > 0, point == .lost(at: point.position) else {
            return try log.historyPoint(at: point.position) == point
        }
        // An index that ends in a gap names no commit, so that it cannot pass for one of a log that has those events.
        var cursor = log.cursor()
        return try cursor.block(holding: point.position, withPayload: false) == nil
    }
}
