/// Where a commit becomes durable: on the local disk, or in a log that many machines share.
///
/// One value serves one commit, through all its attempts. `CommitPipeline.commit` shows the order of the calls.
protocol CommitTarget {
    /// Called before the lock is first taken.
    mutating func prepare() throws

    /// Called under the lock, with the log that an attempt is about to be decided on. Throws if it is not this target's.
    /// False if another process is in the middle of catching up, which counts as a lost race.
    mutating func beginAttempt(on log: LogReader) throws -> Bool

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

/// A store of its own. The lock keeps out every other writer, so the first attempt always stands.
struct DiskTarget: CommitTarget {
    let path: String

    func beginAttempt(on log: LogReader) throws -> Bool {
        guard log.active.segment.header.sharedLog == .none else {
            throw EventStoreError(.invalidInput, "\(path) is a cache of a shared log. Write through its cluster.")
        }
        return true
    }

    func makeDurable(_ events: Placement, writer: LogWriter) throws -> Bool {
        try writer.remember(events.names?.families ?? [])
        try writer.writeCommits(events.frames(effort: .fast), endingWith: events.commits.last)
        return true
    }

    func prepare() {}
    func sawLatestLog() -> Bool { true }
    func vouchForLog() {}
    func catchUpWithWinner() {}
    func finish() {}
}
