/// Told now and then how much of a long job is done, from 0 to 1.
package typealias ProgressHandler = (Double) -> Void

/// Makes the log smaller and its caches fresh, and changes no event.
struct Compactor: Sendable {
    let gate: WriteGate
    let caches: Caches
    let segmentBytes: Int

    private var folder: Folder { gate.log.folder }

    /// Seals the active segment, repacks what was written in small commits, and merges small segments.
    func compact(progress: ProgressHandler) throws {
        try gate.withWriter { writer in
            if writer.active.hasEvents { try writer.roll() }
            try Leftovers(in: folder).remove()
            try folder.removeDurably(where: Folder.isTemporary)
        }
        try repackSealedSegments(progress: progress)
        try saveIndex()
    }

    /// Discards every cache, and makes the index anew. The others return with their next use.
    func rebuildCaches(progress: ProgressHandler) throws {
        try gate.withWriter { _ in try caches.discard() }
        try gate.log.read { log, _ in
            for step in 1...20 {
                try caches.index.consult(for: log.upTo(log.position * step / 20)) { _ in }
                progress(Double(step) / 20)
            }
        }
        try saveIndex()
    }

    /// A merge locks the index's folder.
    func saveIndex() throws {
        try gate.log.lock.suspension.holding { try gate.log.read { log, _ in try caches.index.save(through: log) } }
    }

    /// What a compaction would rewrite now, apart from the active segment.
    func plan(from start: Int = 1, before active: ActiveSegment, isAskedFor: Bool = true) throws -> RepackPlan {
        // Whoever asks for a compaction wants fewer files, even of a handle that makes tiny ones.
        let fullBytes = isAskedFor ? max(segmentBytes, 64 << 10) : segmentBytes
        return try RepackPlan(in: folder, from: start, before: active.segment, fullBytes: fullBytes)
    }

    /// Returns the first segment that a later call need look at.
    @discardableResult
    func repackSealedSegments(from start: Int = 1, isAskedFor: Bool = true, progress: ProgressHandler = { _ in }) throws
        -> Int
    {
        try gate.log.read { log, _ in
            let plan = try plan(from: start, before: log.active, isAskedFor: isAskedFor)
            try carryOut(plan, progress: progress)
            return plan.unsettledFrom
        }
    }

    /// A damaged segment does not hold up the others. Its error is thrown at the end.
    private func carryOut(_ plan: RepackPlan, progress: ProgressHandler) throws {
        var damage = plan.damage
        for (done, run) in plan.runs.enumerated() {
            do {
                try rewrite(run)
            } catch let error as EventStoreError where error.kind == .damaged {
                // Segments that were pruned or merged meanwhile look damaged too.
                if try isInLog(run) { damage = damage ?? error }
            }
            progress(Double(done + 1) / Double(plan.runs.count))
        }
        if let damage { throw damage }
    }

    /// Replaces neighbouring segments by one. It holds the lock only to begin and to publish, and readers that have the
    /// old files open read on in them.
    private func rewrite(_ run: [SegmentPlace]) throws {
        let head = try run[0].open(in: folder)
        let movesIntents = try run.dropFirst().contains {
            try !$0.open(in: folder).intents(upTo: $0.bytes, pastEvents: false).isEmpty
        }
        // The draft is made under the lock, so an erase either sees it and removes it, or has replaced the segments.
        let begun = try gate.withWriter { writer -> (draft: SegmentDraft, epoch: Epoch)? in
            guard try head.file.status().isLinked else { return nil }
            for name in try folder.list() where name.hasPrefix(head.name) && Folder.isTemporary(name) {
                try folder.remove(name)
            }
            try writer.adopt(movesIntents ? [.format2, .mergedIntents] : .format2)
            var header = head.nextGeneration
            if run.count > 1 { header.features.formUnion(writer.active.segment.header.features) }
            return (try SegmentDraft(header, in: folder), writer.active.end.epoch)
        }
        guard let (draft, epoch) = begun else { return }
        try fill(draft, from: run, head: head)
        try gate.withWriter { writer in
            guard writer.active.end.epoch == epoch, try head.file.status().isLinked else { return }
            if run.count > 1 {
                try Leftovers(in: folder).remove()
                guard try isInLog(run) else { return }
                try Leftovers.expect(after: head.first, in: folder)
            }
            // If the draft is gone, another handle has taken the job over.
            try unlessMissing { try draft.publish() } ?? ()
            if run.count > 1 { try Leftovers(in: folder).remove() }
        }
    }

    private func fill(_ draft: SegmentDraft, from run: [SegmentPlace], head: Segment) throws {
        let repacker = Repacker(into: draft.append)
        var nextID = head.header.id
        for place in run {
            let segment = place.first == head.first ? head : try place.open(in: folder)
            // A merge would hide that a file is from another store, or from another copy of this one.
            guard segment.header.store == head.header.store, segment.header.id == nextID else {
                throw EventStoreError(
                    Damage(file: segment.name, from: place.first, through: place.last, "belongs to another log"))
            }
            let seal = try segment.forEachFrame(through: place.last) { frame in
                switch frame.header.kind {
                case .events: try repacker.add(Block(whole: frame), frame.header)
                // Every later segment repeats the catalog, and one copy in a file is enough.
                case .eventNames where place.first != head.first: break
                default: try repacker.copy(frame)
                }
            }
            guard let seal else { preconditionFailure("without a limit, the walk ends at a seal or throws") }
            nextID = seal.nextID
        }
        try repacker.flush()
        try draft.seal(nextID: nextID)
    }

    /// Whether the log still has these segments, and the one after them.
    private func isInLog(_ run: [SegmentPlace]) throws -> Bool {
        try Set(run.flatMap { [$0.first, $0.last + 1] }).isSubset(of: Segment.list(in: folder))
    }
}
