/// Keeps a fold up with a log: from a snapshot or a base state at first and after events were removed, and otherwise
/// from where it is.
package struct Projector<State: Fold> {
    /// Making a snapshot's key encodes the initial state, which costs as much as replaying dozens of events. So a
    /// projector that may skip snapshots looks for none if the index finds no more positions than this.
    private static var shortHistory: Int { 2048 }

    package var fold: State
    /// The fold has taken every matching event up to here. Nil while it is in its initial state.
    private(set) var checkpoint: Checkpoint?
    /// Rises whenever `catchUp` starts over or takes events.
    private(set) var changeCount = 0
    private(set) var snapshots = Snapshots<State>()

    /// Whether to look for no snapshot if the index finds few events.
    var replaysShortHistories = false

    package init(_ fold: State) { self.fold = fold }

    package var position: Int { checkpoint?.position ?? 0 }

    /// If this throws, the fold is back in its initial state.
    package mutating func catchUp(to view: LogView) throws {
        do {
            if try !goesOn(in: view) { reset() }
            var fromStart = checkpoint == nil ? try start(in: view) : nil
            // A sync may change all that waits. So a snapshot is left where that begins, for the state to be made again from.
            if position < view.confirmedPosition, view.confirmedPosition < view.position {
                fromStart = nil
                try takeRest(of: view.confirmed, from: nil)
                saveIfDue(through: view)
            }
            try takeRest(of: view, from: fromStart)
        } catch {
            reset()
            throw error
        }
    }

    private mutating func takeRest(of view: LogView, from begun: Scan?) throws {
        guard position < view.position else { return }
        try fold.requireReadable(after: position, in: view)
        var scan = try begun ?? scanOfRest(in: view)
        while let run = try scan.next() {
            try fold.take(run)
            snapshots.note(taken: run.count)
            changeCount += 1
        }
        snapshots.note(passedOver: scan.examinedCount)
        checkpoint?.position = view.position
        checkpoint?.fingerprint = try view.log.fingerprintIfWaiting()
    }

    /// The caller has applied the events up to there itself, and they are committed.
    package mutating func advance(to end: Checkpoint) {
        snapshots.note(taken: end.position - position)
        checkpoint?.position = end.position
        checkpoint?.fingerprint = end.fingerprint
    }

    package mutating func reset() {
        fold.reset()
        checkpoint = nil
        snapshots.forgetSaved(unsavedEvents: 0)
    }

    /// Saves a snapshot if it would spare more work than it costs. Call this outside any transaction.
    package mutating func saveIfDue(in store: Store) {
        guard let checkpoint, !store.context.isReadOnly else { return }
        snapshots.saveIfDue(fold, at: checkpoint, store.context) { try store.reader() }
    }

    /// The same, for a fold that has just caught up with this view.
    package mutating func saveIfDue(through view: LogView) {
        guard let checkpoint, view.maySaveCaches else { return }
        snapshots.saveIfDue(fold, at: checkpoint, view.context) { view.log }
    }

    /// Whether the fold's state is still the one to go on with.
    private mutating func goesOn(in view: LogView) throws -> Bool {
        guard let known = checkpoint else { return true }
        guard try view.log.standing(of: known).goesOn else { return false }
        guard let informed = try view.log.informed(known) else { return true }

        // The log has been altered, though no event that the fold took has changed. Some may have been pruned.
        let cut = try view.log.prunedThrough()
        guard cut == 0 || fold.outlivesPruning(through: cut) else { return false }
        checkpoint = informed
        snapshots.forgetSaved(unsavedEvents: known.position - cut)
        return true
    }

    private func scanOfRest(in view: LogView) throws -> Scan {
        try view.scan(
            fold.filter(after: position, in: view).after(position), payloads: fold.readsPayloads,
            preparing: fold.preparation)
    }

    /// Loads a snapshot or a base state. Returns a scan of the events to take, if it has had to make one.
    private mutating func start(in view: LogView) throws -> Scan? {
        try fold.register(with: view.context.types, reading: view)
        changeCount += 1
        var scan = try replaysShortHistories ? scanOfRest(in: view) : nil
        var start = 0
        if try scan?.reach() ?? .max > Self.shortHistory { start = try snapshots.load(into: &fold, for: view) }
        // A scan leaves out what is pruned, so it also serves a fold that starts from a base state.
        if start > 0 { scan = nil }
        if start == 0, let past = try PrunedPast(of: view) {
            try fold.start(after: past)
            start = past.position
        }
        checkpoint = try view.upTo(start).checkpointInHandle
        return scan
    }
}

extension Projector: Sendable where State: Sendable {}
