/// Commits to a shared log. An attempt is decided on the local cache, and published as the log's next message. The
/// cluster takes it only if no other machine has published that message first.
struct SharedTarget: CommitTarget {
    private let cache: CacheUpdater
    private var deadline: Deadline
    /// Where the cache stood for the current attempt.
    private var base: SharedEnd?
    private var attemptStart: ContinuousClock.Instant
    private var hasCaughtUp = false
    /// Whether the other machines wait to hear that this commit is over.
    private var owesNotice = false

    private var link: SharedLink { cache.link }

    init(_ cache: CacheUpdater) {
        self.cache = cache
        deadline = cache.link.deadline()
        attemptStart = cache.link.now
    }

    mutating func prepare() throws {
        link.peers.giveWay()
        // A busy writer that has the log to itself skips a round trip. If it is wrong, its message is turned down.
        if !link.seemsAlone() {
            try link.reportingOutage { [cache] in try cache.catchUp(by: &deadline) }
            hasCaughtUp = true
        }
        attemptStart = link.now
    }

    mutating func beginAttempt(on view: LogView) throws -> LogView? {
        guard !view.isReplica else { throw EventStoreError(replica: view.log.files.folder.path) }
        base = try cache.awaited.isReached(by: view.log) ? cache.end(of: view.log) : nil
        return base == nil ? nil : view
    }

    mutating func makeDurable(_ events: Placement, writer: LogWriter) throws
        -> Bool
    {
        guard let base else { preconditionFailure("no attempt has begun") }
        let message = SharedMessage(events, after: base)
        guard try link.reportingOutage({ try link.publish(message, by: deadline) }) else { return false }
        do {
            try cache.write([message], with: writer)
        } catch {
            link.state.withLock { $0.confirmedAt = nil }
            throw EventStoreError(.io, "\(link.log.name) holds the commit, but the cache could not take it. \(error)")
        }
        owesNotice = true
        return true
    }

    mutating func sawLatestLog() throws -> Bool {
        guard !hasCaughtUp else { return true }
        try catchUp()
        return try cache.sequence() == base?.sequence
    }

    func vouchForLog() throws { try base.map(link.settle) }

    mutating func catchUpWithWinner() throws {
        try link.reportingOutage { if deadline.hasPassed { throw Outage("other writers kept getting there first") } }
        link.peers.claim((link.now - attemptStart) * 4)
        attemptStart = link.now
        owesNotice = true
        try catchUp()
        // The winner's message may still be on its way to the replicas, and never arrives if their leader dies first.
        // So it is awaited only for a moment. After that, the next attempt asks for the same place again.
        var pause = Duration.milliseconds(1)
        while try cache.sequence() == base?.sequence, pause < min(deadline.remaining, .milliseconds(250)) {
            link.sleep(for: pause)
            pause *= 2
            try catchUp()
        }
    }

    func finish() { if owesNotice { link.peers.finish() } }

    private mutating func catchUp() throws {
        // Fetching renews a deadline, and other writers' progress must not put off this commit's. So it gets a copy.
        var spare = deadline
        try link.reportingOutage { try cache.catchUp(by: &spare) }
        hasCaughtUp = true
    }
}
