/// The events that a retraction concerns and that are still there.
struct RetractedEvents {
    /// The segments that hold them.
    private(set) var places: [SegmentPlace] = []
    private let positions: Range<Int>

    init(of intent: Alteration, in log: LogReader) throws {
        guard case .retract(let last) = intent.job else { preconditionFailure("not a retraction") }
        let first = max(intent.from, try log.prunedThrough() + 1)
        positions = first..<max(last + 1, first)
        var cursor = log.cursor()
        var next = first
        while next <= last {
            let header = try cursor.frame(holding: next, withPayload: false).frame.header
            if header.kind == .events { places.append(SegmentPlace(try log.span(holding: next))) }
            next = max(header.last, places.last?.last ?? 0) + 1
        }
    }

    /// Records their streams' versions, so that none is used again. This must be durable before any of them goes.
    func leaveTombstones(in log: LogReader) throws {
        guard !places.isEmpty else { return }
        try firstSegment(of: log).draft(in: log).publish()
    }

    func firstSegment(of log: LogReader) throws -> FirstSegment {
        try FirstSegment(in: log, retracting: positions)
    }

    /// Replaces each segment, which must be sealed, by a copy with a gap where they were.
    func removeFromSegments(in folder: Folder, progress: ProgressHandler) throws {
        for (done, place) in places.enumerated() {
            let segment = try place.open(in: folder)
            let draft = try SegmentDraft(segment.nextGeneration, in: folder)
            // Blocks that go one after another become one gap.
            var commits = RetractedCommits()
            var gapEnd = 0
            func closeGap(_ repacker: Repacker) throws {
                try repacker.flush()
                try draft.appendGap(through: gapEnd, exchange(&commits, with: RetractedCommits()).frame)
            }
            try segment.rewrite(into: draft, through: place.last) { frame, repacker in
                let first = frame.header.first
                let next = frame.header.last + 1
                guard frame.header.kind == .events, (first..<next).overlaps(positions) else {
                    try closeGap(repacker)
                    return try repacker.copy(frame)
                }
                try repacker.keep(0..<positions.lowerBound, of: frame)
                commits.add(positions.clamped(to: first..<next), of: try Block(envelopeOf: frame))
                gapEnd = min(next, positions.upperBound) - 1
                if next >= positions.upperBound || next > place.last || commits.isFull { try closeGap(repacker) }
                try repacker.keep(positions.upperBound..<Int.max, of: frame)
            }
            try draft.publish()
            progress(Double(done + 1) / Double(places.count))
        }
    }
}
