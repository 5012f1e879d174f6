/// Removes the data and metadata of some events, or some of their fields, from every file.
struct Eraser {
    /// What an erase would do. Making one changes nothing, and may refuse.
    private struct Plan {
        let intent: Alteration
        let events: ErasedEvents
        /// Nil if they all stay as they are.
        let bases: [BaseState]?
        var outcome: Erasure

        var hasWork: Bool { outcome.erased > 0 || outcome.reachedPruned }
    }

    let gate: WriteGate
    let alterer: Alterer
    let pruner: Pruner
    let reviser: Reviser?
    let dependants: Dependants
    let context: ViewContext
    let request: EraseRequest

    private var target: EraseTarget { request.target }
    private var folder: Folder { gate.log.folder }

    /// What it would do now.
    func preview(check: (LogView) throws -> Void) throws -> Erasure {
        try gate.log.read { log, _ in try plan(in: LogView(log: log, context: context), check: check).outcome }
    }

    /// `check` runs under the lock first, and may refuse by throwing. Nothing is changed until nothing can refuse.
    func erase(progress: ProgressHandler, check: (LogView) throws -> Void) throws -> Erasure {
        let shared = try reviser?.alter { view in
            let plan = try plan(in: view, check: check)
            return (plan, plan.hasWork ? try Reviser.Proposal(plan.intent, bases: plan.bases, in: view.log) : nil)
        }
        return try gate.withWriter { writer in
            gate.log.closeSealedSegments()
            var plan = try shared ?? plan(in: gate.view(under: writer, context), check: check)
            if !plan.hasWork {
                try StrayCopies(in: gate.log).remove(mentioning: target, with: writer)
            } else if shared == nil {
                try carryOut(plan, with: writer, progress: progress)
            }
            plan.outcome.copies = dependants.copiesOfRemovedText(in: gate.view(under: writer, context))
            return plan.outcome
        }
    }

    private func plan(in view: LogView, check: (LogView) throws -> Void) throws -> Plan {
        try view.requireAlterable(by: reviser, to: "erase")
        try requirePositions(in: view)
        var intent = Alteration(
            from: 1, through: view.position, epoch: view.log.epoch.nextBeginning, job: .erase(target),
            takesCascades: request.takesCascades == true, fields: request.fields.sortedSetOfNames)
        let fields = try FieldCheck(of: intent, request, in: view)
        let reachesPruned = try view.mayHavePruned(target.query)
        let bases = try reachesPruned ? amendedBases(in: view) : nil
        try check(view)

        let list = try dependants.readModels(ofPruned: view)
        var touched = TouchedReaches(try list.reachesOfStrandedModels())
        var cascades = CascadeSurvey(of: intent)
        let events = try ErasedEvents(of: intent, in: folder, before: view.log.active) { block, rows in
            cascades.add(block)
            touched.add(rows, of: block)
            try fields.check(rows, of: block)
        }
        let outcome = try outcome(of: events, among: cascades, reachingPruned: reachesPruned)
        // Copies of the log may still hold pruned events, and learn from this that the erase concerns those too.
        intent.from = reachesPruned ? 1 : events.first ?? view.position + 1
        try list.requireModelsCanTakeIn(intent, touching: touched.contains)

        // The log forgets a cascade's bounds when it is pruned, so the intent spells them out.
        if case .positions(let range) = target, intent.takesCascades {
            let whole =
                try view.endOfWholeCascades(through: range.lowerBound - 1) + 1...view.endOfCascade(at: range.upperBound)
            intent.job = .erase(.positions(whole))
        }
        return Plan(intent: intent, events: events, bases: bases, outcome: outcome)
    }

    private func requirePositions(in view: LogView) throws {
        guard case .positions(let range) = target else { return }
        guard range.lowerBound >= 1, range.upperBound <= view.position else {
            throw EventStoreError(
                .invalidInput,
                "The log has positions 1 to \(view.position), and not \(range.upperBound). Nothing was erased.")
        }
        guard try range.lowerBound >= view.firstPosition else {
            throw EventStoreError(
                .pruned,
                "Position \(range.lowerBound) has been pruned. To take what it left out of base states and copies, erase its "
                    + "stream or one of its tags. Nothing was erased.")
        }
    }

    private func outcome(of events: ErasedEvents, among cascades: CascadeSurvey, reachingPruned: Bool) throws -> Erasure
    {
        var outcome = Erasure(erased: events.count, reachedPruned: reachingPruned)
        guard cascades.otherCount > 0 else { return outcome }
        var whole = outcome
        cascades.report(in: &whole, leavingOut: try dependants.tagRules().isOwn)
        switch request.takesCascades {
        case true?: return whole
        case false?: outcome.leftInCascades = cascades.otherCount
        case nil:
            throw EventStoreError(
                .invalidInput,
                "That would erase only a part of some cascades. Their other events, \(cascades.otherCount) in all, may repeat "
                    + "the text, but erasing them too undoes what they did\(whole.othersReached.map { " to " + $0 } ?? ""). "
                    + "Nothing was erased. Say whether to include the cascades.", remedy: .sayCascades)
        }
        return outcome
    }

    private func carryOut(_ plan: Plan, with writer: LogWriter, progress: ProgressHandler) throws {
        let first = try plan.bases.map { _ in SegmentPlace(try gate.view(under: writer, context).log.span(holding: 1)) }
        try alterer.log.prepare(toRewrite: [first].compactMap(\.self) + plan.events.places, for: "The erase", writer)
        // These go first, so that no crash leaves an erase that counts as done beside a state that has the content.
        if let bases = plan.bases { try pruner.replaceBases(by: bases, with: writer) }
        var intent = plan.intent
        intent.epoch = writer.active.end.epoch.nextBeginning
        try alterer.begin(intent, with: writer)
        try alterer.finish(with: writer, knowing: plan.events, progress: progress)
    }

    // MARK: Base states

    /// The base states without the target's content. Nil if that leaves them all as they are.
    ///
    /// A base state may hold the content of the pruned events that it was made from, and only its app can take that out.
    private func amendedBases(in view: LogView) throws -> [BaseState]? {
        var bases = try view.baseStates()
        var isChanged = false
        var unamended: [String] = []
        for index in bases.indices {
            var isSuspect = try mayHoldContent(bases[index], in: view)
            if isSuspect, let id = erasedEntity(of: bases[index]) {
                bases[index].entities?.changes[id] = .dropped
                bases[index].entities?.purges = true
                isChanged = true
                isSuspect = request.takesCascades == true || bases[index].entities?.sharesEvents == true
            }
            for edit in try request.amendments.compactMap({ try $0.edit(bases[index]) }) {
                if try bases[index].editStates(in: view.log, edit) { isChanged = true }
                isSuspect = false
            }
            if isSuspect { unamended.append(bases[index].owner.name) }
        }
        guard unamended.isEmpty else {
            throw EventStoreError(
                .pruned,
                "Some of those events have been pruned, and the base state of \(unamended.sortedSetOfNames.joined(separator: " and ")) may hold "
                    + "their content. Nothing was erased. The app that made it can amend it as it erases, with `amending:`."
            )
        }
        return isChanged ? bases : nil
    }

    /// The entity whose every event is erased, so that it is as new.
    private func erasedEntity(of base: BaseState) -> [UInt8]? {
        guard request.fields.isEmpty else { return nil }
        return switch (target, base.owner.key?.kind) {
        case (.stream(let name), .stream), (.tag(let name), .tag): base.owner.key?.id(in: name.utf8)
        default: nil
        }
    }

    private func mayHoldContent(_ base: BaseState, in view: LogView) throws -> Bool {
        guard !base.isBlank, base.entities?.readsContent != false else { return false }
        // A cascade may lead from the target's events to any others, unless it is that of a bus with only one stream.
        if request.takesCascades == true, base.stream.isEmpty || base.stream != base.owner.bus {
            return try view.mayHavePruned(base.query)
        }
        return try view.mayHavePruned(base.query.intersection(target.query))
    }
}

/// Notes which of some reaches hold an event that a removal changes.
struct TouchedReaches {
    private var untouched: [Reach: [Query]]
    private var touched: Set<Reach> = []

    init(_ reaches: [Reach]) { untouched = Dictionary(reaches.map { ($0, $0.queries) }) { first, _ in first } }

    mutating func add(_ rows: [Int], of block: Block) {
        for (reach, queries) in untouched
        where rows.contains(where: { row in queries.contains { $0.matches(RecordedEvent(block, row: row)) } }) {
            untouched[reach] = nil
            touched.insert(reach)
        }
    }

    func contains(_ reach: Reach) -> Bool { touched.contains(reach) }
}
