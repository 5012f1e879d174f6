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
        // 1. Take the lock, and recover from whatever an earlier writer left unfinished.
        try withWriter { writer in
            // 2. Ask the limit and the list of dependants where to cut, and fold what goes into base states. This may refuse.
            let plan = try plan(request, in: gate.view(under: writer, context))
            total.first = plan.contents.positions.lowerBound
            total.heldBy = plan.outcome.heldBy
            guard !plan.changesNothing else { return }

            // 3. Copy what goes to the archive, and sync it there.
            if let path = request.archive {
                try Archiver(to: path, from: gate.log).copy(
                    gate.view(under: writer, context).log, through: plan.outcome.first - 1)
            }

            // 4. Write the new first segment under another name, and commit the intent. Whoever a forced prune gives up
            //    leaves the list now, so that no record outlives what it vouches for.
            let draft = try begin(plan.contents, merging: plan.merging, with: writer)
            if !plan.abandonedFiles.isEmpty { try folder.cursors.removeDurably(where: plan.abandonedFiles.contains) }

            // 5. Rename it into place. That is the one step that prunes.
            try draft.publish()
            total.first = plan.outcome.first
            total.pruned += plan.outcome.pruned

            // 6. Remove the segments that it stands in for, and the caches, and commit that the work is done.
            try alterer.finish(with: writer)
            try discardIndexIfStale(after: plan.contents.positions, end: writer.active.end.position)
        }
    }

    /// Stores other base states at the cut that the log has. The caller holds the lock.
    func replaceBases(by bases: [BaseState], with writer: LogWriter) throws {
        let first = try gate.view(under: writer, context).firstPosition
        let contents = PrunePlan.Contents(
            positions: first..<first, bases: bases, latestTime: try gate.view(under: writer, context).latestPrunedTime)
        try begin(contents, merging: .withinSegment, with: writer).publish()
        try alterer.finish(with: writer)
    }

    // MARK: The steps

    private func plan(_ given: PruneRequest, in view: LogView) throws -> PrunePlan {
        try view.log.active.requireOwnLog(to: "prune", path: folder.path)
        if let path = given.archive { try Archiver.requireOutside(path, of: folder) }
        var request = given
        request.kept = try dependants.adding(toKept: request.kept)
        request.dropsReserve = dropsReserve(for: request.limit)
        return try PrunePlan(request, asking: dependants.list(in: view), pagesInSegment: pagesInSegment)
    }

    private func dropsReserve(for limit: PruneLimit) -> Bool {
        if case .bytes(let size) = limit.rule { !reserve.suits(sizeLimit: size) } else { false }
    }

    private func begin(_ contents: PrunePlan.Contents, merging: TombstoneWriter.Merging, with writer: LogWriter) throws
        -> FirstSegment.Draft
    {
        let last = contents.positions.upperBound - 1
        let end = writer.active.end
        let intent = Alteration(
            from: contents.positions.lowerBound, through: end.position, epoch: end.epoch.nextBeginning,
            job: .prune(through: last))
        let log = gate.view(under: writer, context).log
        let first = try FirstSegment(in: log, cutting: contents, merging: merging)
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
                toRewrite: [bytes], for: "A prune through position \(last)", remedy: isMostlyNames ? .forgetNames : nil)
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
