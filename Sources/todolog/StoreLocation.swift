import EventBus
import EventFormats
import EventStore
import EventStoreCommandLine

/// Where the store is, and the only place that opens it.
struct StoreLocation {
    enum Access {
        /// A missing store is an error if the user named it, and otherwise empty.
        case reading
        /// As for reading, but a missing default store is created, so that there is something to wait on.
        case following
        /// A missing store is created.
        case writing
        /// A missing store is an error, whoever chose its path.
        case existing
        /// The same, and a replica is opened with the shared log that it remembers.
        case connected
    }

    let path: String
    /// Whether the user chose the path, in which case finding nothing there is probably a typing mistake.
    let isNamed: Bool
    /// The shared log that the store is a cache of.
    var cluster: NamedCluster?
    /// Whether it is to become a replica of that log, if it is none yet.
    var joins = false
    var key: EncryptionKey?

    init(_ arguments: Arguments) throws {
        let named = arguments.value(.store) ?? Environment["TODOLOG_STORE"]
        isNamed = named != nil
        cluster = try arguments.cluster()
        key = try arguments.key()
        // Caches have default folders of their own, so that the default store can be piped into a cluster.
        let folder = cluster.map { "todolog-caches/\($0.cacheName)" } ?? "todolog"
        if let named {
            guard !named.isEmpty else { throw Failure("--store needs the name of a folder") }
            path = named
        } else if let data = Environment["XDG_DATA_HOME"], data.hasPrefix("/") {
            path = "\(data)/\(folder)"
        } else if let home = Environment["HOME"] {
            path = "\(home)/.local/share/\(folder)"
        } else {
            throw Failure("there is no $HOME to keep the store in; name a folder with --store or $TODOLOG_STORE")
        }
    }

    /// What every command opens a store with.
    var options: Store.Options {
        var options = Store.Options()
        options.key = key
        options.onDiagnostic = { $0.kind == .slowLock ? Console.note($0.message) : Console.warn($0.message) }
        return options
    }

    /// - Parameters:
    ///   - mayIdle: Whether the command may wait for input or for commits for a long time.
    ///   - needsKey: False if the command can do without the key of an encrypted store.
    func open(for access: Access, mayIdle: Bool = false, needsKey: Bool = true) throws -> Store {
        var options = options
        options.closesIdleFiles = mayIdle
        options.allowsMissingKey = !needsKey
        options.sharing = try cluster?.sharing()
        options.isReplica = cluster != nil && (joins || Store.isReplica(at: path))
        options.checksBeforeJoining = true
        options.create = cluster != nil || access == .writing || access == .following && !isNamed
        if let text = Environment["TODOLOG_SEGMENT_BYTES"] {
            guard let bytes = Int(text), bytes > 0 else {
                throw Failure("$TODOLOG_SEGMENT_BYTES must be a number of bytes above 0, not '\(text)'")
            }
            options.segmentBytes = bytes
        }
        do {
            var store = try askingForPassphrase(of: path, key: key) { key in
                options.key = key
                return try Store.open(at: path, options: options)
            }
            // A damaged outbox must not keep a repair from opening the store.
            if access == .connected, cluster == nil, let address = try? store.rememberedAddress {
                store.close()
                options.sharing = try NamedCluster(address).sharing()
                options.isReplica = true
                store = try Store.open(at: path, options: options)
            }
            if options.isReplica { Rerunner.lend(try HostedApp.todos.servers(), to: store) }
            if store.wasCreated {
                Console.note(
                    "Created \(store.isEncrypted ? "an encrypted" : "a") \(cluster.map { "\(joins ? "replica" : "cache") of \($0)" } ?? "store") in \(path)"
                )
            }
            return store
        } catch let error as EventStoreError
            where error.kind == .notAStore && !options.create && access == .reading && !isNamed
        {
            return Store.inMemory()
        }
    }
}

extension Invocation {
    /// The store that the arguments name.
    func store(for access: StoreLocation.Access, mayIdle: Bool = false, needsKey: Bool = true) throws -> Store {
        try store { try StoreLocation(arguments).open(for: access, mayIdle: mayIdle, needsKey: needsKey) }
    }

    /// Calls the library's public API on that store, as an app would, and shows the progress under a label.
    func withLog<Result: Sendable>(
        for access: StoreLocation.Access, needsKey: Bool = true, _ label: String,
        _ work: @escaping @Sendable (EventLog, _ progress: @escaping EventLog.ProgressHandler) async throws -> Result
    ) throws -> Result {
        let log = EventLog(try store(for: access, needsKey: needsKey))
        return try Progress.show(label) { progress in
            try Executor.wait { try await work(log) { progress.update(done: Int($0 * 100), of: 100) } }
        }
    }
}
