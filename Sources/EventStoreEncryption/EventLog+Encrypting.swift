@_exported import EventStore

extension EventLog {
    /// Encrypts the log in a folder, in place. It does nothing if that has been done.
    ///
    /// No plain file is left in the folder. Backups, archives and read models' files that lie elsewhere stay as they are. Handles
    /// that are open fail from then on with `.missingKey`. If it is interrupted, call it again.
    ///
    /// It trusts whatever plain files it finds. So an app should call it until it has succeeded once, and never after that.
    ///
    /// - Returns: False if there was nothing left to do.
    @discardableResult
    public static func encrypt(
        at path: String, with key: EncryptionKey, options: Options = Options(), progress: ProgressHandler? = nil
    )
        async throws -> Bool
    {
        try await convert(at: path, toEncrypted: true, key: key, options: options, progress: progress)
    }

    /// Undoes ``encrypt(at:with:options:progress:)``, in the same way.
    @discardableResult
    public static func decrypt(
        at path: String, with key: EncryptionKey, options: Options = Options(), progress: ProgressHandler? = nil
    )
        async throws -> Bool
    {
        try await convert(at: path, toEncrypted: false, key: key, options: options, progress: progress)
    }

    /// Changes the log's key or passphrase. It rewrites no event, and what follows is under a new data key.
    ///
    /// This handle goes on, and others fail with `.wrongKey`. If it is interrupted, exactly one of the two keys opens the log. With
    /// the old one, call it again.
    public func rekey(to key: EncryptionKey) async throws {
        try await Executor.run { [store] in try store.rekey(to: key) }
    }

    private static func convert(
        at path: String, toEncrypted: Bool, key: EncryptionKey, options: Options, progress: ProgressHandler?
    )
        async throws -> Bool
    {
        var keyed = options
        keyed.key = key
        return try await Executor.runCancellably { [options = keyed.store] in
            try Store.convert(at: path, toEncrypted: toEncrypted, options: options) { progress?($0) }
        }
    }
}
