extension EventLog {
    /// Opens a replica of a shared log, which works with or without its server. Opening it asks no server.
    ///
    /// ```swift
    /// let log = try await EventLog.open(at: "notes.events", replicaOf: Sharing(PostgresLog(address)))
    /// try await log.append(Note.written("Buy milk"), to: "notes")  // acknowledged once it is in the outbox
    /// try await log.sync()
    /// ```
    ///
    /// A store that has events of its own becomes a replica too, and those become its outbox. Other handles on it must then be
    /// opened again. If it has base states, that is the error `.pruned`, and nothing changes.
    ///
    /// From then on, ``open(at:options:)`` opens it as well, for a process that reads and writes but never syncs.
    public static func open(at path: String, replicaOf sharing: Sharing, options: Options = Options()) async throws
        -> EventLog
    {
        var options = options
        options.store.sharing = sharing
        options.store.isReplica = true
        return try await open(at: path, options: options)
    }

    /// Pulls what other machines have stored, judges the waiting commits on that, and pushes them. Writers go on meanwhile.
    ///
    /// Inputs are run again by the buses that have been opened on this handle, so open those first. However it ends, nothing is
    /// lost, and nothing is stored twice.
    ///
    /// - Throws: `.unavailable` if the server is out of reach, and `.invalidInput` if it holds another log.
    @discardableResult public func sync() async throws -> SyncResult {
        let result = try await Executor.runCancellably { [store] in try store.sync() }
        // An erase may have come along, even with no event, and their files must lose its text.
        for companion in store.companions.all { await companion.catchUpWithLog() }
        return result
    }

    /// Syncs now, and whenever this machine or another has written, until the task is cancelled or the log is closed.
    ///
    /// It waits out every outage, and tells the log's diagnostics of each. Any other error ends it.
    ///
    /// - Parameter onSync: Is called after the first sync, and after each later one that did something or met another obstacle.
    public func keepInSync(onSync: @Sendable (SyncResult) async throws -> Void = { _ in }) async throws {
        var last: SyncResult?
        var mark: [Int]?
        _ = try await Subscription(to: store).first { () -> Never? in
            // A sync opens files for writing, and closing those wakes this again.
            let now = try await Executor.runCancellably { [store] in store.syncMark() }
            guard exchange(&mark, with: now) != now || now == nil else { return nil }
            let result = try await syncOutlastingOutages()
            let isNews = last.map { !result.isEmpty || $0.obstacle != result.obstacle } ?? true
            last = result
            if isNews { try await onSync(result) }
            return nil
        }
    }

    private func syncOutlastingOutages() async throws -> SyncResult {
        let backoff = Backoff(from: .milliseconds(100), upTo: .seconds(5))
        var failures = 0
        while true {
            do {
                return try await sync()
            } catch let error as EventStoreError where error.kind == .unavailable || error.kind == .lockTimeout {
                if failures == 0 { store.report(Diagnostic(.warning, error.message, error: error)) }
                failures += 1
                try await Task.sleep(for: backoff.wait(afterFailures: failures))
            }
        }
    }

    /// What waits, and what has been refused or changed. For a log that is no replica, nothing ever does.
    public func outbox() async throws -> Outbox {
        try await Executor.runCancellably { [store] in try store.outboxStatus() }
    }

    /// The outbox as it is now, and again whenever any process has changed it, until the task is cancelled.
    public func outboxes() -> OutboxSequence { OutboxSequence(store: store) }

    /// The outbox, kept up to date for a view.
    @MainActor public func liveOutbox() -> LiveValue<Outbox> {
        let known = Guarded<Outbox.Mark?>(nil)
        return LiveValue(following: self) { [store] hasValue in
            let (outbox, mark) = try await store.outboxStatus(unlessAt: hasValue ? known.withLock { $0 } : nil)
            known.withLock { $0 = mark }
            return (outbox, mark.position)
        }
    }

    /// Takes a refused commit off the list for good. Returns false if it was no longer there.
    @discardableResult public func discard(_ refused: RefusedCommit) async throws -> Bool {
        try await discard(refused.ruling)
    }

    /// Takes a changed outcome off the list. Returns false if it was no longer there.
    @discardableResult public func discard(_ changed: ChangedOutcome) async throws -> Bool {
        try await discard(changed.ruling)
    }

    /// Takes the commit that has an event with this id out of the outbox, as when no version of the app can run it any more.
    /// Later commits are judged again without it. Returns false if none waits.
    @discardableResult public func discardWaiting(id: String) async throws -> Bool {
        try await Executor.run { [store] in try store.discardWaiting(id: id) }
    }

    private func discard(_ ruling: Ruling) async throws -> Bool {
        try await Executor.run { [store] in
            try store.discardRuling { $0.commit == ruling.commit && $0.id == ruling.id && $0.reason == ruling.reason }
        }
    }
}
