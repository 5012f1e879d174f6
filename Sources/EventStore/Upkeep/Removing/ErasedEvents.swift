/// The events that an erase concerns and that still have their content.
struct ErasedEvents {
    /// With `from` set to the first of them.
    private(set) var intent: Alteration
    private(set) var outcome = Erasure()
    /// The segments that hold them. They are not kept open: there may be thousands, and each must give up its room as
    /// soon as it has been replaced.
    private(set) var places: [SegmentPlace] = []
    private let folder: Folder

    /// Reads every envelope from the files as they are now. Erasing is too important to leave to any cache.
    init(of given: Alteration, in folder: Folder, before active: ActiveSegment) throws {
        intent = given
        self.folder = folder
        let segments = SealedSegments(in: folder)
        let prologue = Result { try segments.prologue(before: active) }
        var cursor = FrameCursor(segments, active: active, prologue: prologue)
        var next = 1
        var whole = given
        whole.takesCascades = true
        while next <= min(active.end.position, given.through) {
            guard let block = try cursor.block(holding: next, withPayload: false, orLostThrough: { next = $0 + 1 })
            else { continue }
            next = block.last + 1
            let rows = block.unerased(given)
            outcome.leftInCascades += Set(block.unerased(whole)).subtracting(rows).count {
                block.role(at: $0) != .report
            }
            guard let row = rows.first else { continue }
            if outcome.erased == 0 { intent.from = block.first + row }
            outcome.erased += rows.count
            if block.first > places.last?.last ?? 0 {
                places.append(SegmentPlace(try segments.span(holding: block.first, before: active)))
            }
        }
    }

    /// Replaces each segment, which must be sealed, by a copy without that content.
    func removeFromSegments(progress: ProgressHandler) throws {
        for (done, place) in places.enumerated() {
            let segment = try place.open(in: folder)
            let draft = try SegmentDraft(segment.nextGeneration, in: folder)
            try segment.rewrite(into: draft, through: place.last) { frame, repacker in
                let rows =
                    frame.header.kind == .events ? try Block(envelopeOf: frame).unerased(intent) : []
                guard !rows.isEmpty else { return try repacker.copy(frame) }
                try repacker.add(Block(whole: frame), frame.header, erasing: Set(rows))
            }
            try draft.publish()
            progress(Double(done + 1) / Double(places.count))
        }
    }
}

extension Damage {
    /// A file from before an erase has been put back.
    init(staleSegment first: Int) {
        self.init(file: Segment.name(first: first), from: first, through: 0, "is an old copy that holds erased data")
    }
}
