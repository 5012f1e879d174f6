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
    }

    let sharing: Sharing
    let peers: Peers
    let cipher: MessageCipher
    let state = Guarded(State())
    private let files: any FileSystem

    var log: any SharedLog { sharing.log }
    var now: ContinuousClock.Instant { files.instant() }

    init(_ sharing: Sharing, files: any FileSystem, keyring: Keyring) {
        cipher = MessageCipher(for: sharing.log, keyring: keyring)
        self.sharing = sharing
        self.files = files
        peers = Peers(on: sharing.log, files: files)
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

    /// Where an empty cache stands. The first machine to ask founds the log.
    func origin() throws -> SharedEnd {
        let deadline = deadline()
        return try reportingOutage {
            try retrying(until: deadline) {
                if try log.lastSequence(creatingIfMissing: true, within: deadline.attemptLimit) == 0 {
                    let id = LogID(low: files.random(), high: files.random() | 1)
                    let first = try cipher.encode(SharedMessage(founding: id), by: deadline)
                    // Whoever wins, the first message decides.
                    let answer = try log.publish(first.bytes, as: 1, within: deadline.attemptLimit)
                    if case .unanswered(let outage) = answer { throw outage }
                }
                return try fetch(1...1, by: deadline)[0].end
            }
        }
    }

    /// One attempt at the first of these messages and some of the next.
    func fetch(_ sequences: ClosedRange<Int>, by deadline: Deadline) throws -> [SharedMessage] {
        try zip(log.fetch(sequences, within: deadline.attemptLimit), sequences).map {
            try cipher.decode($0, as: $1, by: deadline)
        }
    }

    /// One attempt to see that the shared log has the cache's history. A sequence number alone does not prove it:
    /// the log may have been made anew, or restored from a backup, and have grown again since.
    func confirm(_ cached: SharedEnd, by deadline: Deadline) throws {
        try require(fetch(cached.sequence...cached.sequence, by: deadline)[0].end, toBe: cached)
        state.withLock { $0.confirmedAt = now }
    }

    func require(_ shared: SharedEnd, toBe cached: SharedEnd) throws {
        guard shared != cached else { return }
        state.withLock { $0.confirmedAt = nil }
        throw shared.log == cached.log ? divergence(at: cached.sequence) : anotherLog
    }

    var anotherLog: EventStoreError {
        EventStoreError(
            .invalidInput, "This store is a cache of another shared log than \(log.name). Use a new folder for it.")
    }

    func divergence(at sequence: Int) -> EventStoreError {
        EventStoreError(
            .damaged,
            "\(log.name) and this cache differ at message \(sequence), so the cluster has lost commits or was "
                + "restored from a backup. Keep this cache, which may hold their only copy, and use a new folder.")
    }

    /// It may have to fetch the log's keys.
    private func encode(_ message: SharedMessage, rekeyingTo wrapping: Wrapping?, by deadline: Deadline) throws
        -> ByteBuffer
    {
        var encoded = ByteBuffer()
        try retrying(until: deadline) { encoded = try cipher.encode(message, rekeyingTo: wrapping, by: deadline) }
        return encoded
    }

    /// Returns whether the message was stored, or else another took its place.
    ///
    /// Without an answer it sends the same bytes for the same place again. At most one copy can be stored, and the
    /// message that is found in that place settles the matter.
    func publish(_ message: SharedMessage, rekeyingTo wrapping: Wrapping? = nil, by deadline: Deadline) throws -> Bool {
        let encoded = try encode(message, rekeyingTo: wrapping, by: deadline)
        let sequence = message.sequence
        var isInDoubt = false
        do {
            return try retrying(until: deadline) {
                if state.withLock({ $0.confirmedAt == nil }) { try confirm(message.base, by: deadline) }
                switch try log.publish(encoded.bytes, as: sequence, within: deadline.attemptLimit) {
                case .stored:
                    return true
                case .outOfTurn:
                    guard isInDoubt else { return false }
                    let found = try log.fetch(sequence...sequence, within: deadline.attemptLimit)[0]
                    return found.withUnsafeBytes { sameBytes($0, encoded.bytes) }
                case .unanswered(let outage):
                    isInDoubt = true
                    throw outage
                }
            }
        } catch  where isInDoubt {
            state.withLock { $0.confirmedAt = nil }
            throw EventStoreError(
                .outcomeUnknown,
                "The outcome is unknown: \(log.name) may or may not hold this commit "
                    + "(\((error as? Outage)?.reason ?? "\(error)")). Events with ids are safe to append again.")
        }
    }
}
