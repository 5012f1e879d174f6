extension Store {
    /// Whether the handle has a key, or was opened without the one that its store needs.
    package var isEncrypted: Bool { folder.keyring.hasKey || gate.isLocked }

    /// Encrypts or decrypts a store in place, or finishes doing so. Returns false if there was nothing left to do.
    package static func convert(
        at path: String, toEncrypted: Bool, options given: Options, progress: ProgressHandler = { _ in }
    ) throws -> Bool {
        var options = given
        options.create = false
        options.allowsPlainStore = true
        options.retention = nil
        options.sharing = nil
        options.isReplica = false
        let store = try open(at: path, options: options)
        defer { store.close() }
        return try store.convert(toEncrypted ? .encrypt : .decrypt, progress: progress)
    }

    private func convert(_ conversion: Alteration.Conversion, progress: ProgressHandler) throws -> Bool {
        // This handle reads files of both kinds. So that no forged plain one is taken in, the checks use a strict keyring.
        func strictLog(_ writer: LogWriter) -> OpenLog {
            let keyring = writer.active.segment.header.isEncrypted ? folder.keyring.strict : .none
            return OpenLog(
                folder.with(keyring), lock: log.lock, segmentBytes: options.segmentBytes, diagnostics: diagnostics)
        }
        // Background work would write under the keys that the store had before.
        var gate = gate
        gate.onBacklog = nil
        return try gate.withWriter(finishing: false) { writer in
            try folder.requireFittingKey()
            // Another process may have decrypted the store since this handle opened it. New segments must then be plain.
            if !writer.active.segment.header.isEncrypted { folder.keyring.forgetDataKeys() }
            let wasUnfinished = try writer.active.unfinishedConversion() != nil
            try alterer.finish(with: writer, converting: conversion, progress: progress)
            guard writer.active.segment.header.isEncrypted != (conversion == .encrypt) else { return wasUnfinished }

            let converter = Converter(log: log)
            try Converter(log: strictLog(writer)).prepare(conversion, with: writer)
            try Cancellation.ignoring {
                try alterer.begin(Alteration(.convert(conversion), after: writer.active.end), with: writer)
                if conversion == .encrypt { try converter.turnToEncrypted(with: writer) }
            }
            try alterer.finish(with: writer, converting: conversion, progress: progress)
            return true
        }
    }

    /// Does the rest of any alteration whose process died.
    package func finishAlteration() throws { try gate.withWriter { _ in } }

    /// Changes the key of an encrypted store. This handle goes on with the new one.
    package func rekey(to key: EncryptionKey) throws {
        try requireWritable()
        guard folder.keyring.hasKey else {
            throw EventStoreError(
                .notEncrypted, "\(folder.path) is not encrypted, so it has no key to change.", remedy: .encrypt)
        }
        let wrapping = try Wrapping(key)
        // After a failure, nothing tells which of the two opens the store, so the handle keeps both.
        folder.keyring.add(key)
        folder.keyring.add(wrapping)
        if let syncer { try syncer.connect(by: syncer.cache.link.deadline()) }
        try reviser?.rekey(to: wrapping)
        try gate.withWriter { writer in
            guard reviser == nil || folder.keyring.current?.wrapping.key.secret !== key.secret else { return }
            try alterer.carryOut(
                Alteration(.convert(.rekey), after: writer.active.end), rekeyingTo: wrapping, with: writer)
        }
        if try isReplica { try renewOutbox() }
        folder.keyring.keepOnly(key)
    }
}
