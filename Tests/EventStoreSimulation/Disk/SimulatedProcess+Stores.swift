import EventStore

extension SimulatedProcess {
    /// For a store that does all its work on the calling thread, and never waits for a lock.
    package func options(segmentBytes: Int = 1 << 20) -> Store.Options {
        var options = Store.Options(segmentBytes: segmentBytes)
        // A few reads of a stream have copies made of it.
        options.copying = CopySettings(
            stretch: 32, freshEvents: 0, scatteredShare: 1, eventsPerDetour: 16, detoursBeforeLooking: 1)
        (options.files, options.worksInBackground, options.lockTimeout) = (self, false, .zero)
        return options
    }

    /// In a simulation with keys, it finds the one that fits, and tells `onKey`.
    package func openStore(
        at path: String, segmentBytes: Int = 1 << 20, create: Bool = true, joinsCluster: Bool = true,
        retention: Retention? = nil, tombstonePagesInSegment: Int? = nil, key: EncryptionKey? = nil,
        onDiagnostic: @escaping @Sendable (Diagnostic) -> Void = { _ in }, onKey: (EncryptionKey?) -> Void = { _ in }
    ) throws -> Store {
        var options = options(segmentBytes: segmentBytes)
        (options.create, options.retention, options.key, options.onDiagnostic) = (create, retention, key, onDiagnostic)
        options.tombstonePagesInSegment = tombstonePagesInSegment ?? options.tombstonePagesInSegment
        func open() throws -> Store {
            if joinsCluster, let cluster = disk.cluster {
                options.sharing = Sharing(ClusterConnection(self), timeout: cluster.timeout) { _ in }
            }
            return try Store.open(at: path, options: options)
        }
        guard let keys = disk.keys else { return try open() }
        if path == Simulation.path, keys.possible.count > 1, disk.cluster == nil { try finishConversion(with: keys) }
        return try keys.trying(isCopy: path != Simulation.path) { key in
            options.key = key
            let store = try open()
            onKey(key)
            if options.sharing != nil, let latest = keys.latest, latest.secret !== key?.secret {
                try store.rekey(to: latest)
                onKey(latest)
            }
            return store
        }
    }

    /// Does what the owner of a half-converted store is told to do. Either way must work, whichever was interrupted.
    private func finishConversion(with keys: Keys) throws {
        disk.keys?.finishers += 1
        defer { disk.keys?.finishers -= 1 }
        try keys.trying(isCopy: false) { key in
            var options = options()
            options.key = key
            do {
                _ = try Store.open(at: Simulation.path, options: options).view()
            } catch let error as EventStoreError where error.remedy == .convertAgain {
                _ = try Store.convert(at: Simulation.path, toEncrypted: disk.dice.oneIn(2), options: options)
            } catch let error as EventStoreError where error.kind == .damaged {}
        }
    }
}
