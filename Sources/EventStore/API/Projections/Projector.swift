/// Keeps a fold up with a log: from a snapshot or a base state at first and after events were removed, and otherwise
/// from where it is.
package struct Projector<State: Fold> {
    package var fold: State
    /// The fold has taken every matching event up to here.
    package private(set) var position = 0
    /// Rises whenever `catchUp` starts over or takes events.
    private(set) var changeCount = 0

    /// Nil while the fold is in its initial state.
    private var epoch: Epoch?
    private var key: SnapshotCache.Key?
    private var hasNamedSnapshot = false
    /// The work that a snapshot would save the next reader, in events.
    private var unsaved = 0
    private(set) var snapshotBytes = 0
    /// The position of the snapshot on disk. An older state must not replace it.
    private var savedPosition = 0
    private var nextSaveTime = Timestamp(microseconds: 0)

    /// Whether to look for no snapshot if the index finds few events. Naming one costs as much as replaying dozens.
    var replaysShortHistories = false

    package init(_ fold: State) { self.fold = fold }

    /// Whether another projector would have to load a snapshot, or replay more than a few events, to get this far.
    var isDearToRemake: Bool { savedPosition > 0 || unsaved >= 64 }

    /// If this throws, the fold is back in its initial state.
    package mutating func catchUp(to view: LogView) throws {
        do {
            if let epoch, try !goesOn(from: epoch, in: view) { reset() }
            let fromStart = epoch == nil ? try start(in: view) : nil
            guard position < view.position else { return }
            var scan = fromStart ?? scanOfRest(in: view)
            while let run = try scan.next() {
                try fold.take(run)
                unsaved += run.count
                changeCount += 1
            }
            unsaved += scan.examinedCount / 32
            position = view.position
        } catch {
            reset()
            throw error
        }
    }

    /// The caller has applied the events up to `position` itself, and they are committed.
    package mutating func advance(to position: Int) {
        unsaved += position - self.position
        self.position = position
    }

    package mutating func reset() {
        fold.reset()
        (position, epoch, unsaved, savedPosition) = (0, nil, 0, 0)
    }

    /// Saves a snapshot if it would spare more work than it costs. Call this outside any transaction.
    package mutating func saveIfDue(in store: Store) { saveIfDue(store.context) { try store.log.reader() } }

    /// The same, for a fold that has just caught up with this view.
    mutating func saveIfDue(through view: LogView) {
        if !view.isUnderLock { saveIfDue(view.context) { view.log } }
    }

    private mutating func saveIfDue(_ context: ViewContext, log: () throws -> LogReader) {
        guard let epoch, !context.isReadOnly, position > savedPosition, unsaved >= 200 + snapshotBytes / 4096,
            case let started = context.files.now(), started >= nextSaveTime,
            let key = snapshotKey(reportingTo: context.diagnostics)
        else { return }
        // A snapshot is a cache. If the disk is full or the lock is busy, the state is right all the same.
        var state = ByteBuffer()
        context.diagnostics.attempt("Saving a snapshot of \(key.family.prefix { $0 != " " })") {
            try fold.pack(into: &state)
            try context.caches.snapshots.save(state.bytes, as: key, at: position, epoch: epoch, of: log())
        }
        (unsaved, snapshotBytes, savedPosition) = (0, state.count, position)
        // However large the state, a busy process spends at most a tenth of its time saving it.
        let finished = context.files.now()
        nextSaveTime = finished + (finished - started) * 10
    }

    /// Whether the fold's state still holds. Of all alterations, only a prune of events that it has taken leaves it right.
    private mutating func goesOn(from known: Epoch, in view: LogView) throws -> Bool {
        let cut = try view.log.prunedThrough()
        guard known != view.epoch, position >= cut else { return position >= cut }
        guard cut > 0, known < view.epoch, fold.outlivesPruning(through: cut) else { return false }
        let news = try view.log.alterations(whenEndWas: position..<Int.max).filter { $0.epoch >= known }
        guard news.count == known.alterationCount(until: view.epoch), news.allSatisfy(\.isPrune) else { return false }
        // The prune has discarded its snapshot.
        (epoch, savedPosition, unsaved) = (view.epoch, 0, position - cut)
        return true
    }

    private mutating func snapshotKey(reportingTo diagnostics: Diagnostics) -> SnapshotCache.Key? {
        guard !hasNamedSnapshot else { return key }
        hasNamedSnapshot = true
        diagnostics.attempt("Naming the snapshot of \(State.self)") {
            let filter = "\(fold.filter.fingerprint) \(fold.filter.lowerPosition) \(fold.filter.upperPosition)"
            key = try .init(family: "\(fold.snapshotFamily) \(filter)", text: "\(fold.snapshotKey) \(filter)")
        }
        return key
    }

    private func scanOfRest(in view: LogView) -> Scan {
        view.scan(fold.filter.unordered.after(position), payloads: fold.readsPayloads, preparing: fold.preparation)
    }

    /// Loads a snapshot or a base state. Returns a scan of the events to take, if it has had to make one.
    private mutating func start(in view: LogView) throws -> Scan? {
        try fold.register(with: view.context.types, reading: view)
        (epoch, changeCount) = (view.epoch, changeCount + 1)
        var scan = replaysShortHistories ? scanOfRest(in: view) : nil
        if try scan?.reach() ?? .max > 2048 { try loadSnapshot(in: view) }
        if position == 0, let past = try PrunedPast(of: view) {
            try fold.start(after: past)
            position = past.position
        }
        return position == 0 ? scan : nil
    }

    private mutating func loadSnapshot(in view: LogView) throws {
        guard let key = snapshotKey(reportingTo: view.context.diagnostics),
            let snapshot = try view.context.caches.snapshots.load(key, for: view.log)
        else { return }
        savedPosition = snapshot.position
        guard snapshot.position <= view.position else { return }
        do {
            try fold.unpack(snapshot.state.buffer.bytes)
            (position, snapshotBytes) = (snapshot.position, snapshot.state.buffer.count)
        } catch {
            // The type decodes differently now, so the log is replayed instead.
            fold.reset()
            savedPosition = 0
        }
    }
}

extension Projector: Sendable where State: Sendable {}
