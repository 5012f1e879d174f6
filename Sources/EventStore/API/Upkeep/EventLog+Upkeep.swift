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

    /// Removes the data and metadata of a stream's events from every file of the log. Writers wait meanwhile.
    ///
    /// Their type, stream, id, times and tags remain, and projections forget them. If other events of their cascades
    /// keep their data, a warning counts those. Once it has begun to change files, cancelling does not stop it.
    /// - Returns: How many events were erased.
    @discardableResult public func erase(stream: String, progress: ProgressHandler? = nil) async throws -> Int {
        try await erase(stream: stream, includingCascades: false, progress: progress).erased
    }

    /// Removes the data and metadata of the events with a tag, as `erase(stream:progress:)` does for a stream.
    ///
    /// - Returns: How many events were erased.
    @discardableResult public func erase(tag: String, progress: ProgressHandler? = nil) async throws -> Int {
        try await erase(tag: tag, includingCascades: false, progress: progress).erased
    }

    /// Erases a stream's events and, if asked to, the whole of each bus cascade that has one of them.
    @discardableResult
    public func erase(stream: String, includingCascades: Bool, progress: ProgressHandler? = nil) async throws -> Erasure
    {
        try await erase(.stream(stream), includingCascades: includingCascades, progress: progress)
    }

    /// Erases the events with a tag and, if asked to, the whole of each bus cascade that has one of them.
    ///
    /// Responses often repeat their input's text without having its tags.
    @discardableResult
    public func erase(tag: String, includingCascades: Bool, progress: ProgressHandler? = nil) async throws -> Erasure {
        try await erase(.tag(tag), includingCascades: includingCascades, progress: progress)
    }

    func erase(
        _ target: EraseTarget, includingCascades: Bool, amending amendments: [Amendment] = [],
        progress: ProgressHandler?
    ) async throws
        -> Erasure
    {
        let erasure = try await Executor.runCancellably { [store] in
            try store.erase(
                target, includingCascades: includingCascades, amending: amendments, progress: { progress?($0) })
        }
        if erasure.leftInCascades > 0 {
            let message =
                "Events in the same cascades as the erased ones keep their data, and may repeat it: "
                + "\(erasure.leftInCascades) in all. Erase with `includingCascades: true` to take those too."
            store.report(Diagnostic(.warning, message))
        }
        for path in erasure.copies {
            store.report(Diagnostic(.warning, "\(path) may hold the erased text until its read model has caught up."))
        }
        return erasure
    }
}
