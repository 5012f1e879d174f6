/// What an erase did.
public struct Erasure: Hashable, Sendable {
    /// How many events lost their data and metadata.
    public internal(set) var erased = 0
    /// How many other events of their cascades still have theirs, and so may repeat what was erased.
    public internal(set) var leftInCascades = 0
    /// Whether pruned events may have matched too.
    package internal(set) var reachedPruned = false
    /// The files of the read models that have yet to hear of it. Each holds the text until its program catches up.
    public internal(set) var copies: [String] = []
}

/// Removes the data and metadata of some events from every file.
struct Eraser {
    let gate: WriteGate
    let alterer: Alterer
    let pruner: Pruner
    let dependants: Dependants
    let target: EraseTarget
    let takesCascades: Bool
    let context: ViewContext

    private var folder: Folder { gate.log.folder }

    /// What it would do now.
    func preview() throws -> Erasure {
        try gate.log.read { log, _ in
            var outcome = try find(before: log.active).outcome
            outcome.reachedPruned = try LogView(log: log, context: context).mayHavePruned(target.query)
            return outcome
        }
    }

    /// `check` runs under the lock first, and may refuse by throwing. Nothing is changed until nothing can refuse.
    func erase(amending amendments: [Amendment], progress: ProgressHandler, check: (LogView) throws -> Void) throws
        -> Erasure
    {
        try gate.withWriter { writer in
            try writer.active.requireOwnLog(to: "erase", path: folder.path)
            gate.log.closeSealedSegments()
            let reachesPruned = try view(under: writer).mayHavePruned(target.query)
            let amended = try reachesPruned ? amendedBases(in: view(under: writer), by: amendments) : nil
            try check(view(under: writer))
            let found = try find(before: writer.active)
            if found.outcome.erased > 0 || reachesPruned {
                try carryOut(found, reachingPruned: reachesPruned, storing: amended, with: writer, progress: progress)
            } else {
                try StrayCopies(in: gate.log).remove(mentioning: target, with: writer)
            }
            var outcome = found.outcome
            outcome.reachedPruned = reachesPruned
            gate.log.diagnostics.attempt("Reading the list of dependants") {
                outcome.copies = try dependants.list(in: view(under: writer)).copiesOfRemovedText()
            }
            return outcome
        }
    }

    /// A view keeps its files open, and their room taken, so none is kept while they are replaced.
    private func view(under writer: LogWriter) -> LogView {
        LogView(log: gate.log.reader(at: writer.active), context: context, isUnderLock: true)
    }

    private func carryOut(
        _ found: ErasedEvents, reachingPruned: Bool, storing bases: [BaseState]?, with writer: LogWriter,
        progress: ProgressHandler
    ) throws {
        let placeOfBases = try bases == nil ? [] : [SegmentPlace(view(under: writer).log.span(holding: 1))]
        try alterer.prepare(toRewrite: placeOfBases + found.places, for: "The erase", writer)
        // These go first, so that no crash leaves an erase that counts as done beside a state that has the content.
        if let bases { try pruner.replaceBases(by: bases, with: writer) }
        var intent = found.intent
        intent.epoch = writer.active.end.epoch.nextBeginning
        // Copies of the log may still hold pruned events, and learn from this that the erase concerns those too.
        if reachingPruned { intent.from = 1 }
        try alterer.begin(intent, with: writer)
        try alterer.finish(with: writer, progress: progress)
    }

    /// The base states without the target's content. Nil if the amendments leave them all as they are.
    private func amendedBases(in view: LogView, by amendments: [Amendment]) throws -> [BaseState]? {
        let stored = try view.baseStates()
        var bases = stored
        var cleared: Set<BaseState.Owner> = []
        for index in bases.indices {
            for amendment in amendments where try amendment.apply(&bases[index]) { cleared.insert(bases[index].owner) }
        }
        try requireNoContent(in: bases.filter { !cleared.contains($0.owner) }, of: view)
        return bases.map(\.state) == stored.map(\.state) ? nil : bases
    }

    /// A base state may hold the content of the pruned events that it was made from, and only its app can take that out.
    private func requireNoContent(in bases: [BaseState], of view: LogView) throws {
        let suspects = try bases.filter { try mayHoldContent($0, in: view) }
        guard !suspects.isEmpty else { return }
        throw EventStoreError(
            .pruned,
            "Some of those events have been pruned, and the base state of "
                + "\(suspects.map(\.owner.name).joined(separator: " and ")) may hold their content. Nothing was erased. "
                + "The app that made it can amend it as it erases.")
    }

    private func mayHoldContent(_ base: BaseState, in view: LogView) throws -> Bool {
        guard base.state != base.owner.initial else { return false }
        // A cascade may lead from the target's events to any others, unless it is that of a bus with only one stream.
        if takesCascades, base.stream.isEmpty || base.stream != base.owner.bus {
            return try view.mayHavePruned(base.reach)
        }
        if case .stream(let name) = target, !base.stream.isEmpty, base.stream != name { return false }
        return try view.mayHavePruned(base.reach.intersection(target.query))
    }

    private func find(before active: ActiveSegment) throws -> ErasedEvents {
        let intent = Alteration(
            from: 0, through: active.end.position, epoch: active.end.epoch.nextBeginning, job: .erase(target),
            takesCascades: takesCascades)
        return try ErasedEvents(of: intent, in: folder, before: active)
    }
}
