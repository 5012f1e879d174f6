/// One handle's dealings with a shared log: it turns single attempts into answers, and bytes into checked messages.
final class SharedLink: Sendable {
    struct State {
        /// When the cache was last seen to be a prefix of the shared log. Nil at first, and after any failure.
        var confirmedAt: ContinuousClock.Instant?
        /// Where this handle last left the cache, which saves reading that back.
        var lastWritten: SharedEnd?
        /// Whether reads come from the cache alone, and the user has been told.
        var isCutOff = false
        /// Whether the user has heard the log's caution.
        var hasCautioned = false
        /// The messages up to this one are known to be safe on the server.
        var settled = 0
    }

    let sharing: Sharing
    let peers: Peers
    let cipher: MessageCipher
    let state = Guarded(State())
    private let files: any FileSystem
    private let isOfReplica: Bool

    var log: any SharedLog { sharing.log }
    var now: ContinuousClock.Instant { files.instant() }

    /// Longer than a reconnection takes, and shorter than an election: a reader is better off with the cache.
    var readPatience: Duration { state.withLock { $0.isCutOff } ? .zero : min(sharing.timeout, .seconds(3)) }

    init(_ sharing: Sharing, files: any FileSystem, keyring: Keyring, isOfReplica: Bool) {
        self.isOfReplica = isOfReplica
        cipher = MessageCipher(for: sharing.log, keyring: keyring)
        self.sharing = sharing
        self.files = files
        peers = Peers(on: sharing.log, files: files, pollsQuietly: isOfReplica)
    }

    func deadline(after patience: Duration? = nil) -> Deadline {
        Deadline(after: patience ?? sharing.timeout, on: files)
    }

    /// Whether the cache was in step a moment ago, and no other writer has been heard of since.
    func seemsAlone() -> Bool {
        let confirmed = state.withLock { state in
            if let time = state.confirmedAt, now - time >= .seconds(1) { state.confirmedAt = nil }
            return state.confirmedAt
        }
        return confirmed.map { !peers.hasHeardAnother(since: $0) } ?? false
    }

    func sleep(for duration: Duration) { files.sleep(microseconds: duration.wholeMicroseconds) }

    /// Repeats `attempt` until it meets no outage. Past the deadline, it throws the last one.
    func retrying<Result>(until deadline: Deadline, _ attempt: () throws -> Result) throws -> Result {
        let backoff = Backoff(from: .milliseconds(5), upTo: .milliseconds(250))
        var failures = 0
        while true {
            do {
                return try attempt()
            } catch let outage as Outage {
                state.withLock { $0.confirmedAt = nil }
                failures += 1
                let pause = backoff.wait(afterFailures: failures)
                guard deadline.remaining > pause else { throw outage }
                try Cancellation.check()
                sleep(for: pause)
            }
        }
    }

    /// Runs `body`, and turns an outage that outlasts it into the error for users.
    func reportingOutage<Result>(_ body: () throws -> Result) throws -> Result {
        do {
            return try body()
        } catch let outage as Outage {
            throw EventStoreError(.unavailable, "\(log.name) is unavailable: \(outage.reason). Nothing was written.")
        }
    }

    /// Makes attempts until one is answered, or the time is up.
    func asking<Result>(within patience: Duration? = nil, _ attempt: (Deadline) throws -> Result) throws -> Result {
        let deadline = deadline(after: patience)
        return try reportingOutage { try retrying(until: deadline) { try attempt(deadline) } }
    }

    /// Where an empty cache stands. The first machine to ask founds the log.
    func origin(within patience: Duration? = nil) throws -> SharedEnd {
        try asking(within: patience) { deadline in
            if try log.lastSequence(creatingIfMissing: true, within: deadline.attemptLimit) == 0 {
                let id = LogID(low: files.random(), high: files.random() | 1)
                let first = cipher.encode(SharedMessage(founding: id), under: try cipher.keys(for: 1, by: deadline))
                // Whoever wins, the first message decides.
                let answer = try log.publish(first, within: deadline.attemptLimit)
                if case .unanswered(let outage) = answer { throw outage }
            }
            return SharedMessage(founding: try fetch(1...1, by: deadline)[0].base.log).end
        }
    }

    /// Throws if the shared log answers soon, and refuses this handle.
    func checkUnlessUnavailable() throws {
        do {
            _ = try origin(within: readPatience)
        } catch let error as EventStoreError where error.kind == .unavailable {}
    }

    /// One attempt at the first of these messages and some of the next. If those have been pruned, it begins with the one that
    /// has the prologue.
    func fetch(_ sequences: ClosedRange<Int>, by deadline: Deadline) throws -> [SharedMessage] {
        var expected = sequences.lowerBound
        return try log.fetchSome(from: expected, count: sequences.count, within: deadline.attemptLimit).map { stored in
            let message = try cipher.decode(stored, by: deadline)
            guard message.sequence == expected || message.sequence > expected && message.prologue != nil else {
                throw EventStoreError(
                    .damaged,
                    "Message \(expected) of \(log.name) is missing, though later ones are there. Restore the server's "
                        + "data, or copy the fullest cache into a new log.")
            }
            expected = message.sequence + 1
            return message
        }
    }

    /// One attempt to see that the shared log has the cache's history. A sequence number alone does not prove it:
    /// the log may have been made anew, or restored from a backup, and have grown again since.
    func confirm(_ cached: SharedEnd, by deadline: Deadline) throws {
        let found = try fetch(cached.sequence...cached.sequence, by: deadline)[0]
        guard found.sequence == cached.sequence else { return try require(found, toFollow: cached) }
        try require(found.end, toBe: cached)
        state.withLock { $0.confirmedAt = now }
    }

    /// What a prune has taken cannot be compared.
    func require(_ message: SharedMessage, toFollow cached: SharedEnd) throws {
        let isPrunedPast = message.base.log == cached.log && cached.point.position <= message.base.point.position
        if message.prologue == nil || !isPrunedPast { try require(message.base, toBe: cached) }
    }

    func require(_ shared: SharedEnd, toBe cached: SharedEnd) throws {
        guard shared != cached else { return }
        // A repair leaves a gap where the shared log has been pruned since.
        let gap = SharedEnd(log: shared.log, sequence: shared.sequence, point: .lost(at: shared.point.position))
        guard cached != gap || gap.point.position == 0 else { return }
        state.withLock { $0.confirmedAt = nil }
        throw shared.log == cached.log ? divergence(at: cached.sequence) : anotherLog
    }

    var anotherLog: EventStoreError {
        let advice =
            isOfReplica
            ? "Keep this folder, whose outbox is nowhere else, and use a new one for that log."
            : "Use a new folder for it."
        return EventStoreError(
            .invalidInput,
            "This store is a \(isOfReplica ? "replica" : "cache") of another shared log than \(log.name). \(advice)")
    }

    func divergence(at sequence: Int) -> EventStoreError {
        EventStoreError(
            .damaged,
            "\(log.name) and this cache differ at message \(sequence), so the cluster has lost commits or was "
                + "restored from a backup. Keep this cache, which may hold their only copy, and use a new folder.")
    }

    /// Makes sure that the shared log holds all that the cache does for good. A server may show a message before it is safe.
    func settle(_ cached: SharedEnd) throws {
        guard state.withLock({ $0.settled < cached.sequence }) else { return }
        try asking { deadline in
            try log.settle(within: deadline.attemptLimit)
            // The server that has answered may be a successor of the one that showed it.
            try confirm(cached, by: deadline)
        }
        state.withLock { $0.settled = max($0.settled, cached.sequence) }
    }

    /// Returns whether the message was stored, or else another took its place.
    ///
    /// Without an answer it sends the same bytes for the same place again. At most one copy can be stored, and the
    /// message that is found in that place settles the matter.
    ///
    /// - Parameters:
    ///   - revised: Messages to replace at the same moment. One with a prologue becomes the first.
    ///   - wrapping: The new key, if the message changes it.
    func publish(
        _ message: SharedMessage, revising revised: [SharedMessage] = [], rekeyingTo wrapping: Wrapping? = nil,
        by deadline: Deadline
    ) throws -> Bool {
        let keys = try retrying(until: deadline) {
            try cipher.keys(for: message.sequence, rekeyingTo: wrapping, by: deadline)
        }
        let stored = cipher.encode(message, under: keys)
        let revision = Revision(
            replacements: revised.map { cipher.encode($0, under: keys) },
            firstKept: revised.first { $0.prologue != nil }?.sequence ?? 1)
        func attempt() throws -> Publication {
            guard !revised.isEmpty else { return try log.publish(stored, within: deadline.attemptLimit) }
            guard let log = log as? any RevisableLog else { preconditionFailure("\(log.name) takes no revision") }
            return try log.publish(stored, revising: revision, within: deadline.attemptLimit)
        }

        var isInDoubt = false
        do {
            let isStored = try retrying(until: deadline) {
                if state.withLock({ $0.confirmedAt == nil }) { try confirm(message.base, by: deadline) }
                switch try attempt() {
                case .stored:
                    return true
                case .outOfTurn:
                    return try isInDoubt && holds(message, storedAs: stored, by: deadline)
                case .unanswered(let outage):
                    isInDoubt = true
                    throw outage
                }
            }
            if isStored { state.withLock { $0.settled = message.sequence } }
            return isStored
        } catch  where isInDoubt {
            state.withLock { $0.confirmedAt = nil }
            let advice =
                message.intent == nil ? "Events with ids are safe to append again." : "It is safe to run again."
            throw EventStoreError(
                .outcomeUnknown,
                "The outcome is unknown: \(log.name) may or may not hold this \(message.intent?.name ?? "commit") "
                    + "(\((error as? Outage)?.reason ?? "\(error)")). \(advice)")
        }
    }

    /// Whether the message in its place is this one, and is safe there.
    private func holds(_ message: SharedMessage, storedAs own: StoredMessage, by deadline: Deadline) throws -> Bool {
        func isThere() throws -> Bool {
            let found = try log.fetchSome(from: own.sequence, count: 1, within: deadline.attemptLimit)[0]
            guard found.sequence == own.sequence else {
                throw EventStoreError(.pruned, "its place has been pruned since")
            }
            // A revision changes a commit's bytes, but not its fingerprint.
            return try found == own || message.intent == nil && cipher.decode(found, by: deadline).end == message.end
        }
        guard try isThere() else { return false }
        try log.settle(within: deadline.attemptLimit)
        // The server that has answered may be a successor of the one that showed it.
        return try isThere()
    }
}

// MARK: For upkeep

extension SharedLink {
    /// The message of that number. If it has been pruned, the first that is left.
    func message(_ sequence: Int) throws -> SharedMessage { try asking { try fetch(sequence...sequence, by: $0)[0] } }

    func lastSequence() throws -> Int {
        try asking { try log.lastSequence(creatingIfMissing: false, within: $0.attemptLimit) }
    }

    /// Visits these messages in order, as far as they have not been pruned, until `visit` returns false.
    func forEachMessage(_ sequences: ClosedRange<Int>, _ visit: (SharedMessage) throws -> Bool) throws {
        var next = sequences.lowerBound
        while next <= sequences.upperBound {
            try Cancellation.check()
            for message in try asking({ try fetch(next...sequences.upperBound, by: $0) }) {
                guard message.sequence <= sequences.upperBound, try visit(message) else { return }
                next = message.sequence + 1
            }
        }
    }

    /// The first message that reaches a position, or else the last. It bisects the log.
    func message(reaching position: Int) throws -> SharedMessage {
        let first = try message(1)
        guard first.end.point.position < position else { return first }
        let later = try first.sequence..<max(lastSequence(), first.sequence)
        return try message(later.partitionPoint { try message($0).end.point.position >= position })
    }
}
