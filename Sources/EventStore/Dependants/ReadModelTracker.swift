/// Keeps one read model's record in the list of dependants up to date.
///
/// A read model does not sync its own commits, since a power cut takes its checkpoint back along with its rows. But once
/// pruning has passed them, those rows are the only copy. So the record moves only after a sync, and that is put off for a
/// moment, for many commits to share.
package final class ReadModelTracker: Sendable {
    private struct State {
        var record: DependantRecord
        var isSaved = true
        var isScheduled = false
    }

    private static var delay: Duration { .milliseconds(100) }

    private let dependants: Dependants
    private let sync: @Sendable () throws -> Void
    private let state: Guarded<State>
    /// Held for a whole save, and taken before `state`.
    private let saving = Guarded(Turn())

    /// - Parameters:
    ///   - path: Nil for tables in memory. They end with their process, so only their own handle's prunes wait for them.
    ///   - seeds: The names of the projections from whose base states it is built.
    ///   - sync: Makes durable all that the read model has committed. Any thread may call it.
    package init(
        named name: String, at path: String?, taking query: Query, abilities: ReadModelAbilities, seeds: [String] = [],
        among dependants: Dependants,
        sync: @escaping @Sendable () throws -> Void
    ) {
        var record = DependantRecord(
            role: .readModel, name: name, detail: path.map { dependants.pathPrefix + $0 } ?? "")
        record.reach = Reach(of: query)
        record.lastWanted = min(query.upperPosition, Limits.position)
        record.lastUnwanted = min(query.lowerPosition, Limits.position)
        record.abilities = abilities
        record.seeds = seeds
        record.storePath = dependants.store.path
        state = Guarded(State(record: record))
        self.dependants = dependants
        self.sync = sync
        dependants.add(self)
    }

    deinit { saveIfPossible() }

    var recordInMemory: DependantRecord? {
        state.withLock { $0.record.detail.isEmpty && $0.record.checkpoint != nil ? $0.record : nil }
    }

    /// Where to go on from. A read model that has had its whole range lets prunes pass it, and with them the log forgets
    /// alterations. But a prune that forgets one which concerns it takes its record away. So if that is still there, it has
    /// missed nothing.
    package func resumption(of checkpoint: Checkpoint, in view: LogView) throws -> Checkpoint {
        let own = state.withLock { $0.record }
        guard own.lastWanted <= checkpoint.position, try checkpoint.position < view.log.prunedThrough() else {
            return checkpoint
        }
        return try dependants.stored(own)?.checkpoint == checkpoint
            ? view.log.movingToCut(checkpoint) : checkpoint
    }

    /// Whether the read model's file may have been made from this log, by the id that its checkpoint has.
    package func mayBeOfThisLog(_ checkpoint: Checkpoint, in view: LogView) throws -> Bool {
        // A replica has the id of its own store until it first reaches its shared log.
        if checkpoint.logID == view.log.logID || view.isReplica && checkpoint.logID == view.storeID { return true }
        // So a backup from before then cannot tell by the id. But it lists the files that it had.
        return try view.isReplica && view.log.logID == view.storeID
            && dependants.stored(state.withLock { $0.record }) != nil
    }

    /// Whether the log keeps the state of each of its seeds, in whatever version.
    package func isSeeded(in view: LogView) throws -> Bool {
        let seeds = state.withLock { $0.record.seeds }
        return try !seeds.isEmpty && Set(seeds).isSubset(of: view.baseStates().map(\.owner.name))
    }

    /// Holds pruning back at the start of a view, from which the read model is about to be built.
    ///
    /// - Returns: A way to put the record back as it was, if the build fails.
    /// - Throws: `.overtaken` if the view is no longer the latest.
    package func startOver(in view: LogView) throws -> () -> Void {
        let start = try view.log.portableCheckpoint(at: view.log.prunedThrough())
        let (record, earlier) = saving.withLock { _ in
            state.withLock { state in
                let earlier = exchange(&state.record.checkpoint, with: start)
                state.isSaved = true
                return (state.record, earlier)
            }
        }
        var stored: DependantRecord?
        if !record.detail.isEmpty {
            dependants.diagnostics.attempt("Adding to the list of dependants") {
                stored = try dependants.stored(record)
                try dependants.save(record)
            }
        }
        let undo = { [self, stored] in
            state.withLock { $0.record.checkpoint = earlier }
            guard !record.detail.isEmpty else { return }
            dependants.diagnostics.attempt("Updating the list of dependants") {
                if let stored {
                    try dependants.save(stored)
                } else {
                    try dependants.shelf.remove([record.fileName(on: dependants.shelf)])
                }
            }
        }
        do {
            // A prune that read the list a moment too early has stated its intent by the time that it gives up the lock.
            if !view.isUnderLock { try dependants.lock.holding {} }
            if try view.log.isOvertaken() { throw EventStoreError.overtaken }
        } catch {
            undo()
            throw error
        }
        return undo
    }

    /// Notes what the read model has committed. The record follows in a moment.
    ///
    /// - Parameter start: The first position that its rows take into account.
    package func note(_ checkpoint: Checkpoint, from start: Int = 1, holdingRemovedText: Bool) {
        let mustSchedule = state.withLock { state in
            state.record.lastUnwanted = max(state.record.lastUnwanted, min(start - 1, Limits.position))
            guard state.record.checkpoint != checkpoint || state.record.holdsRemovedText != holdingRemovedText else {
                return false
            }
            state.record.checkpoint = checkpoint
            state.record.holdsRemovedText = holdingRemovedText
            state.isSaved = state.record.detail.isEmpty
            return !state.isSaved && !exchange(&state.isScheduled, with: true)
        }
        guard mustSchedule, dependants.usesTimers else { return }
        Executor.start(after: Self.delay) { [weak self] in
            self?.state.withLock { $0.isScheduled = false }
            self?.saveIfPossible()
        }
    }

    /// The same, for one that has not moved since it started over.
    package func note(holdingRemovedText: Bool) {
        if let start = state.withLock({ $0.record.checkpoint }) { note(start, holdingRemovedText: holdingRemovedText) }
    }

    /// A record that lags only holds pruning back, so a failure is reported, and the next note tries again.
    package func saveIfPossible() {
        dependants.diagnostics.attempt("Recording how far a read model has got") {
            try saving.withLock { _ in
                guard let record = state.withLock({ $0.isSaved ? nil : $0.record }) else { return }
                try sync()
                // Another process that shares the file may have got further.
                if try dependants.stored(record)?.isAhead(of: record) != true {
                    try dependants.save(record)
                }
                state.withLock { $0.isSaved = $0.record == record }
            }
        }
    }
}

extension DependantRecord {
    fileprivate func isAhead(of other: DependantRecord) -> Bool {
        guard let ours = checkpoint, let theirs = other.checkpoint, lastWanted == other.lastWanted else { return false }
        return ours.isFurtherOn(than: theirs)
    }
}
