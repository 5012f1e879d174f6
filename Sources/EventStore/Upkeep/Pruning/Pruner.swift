/// Removes the oldest events. Writers wait meanwhile.
///
/// One rename prunes. After a crash, the next writer only clears away what the first segment already stands in for, so an
/// interrupted prune has either happened whole or not at all.
struct Pruner: Sendable {
    let gate: WriteGate
    let alterer: Alterer
    let context: ViewContext
    let dependants: Dependants
    let reserve: ReservedSpace
    /// How many pages of tombstones the first segment is to hold.
    let pagesInSegment: Int
    /// Set if the store is a cache.
    var reviser: Reviser?

    private var folder: Folder { gate.log.folder }

    /// What it would do now.
    func preview(_ request: PruneRequest) throws -> Pruning {
        try gate.log.read { log, _ in
            let view = LogView(log: log, context: context)
            let plan = try plan(request, in: view)
            if let path = request.archive, !plan.changesNothing { try Archiver.check(path, for: log, from: gate.log) }
            var outcome = plan.outcome
            outcome.olderLeft = try olderEvents(than: request.limit, from: outcome.first, in: view)
            return outcome
        }
    }

    func prune(_ given: PruneRequest) throws -> Pruning {
        try gate.requireWritable()
        var request = given
        var total = Pruning()
        try pruneEvenOnAFullDisk(request, addingTo: &total)
        if dropsReserve(for: request.limit) {
            try reserve.giveUp()
        } else if total.pruned > 0 {
            gate.log.diagnostics.attempt("Setting room aside", reserve.restore)
        }

        // The events at the cut are packed anew and may come out a little larger, so a size is measured again.
        request.stopsShort = true
        while case .bytes(let limit) = request.limit.rule, total.heldBy.isEmpty, try !fits(limit) {
            let before = total.first
            do {
                try pruneEvenOnAFullDisk(request, addingTo: &total)
            } catch let error as EventStoreError where error.kind == .cannotFit {}
            guard total.first > before else { break }
        }
        total.olderLeft = try gate.log.read { log, _ in
            try olderEvents(than: request.limit, from: total.first, in: LogView(log: log, context: context))
        }
        return total
    }

    /// The whole story of one prune. docs/engine.md tells it too.
    private func pruneOnce(_ request: PruneRequest, addingTo total: inout Pruning) throws {
        if let reviser { return try prune(request, through: reviser, addingTo: &total) }
        // 1. Take the lock, and recover from whatever an earlier writer left unfinished.
        try withWriter { writer in
            // 2. Ask the limit and the list of dependants where to cut, and fold what goes into base states. This may refuse.
            let plan = try plan(request, in: gate.view(under: writer, context))
            total.first = plan.contents.positions.lowerBound
            total.heldBy = plan.outcome.heldBy
            guard !plan.changesNothing else { return }

            // 3. Copy what goes to the archive, and sync it there.
            try archive(plan, for: request, from: gate.view(under: writer, context).log)

            // 4. Write the new first segment under another name, and commit the intent. Whoever a forced prune gives up
            //    leaves the list now, so that no record outlives what it vouches for.
            let first = try FirstSegment(
                in: gate.view(under: writer, context).log, cutting: plan.contents, merging: plan.merging)
            let draft = try begin(first, from: plan.contents.positions.lowerBound, with: writer)
            try dependants.shelf.remove(plan.abandonedFiles)

            // 5. Rename it into place. That is the one step that prunes.
            try draft.publish()
            total.first = plan.outcome.first
            total.pruned += plan.outcome.pruned

            // 6. Remove the segments that it stands in for, and the caches, and commit that the work is done.
            try alterer.finish(with: writer)
            try discardIndexIfStale(after: plan.contents.positions, end: writer.active.end.position)
        }
    }

    /// The same steps on a shared log, where one transaction prunes. Each cache then installs the new prologue.
    private func prune(_ request: PruneRequest, through reviser: Reviser, addingTo total: inout Pruning) throws {
        let outcome = try reviser.alter { view -> (Pruning, Reviser.Proposal?) in
            let plan = try plan(request, in: view)
            guard !plan.changesNothing else { return (plan.outcome, nil) }
            try archive(plan, for: request, from: view.log)
            let first = try FirstSegment(in: view.log, cutting: plan.contents, merging: .everythingIntoSegment)
            let intent = intent(from: plan.contents.positions.lowerBound, to: first, after: view.log.active.end)
            let proposal = Reviser.Proposal(intent: intent, prologue: try first.sharedPrologue())
            try dependants.shelf.remove(plan.abandonedFiles)
            return (plan.outcome, proposal)
        }
        total.first = outcome.first
        total.heldBy = outcome.heldBy
        total.pruned += outcome.pruned
    }

    /// Gives a cache the prologue of its shared log. The caller holds the lock.
    func install(_ prologue: SharedPrologue, with writer: LogWriter) throws {
        gate.log.closeSealedSegments()
        let next = prologue.cut.point.position + 1
        // The prologue that it replaces may be no whole one.
        let from = min((try? gate.view(under: writer, context).firstPosition) ?? next, next)
        let first = try FirstSegment(copying: prologue, into: folder, pagesInSegment: pagesInSegment)
        try begin(first, from: from, with: writer).publish()
        try alterer.finish(with: writer)
        try discardIndexIfStale(after: from..<next, end: writer.active.end.position)
    }

    /// Stores other base states at the cut that the log has. The caller holds the lock.
    func replaceBases(by bases: [BaseState], with writer: LogWriter) throws {
        let next = try gate.view(under: writer, context).firstPosition
        let contents = PrunePlan.Contents(
            positions: next..<next, bases: bases, latestTime: try gate.view(under: writer, context).latestPrunedTime)
        let first = try FirstSegment(
            in: gate.view(under: writer, context).log, cutting: contents, merging: .withinSegment)
        try begin(first, from: next, with: writer).publish()
        try alterer.finish(with: writer)
    }

    // MARK: The steps

    private func plan(_ given: PruneRequest, in view: LogView) throws -> PrunePlan {
        try view.requireAlterable(by: reviser, to: "prune")
        if let path = given.archive { try Archiver.requireOutside(path, of: folder) }
        var request = given
        request.kept = try dependants.adding(toKept: request.kept)
        request.dropsReserve = dropsReserve(for: request.limit)
        return try PrunePlan(request, asking: dependants.wholeList(in: view), pagesInSegment: pagesInSegment)
    }

    private func dropsReserve(for limit: PruneLimit) -> Bool {
        if case .bytes(let size) = limit.rule { !reserve.suits(sizeLimit: size) } else { false }
    }

    private func archive(_ plan: PrunePlan, for request: PruneRequest, from log: LogReader) throws {
        guard let path = request.archive else { return }
        try Archiver(to: path, from: gate.log).copy(log, through: plan.outcome.first - 1)
    }

    private func intent(from position: Int, to first: FirstSegment, after end: LogEnd) -> Alteration {
        Alteration(
            from: position, through: end.position, epoch: end.epoch.nextBeginning,
            job: .prune(through: first.lastPruned))
    }

    private func begin(_ first: FirstSegment, from position: Int, with writer: LogWriter) throws -> FirstSegment.Draft {
        let intent = intent(from: position, to: first, after: writer.active.end)
        let log = gate.view(under: writer, context).log
        do {
            return try makingRoomIfNeeded(writer) {
                try writer.beginSegment(adding: first.features)
                let draft = try first.draft(in: gate.view(under: writer, context).log)
                try alterer.begin(intent, with: writer)
                return draft
            }
        } catch let error as EventStoreError where error.isDiskFull {
            let bytes = try first.byteCount(in: log)
            let isMostlyNames = try first.tombstoneBytes().written > bytes / 2
            try folder.requireRoom(
                toRewrite: [bytes], for: "A prune through position \(first.lastPruned)",
                remedy: isMostlyNames ? .forgetNames : nil)
            throw error
        }
    }

    /// The index may name pruned positions, which costs only room. It is made anew once that is about a third of it.
    private func discardIndexIfStale(after pruned: Range<Int>, end: Int) throws {
        let last = pruned.upperBound - 1
        let stride = max((end - last) / 2, 1)
        if last / stride != (pruned.lowerBound - 1) / stride { try context.caches.index.discard() }
    }

    /// Whether the folder fits, if need be without the caches, which may still describe pruned events.
    private func fits(_ limit: Int) throws -> Bool {
        if try folder.storeBytes() <= limit { return true }
        try gate.withWriter { _ in try context.caches.discard() }
        return try folder.storeBytes() <= limit
    }

    private func olderEvents(than limit: PruneLimit, from first: Int, in view: LogView) throws -> Int {
        guard case .before(let time) = limit.rule else { return 0 }
        var scan = view.scan(.all.after(first - 1).until(time), payloads: false)
        var count = 0
        while let run = try scan.next() { count += run.count }
        return count
    }

    // MARK: On a full disk

    /// What is left of the segment at the cut must be copied, and there may be no room for that. Then the oldest segment
    /// goes first, on its own, which copies nothing.
    private func pruneEvenOnAFullDisk(_ request: PruneRequest, addingTo total: inout Pruning) throws {
        while true {
            do {
                return try pruneOnce(request, addingTo: &total)
            } catch let error as EventStoreError where error.isDiskFull {
                let (oldest, cut) = try gate.log.read { log, _ in
                    let cut = try log.prunedThrough()
                    return (try log.span(holding: cut + 1).last, cut)
                }
                guard try oldest + 1 < preview(request).first else { throw error }
                var step = request
                step.limit = .through(oldest)
                do {
                    try pruneOnce(step, addingTo: &total)
                } catch let error as EventStoreError where error.isDiskFull && total.first > cut + 1 {
                    // The segment has gone, and an interrupted erase still lacks room. The next one may give it enough.
                }
                guard total.first > cut + 1 else { throw error }
            }
        }
    }

    /// Recovery may itself need room, and so may an erase or a retraction that was interrupted. If even the reserve is too
    /// little for those, the prune goes first, and finishes them with the room that it has made.
    private func withWriter(_ body: (LogWriter) throws -> Void) throws {
        try gate.log.withWriter { writer in try makingRoomIfNeeded(writer) { try writer.resume() } }
        try gate.withWriter(finishing: false) { writer in
            do {
                try makingRoomIfNeeded(writer) { try alterer.finishPending(with: writer) }
            } catch let error as EventStoreError where error.isDiskFull {
                try writer.resume()
                guard try !writer.active.unfinishedAlterations().contains(where: \.isRepair) else { throw error }
            }
            gate.log.closeSealedSegments()
            try body(writer)
        }
    }

    /// On a full disk, gives up every byte that is not truth, and tries once more.
    private func makingRoomIfNeeded<Result>(_ writer: LogWriter, _ body: () throws -> Result) throws -> Result {
        do {
            return try body()
        } catch let error as EventStoreError where error.isDiskFull {
            try reserve.release()
            try context.caches.discard()
            try folder.removeDurably(where: Folder.isTemporary)
            try writer.resume()
            return try body()
        }
    }
}
