/// Where a commit becomes durable: on the local disk, or in a log that many machines share.
///
/// One value serves one commit, through all its attempts. `CommitPipeline.commit` shows the order of the calls.
protocol CommitTarget {
    /// Called before the lock is first taken.
    mutating func prepare() throws

    /// Called under the lock, with the store's own log. Returns the view that an attempt is to be decided on, or nil if another
    /// process is in the middle of catching up, which counts as a lost race. Throws if the log is not this target's.
    mutating func beginAttempt(on view: LogView) throws -> LogView?

    /// Called under the lock. Makes the events durable, or returns false if another machine has committed first.
    mutating func makeDurable(_ events: Placement, writer: LogWriter) throws -> Bool

    /// Called without the lock, when an attempt chose to write nothing. False if the log that it saw was out of date.
    mutating func sawLatestLog() throws -> Bool

    /// Called without the lock, before such an attempt is answered as a success. That may say that its events are already stored.
    func vouchForLog() throws

    /// Called without the lock, when `makeDurable` has returned false. Fetches what the winner committed.
    mutating func catchUpWithWinner() throws

    /// Called last, however the commit ended.
    func finish()
}

/// A store of its own, or a replica's outbox. The lock keeps out every other writer, so the first attempt always stands.
struct DiskTarget: CommitTarget {
    let outbox: OutboxFiles
    /// Makes the outbox follow the confirmed log, if it no longer can be read with that.
    let renewOutbox: @Sendable (LogView) throws -> Void
    /// Nil unless the store is a replica.
    private var waiting: WaitingLog?

    init(outbox: OutboxFiles, renewOutbox: @escaping @Sendable (LogView) throws -> Void) {
        self.outbox = outbox
        self.renewOutbox = renewOutbox
    }

    mutating func beginAttempt(on view: LogView) throws -> LogView? {
        if view.isReplica {
            try renewOutbox(view)
            waiting = try outbox.logForWriting(after: view.log)
            return try waiting?.resume(after: view)
        }
        guard !view.log.active.segment.header.belongsToCache else {
            throw EventStoreError(
                .invalidInput, "\(outbox.folder.path) is a cache of a shared log. Write through its cluster.")
        }
        return view
    }

    func makeDurable(_ events: Placement, writer: LogWriter) throws -> Bool {
        if let waiting {
            try waiting.append(events)
        } else {
            try writer.remember(events.names?.families ?? [])
            try writer.writeCommits(events.frames(effort: .fast), endingWith: events.commits.last)
        }
        return true
    }

    func prepare() {}
    func sawLatestLog() -> Bool { true }
    func vouchForLog() {}
    func catchUpWithWinner() {}
    func finish() { if waiting != nil { outbox.saveIndex(ifLacking: OutboxFiles.unindexedWhileOpen) } }
}
