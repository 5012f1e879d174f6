import EventBus
import EventStore

/// A removal that the model could not follow was called off before it began.
struct CalledOff: Error {}

extension Simulation {
    func erase(in store: Store, as program: Program) throws {
        let (stream, tag) = (dice.pick(Selection.streams + [Desk.stream]), dice.pick(Selection.tags))
        let (target, selection): (EraseTarget, Selection) =
            dice.oneIn(2) ? (.stream(stream), .stream(stream)) : (.tag(tag), .tag(tag))
        var request = EraseRequest(target, takingCascades: false)
        request.amendments = dice.oneIn(4) ? [] : amendments(removing: selection)
        var doomed: [Int]?
        let (moment, amendedBefore) = (model.now, model.amendedEvents.count)
        do {
            let erasure = try store.erase(request) { _ in
            } check: { view in
                try read(view, after: .max, at: moment)
                doomed = model.beginErasure(of: selection, through: view.position)
            }
            if erasure.erased == 0, !erasure.reachedPruned { model.strays.formUnion(doomed ?? []) }
            try model.settle(\.erased, of: program.surviving(doomed ?? []))
            try checkRemovedBytesAreGone()
            if erasure.erased > 0 { tally.count(.erase) }
            if model.amendedEvents.count > amendedBefore { tally.count(.amendment) }
        } catch let error as EventStoreError
            where error.kind == .pruned && request.amendments.isEmpty && (doomed == nil || isShared)
        {
            try require(model.highestCut > 0, "an erase was refused, though nothing has been pruned: \(error)")
        }
    }

    /// A cache follows its shared log only when it is next used, and is searched by the audit.
    private func checkRemovedBytesAreGone() throws {
        try model.checkRemovedBytesAreGone(from: disk, under: isShared ? nil : Self.path)
        if isShared { tally.count(.sharedRemoval) }
    }

    private func amendments(removing selection: Selection) -> [Amendment] {
        let edit: @Sendable (inout Secrets) -> Void = { [self] in $0.remove(model.beginAmendment(for: selection)) }
        return [
            Amendment(Secrets.self, edit), Amendment(Clerk.self) { edit(&$0.heard) },
            Amendment(Account.self) { edit(&$0.secrets) },
        ]
    }

    func forget(in store: Store, as program: Program) throws {
        let subject = model.pickSubject(&disk.dice)
        log("forget \(subject)")
        let stored = model.beginForgetting(subject)
        let erasure = try program.surviving(store.forget(subject))
        model.finishForgetting(subject, in: stored, foundAny: erasure.erased > 0 || erasure.reachedPruned)
        try checkRemovedBytesAreGone()
        if erasure.erased > 0 { tally.count(.forgetting) }
        if erasure.reachedPruned { tally.count(.forgettingInBaseState) }
    }

    func retract(in store: Store, as program: Program) throws {
        let moment = model.now
        let view = try read(store, as: program)
        guard case let first = try view.firstPosition, first <= view.position else { return }
        let last = dice.oneIn(2) ? view.position : dice.within(first...view.position)
        let positions = max(last - dice.below(dice.pick([1, 5, 60])), first)...last
        let edges = [positions.lowerBound - 1, last]
        log("retract \(positions)")
        var doomed: [Int] = []
        do {
            let count = try store.retract(positions) { _ in
            } check: { view in
                try read(view, after: .max, at: moment)
                try requireNoRetry(among: positions)
                try require(!edges.contains { model.splitsCascade(after: $0) }, "\(positions) splits a cascade")
                doomed = model.beginRetraction(of: positions)
            }
            if count == 0 { model.strays.formUnion(doomed) }
            try model.finishRetraction(of: program.surviving(doomed))
            try checkRemovedBytesAreGone()
            if count > 0 { tally.count(.retraction) }
        } catch let error as EventStoreError where error.kind == .invalidInput && !error.isAboutKey {
            try require(edges.contains { model.splitsCascade(after: $0, surely: false) }, "\(error)")
        } catch let error as EventStoreError where error.kind == .pruned && positions.lowerBound <= model.highestCut {
            // A cache that was out of touch has shown positions that another machine had pruned.
            log("\(error)")
        }
    }

    func prune(_ store: Store, as program: Program) throws {
        let view = try read(store, as: program)
        let wanted = try dice.within(min(view.firstPosition, view.position)...view.position)
        let size = disk.paths(under: Self.path).reduce(0) { $0 + (disk[$1]?.count ?? 0) }
        let isBySize = dice.oneIn(4)
        var request = try PruneRequest(
            isBySize ? .keepingBytes(size * dice.within(3...9) / 10) : .through(wanted), keeping: keptStates())
        request.isForced = forcesPrunes && dice.oneIn(2)
        let consumers = request.isForced ? [] : programs.filter(\.hasSavedCursor)
        if request.isForced { mayHavePassedReadModels = true }
        if dice.oneIn(3) { request.archive = archivePath }
        let removalsBefore = model.removalsBegun
        let archived = request.archive == nil ? [] : try store.read { try $0.events(.all) }
        log("\(request.limit), \(request.isForced ? "forced" : "not forced")")

        let outcome: Pruning
        do {
            outcome = try program.surviving(store.prune(request))
        } catch let error as EventStoreError where error.kind == .cannotFit {
            return try require(isBySize, "\(error)")
        } catch let error as EventStoreError where error.kind == .invalidInput && request.archive != nil {
            // An archive serves only as long as every prune goes through it.
            archivePath += "+"
            return
        }
        if outcome.heldBy.contains(where: { $0.contains("read model") }) { tally.count(.heldPrune) }
        log("\(outcome)")
        let cut = outcome.first - 1
        try model.finishPrune(through: cut)
        try require(
            isBySize || !outcome.heldBy.isEmpty
                || stride(from: cut + 1, through: wanted, by: 1).allSatisfy {
                    model.splitsCascade(after: $0, surely: false)
                },
            "a prune through \(wanted) stopped at \(cut)")
        guard outcome.pruned > 0 else { return }
        tally.count(isShared ? .sharedPrune : .prune)
        if disk.paths(under: Self.path).contains(where: { $0.hasSuffix(".tombstones") }) { tally.count(.tombstoneFile) }
        if let path = request.archive, model.removalsBegun <= removalsBefore + 1 || isBySize {
            archivesToCheck.append((path, archived.filter { $0.position <= cut && $0.position > cut - outcome.pruned }))
        }
        // Otherwise another prune has overlapped this one.
        guard model.removalsBegun == removalsBefore + 1 else { return }
        try require(isBySize || cut <= wanted, "a prune through \(wanted) went on to \(cut)")
        for consumer in consumers {
            try require(consumer.possibleCursors.contains { $0 >= cut }, "a prune has passed \(consumer.name)")
        }
    }

    /// The projections and the server. Before them comes a state that stores nothing, and shows the model each cut.
    func keptStates() throws -> [KeptState] {
        // It also answers for the cascades that were appended whole, which would otherwise stop a prune.
        let importer = KeptState.Bus(
            stream: "imported", reach: Reach(), tagRules: TagRules(), owns: { _ in true },
            oldestPendingWork: { _ in nil })
        let witness = KeptState(bus: importer) { [unowned self] view in
            do {
                try read(view, after: .max, at: Model.Moment(tick: 0, end: 0, cut: 0), mayEndWithinCommit: true)
                if view.position > 0 { try requireNoRetry(among: 1...view.position) }
                try model.beginPrune(through: view.position)
            } catch let violation as Violation {
                innerFailure = violation
            }
            return []
        }
        return [
            witness, KeptState(Secrets()), KeptState(Account.self),
            try KeptState(servers: [Clerk()], stream: Desk.stream),
        ]
    }

    func upgrade(_ store: Store, as program: Program) throws {
        let wasUpgraded = model.end > 0 && !model.wasEverDamaged
        let hasChanged = try program.surviving(store.upgrade())
        try require(!(hasChanged && wasUpgraded), "a store was not upgraded by its first write")
        if hasChanged { tally.count(.upgrade) }
    }

    /// A retry that finds its ids free stores its events again, and the model has only one place for each.
    private func requireNoRetry(among positions: ClosedRange<Int>) throws {
        for commit in programs.flatMap(\.sending) where model.commits[commit].hasIDs {
            guard let first = model.commits[commit].firstPosition else { continue }
            if positions.overlaps(first..<first + model.commits[commit].events.count) { throw CalledOff() }
        }
    }
}
