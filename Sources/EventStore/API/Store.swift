/// One handle on a store, with calls that block. `EventLog` is its async face.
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
        package var copying = CopySettings()
        /// Nil for the file system's, which a simulation controls.
        package var clock: (any LogClock)?
        package var onDiagnostic: (@Sendable (Diagnostic) -> Void)?
        package var files: any FileSystem = PosixFileSystem()
        /// Whether indexing, repacking and whatever else can wait run on other threads. A simulation needs them not to.
        package var worksInBackground = true
        package var retention: Retention?
        /// More pages of tombstones than this move to a file. Four are 96 KB, which cost less to write than the syncs of a
        /// prune do. Tests lower it.
        package var tombstonePagesInSegment = 4
        /// Whether it lets go of its files after a moment without use. That takes a timer, which a short command can spare.
        package var closesIdleFiles: Bool
        /// Nil for the build that is running. Tests play several.
        package var build: String?
        /// Makes the store a cache of a shared log.
        package var sharing: Sharing?
        /// Makes the store a replica. One that is a replica already stays one without this, but then takes no `sharing`.
        package var isReplica = false
        /// Whether a store stays as it is if the shared log that it is to be a replica of refuses its key. One that has events also
        /// stays if that does not answer.
        package var checksBeforeJoining = false
        package var key: EncryptionKey?
        /// Whether an encrypted store opens without a key, to be checked, copied or measured.
        package var allowsMissingKey = false
        /// For a conversion: the store may be plain though there is a key.
        var allowsPlainStore = false

        package init(segmentBytes: Int = 32 << 20, create: Bool = true, closesIdleFiles: Bool = false) {
            self.segmentBytes = segmentBytes
            self.create = create
            self.closesIdleFiles = closesIdleFiles
        }
    }

    /// Whether opening this handle made the store.
    package let wasCreated: Bool

    let options: Options
    let log: OpenLog
    let context: ViewContext
    let pipeline: CommitPipeline
    let changeWatch: ChangeWatch
    package let dependants: Dependants
    package let companions = Companions()

    let gate: WriteGate
    let alterer: Alterer
    let compactor: Compactor
    let pruner: Pruner
    let background: BackgroundWork
    /// Nil unless the store is a cache of a shared log.
    let reviser: Reviser?
    /// The same, but nil for a replica, whose reads and commits ask no server.
    var cacheUpdater: CacheUpdater? { options.isReplica ? nil : reviser?.cache }
    let renewer: OutboxRenewer
    /// Nil unless it was opened as a replica of a shared log.
    let syncer: Syncer?
    /// A replica keeps to its retention when it syncs.
    let enforcer: RetentionEnforcer?
    var outbox: OutboxFiles { renewer.outbox }
    package var inputRunners: InputRunners { renewer.runners }

    private init(_ log: OpenLog, options: Options, link: SharedLink?, wasCreated: Bool, isLocked: Bool) {
        self.log = log
        self.options = options
        self.wasCreated = wasCreated
        let folder = log.folder
        let now: @Sendable () -> Timestamp = { options.clock?.now ?? folder.files.now() }
        var copying = options.copying
        copying.usesThread = options.worksInBackground
        let caches = Caches(
            in: folder, lock: log.lock, storeLimit: options.retention?.bytes, memoryLimit: options.cacheBytes,
            copying: copying, diagnostics: log.diagnostics)
        context = ViewContext(
            caches: caches, diagnostics: log.diagnostics,
            files: folder.files, isReadOnly: options.isReadOnly, build: options.build, now: now)
        changeWatch = ChangeWatch(folder, peers: link?.peers)
        dependants = Dependants(
            in: folder, sharedOn: SharedShelf(link), isReplica: options.isReplica, lock: log.lock,
            diagnostics: log.diagnostics,
            usesTimers: options.worksInBackground)

        let salvager = SegmentSalvager(
            folder: folder, lock: log.lock,
            refetcher: Refetcher(link, into: folder, pagesInSegment: options.tombstonePagesInSegment))
        alterer = Alterer(log: log, caches: caches, salvager: salvager, now: now)
        var gate = WriteGate(log: log, isReadOnly: options.isReadOnly, finishAlteration: alterer.finishPending)
        gate.isLocked = isLocked
        compactor = Compactor(gate: gate, caches: caches, segmentBytes: options.segmentBytes)
        let reserve = ReservedSpace(in: folder, segmentBytes: options.segmentBytes, sizeLimit: options.retention?.bytes)
        background = BackgroundWork(compactor, reserve: reserve, usesThread: options.worksInBackground)

        // Each alteration seals a segment, and those are merged in the background like any others.
        gate.onBacklog = background.add
        self.gate = gate
        var pruner = Pruner(
            gate: gate, alterer: alterer, context: context, dependants: dependants, reserve: reserve,
            pagesInSegment: options.tombstonePagesInSegment)
        let renewer = OutboxRenewer(
            outbox: OutboxFiles(of: log, closesIdleFiles: options.closesIdleFiles), runners: InputRunners())
        self.renewer = renewer
        let updater = link.map {
            CacheUpdater(link: $0, gate: gate, alterer: CacheAlterer(pruner: pruner), outbox: renewer.outbox)
        }
        syncer = (options.isReplica ? updater : nil).map { [context, dependants] in
            Syncer(cache: $0, renewer: renewer, dependants: dependants, context: context)
        }
        reviser = updater.map { [context] in Reviser(cache: $0, context: context) }
        pruner.reviser = reviser
        self.pruner = pruner

        // Only commits set a retention off.
        let enforcer = options.retention.map { [pruner, companions] in
            RetentionEnforcer($0, pruner: pruner, companions: companions, now: now)
        }
        self.enforcer = enforcer
        gate.onBacklog = { [background] backlog in
            background.add(backlog)
            enforcer?.notice(written: backlog.bytes)
        }
        // Machines of every version read a shared log's messages, so those hold plain blocks.
        pipeline = CommitPipeline(
            gate: gate, context: context, now: now, layout: link == nil || options.isReplica ? .compact : .plain,
            makeTarget: { () -> any CommitTarget in
                if let updater, !options.isReplica { return SharedTarget(updater) }
                return DiskTarget(outbox: renewer.outbox, renewOutbox: renewer.renewIfUnfit)
            })
    }

    /// Whether a store says that it is encrypted. It takes one small read, and proves nothing.
    package static func seemsEncrypted(at path: String) -> Bool {
        (try? DurableEnd.read(in: Folder(store: path, in: PosixFileSystem())))?.isEncrypted == true
    }

    /// Opening reads no frame, so it succeeds on a damaged store too, which `verify` and `repair` need.
    package static func open(at path: String, options: Options = Options()) throws -> Store {
        try open(at: path, options: options, wasCreated: false)
    }

    private static func open(at path: String, options given: Options, wasCreated wasJustCreated: Bool) throws -> Store {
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
        var folder = try Folder(
            store: path, in: files, keyring: Keyring(options.key, isLenient: options.allowsPlainStore))
        let diagnostics = Diagnostics(to: options.onDiagnostic)
        // One small read settles the usual case: a whole record of the end marks a store that no backup is changing.
        let record = try? DurableEnd.read(in: folder)
        var exists = record != nil
        if !exists {
            try BackupFolder(folder).recover(lockTimeout: options.lockTimeout, diagnostics: diagnostics)
            exists = try folder.holdsStore(mayCreate: options.create && !options.isReadOnly)
        }
        var isLocked = false
        do {
            if exists, options.key != nil || record?.isEncrypted != false || record?.isRolling == true {
                try folder.requireFittingKey()
            }
        } catch let error as EventStoreError where error.kind == .missingKey && options.allowsMissingKey {
            isLocked = true
            folder = folder.with(Keyring(nil, isLenient: true))
        }
        let link =
            isLocked
            ? nil
            : options.sharing.map {
                SharedLink($0, files: files, keyring: folder.keyring, isOfReplica: options.isReplica)
            }
        let origin = exists || options.isReplica ? nil : try link?.origin()
        if !exists, options.isReplica, options.checksBeforeJoining { try link?.checkUnlessUnavailable() }
        if !exists { try folder.createDurably() }

        let lock = try StoreLock(folder, timeout: options.lockTimeout, diagnostics: diagnostics)
        let wasCreated = try !exists && lock.holding { try folder.createStore(cacheOf: origin) }
        if !exists { try folder.requireFittingKey() }
        let log = OpenLog(
            folder, lock: lock, segmentBytes: options.segmentBytes, diagnostics: diagnostics,
            closesIdleFiles: options.closesIdleFiles)
        let store = Store(
            log, options: options, link: link, wasCreated: wasCreated || wasJustCreated, isLocked: isLocked)
        if options.isReplica, !isLocked, try !store.isReplica {
            try store.join(isNew: !exists)
            // This handle has seen a history that is gone. Its shared log goes on to the next one.
            log.close()
            return try open(at: path, options: given, wasCreated: wasCreated)
        }
        if link != nil, !options.isReplica {
            guard try !store.isReplica else { throw EventStoreError(replica: folder.path) }
            if SharedShelf(link) != nil { try folder.signSharedShelf() }
        }
        if let retention = options.retention, !options.isReadOnly {
            try LogView(log: log.reader(), context: store.context).requireAlterable(
                by: store.reviser, to: "keep to a retention")
            try store.requireUsable(retention.keeping)
            retention.keeping.forEach(store.dependants.enrol)
        }
        return store
    }

    /// A version that cannot go on from the base states is refused before it has written anything. Any other trouble is left
    /// to whoever reads them.
    private func requireUsable(_ kept: [KeptState]) throws {
        do {
            try read { view in for state in kept { try state.requireUsable(view) } }
        } catch let error as EventStoreError where error.kind != .pruned {}
    }

    package static func inMemory(options given: Options = Options()) -> Store {
        var options = given
        options.files = MemoryFileSystem()
        options.create = true
        options.isReadOnly = false
        options.closesIdleFiles = false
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
    /// For files that hold events' content outside the log. Every erase and retraction that changes the log empties it.
    package var setAsideFolder: Folder { folder.setAside }
    package var diagnostics: Diagnostics { log.diagnostics }
    package var types: TypeRegistry { context.types }
    package var build: String { context.build }
    package var suspension: Suspension { log.lock.suspension }
    package var isClosed: Bool { log.isClosed }
    /// Whether its files end with the process.
    package var isInMemory: Bool { options.files is MemoryFileSystem }
    package var lockTimeout: Duration { options.lockTimeout }

    /// The time by the handle's clock.
    package var now: Timestamp { options.clock?.now ?? folder.files.now() }

    /// For timeouts.
    package var instant: ContinuousClock.Instant { folder.files.instant() }

    /// Blocks the thread.
    package func pause(for duration: Duration) { folder.files.sleep(microseconds: Int(duration / .microseconds(1))) }

    package func report(_ diagnostic: Diagnostic) { diagnostics.report(diagnostic) }
    package func requireOpen() throws { try log.requireOpen() }
    package func requireWritable() throws { try gate.requireWritable() }

    /// Finishes indexing, repacking and copying. Skipping it loses nothing, but leaves that work to a later process.
    package func finishBackgroundWork() {
        background.finish()
        context.caches.copies.finish()
        outbox.saveIndex(ifLacking: OutboxFiles.unindexedAtClose)
    }

    /// Finishes the background work, ends the followers, and lets go of every file that no read is using.
    package func close() {
        suspension.resume()
        finishBackgroundWork()
        log.close()
        outbox.closeFiles()
        for cache in context.caches.all { cache.closeFiles() }
        context.caches.blocks.removeAll()
        changeWatch.close()
        options.sharing?.log.close()
    }

    // MARK: Reading

    /// The log up to the last commit that any process has acknowledged. To read events from it, use `read`.
    package func view() throws -> LogView { try read { $0 } }

    /// Runs `body` on the latest view, and again on a later one if an alteration overtakes it. docs/engine.md tells the
    /// whole story. It must not write to the log, since in the end it may run under the lock.
    package func read<Result>(mayRepeat: () -> Bool = { true }, _ body: (LogView) throws -> Result) throws -> Result {
        try gate.requireUnlocked()
        let awaited = AwaitedMessage(folder: folder)
        while true {
            var isReplica = false
            let isInTouch = try cacheUpdater?.refresh() ?? false
            let result = try log.read(mayLock: true, mayRepeat: mayRepeat) { log, isUnderLock -> Result? in
                isReplica = log.isReplica
                let view = LogView(log: log, context: context, isUnderLock: isUnderLock)
                return try (isReplica ? addingOutbox(to: view) : awaited.isReached(by: log) ? view : nil).map(body)
            }
            if let result { return result }
            if isReplica {
                try renewOutbox()
            } else if !isInTouch {
                throw awaited.refusal
            }
        }
    }

    /// Has every subscription look again, as when something that it reads has been closed.
    package func wakeSubscriptions() { changeWatch.wakeAll() }

    /// - Parameter filter: What a damaged cursor comes back with.
    package func cursor(named name: String, filter: String = "") throws -> Cursor? {
        try read { try Cursors(on: dependants.shelf).load(name, filter: filter, in: $0.confirmed) }
    }

    package func save(_ cursor: Cursor, named name: String) throws {
        try requireWritable()
        if let cacheUpdater, try cursor.position > log.reader().position { try cacheUpdater.refresh() }
        try log.read { log, _ in try Cursors(on: dependants.shelf).save(cursor, as: name, in: log) }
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
}
