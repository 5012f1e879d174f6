/// A durable, append-only log of events, in a folder that any number of tasks and processes may share.
///
/// ```swift
/// let log = try await EventLog.open(at: "bank.events")
/// try await log.append(Account.deposited(cents: 500), to: "account-7", expecting: .version(0))
/// let balances = try await log.state(of: Balances())
/// for try await record in log.follow(.stream("account-7")) { print(try record.decode(Account.self)) }
/// ```
///
/// Its disk work runs off the cooperative pool. It holds no lock while idle, and closes with ``close()`` or its last reference.
public final class EventLog: Sendable {
    /// How a log is opened. None of this is stored, so handles on one log may differ.
    public struct Options: Sendable {
        package var store = Store.Options(closesIdleFiles: true)

        /// The size at which a segment is sealed. By default 32 MiB.
        public var segmentBytes: Int {
            get { store.segmentBytes }
            set { store.segmentBytes = newValue }
        }

        /// The most memory that is kept to speed up reading streams and tags. By default 64 MiB.
        ///
        /// It holds blocks that such reads come back to, and the directories of the copies by stream that the log makes on
        /// disk once reads have found its streams scattered. With 0 there are neither.
        public var cacheBytes: Int {
            get { store.cacheBytes }
            set { store.cacheBytes = newValue }
        }

        /// Whether a missing log is made. If false, it is the error `.notAStore`. By default true.
        public var createsIfMissing: Bool {
            get { store.create }
            set { store.create = newValue }
        }

        /// How long to wait for another writer before failing with `.lockTimeout`. By default a minute.
        public var lockTimeout: Duration {
            get { store.lockTimeout }
            set { store.lockTimeout = newValue }
        }

        /// Whether to read without changing a byte of the folder. A write is then the error `.readOnly`, and a missing
        /// log is `.notAStore`. By default false.
        public var isReadOnly: Bool {
            get { store.isReadOnly }
            set { store.isReadOnly = newValue }
        }

        /// Where commits get their time. By default the system's clock. Tests put a ``ManualClock`` here.
        public var clock: any LogClock {
            get { store.clock ?? SystemClock() }
            set { store.clock = newValue }
        }

        /// Hears warnings, failed background work, recoveries, rewound cursors and slow waits for the lock.
        ///
        /// It is called on any thread, and may hold up a commit, so keep it short. If it is nil, as by default, all but
        /// recoveries and slow waits go to stderr.
        public var onDiagnostic: (@Sendable (Diagnostic) -> Void)? {
            get { store.onDiagnostic }
            set { store.onDiagnostic = newValue }
        }

        /// An age and a size for the log to keep to, by pruning as it commits. By default nil, and nothing is pruned.
        public var retention: Retention? {
            get { store.retention }
            set { store.retention = newValue }
        }

        /// Opens an encrypted log, and encrypts a new one. By default nil. `EventStoreEncryption` makes keys.
        ///
        /// A log that has another key is the error `.wrongKey`, and one that has none is `.notEncrypted`.
        public var key: EncryptionKey? {
            get { store.key }
            set { store.key = newValue }
        }

        /// Whether an encrypted log opens without its key, which is otherwise the error `.missingKey`. By default false.
        ///
        /// Such a handle can `verify`, `backup`, `updateBackup` and give its `byteCount`. Any other call is that error.
        public var allowsMissingKey: Bool {
            get { store.allowsMissingKey }
            set { store.allowsMissingKey = newValue }
        }

        /// The defaults.
        public init() {}
    }

    package let store: Store
    let commits: CommitQueue
    let warmProjections = WarmProjections()

    package init(_ store: Store) {
        self.store = store
        commits = CommitQueue(store.pipeline)
    }

    /// Opens the log in a folder, which is made, private to its owner, if it is missing.
    public static func open(at path: String, options: Options = Options()) async throws -> EventLog {
        EventLog(try await Executor.run { try Store.open(at: path, options: options.store) })
    }

    /// Opens a log that many machines share, with the folder at `path` as this machine's cache of it, and catches up.
    ///
    /// The first use makes the log. Every other call then works as on one machine, and an append is acknowledged once the
    /// server holds it. If that cannot be reached, a cache that exists opens with a warning.
    public static func open(at path: String, sharing: Sharing, options: Options = Options()) async throws -> EventLog {
        var options = options
        options.store.sharing = sharing
        let log = try await open(at: path, options: options)
        do {
            _ = try await log.position
        } catch let error as EventStoreError where error.damage != nil {
            // A damaged cache must open, so that it can be repaired.
        }
        return log
    }

    /// Makes an empty log that runs the same engine on files in memory, for tests.
    public static func inMemory(options: Options = Options()) -> EventLog {
        EventLog(Store.inMemory(options: options.store))
    }

    /// Waits for indexing, repacking and copying by stream in the background. The log stays usable.
    ///
    /// No event depends on this: a program that exits without it leaves that work to the next one.
    public func finishBackgroundWork() async {
        _ = try? await Executor.run { [store] in store.finishBackgroundWork() }
    }

    /// Lets go of every file lock, and takes none until ``resume()``. Call it before the system suspends your app.
    ///
    /// It returns once the work that holds a lock has ended, and the files of this handle's read models are closed. Reads of the
    /// log go on meanwhile. Appends, upkeep and the queries of read models wait.
    public func suspend() async {
        await store.suspension.suspend()
        for companion in store.companions.all { await companion.letGo() }
    }

    /// Lets the calls go on that have waited since ``suspend()``. It does nothing unless the log is suspended.
    public func resume() { store.suspension.resume() }

    /// Finishes the appends that have begun and the background work, and then lets go of the log's files.
    ///
    /// Followers end, and any later call is the error `.closed`. Closing twice does nothing.
    public func close() async {
        resume()
        await commits.finish()
        warmProjections.removeAll()
        _ = try? await Executor.run { [store] in store.close() }
    }

    /// The clock that the log was opened with.
    public var clock: any LogClock { store.options.clock ?? SystemClock() }
}
