/// The events that an erase or a forgetting concerns, and that still have what it removes.
struct ErasedEvents {
    /// The first of them. Nil if there is none.
    private(set) var first: Int?
    private(set) var count = 0
    /// The segments that hold them. They are not kept open: there may be thousands, and each must give up its room as
    /// soon as it has been replaced.
    private(set) var places: [SegmentPlace] = []
    let intent: Alteration
    private let folder: Folder

    /// Reads every envelope from the files as they are now, and for single values every payload. Erasing is too important to
    /// leave to any cache.
    ///
    /// - Parameter visit: Is shown every block, with the rows that would change.
    init(
        of intent: Alteration, in folder: Folder, before active: ActiveSegment,
        visit: (Block, _ rows: [Int]) throws -> Void = { _, _ in }
    ) throws {
        self.intent = intent
        self.folder = folder
        let segments = SealedSegments(in: folder)
        let prologue = Result { try segments.prologue(before: active) }
        var cursor = FrameCursor(segments, active: active, prologue: prologue)
        var next = 1
        var last = min(active.end.position, intent.through)
        if case .positions(let range) = intent.target {
            next = range.lowerBound
            last = min(last, range.upperBound)
        }
        while next <= last {
            let block = try cursor.block(holding: next, withPayload: intent.blanks, orLostThrough: { next = $0 + 1 })
            guard let block else { continue }
            next = block.last + 1
            let rows = block.unerased(intent)
            try visit(block, rows)
            guard let row = rows.first else { continue }
            first = first ?? block.first + row
            count += rows.count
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
                guard frame.header.kind == .events else { return try repacker.copy(frame) }
                let rows = try (intent.blanks ? Block(whole: frame) : Block(envelopeOf: frame)).unerased(intent)
                guard !rows.isEmpty else { return try repacker.copy(frame) }
                let block = try Block(whole: frame)
                block.replace(rows, by: intent)
                try repacker.add(block, frame.header)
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
