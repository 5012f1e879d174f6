/// One projector's snapshot: its name, when it is worth saving, and its way to and from the cache.
struct Snapshots<State: Fold>: Sendable {
    private struct Key {
        let family: String
        /// Must match exactly. It names the build.
        let text: String
        /// What a family's files are called. With two, an app and its extension, or two versions, do not replace each
        /// other's snapshot, and those of builds that are gone do not pile up.
        let fileNames: [String]
        /// For a state that has taken waiting events. A sync may make it useless, so it replaces neither of those.
        let waitingFileName: String
    }

    /// Opening and checking a snapshot costs as much as replaying this many events, before any of its bytes.
    private static var eventsPerSnapshot: Int { 200 }
    /// A larger one waits for one more event for each of this many bytes.
    private static var bytesPerEvent: Int { 4096 }
    /// Passing over this many events that do not match costs as much as taking one.
    private static var passedPerEvent: Int { 32 }
    /// Replaying fewer events than this costs no more than keeping the state in memory would.
    private static var cheapReplay: Int { 64 }
    /// However large the state, a busy process waits this many times as long as a save took before the next.
    private static var restPerSave: Int { 10 }

    /// The size of the state when it was last loaded or saved.
    private(set) var byteCount = 0
    /// The work that a snapshot would save the next reader, in events.
    private var unsaved = 0
    /// The position of the snapshot on disk. An older state must not replace it.
    private var savedPosition = 0
    private var nextSaveTime = Timestamp(microseconds: 0)
    /// Nil before the first use. It holds nil if the state has no key, and so gets no snapshot.
    private var key: Key??

    /// Whether another projector would have to load a snapshot, or replay more than a few events, to get this far.
    var isDearToRemake: Bool { savedPosition > 0 || unsaved >= Self.cheapReplay }

    mutating func note(taken count: Int) { unsaved += count }
    mutating func note(passedOver count: Int) { unsaved += count / Self.passedPerEvent }

    /// The snapshot on disk has gone, or is of no use.
    mutating func forgetSaved(unsavedEvents: Int) {
        savedPosition = 0
        unsaved = unsavedEvents
    }

    /// Returns the position that the fold is then at, which is 0 if there was no snapshot for this view.
    mutating func load(into fold: inout State, for view: LogView) throws -> Int {
        let files = view.context.caches.snapshots
        guard let key = key(of: fold, in: view.context) else { return 0 }
        func usable(_ fileNames: [String]) throws -> CacheFiles.Saved? {
            guard let saved = fileNames.compactMap({ files.load($0, key: key.text, for: view.log) }).first else {
                return nil
            }
            return try view.log.standing(of: saved.checkpoint).goesOn ? saved : nil
        }
        let waiting = try usable(view.isReplica ? [key.waitingFileName] : []).flatMap {
            $0.checkpoint.position <= view.position ? $0 : nil
        }
        guard let saved = try waiting ?? usable(key.fileNames) else { return 0 }
        savedPosition = saved.checkpoint.position
        guard savedPosition <= view.position else { return 0 }
        do {
            var reader = ByteReader(saved.content)
            let state = try withExtendedLifetime(saved.owner) { try reader.packedRest() }
            try fold.unpack(state.buffer.bytes)
            byteCount = state.buffer.count
        } catch {
            // The type decodes differently now, so the log is replayed instead.
            fold.reset()
            savedPosition = 0
        }
        return savedPosition
    }

    /// A snapshot is a cache. If the disk is full or the lock is busy, the state is right all the same.
    mutating func saveIfDue(
        _ fold: State, at checkpoint: Checkpoint, _ context: ViewContext, log: () throws -> LogReader
    ) {
        guard checkpoint.position > savedPosition else { return }
        guard unsaved >= Self.eventsPerSnapshot + byteCount / Self.bytesPerEvent else { return }
        let started = context.files.now()
        guard started >= nextSaveTime, let key = key(of: fold, in: context) else { return }

        var state = ByteBuffer()
        context.diagnostics.attempt("Saving a snapshot of \(key.family.prefix { $0 != " " })") {
            try fold.pack(into: &state)
            let log = try log()
            // The snapshot is filed under the reader's moment, which must be the fold's.
            guard try log.hasReached(checkpoint), try log.informed(checkpoint) == nil else { return }
            guard try !log.isReplica || log.standing(of: checkpoint).goesOn else { return }
            guard checkpoint.position <= log.position, state.count <= Limits.commitBytes else { return }
            let files = context.caches.snapshots
            let isWaiting = checkpoint.position > log.confirmedPosition
            let place = isWaiting ? key.waitingFileName : files.place(for: key.text, among: key.fileNames)
            if log.isReplica, !isWaiting { try files.folder.remove(key.waitingFileName) }
            try files.save(place, key: key.text, through: checkpoint.position, of: log) {
                $0.append(packing: state.bytes)
            }
        }
        unsaved = 0
        byteCount = state.count
        savedPosition = checkpoint.position
        let finished = context.files.now()
        nextSaveTime = finished + (finished - started) * Self.restPerSave
    }

    private mutating func key(of fold: State, in context: ViewContext) -> Key? {
        if let key { return key }
        var made: Key?
        context.diagnostics.attempt("Naming the snapshot of \(State.self)") {
            let filter = "\(fold.filter.fingerprint) \(fold.filter.lowerPosition) \(fold.filter.upperPosition)"
            let family = try "\(fold.snapshotFamily) \(filter)"
            let stem = context.caches.snapshots.folder.fileName(for: family)
            made = Key(
                family: family, text: try "\(context.build) \(fold.snapshotKey) \(filter)",
                fileNames: [stem + ".snapshot", stem + ".2.snapshot"], waitingFileName: stem + ".waiting.snapshot")
        }
        key = .some(made)
        return made
    }
}
