/// One handle on a store, with calls that block. `EventLog` is its async face, and the command line uses it directly.
///
/// It puts the layers together, and passes each call to the one that does the work. docs/engine.md describes them.
/// Any number of threads may share a handle, and any number of handles and processes may share a store.
package final class Store: Sendable {
    package struct Options: Sendable {
        /// The size at which a segment is sealed.
        package var segmentBytes: Int
        /// If false, a missing store is an error.
        package var create: Bool
        package var lockTimeout = Duration.seconds(60)
        package var isReadOnly = false
        package var cacheBytes = 64 << 20
        /// Nil for the file system's, which a simulation controls.
        package var clock: (any LogClock)?
        package var onDiagnostic: (@Sendable (Diagnostic) -> Void)?
        package var files: any FileSystem = PosixFileSystem()
        /// Whether indexing and repacking run on a thread of their own. A simulation needs them not to.
        package var worksInBackground = true
        package var retention: Retention?
        /// Makes a new store as the first release did, for tests of upgrading.
        package var createsFormat1 = false
        /// Makes the store a cache of a shared log.
        package var sharing: Sharing?

        package init(segmentBytes: Int = 32 << 20, create: Bool = true) {
            self.segmentBytes = segmentBytes
            self.create = create
        }
    }

    /// Whether opening this handle made the store.
    package let wasCreated: Bool

    let options: Options
    let log: OpenLog
    let context: ViewContext
    let pipeline: CommitPipeline

    private let gate: WriteGate
    private let alterer: Alterer
    private let compactor: Compactor
    private let pruner: Pruner
    private let warden: Warden
    private let background: BackgroundWork
    private let changeWatch: ChangeWatch
    /// Nil unless the store is a cache of a shared log.
    private let cacheUpdater: CacheUpdater?

    private init(_ log: OpenLog, options: Options, link: SharedLink?, wasCreated: Bool) {
        (self.log, self.options, self.wasCreated) = (log, options, wasCreated)
        let folder = log.folder
        let caches = Caches(in: folder, lock: log.lock, diagnostics: log.diagnostics)
        context = ViewContext(
            caches: caches, blocks: BlockCache(byteLimit: options.cacheBytes), diagnostics: log.diagnostics,
            files: folder.files, isReadOnly: options.isReadOnly)
        changeWatch = ChangeWatch(folder, peers: link?.peers)

        let mender = Mender(folder: folder, lock: log.lock, refetcher: Refetcher(link, cachePath: folder.path))
        alterer = Alterer(log: log, caches: caches, mender: mender)
        gate = WriteGate(log: log, isReadOnly: options.isReadOnly, finishAlteration: alterer.finishPending)
        compactor = Compactor(gate: gate, caches: caches, segmentBytes: options.segmentBytes)
        let reserve = Reserve(in: folder, segmentBytes: options.segmentBytes)
        background = BackgroundWork(compactor, reserve: reserve, usesThread: options.worksInBackground)
        let now: @Sendable () -> Timestamp = { options.clock?.now ?? folder.files.now() }
        pruner = Pruner(gate: gate, alterer: alterer, context: context, reserve: reserve)
        warden = Warden(options.retention, pruner: pruner, now: now)

        var commitGate = gate
        commitGate.onBacklog = { [background, warden] backlog in
            background.add(backlog)
            warden.notice(written: backlog.bytes)
        }
        let updater = link.map { [commitGate] in CacheUpdater(link: $0, gate: commitGate) }
        cacheUpdater = updater
        pipeline = CommitPipeline(
            gate: commitGate, context: context, now: now,
            makeTarget: { () -> any CommitTarget in
                if let updater { SharedTarget(updater) } else { DiskTarget(path: folder.path) }
            })
    }

    /// Opening reads no segment, so it succeeds on a damaged store too, which `verify` and `repair` need.
    package static func open(at path: String, options given: Options = Options()) throws -> Store {
        var options = given
        try options.retention?.check()
        options.segmentBytes = options.retention?.segmentBytes(atMost: given.segmentBytes) ?? given.segmentBytes
        guard !path.isEmpty, !path.utf8.contains(0) else {
            throw EventStoreError(.notAStore, "\(path.debugDescription) is not the path of a folder.")
        }
        guard !options.isReadOnly || options.sharing == nil else {
            throw EventStoreError(
                .invalidInput, "A cache of a shared log must be written to, so it cannot be read-only.")
        }
        let files = options.isReadOnly ? ReadOnlyFileSystem(base: options.files) : options.files
        let folder = try Folder(store: path, in: files)
        let diagnostics = Diagnostics(to: options.onDiagnostic)
        // One small read settles the usual case: a whole record of the end marks a store that no backup is changing.
        var exists = (try? DurableEnd.read(in: folder)) != nil
        if !exists {
            try BackupFolder(folder).recover(lockTimeout: options.lockTimeout, diagnostics: diagnostics)
            exists = try folder.holdsStore(mayCreate: options.create && !options.isReadOnly)
        }
        let link = options.sharing.map { SharedLink($0, files: files) }
        let origin = exists ? nil : try link?.origin()
        if !exists { try folder.createDurably() }

        let lock = try StoreLock(folder, timeout: options.lockTimeout, diagnostics: diagnostics)
        let features: Features = options.createsFormat1 ? [] : .format2
        let wasCreated = try !exists && lock.holding { try folder.createStore(cacheOf: origin, features: features) }
        let log = OpenLog(folder, lock: lock, segmentBytes: options.segmentBytes, diagnostics: diagnostics)
        if options.retention != nil, !options.isReadOnly {
            try log.reader().active.requireRemovals(to: "keep to a retention", path: folder.path)
        }
        return Store(log, options: options, link: link, wasCreated: wasCreated)
    }

    package static func inMemory(options given: Options = Options()) -> Store {
        var options = given
        (options.files, options.create, options.isReadOnly) = (MemoryFileSystem(), true, false)
        // This cannot throw, so a retention that is out of range is reported and left out.
        let diagnostics = Diagnostics(to: options.onDiagnostic)
        options.retention = nil
        diagnostics.attempt("Setting the retention") {
            try given.retention?.check()
            options.retention = given.retention
        }
        do {
            let made = try open(at: "/memory", options: options)
            options.isReadOnly = given.isReadOnly
            return options.isReadOnly ? try open(at: "/memory", options: options) : made
        } catch {
            preconditionFailure("memory does not fail: \(error)")
        }
    }

    // MARK: The handle

    var folder: Folder { log.folder }
    package var diagnostics: Diagnostics { log.diagnostics }
    package var types: TypeRegistry { context.types }
    package var isClosed: Bool { log.isClosed }
    /// Whether its files end with the process.
    package var isInMemory: Bool { options.files is MemoryFileSystem }
    package var lockTimeout: Duration { options.lockTimeout }

    /// The time by the handle's clock.
    package var now: Timestamp { options.clock?.now ?? folder.files.now() }

    /// For timeouts.
    package var instant: ContinuousClock.Instant { folder.files.instant() }

    package func report(_ diagnostic: Diagnostic) { diagnostics.report(diagnostic) }
    package func requireOpen() throws { try log.requireOpen() }
    package func requireWritable() throws { try gate.requireWritable() }

    /// Finishes indexing and repacking. Skipping it loses nothing, but leaves that work to a later process.
    package func finishBackgroundWork() { background.finish() }

    /// Finishes the background work, ends the followers, and lets go of every file that no read is using.
    package func close() {
        background.finish()
        log.close()
        for cache in context.caches.all { cache.closeFiles() }
        context.blocks.removeAll()
        changeWatch.close()
    }

    // MARK: Reading

    /// The log up to the last commit that any process has acknowledged.
    package func view() throws -> LogView {
        try cacheUpdater?.refresh()
        return LogView(log: try log.reader(), context: context)
    }

    /// Fires when the store may have changed.
    package func changes() -> Signal { changeWatch.signal() }

    /// Blocks, using no CPU, until the log has grown past `position`.
    package func wait(after position: Int, following query: Query = .all) throws -> LogView {
        let signal = changeWatch.signal(keeping: true)
        while true {
            let (seen, view) = (signal.count, try view())
            try view.requireUnpruned(query.after(position), for: "The follower", advice: "It fell too far behind.")
            if view.position > position { return view }
            signal.block(beyond: seen)
        }
    }

    package func cursor(named name: String, filter: String = "") throws -> Cursor? {
        try Cursors(in: folder).load(name, filter: filter, checkedAgainst: view)
    }

    package func save(_ cursor: Cursor, named name: String) throws {
        try requireWritable()
        try Cursors(in: folder).save(cursor, as: name, in: log.reader())
    }

    // MARK: Committing

    /// Appends a batch as one commit, and returns once it is durable.
    package func append(_ batch: EventBatch, conditions: [Condition] = [], skippingConflicts: Bool = false) throws
        -> Receipt
    {
        try pipeline.commit(AppendRequest(batch: batch, conditions: conditions, skipsConflicts: skippingConflicts))
    }

    /// Appends several commits with one sync, as `EventLog` does for tasks that overlap.
    package func append(group: [AppendRequest]) -> [Result<Receipt, any Error>] { pipeline.commit(group: group) }

    /// Runs `body` under the lock and makes what it staged durable. On a shared log, it may run several times.
    package func transact<Result>(_ body: (Transaction) throws -> Result) throws -> Result { try pipeline.commit(body) }

    // MARK: Upkeep

    package func summary() throws -> Summary {
        try Summary(of: view(), in: folder, awaiting: compactor.plan(), now: now)
    }
    package func byteCount() throws -> Int { try Summary.byteCount(of: folder, caches: context.caches) }
    package func compact(progress: ProgressHandler = { _ in }) throws { try compactor.compact(progress: progress) }
    package func rebuild(progress: ProgressHandler = { _ in }) throws {
        try compactor.rebuildCaches(progress: progress)
    }

    /// Turns on the newest format. Returns false if the store already had it.
    @discardableResult package func upgrade() throws -> Bool {
        try gate.withWriter { writer in
            try writer.active.requireOwnLog(to: "be upgraded", path: folder.path)
            guard !writer.active.segment.header.features.contains(.format2) else { return false }
            try writer.beginSegment(adding: .format2)
            return true
        }
    }

    package func verify(progress: ProgressHandler = { _ in }) throws -> Verification {
        try Verification(of: folder, lock: log.lock, progress: progress)
    }

    @discardableResult package func repair(progress: ProgressHandler = { _ in }) throws -> [Range<Int>] {
        try requireWritable()
        return try Repairer(log: log, alterer: alterer).repair(progress: progress)
    }

    @discardableResult package func backup(to path: String, progress: ProgressHandler = { _ in }) throws -> Int {
        try backup(to: path, mayUpdate: false, progress: progress).position
    }

    package func backup(to path: String, mayUpdate: Bool, progress: ProgressHandler = { _ in }) throws -> BackupUpdate {
        try cacheUpdater?.refresh()
        var backup = try Backup(gate: gate, to: path, in: options.files, lockTimeout: options.lockTimeout)
        return try backup.make(mayUpdate: mayUpdate, progress: progress)
    }

    /// `check` runs under the lock first, and may refuse by throwing.
    @discardableResult
    package func erase(
        _ target: EraseTarget, includingCascades: Bool = false, amending amendments: [Amendment] = [],
        progress: ProgressHandler = { _ in }, check: (LogView) throws -> Void = { _ in }
    ) throws -> Erasure {
        try eraser(of: target, includingCascades: includingCascades)
            .erase(amending: amendments, progress: progress, check: check)
    }

    /// What an erase would do now.
    package func erasure(of target: EraseTarget, includingCascades: Bool) throws -> Erasure {
        try eraser(of: target, includingCascades: includingCascades).preview()
    }

    private func eraser(of target: EraseTarget, includingCascades: Bool) -> Eraser {
        Eraser(
            gate: gate, alterer: alterer, pruner: pruner, target: target, takesCascades: includingCascades,
            context: context)
    }

    // MARK: Pruning and retracting

    /// Every later prune of this handle keeps the state of this bus.
    package func keepWhenPruning(_ bus: KeptState, as stream: String) { warden.keep(bus, as: stream) }

    @discardableResult package func prune(_ request: PruneRequest) throws -> Pruning {
        try pruner.prune(warden.completed(request))
    }

    /// `name` is for people, as in "the read model Orders".
    package func holdPruning(for name: String) -> PruningHold { warden.hold(for: name) }

    /// What a prune would do now.
    package func pruning(for request: PruneRequest) throws -> Pruning { try pruner.preview(warden.completed(request)) }

    /// `check` runs under the lock first, and may refuse by throwing. Returns how many events went, or with `isPreview`
    /// how many would.
    @discardableResult
    package func retract(
        _ positions: ClosedRange<Int>, isPreview: Bool = false, progress: ProgressHandler = { _ in },
        check: (LogView) throws -> Void = { _ in }
    ) throws -> Int {
        let retractor = Retractor(gate: gate, alterer: alterer, context: context, positions: positions)
        return try isPreview ? retractor.preview(check: check) : retractor.retract(progress: progress, check: check)
    }
}
