/// Rewrites damaged segments from their intact frames. This is the work of a repair. The caller holds the lock.
struct SegmentSalvager: Sendable {
    var folder: Folder
    let lock: StoreLock
    let refetcher: Refetcher

    /// Rewrites every damaged sealed segment. Returns the erases that some segment does not show, to be done again.
    func mendSegments(before active: Segment, progress: ProgressHandler) throws -> [Alteration] {
        let expected = try ExpectedLog(folder, under: lock)
        var salvager = self
        salvager.folder = expected.folder
        return try salvager.mend(Inspection(expected, progress: progress), before: active)
    }

    private func mend(_ inspection: Inspection, before active: Segment) throws -> [Alteration] {
        // Newest first, so that each can name the one after it.
        for segment in inspection.damagedSegments.reversed() {
            guard segment.expected.first != active.first else { throw EventStoreError(segment.damage[0]) }
            var header = try segment.header ?? standInHeader(first: segment.expected.first, like: active.header)
            header.generation += 1
            if header.belongsToCache { header.features.formUnion(active.header.features) }
            let file = try unlessMissing { try folder.open(segment.name, for: .reading) }
            let draft = try salvage(file, segment.expected, as: header)
            try draft.seal(nextID: Segment(first: segment.expected.last + 1, through: 0, in: folder).header.id)
            try draft.publish()
        }
        return inspection.outstandingErasures
    }

    /// Drafts a segment from a file's intact frames, with a record of each gap, and sets the other bytes aside.
    ///
    /// - Parameter keys: New keys for it, in place of the store's present ones.
    func salvage(
        _ file: (any File)?, _ expected: SegmentInspection.Expectation, as header: SegmentHeader,
        under keys: Keyring.Current? = nil
    ) throws -> SegmentDraft {
        let draft = try keys.map { try SegmentDraft(header, under: $0, in: folder) } ?? SegmentDraft(header, in: folder)
        guard header.sharedLog == .none else {
            try refetcher.fill(draft, as: header, through: expected.last)
            return draft
        }
        // Base states are of no use without the cut that follows them, and no erase would look into them.
        var basesAwaitingCut: [Frame] = []
        let found = try SegmentInspection(file, expected, with: folder.keyring) { frame, _ in
            if [.baseState, .entityBase].contains(frame.header.kind), let base = BaseState(frame) {
                let salvaged = try EntityBase(base, in: folder)?.salvaged(in: folder, of: header.store) ?? base
                return basesAwaitingCut.append(salvaged.frame)
            }
            if frame.header.kind == .pruned { try exchange(&basesAwaitingCut, with: []).forEach(draft.append) }
            if frame.header.kind == .tombstoneFile, let named = TombstoneFile(frame) {
                return try draft.append(named.salvaged(in: folder, of: header.store).frame)
            }
            try draft.appendGap(through: frame.header.first - 1)
            try draft.append(frame)
        }
        try draft.appendGap(through: expected.last)
        if let file {
            let givenUp = basesAwaitingCut.isEmpty ? found.badBytes : [0..<(try file.status().size)]
            // A later change of the key would not reach a copy of the slots.
            let slots = folder.keyring.hasKey ? SegmentHeader.size..<SegmentHeader.encryptedSize : 0..<0
            for range in RangeSet(givenUp).subtracting(RangeSet(slots)).ranges {
                try folder.setAside(range, of: file, named: found.name)
            }
        }
        return draft
    }

    /// A header for a segment that has none. It takes the id that the seal before it names, if there is one.
    func standInHeader(first: Int, like other: SegmentHeader) throws -> SegmentHeader {
        let previous = try Segment.list(in: folder).last { $0 < first }
        let seal = try previous.flatMap {
            var window = try FrameWindow(
                salvaging: folder.open(Segment.name(first: $0), for: .reading), with: folder.keyring)
            return try window.seal()
        }
        let id = seal.flatMap { $0.next == first ? $0.nextID : nil } ?? folder.files.random()
        return SegmentHeader(
            store: other.store, sharedLog: other.sharedLog, id: id, first: first, generation: other.epoch.number,
            features: other.features)
    }
}
