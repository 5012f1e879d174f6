/// What an erase did.
public struct Erasure: Hashable, Sendable {
    /// How many events lost their data and metadata.
    public internal(set) var erased = 0
    /// How many other events of their cascades still have theirs, and so may repeat what was erased.
    public internal(set) var leftInCascades = 0
}

/// Removes the data and metadata of some events from every file.
struct Eraser {
    let gate: WriteGate
    let alterer: Alterer
    let pruner: Pruner
    let target: EraseTarget
    let takesCascades: Bool
    let context: ViewContext

    private var folder: Folder { gate.log.folder }

    /// What it would do now.
    func preview() throws -> Erasure { try find(before: gate.log.reader().active).outcome }

    /// `check` runs under the lock first, and may refuse by throwing. Nothing is changed until nothing can refuse.
    func erase(amending amendments: [Amendment], progress: ProgressHandler, check: (LogView) throws -> Void) throws
        -> Erasure
    {
        try gate.withWriter { writer in
            try writer.active.requireOwnLog(to: "erase", path: folder.path)
            let view = LogView(log: gate.log.reader(at: writer.active), context: context, isUnderLock: true)
            let reachesPruned = try view.mayHavePruned(target.query)
            let amended = try reachesPruned ? amendedBases(in: view, by: amendments) : nil
            try check(view)
            let found = try find(before: writer.active)
            guard found.outcome.erased > 0 || reachesPruned else {
                try alterer.removeStrayCopies(with: writer)
                return found.outcome
            }
            let placeOfBases = try amended == nil ? [] : [SegmentPlace(view.log.span(holding: 1))]
            try alterer.prepare(toRewrite: placeOfBases + found.places, for: "The erase", writer)
            // These go first, so that no crash leaves an erase that counts as done beside a state that has the content.
            if let amended { try pruner.replaceBases(by: amended, with: writer) }
            var intent = found.intent
            intent.epoch = writer.active.end.epoch.nextBeginning
            // Copies of the log may still hold pruned events, and learn from this that the erase concerns those too.
            if reachesPruned { intent.from = 1 }
            try alterer.begin(intent, with: writer)
            try alterer.finish(intent, with: writer, progress: progress)
            return found.outcome
        }
    }

    /// The base states without the target's content. Nil if the amendments leave them all as they are.
    private func amendedBases(in view: LogView, by amendments: [Amendment]) throws -> [BaseState]? {
        let stored = try view.baseStates()
        var (bases, cleared) = (stored, Set<BaseState.Owner>())
        for index in bases.indices {
            for amendment in amendments where try amendment.apply(&bases[index]) { cleared.insert(bases[index].owner) }
        }
        try requireNoContent(in: bases.filter { !cleared.contains($0.owner) }, of: view)
        return bases.map(\.state) == stored.map(\.state) ? nil : bases
    }

    /// A base state may hold the content of the pruned events that it was made from, and only its app can take that out.
    private func requireNoContent(in bases: [BaseState], of view: LogView) throws {
        let suspects = try bases.filter { base in
            let isOtherStream = if case .stream(let name) = target { ![name, ""].contains(base.stream) } else { false }
            return try base.state != base.owner.initial && (takesCascades || !isOtherStream)
                && view.mayHavePruned(base.reach)
        }
        guard !suspects.isEmpty else { return }
        throw EventStoreError(
            .pruned,
            "Some of those events have been pruned, and the base state of "
                + "\(suspects.map(\.owner.name).joined(separator: " and ")) may hold their content. Nothing was erased. "
                + "The app that made it can amend it as it erases.")
    }

    private func find(before active: ActiveSegment) throws -> ErasedEvents {
        let intent = Alteration(
            from: 0, through: active.end.position, epoch: active.end.epoch.nextBeginning, job: .erase(target),
            takesCascades: takesCascades)
        return try ErasedEvents(of: intent, in: folder, before: active)
    }
}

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
        (intent, self.folder) = (given, folder)
        let segments = SealedSegments(in: folder)
        let prologue = Result { try segments.prologue(before: active) }
        var (cursor, next, whole) = (FrameCursor(segments, active: active, prologue: prologue), 1, given)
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
