extension Store {
    package func summary() throws -> LogSummary {
        try read { view in
            try LogSummary(of: view.confirmed, awaiting: compactor.plan(before: view.log.active), now: now)
        }
    }

    /// The summary without its counts, which a handle without the key can give. Nil for any other handle.
    package func sizesIfLocked() throws -> LogSummary? {
        guard gate.isLocked else { return nil }
        return try log.read { log, _ in
            try LogSummary(
                of: LogView(log: log, context: context), awaiting: compactor.plan(before: log.active), now: now,
                isLocked: true)
        }
    }

    package func byteCount() throws -> Int { try folder.storeBytes() }
    package func compact(progress: ProgressHandler = { _ in }) throws { try compactor.compact(progress: progress) }
    package func rebuild(progress: ProgressHandler = { _ in }) throws {
        try compactor.rebuildCaches(progress: progress)
    }

    /// Turns on the newest format. Returns false if the store already had it.
    @discardableResult package func upgrade() throws -> Bool {
        try gate.withWriter { writer in
            guard !writer.active.segment.header.features.contains(.format2) else { return false }
            try writer.adopt(.format2)
            return true
        }
    }

    package func verify(progress: ProgressHandler = { _ in }) throws -> Verification {
        let confirmed = try Verification(of: folder, lock: log.lock, progress: progress)
        return try isReplica ? OutboxMender(store: log, outbox: outbox).verify(after: confirmed) : confirmed
    }

    @discardableResult package func repair(progress: ProgressHandler = { _ in }) throws -> [Range<Int>] {
        try requireWritable()
        var lost = try Repairer(log: log, alterer: alterer).repair(progress: progress)
        if try isReplica { lost += try OutboxMender(store: log, outbox: outbox).repair(through: gate, context) }
        if try log.reader().active.segment.header.belongsToCache { try reviser.map(Restorer.init)?.putBack() }
        return lost
    }

    @discardableResult package func backup(to path: String, progress: ProgressHandler = { _ in }) throws -> Int {
        try backup(to: path, mayUpdate: false, progress: progress).position
    }

    package func backup(to path: String, mayUpdate: Bool, progress: ProgressHandler = { _ in }) throws -> BackupUpdate {
        while true {
            if try cacheUpdater != nil || isReplica && !gate.isLocked { _ = try view() }
            var backup = try Backup(
                gate: gate, outbox: outbox, to: path, in: options.files, lockTimeout: options.lockTimeout)
            do {
                return try suspension.holding { try backup.make(mayUpdate: mayUpdate, progress: progress) }
            } catch let error as EventStoreError where error.kind == .unavailable && cacheUpdater != nil {
                // Another process has taken the cache halfway through an alteration. The next view takes it the rest of the way.
            }
        }
    }

    /// `check` runs under the lock first, and may refuse by throwing. With `isPreview`, it changes nothing and tells what it
    /// would do now.
    @discardableResult
    package func erase(
        _ request: EraseRequest, isPreview: Bool = false, progress: ProgressHandler = { _ in },
        check: (LogView) throws -> Void = { _ in }
    ) throws -> Erasure {
        let eraser = Eraser(
            gate: gate, alterer: alterer, pruner: pruner, reviser: reviser, dependants: dependants, context: context,
            request: request)
        if case .positions(let positions) = request.target { try requireConfirmed(through: positions.upperBound) }
        guard !isPreview else { return try previewing { try eraser.preview(check: check) } }
        var removal = Alteration(from: .max, through: 0, epoch: .first, job: .erase(request.target))
        removal.takesCascades = request.takesCascades == true
        removal.fields = request.fields
        return try altering(alsoRemoving: removal) { try eraser.erase(progress: progress, check: check) }
    }

    @discardableResult
    package func forget(_ subject: String, isPreview: Bool = false, progress: ProgressHandler = { _ in }) throws
        -> Erasure
    {
        guard !isPreview else { return try previewing(forgetter(of: subject).preview) }
        let removal = Alteration(from: .max, through: 0, epoch: .first, job: .forget(subject: subject))
        return try altering(alsoRemoving: removal) { try forgetter(of: subject).forget(progress: progress) }
    }

    /// Returns false if the log had not forgotten the subject.
    @discardableResult package func readmit(_ subject: String) throws -> Bool {
        try altering(forgetter(of: subject).readmit)
    }

    private func forgetter(of subject: String) -> Forgetter {
        Forgetter(
            gate: gate, alterer: alterer, reviser: reviser, dependants: dependants, context: context, subject: subject)
    }

    // MARK: Pruning and retracting

    /// With `isPreview`, it changes nothing and tells what it would do now.
    @discardableResult package func prune(_ given: PruneRequest, isPreview: Bool = false) throws -> Pruning {
        var request = given
        request.kept += options.retention?.keeping ?? []
        guard !isPreview else { return try previewing { try pruner.preview(request) } }
        // An index that has yet to be saved would take the folder past the size a moment later.
        if case .bytes = request.limit.rule { background.finish() }
        return try altering { try pruner.prune(request) }
    }

    /// `check` runs under the lock first, and may refuse by throwing. Returns how many events went, or with `isPreview`
    /// how many would.
    @discardableResult
    package func retract(
        _ positions: ClosedRange<Int>, isPreview: Bool = false, progress: ProgressHandler = { _ in },
        check: (LogView) throws -> Void = { _ in }
    ) throws -> Int {
        let retractor = Retractor(
            gate: gate, alterer: alterer, reviser: reviser, context: context, dependants: dependants,
            positions: positions)
        try requireConfirmed(through: positions.upperBound)
        guard !isPreview else { return try previewing { try retractor.preview(check: check) } }
        return try altering { try retractor.retract(progress: progress, check: check) }
    }
}
