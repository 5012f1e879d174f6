/// Changes what the log already holds, in a way that survives a crash at any step.
///
/// An alteration first commits its intent as a frame, then does its work on sealed segments, and then commits a frame
/// that says so. Each step of the work can be done again, so whoever finds an unfinished intent simply does them all.
/// The caller holds the lock.
struct Alterer: Sendable {
    let log: OpenLog
    let caches: Caches
    let mender: Mender

    /// Damage or a full disk after the intent would block all writers, so both are looked for before it.
    func prepare(toRewrite places: [SegmentPlace], for job: String, _ writer: LogWriter) throws {
        for place in places {
            let limit = place.first == writer.active.segment.first ? place.bytes : nil
            try place.open(in: log.folder).forEachFrame(upTo: limit, through: place.last) { _ in }
        }
        try log.folder.requireRoom(toRewrite: places.map(\.bytes), for: job)
    }

    /// For an erase or a retraction that finds no event. A torn commit, or one that a repair gave up, may still be on the
    /// disk without being part of the log.
    func removeStrayCopies(with writer: LogWriter) throws {
        try writer.clearTail()
        try log.folder.setAside.removeDurably()
        try log.folder.removeDurably(where: Folder.isTemporary)
    }

    /// Commits the intent at the start of a segment, so that all its work is on sealed ones.
    func begin(_ intent: Alteration, adding features: Features = [], with writer: LogWriter) throws {
        try requireRoom(toRaise: intent.epoch.number)
        try writer.beginSegment(adding: features.union(intent.frame.header.kind.features))
        try writer.writeAndSync([intent.frame])
    }

    /// Does the work. Stopping would only leave it to the next writer, so it cannot be cancelled.
    func finish(_ intent: Alteration, with writer: LogWriter, progress: ProgressHandler) throws {
        do {
            try work(on: intent, with: writer, progress: progress)
        } catch let error as EventStoreError where error.kind == .io {
            let message = "An interrupted \(intent.name) must be finished before any other write. \(error.message)"
            throw EventStoreError(.io, message, systemCode: error.systemCode)
        }
    }

    private func work(on intent: Alteration, with writer: LogWriter, progress: ProgressHandler) throws {
        try Cancellation.ignoring {
            // A segment that is replaced gives up its room only once no one has it open.
            log.closeSealedSegments()
            try requireRoom(toRaise: intent.epoch.number)
            // An earlier attempt may have died between a rename and its sync.
            try log.folder.sync()
            try Leftovers(in: log.folder).remove()
            var removals = intent.destroysContent ? [intent] : []
            if case .repair = intent.job {
                removals = try mender.mendSegments(before: writer.active.segment, progress: progress)
            }
            for removal in removals { try remove(removal, before: writer.active, progress: progress) }
            if !removals.isEmpty { try log.folder.setAside.removeDurably() }
            // Only after a repair or a retraction can the index be wrong, or name what should leave no trace.
            if intent.target == nil, !intent.isPrune { try caches.discard { !$0.holdsEventData } }
            try caches.discard(where: \.holdsEventData)
            try log.folder.removeDurably(where: Folder.isTemporary)
            try writer.writeAndSync([intent.finishingFrame])
        }
    }

    /// Does the work of an intent whose process died.
    func finishPending(with writer: LogWriter) throws {
        guard let pending = try writer.active.pendingAlteration() else { return }
        try finish(pending, with: writer, progress: { _ in })
        log.diagnostics.report(
            Diagnostic(.recovery, "\(log.folder.path): An interrupted \(pending.name) has been finished."))
    }

    private func remove(_ removal: Alteration, before active: ActiveSegment, progress: ProgressHandler) throws {
        guard removal.target == nil else {
            return try ErasedEvents(of: removal, in: log.folder, before: active).removeFromSegments(progress: progress)
        }
        let events = try RetractedEvents(of: removal, in: log.freshReader(at: active))
        try events.leaveTombstones(in: log.freshReader(at: active), folder: log.folder)
        try events.removeFromSegments(in: log.folder, progress: progress)
    }
}

extension ActiveSegment {
    /// Other machines hold the same events, so a cache of a shared log can only mirror them.
    func requireOwnLog(to action: String, path: String) throws {
        guard segment.header.sharedLog != .none else { return }
        throw EventStoreError(.invalidInput, "\(path) is a cache of a shared log, which cannot \(action).")
    }

    /// The alteration that has begun and not finished.
    func pendingAlteration() throws -> Alteration? {
        guard end.epoch.isUnfinished else { return nil }
        var pending: Alteration?
        try segment.forEachFrame(upTo: end.offset, through: end.position) { pending = Alteration($0) }
        guard let pending else {
            throw EventStoreError(Damage(file: segment.name, from: end.position + 1, through: 0, "has lost an intent"))
        }
        return pending
    }
}
