extension Store {
    /// Removes the data and metadata of the target's events from every file, and returns how many events that was.
    /// `check` runs under the lock first, and may refuse by throwing.
    @discardableResult
    package func erase(
        _ target: EraseTarget, progress: ProgressHandler = { _ in }, check: (LogView) throws -> Void = { _ in }
    ) throws -> Int {
        try locked { head in
            guard head.segment.header.sharedLog == .none else {
                throw EventStoreError(.invalidInput, "\(folder.path) is a cache of a shared log, which cannot erase.")
            }
            let view = LogView(self, head: head, isLocked: true)
            try check(view)
            let found = try unerased(target.query, in: view)
            guard let first = found.first else {
                // A torn commit of such events may have been set aside without ever being part of the log.
                try writer.clearTail()
                try removeCopies()
                return 0
            }
            // Damage found after the intent would block all writers until a repair, so look for it now.
            for span in found.spans {
                let limit = span.segment === head.segment ? span.limit : nil
                try span.segment.forEachFrame(upTo: limit, through: span.last) { _ in }
            }
            let alteration = Alteration(from: first, through: view.position, epoch: view.epoch + 1, target: target)
            try begin(alteration)
            try finish(alteration, progress: progress)
            return found.count
        }
    }

    /// Commits an intent at the start of a segment, so that all its work is on sealed ones. The caller holds the lock.
    func begin(_ alteration: Alteration) throws {
        try requireRoom(toRaise: alteration.epoch)
        if writer.head.segmentHasEvents { try writer.roll() } else { try writer.clearTail() }
        try writer.append([alteration.frame])
    }

    /// Does the work of an intent that another writer began. The caller holds the lock.
    func finishAlteration() throws {
        if let pending = try writer.head.pendingAlteration() { try finish(pending, progress: { _ in }) }
    }

    /// Each step can be done again, so a crash anywhere only leaves the rest to the next writer.
    func finish(_ alteration: Alteration, progress: ProgressHandler) throws {
        try requireRoom(toRaise: alteration.epoch)
        // An earlier attempt may have died between a rename and its sync.
        try folder.sync()
        let erasures = alteration.target == nil ? try mend(progress: progress) : [alteration]
        for erasure in erasures { try carryOut(erasure, progress: progress) }
        if !erasures.isEmpty { try folder.setAside.removeDurably() }
        try folder.snapshots.removeDurably()
        try folder.removeDurably(where: Folder.isTemporary)
        try writer.append([alteration.finishingFrame])
    }

    private func carryOut(_ erasure: Alteration, progress: ProgressHandler) throws {
        guard let query = erasure.query else { return }
        let spans = try unerased(query, in: LogView(self, head: writer.head, isLocked: true)).spans
        for (done, span) in spans.enumerated() {
            let draft = try SegmentDraft(span.segment.nextGeneration, in: folder)
            try span.segment.rewrite(into: draft, through: span.last) { frame, repacker in
                guard frame.header.kind == .events, try !Block(frame, reservingPayload: false).unerased(query).isEmpty
                else {
                    return try repacker.copy(frame)
                }
                try repacker.add(Block(whole: frame), frame.header, erasing: query)
            }
            try draft.publish()
            progress(Double(done + 1) / Double(spans.count))
        }
    }

    private func removeCopies() throws {
        try folder.setAside.removeDurably()
        try folder.removeDurably(where: Folder.isTemporary)
    }

    /// Reads every envelope from the files as they are now. Erasing is too important to leave to any cache.
    private func unerased(_ query: Query, in view: LogView) throws -> (
        first: Int?, count: Int, spans: [SealedSegments.Span]
    ) {
        let segments = SealedSegments(in: folder)
        var cursor = FrameCursor(segments, head: view.head)
        var (first, count, spans, next) = (Int?.none, 0, [SealedSegments.Span](), 1)
        while next <= min(view.position, query.upperPosition) {
            guard let block = try cursor.block(holding: next, withPayload: false, orLostThrough: { next = $0 + 1 })
            else { continue }
            let positions = block.unerased(query)
            (first, count, next) = (first ?? positions.first, count + positions.count, block.last + 1)
            if !positions.isEmpty, block.first > spans.last?.last ?? 0 {
                spans.append(try segments.span(holding: block.first, before: view.head))
            }
        }
        return (first, count, spans)
    }
}

extension Head {
    /// The erase or repair that has begun and not finished.
    func pendingAlteration() throws -> Alteration? {
        guard end.isBeingAltered else { return nil }
        var pending: Alteration?
        try segment.forEachFrame(upTo: end.offset, through: end.position) { pending = Alteration($0) }
        guard let pending else {
            throw EventStoreError(Damage(file: segment.name, from: end.position + 1, through: 0, "has lost an intent"))
        }
        return pending
    }
}

extension Alteration {
    /// The events that an erase concerns. Nil for a repair.
    var query: Query? { target?.query.through(through) }
}

extension Damage {
    /// A file from before an erase has been put back.
    init(staleSegment first: Int) {
        self.init(file: Segment.name(first: first), from: first, through: 0, "is an old copy that holds erased data")
    }
}

extension Block {
    /// The positions of the matching events that still have their content.
    func unerased(_ query: Query) -> [Int] {
        EventRun(self, matching: query)?.filter { !$0.isErased }.map(\.position) ?? []
    }
}
