extension EventLog {
    /// Told now and then, on another thread, how much of a long job is done, from 0 to 1.
    public typealias ProgressHandler = @Sendable (Double) -> Void

    /// Reads every byte of the log and changes nothing.
    public func verify(progress: ProgressHandler? = nil) async throws -> Verification {
        try await offload { [store] in try store.verify { progress?($0) } }
    }

    /// Sets damaged bytes aside and keeps every intact event at its position. Writers wait meanwhile.
    ///
    /// - Returns: The positions that are lost. They are never used again.
    @discardableResult public func repair(progress: ProgressHandler? = nil) async throws -> [Range<Int>] {
        try await offload { [store] in try store.repair { progress?($0) } }
    }

    /// Discards the index and all snapshots. The index is made anew at once, and each snapshot when it is next used.
    public func rebuild(progress: ProgressHandler? = nil) async throws {
        try await offload { [store] in try store.rebuild { progress?($0) } }
    }

    /// Seals the active segment, and repacks what was written in small commits. Readers and writers go on.
    public func compact(progress: ProgressHandler? = nil) async throws {
        try await offload { [store] in try store.compact { progress?($0) } }
    }

    /// Copies the log as of one commit to a new or empty folder, which then opens as a log. Writers go on.
    ///
    /// - Returns: The copy's last position.
    @discardableResult public func backup(to path: String, progress: ProgressHandler? = nil) async throws -> Int {
        try await offload { [store] in try store.backup(to: path) { progress?($0) } }
    }

    /// Removes the data and metadata of a stream's events from every file of the log. Writers wait meanwhile.
    ///
    /// Their type, stream, id, times and tags remain, and projections forget them.
    /// - Returns: How many events were erased.
    @discardableResult public func erase(stream: String, progress: ProgressHandler? = nil) async throws -> Int {
        try await offload { [store] in try store.erase(.stream(stream), progress: { progress?($0) }) }
    }

    /// Removes the data and metadata of the events with a tag, as `erase(stream:progress:)` does for a stream.
    ///
    /// - Returns: How many events were erased.
    @discardableResult public func erase(tag: String, progress: ProgressHandler? = nil) async throws -> Int {
        try await offload { [store] in try store.erase(.tag(tag), progress: { progress?($0) }) }
    }
}
