/// A numbered sequence of messages that many machines share. It holds the order and the copies, and knows no events.
///
/// Each call is one attempt, from any thread. It throws `Outage` if a later attempt may do better, and otherwise
/// `EventStoreError`.
package protocol SharedLog: AnyObject, Sendable {
    /// For messages, so it holds no secret.
    var name: String { get }
    /// What its owner should know of the servers that last answered, such as that they are too old to be safe.
    var caution: String? { get }

    /// The number of the last message, or 0. Just after a change of leader, it may be too low.
    func lastSequence(creatingIfMissing: Bool, within limit: Duration) throws -> Int
    /// The first of these messages, and as many of the next as come cheaply.
    func fetch(_ sequences: ClosedRange<Int>, within limit: Duration) throws -> [[UInt8]]
    /// Stores a message if its number is the next one. If this throws, this attempt stored nothing.
    func publish(_ message: Bytes, as sequence: Int, within limit: Duration) throws -> Publication

    /// Tells the other handles, or fails in silence. Notices only save time.
    func broadcast(_ notice: Notice)
    /// Sets the one receiver of other handles' notices, before any other call.
    func listen(_ receive: @escaping @Sendable (Notice) -> Void)
}

package enum Publication: Sendable {
    case stored
    /// The message's number was not the next one, or another message is on its way to that place.
    case outOfTurn
    /// It may have been stored, or may yet be.
    case unanswered(Outage)
}

/// The shared log cannot do its job for now.
package struct Outage: Error {
    /// A clause, such as "the stream has no leader".
    package let reason: String

    package init(_ reason: String) { self.reason = reason }
}

/// What a writer tells the others.
package struct Notice: Equatable, Sendable {
    package let writer: UInt64
    /// How long it asks them to hold back. Zero says that it has finished, so the log may have grown.
    package let claim: Duration

    package init(writer: UInt64, claim: Duration) {
        self.writer = writer
        self.claim = claim
    }
}

/// What makes a store the cache of a shared log.
package struct Sharing: Sendable {
    let log: any SharedLog
    /// How long an append goes on without progress.
    let timeout: Duration
    let warn: @Sendable (String) -> Void

    package init(_ log: any SharedLog, timeout: Duration, warn: @escaping @Sendable (String) -> Void) {
        self.log = log
        self.timeout = timeout
        self.warn = warn
    }
}
