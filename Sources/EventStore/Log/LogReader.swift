/// The frames of the log as it was after one commit. It has no index, and no way to write.
struct LogReader: Sendable {
    /// Where a reader finds the log's files. All readers of one handle share it.
    final class Source: Sendable {
        let segments: SealedSegments
        let durableEnd: DurableEndFile

        init(segments: SealedSegments, durableEnd: DurableEndFile) {
            self.segments = segments
            self.durableEnd = durableEnd
        }
    }

    let active: ActiveSegment
    /// The last position that it shows. It may be before the end of `active`.
    private(set) var position: Int
    private let source: Source
    /// Read at once, so that all who use this reader agree on what has been pruned.
    private let foundPrologue: Result<Prologue?, any Error>

    init(_ active: ActiveSegment, from source: Source) {
        (self.active, self.source, position) = (active, source, active.end.position)
        foundPrologue = Result { try source.segments.prologue(before: active) }
    }

    var storeID: LogID { active.segment.header.store }
    /// The same for every cache of one shared log.
    var logID: LogID { active.segment.header.belongsToCache ? active.segment.header.sharedLog : storeID }
    var epoch: Epoch { active.end.epoch }

    func upTo(_ position: Int) -> LogReader {
        var shorter = self
        shorter.position = min(max(position, 0), self.position)
        return shorter
    }

    /// This reader, or one that shows later commits too.
    func latest() throws -> LogReader {
        try source.durableEnd.read().map { LogReader($0.active, from: source) } ?? self
    }

    /// Whether an alteration has begun or finished since this reader's last commit.
    func isOvertaken() throws -> Bool { try source.durableEnd.epoch().map { $0 > epoch } ?? false }

    /// A tombstone as the files have it now. Nil if this reader's are up to date.
    func newerTombstone(ofStream name: Bytes) throws -> Tombstone? {
        guard try epoch.isUnfinished || isOvertaken() else { return nil }
        return try source.segments.currentPrologue()?.tombstone(of: .stream, name)
    }

    func cursor() -> FrameCursor { FrameCursor(source.segments, active: active, prologue: foundPrologue) }

    func span(holding position: Int) throws -> SealedSegments.Span {
        try source.segments.span(holding: position, before: active)
    }

    /// Nil unless events have been pruned or retracted.
    func prologue() throws -> Prologue? { try foundPrologue.get() }

    /// The last pruned position, or 0.
    func prunedThrough() throws -> Int { try prologue()?.cut.point.position ?? 0 }

    /// The last position of the commit that holds an event.
    func endOfCommit(holding position: Int) throws -> Int {
        var (cursor, next) = (cursor(), position)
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

    /// Whether the log holds the commit that a cache was made from. The cache may be newer than this reader.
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

    /// The positions that an unfinished retraction is taking. Some files may still hold them, but no read shows them.
    func retracting() throws -> [Range<Int>] {
        guard epoch.isUnfinished else { return [] }
        // A repair may have taken it over. No commit comes between the two.
        return try alterations(whenEndWas: active.end.position..<active.end.position + 1).compactMap {
            if case .retract(let last) = $0.job { $0.from..<last + 1 } else { nil }
        }
    }

    /// The alterations that began while the log ended at one of these positions, oldest first. Those that began among
    /// pruned events are forgotten.
    func alterations(whenEndWas ends: Range<Int> = 0..<Int.max) throws -> [Alteration] {
        guard epoch > .first else { return [] }
        var (found, next) = ([Alteration](), max(ends.lowerBound, (try? prunedThrough()) ?? 0) + 1)
        var epochs: Set<Int> = []
        while next <= ends.upperBound {
            let span = try span(holding: next)
            // Each begins a segment, so only the frames before a segment's first event need reading.
            var (window, offset) = (span.segment.window(limit: span.limit), SegmentHeader.size)
            window.expect(1024)
            while let header = try window.header(at: offset), header.kind != .events {
                if header.kind.isIntent, ends.contains(header.first - 1),
                    let alteration = Alteration(try window.frame(header, at: offset, withPayload: true))
                {
                    // A prune that met a full disk may have stated its intent twice. And a segment comes up again if the
                    // next one has just been merged into it.
                    if epochs.insert(alteration.epoch.number).inserted { found.append(alteration) }
                }
                offset += header.frameSize
            }
            if span.segment === active.segment { break }
            next = span.last + 1
        }
        return found
    }
}
