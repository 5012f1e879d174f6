/// Removes the oldest events. Writers wait meanwhile.
///
/// It drafts a new first segment, commits its intent, and renames the draft into place. That rename is the one step that
/// prunes. After a crash, the next writer only clears away what the first segment already stands in for, so an
/// interrupted prune has either happened whole or not at all.
struct Pruner: Sendable {
    let gate: WriteGate
    let alterer: Alterer
    let context: ViewContext
    let reserve: Reserve

    private var folder: Folder { gate.log.folder }

    /// What it would do now. For a size, that is an estimate.
    func preview(_ request: PruneRequest) throws -> Pruning {
        let view = LogView(log: try gate.log.reader(), context: context)
        try view.log.active.requireRemovals(to: "prune", path: folder.path)
        return try PrunePlan(request, in: view, folder: folder).outcome
    }

    func prune(_ given: PruneRequest) throws -> Pruning {
        try gate.requireWritable()
        if case .bytes(let limit) = given.limit.rule, !reserve.suits(storeOf: limit) { try reserve.release() }
        var (request, total) = (given, try pruneEvenOnAFullDisk(given))
        if total.pruned > 0 { gate.log.diagnostics.attempt("Setting room aside", reserve.restore) }
        // How much room a cut frees is an estimate, so a size is measured again until it is met.
        request.stopsShort = true
        while case .bytes(let limit) = request.limit.rule, total.heldBy.isEmpty, try !fits(limit) {
            let more = try pruneEvenOnAFullDisk(request)
            guard more.first > total.first || !more.heldBy.isEmpty else { break }
            total = Pruning(pruned: total.pruned + more.pruned, first: more.first, heldBy: more.heldBy)
        }
        return total
    }

    /// Stores other base states at the cut that the log has. The caller holds the lock.
    func replaceBases(by bases: [BaseState], with writer: LogWriter) throws {
        let first = try gate.log.reader(at: writer.active).prunedThrough() + 1
        try cut(first..<first, storing: bases, with: writer)
    }

    /// Whether the folder fits, if need be without the caches, which may still describe pruned events.
    private func fits(_ limit: Int) throws -> Bool {
        if try Summary.byteCount(of: folder, caches: context.caches) <= limit { return true }
        try gate.withWriter { _ in try context.caches.discard() }
        return try Summary.byteCount(of: folder, caches: context.caches) <= limit
    }

    /// What is left of the segment at the cut must be copied, and there may be no room for that. Then the oldest segment
    /// goes first, on its own, which copies nothing.
    private func pruneEvenOnAFullDisk(_ request: PruneRequest) throws -> Pruning {
        var earlier = 0
        while true {
            do {
                var outcome = try pruneOnce(request)
                outcome.pruned += earlier
                return outcome
            } catch let error as EventStoreError where error.isDiskFull {
                let (log, wanted) = (try gate.log.reader(), try preview(request).first)
                let oldest = try log.span(holding: log.prunedThrough() + 1)
                guard oldest.last + 1 < wanted else { throw error }
                var step = request
                step.limit = .through(oldest.last)
                earlier += try pruneOnce(step).pruned
            }
        }
    }

    private func pruneOnce(_ request: PruneRequest) throws -> Pruning {
        try withView { writer, view in
            let plan = try PrunePlan(request, in: view, folder: folder)
            guard !plan.changesNothing else { return plan.outcome }
            if let path = request.archive {
                try Archiver(to: path, from: gate.log).copy(view.log, through: plan.positions.upperBound - 1)
            }
            try cut(plan.positions, storing: plan.bases, with: writer)
            return plan.outcome
        }
    }

    private func withView<Result>(_ body: (LogWriter, LogView) throws -> Result) throws -> Result {
        // Recovery from the write that filled the disk may itself need room.
        try gate.requireWritable()
        try gate.log.withWriter { writer in try makingRoomIfNeeded(writer) { try writer.resume() } }
        return try gate.withWriter { writer in
            try writer.active.requireRemovals(to: "prune", path: folder.path)
            gate.log.closeSealedSegments()
            return try body(
                writer, LogView(log: gate.log.reader(at: writer.active), context: context, isUnderLock: true))
        }
    }

    private func cut(_ positions: Range<Int>, storing bases: [BaseState], with writer: LogWriter) throws {
        let (last, end) = (positions.upperBound - 1, writer.active.end)
        let intent = Alteration(
            from: positions.lowerBound, through: end.position, epoch: end.epoch.nextBeginning,
            job: .prune(through: last))
        var first = FirstSegment(
            log: gate.log.reader(at: writer.active), going: positions, isPruning: true, bases: bases)
        let draft: SegmentDraft
        do {
            draft = try makingRoomIfNeeded(writer) {
                try writer.beginSegment(adding: .removals)
                first.log = gate.log.reader(at: writer.active)
                let draft = try first.draft(in: folder)
                try alterer.begin(intent, with: writer)
                return draft
            }
        } catch let error as EventStoreError where error.isDiskFull {
            try folder.requireRoom(toRewrite: [first.byteCount()], for: "A prune through position \(last)")
            throw error
        }
        try draft.publish()
        try alterer.finish(intent, with: writer) { _ in }

        // The index may name pruned positions, which costs only room. It is made anew once that is a third of it.
        let stride = max((end.position - last) / 2, 1)
        if last / stride != (positions.lowerBound - 1) / stride { try context.caches.index.discard() }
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

extension ActiveSegment {
    /// Throws unless this store can prune and retract.
    func requireRemovals(to action: String, path: String) throws {
        try requireOwnLog(to: action, path: path)
        guard !segment.header.features.contains(.format2) else { return }
        throw EventStoreError(
            .unsupportedFormat,
            "\(path) is in format 1, which cannot \(action). It needs an upgrade, after which earlier versions "
                + "cannot open it.", remedy: .upgrade)
    }
}
