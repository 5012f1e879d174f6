/// What a retraction did.
public struct Retraction: Hashable, Sendable {
    /// How many events were removed.
    public let retracted: Int
}

/// Removes a range of events as if they had never come. Writers wait meanwhile.
struct Retractor {
    let gate: WriteGate
    let alterer: Alterer
    let context: ViewContext
    let positions: ClosedRange<Int>

    private var folder: Folder { gate.log.folder }

    /// How many events it would remove now.
    func preview(check: (LogView) throws -> Void) throws -> Int {
        try count(in: LogView(log: gate.log.reader(), context: context), check: check)
    }

    /// `check` runs under the lock first, and may refuse by throwing.
    func retract(progress: ProgressHandler, check: (LogView) throws -> Void) throws -> Int {
        try gate.withWriter { writer in
            gate.log.closeSealedSegments()
            let log = gate.log.reader(at: writer.active)
            let count = try count(in: LogView(log: log, context: context, isUnderLock: true), check: check)
            guard count > 0 else {
                try alterer.removeStrayCopies(with: writer)
                return 0
            }
            let intent = Alteration(
                from: positions.lowerBound, through: log.position, epoch: log.epoch.nextBeginning,
                job: .retract(through: positions.upperBound))
            let oldest = SegmentPlace(try log.span(holding: 1))
            let events = try RetractedEvents(of: intent, in: log)
            // The first segment grows by a tombstone for each stream, and stays so while the others are rewritten.
            let grown = try events.firstSegment(of: log).byteCount()
            let largest = events.places.map { $0.first == 1 ? grown : $0.bytes }.max() ?? 0
            try folder.requireRoom(toRewrite: [grown, grown - oldest.bytes + largest], for: "The retraction")
            try alterer.prepare(toRewrite: [oldest] + events.places, for: "The retraction", writer)
            try alterer.begin(intent, with: writer)
            try alterer.finish(intent, with: writer, progress: progress)
            return count
        }
    }

    private func count(in view: LogView, check: (LogView) throws -> Void) throws -> Int {
        try view.log.active.requireRemovals(to: "retract", path: folder.path)
        let (first, last) = (positions.lowerBound, positions.upperBound)
        guard first >= 1, last <= view.position else {
            throw EventStoreError(
                .invalidInput,
                "The log has positions 1 to \(view.position), not \(first) to \(last). Nothing was retracted.")
        }
        guard try first >= view.firstPosition else {
            throw EventStoreError(
                .pruned, "Positions before \(try view.firstPosition) have been pruned, and cannot be retracted.")
        }
        for edge in [first - 1, last] {
            guard case let before = try view.endOfWholeCascades(through: edge), before != edge else { continue }
            let end = try before + 1 + view.events(.all.after(before).limit(1))[0].cascadeCount
            throw EventStoreError(
                .invalidInput,
                "That would split the cascade at positions \(before + 1) to \(end). Take all of it or none. "
                    + "Nothing was retracted.")
        }
        try check(view)
        var (scan, count) = (view.scan(.all.after(first - 1).through(last), payloads: false), 0)
        while let run = try scan.next() { count += run.count }
        return count
    }
}

/// The events that a retraction concerns and that are still there.
struct RetractedEvents {
    /// The segments that hold them.
    private(set) var places: [SegmentPlace] = []
    private let positions: Range<Int>

    init(of intent: Alteration, in log: LogReader) throws {
        guard case .retract(let last) = intent.job else { preconditionFailure("not a retraction") }
        let first = max(intent.from, try log.prunedThrough() + 1)
        positions = first..<max(last + 1, first)
        var (cursor, next) = (log.cursor(), first)
        while next <= last {
            let header = try cursor.frame(holding: next, withPayload: false).frame.header
            if header.kind == .events { places.append(SegmentPlace(try log.span(holding: next))) }
            next = max(header.last, places.last?.last ?? 0) + 1
        }
    }

    /// Records their streams' versions, so that none is used again. This must be durable before any of them goes.
    func leaveTombstones(in log: LogReader, folder: Folder) throws {
        guard !places.isEmpty else { return }
        try firstSegment(of: log).draft(in: folder).publish()
    }

    func firstSegment(of log: LogReader) throws -> FirstSegment {
        FirstSegment(log: log, going: positions, isPruning: false, bases: try log.prologue()?.baseStates() ?? [])
    }

    /// Replaces each segment, which must be sealed, by a copy with a gap where they were.
    func removeFromSegments(in folder: Folder, progress: ProgressHandler) throws {
        for (done, place) in places.enumerated() {
            let segment = try place.open(in: folder)
            let draft = try SegmentDraft(segment.nextGeneration, in: folder)
            // Blocks that go one after another become one gap.
            var (commits, gapEnd) = (RetractedCommits(), 0)
            func closeGap(_ repacker: Repacker) throws {
                try repacker.flush()
                try draft.appendGap(through: gapEnd, exchange(&commits, with: RetractedCommits()).frame)
            }
            try segment.rewrite(into: draft, through: place.last) { frame, repacker in
                let (first, next) = (frame.header.first, frame.header.last + 1)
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
