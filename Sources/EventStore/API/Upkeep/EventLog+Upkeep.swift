extension EventLog {
    /// Told now and then, on another thread, how much of a long job is done, from 0 to 1.
    public typealias ProgressHandler = @Sendable (Double) -> Void

    /// What the log holds, and how much room it takes. It reads every envelope.
    public func summary() async throws -> LogSummary {
        try await Executor.runCancellably { [store] in try store.summary() }
    }

    /// The size of the log's whole folder, caches included.
    public var byteCount: Int {
        get async throws { try await Executor.run { [store] in try store.byteCount() } }
    }

    /// Reads every byte of the log and changes nothing.
    public func verify(progress: ProgressHandler? = nil) async throws -> Verification {
        try await Executor.runCancellably { [store] in try store.verify { progress?($0) } }
    }

    /// Sets damaged bytes aside and keeps every intact event at its position. Writers wait meanwhile.
    ///
    /// A cache fetches its damaged parts again, and puts back any last commits that its shared log has lost.
    ///
    /// - Returns: The positions that are lost. They are never used again.
    @discardableResult public func repair(progress: ProgressHandler? = nil) async throws -> [Range<Int>] {
        try await Executor.runCancellably { [store] in try store.repair { progress?($0) } }
    }

    /// Discards the index and all snapshots. The index is made anew at once, and each snapshot when it is next used.
    public func rebuild(progress: ProgressHandler? = nil) async throws {
        try await Executor.runCancellably { [store] in try store.rebuild { progress?($0) } }
    }

    /// Seals the active segment, and repacks what was written in small commits. Readers and writers go on.
    public func compact(progress: ProgressHandler? = nil) async throws {
        try await Executor.runCancellably { [store] in try store.compact { progress?($0) } }
    }

    /// Copies the log as of one commit to a new or empty folder, which then opens as a log. Writers go on.
    ///
    /// If it is interrupted, the same call goes on from what has been copied.
    /// - Returns: The copy's last position.
    @discardableResult public func backup(to path: String, progress: ProgressHandler? = nil) async throws -> Int {
        try await firstBackup(to: path, progress: progress).position
    }

    package func firstBackup(to path: String, progress: ProgressHandler?) async throws -> BackupUpdate {
        try await Executor.runCancellably { [store] in try store.backup(to: path, mayUpdate: false) { progress?($0) } }
    }

    /// Brings a backup of this log up to date, and copies only the files that differ. A missing one is made.
    ///
    /// Whenever it is interrupted, the folder opens as the old backup or as the new one. It throws `.invalidInput`, and
    /// changes nothing, if the backup is of another log or has events that this one never had or has lost to damage.
    @discardableResult
    public func updateBackup(at path: String, progress: ProgressHandler? = nil) async throws -> BackupUpdate {
        try await Executor.runCancellably { [store] in try store.backup(to: path, mayUpdate: true) { progress?($0) } }
    }
}
