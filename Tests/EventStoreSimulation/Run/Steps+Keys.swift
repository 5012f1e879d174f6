import EventStore

extension Simulation {
    /// Encrypts a plain store, and decrypts or rekeys an encrypted one.
    func changeKey(of store: Store, as program: Program) throws {
        // Machines that had missed two changes of a shared log's key would have to be told of both.
        guard let keys = disk.keys, keys.finishers == 0, !isChangingKey, !model.isDamaged,
            !isShared || keys.all.count == 1
        else { return }
        isChangingKey = true
        defer { isChangingKey = false }
        let old = store.isEncrypted ? program.key : nil
        let new = old != nil && !keys.wasNeverPlain && dice.oneIn(2) ? nil : keys.suite.makeKey()
        log("from \(old?.description ?? "plain") to \(new?.description ?? "plain")")
        disk.keys?.beginChange(to: new)

        if old != nil, let new {
            try program.surviving(store.rekey(to: new))
            program.key = new
            tally.count(isShared ? .sharedRekey : .rekey)
        } else {
            var options = program.start(on: disk).options(segmentBytes: segmentBytes)
            options.key = new ?? old
            let hasChanged = try Store.convert(at: program.path, toEncrypted: new != nil, options: options)
            // The handle may have been older than a conversion that was interrupted.
            guard try program.surviving(hasChanged) || new == nil else { return }
            tally.count(new == nil ? .decryption : .encryption)
        }
        // Each cache of a shared log has the old key until its own machine changes that.
        if !isShared { disk.keys?.settle(on: keys.all.count) }
        if new != nil { try model.checkNothingIsPlain(on: disk, under: program.path) }
    }
}

extension Model {
    /// Searches the files and their names for every secret, and for the names of streams and consumers.
    func checkNothingIsPlain(on disk: SimulatedDisk, under path: String) throws {
        let secrets = Set(events.map(\.secret) + events.compactMap(\.person?.value))
        let words = ["account-", "program-", "changed"].map { Array($0.utf8) }
        func isPlain(_ bytes: [UInt8]) -> Bool {
            Self.holds(any: secrets, in: bytes)
                || bytes.indices.contains { start in
                    words.contains { $0[0] == bytes[start] && bytes[start...].starts(with: $0) }
                }
        }
        // The file that stands for a read model is none of the store's.
        for file in disk.paths(under: path) where !file.hasSuffix(".db") {
            try require(!isPlain(disk[file] ?? []) && !isPlain(Array(file.utf8)), "\(file) shows plain text")
        }
        try require(disk.cluster?.messages.contains(where: isPlain) != true, "a message shows plain text")
    }
}
