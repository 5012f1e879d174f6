/// A numbered sequence of messages that many machines share. It holds the order and the copies, and knows no events.
///
/// Conform to it to share a log through a server of your own, and test that with `EventStoreConformance`.
///
/// Each call is one attempt. It blocks a thread of the library's own, and several may run at once. It throws ``Outage`` if a
/// later attempt may do better. Any other error goes to the app. `limit` is how long to wait for a silent server.
public protocol SharedLog: AnyObject, Sendable {
    /// For error messages, so it holds no secret.
    var name: String { get }
    /// What its owner should know of the servers that last answered. By default nil.
    var caution: String? { get }

    /// The number of the last message, or 0.
    ///
    /// - Parameter creatingIfMissing: Whether the first message may follow, so that the server should make room for a log.
    ///   Otherwise a log that does not exist has no messages, or is an error.
    func lastSequence(creatingIfMissing: Bool, within limit: Duration) throws -> Int

    /// The earliest message whose number is `first` or higher, and as many of the next as come cheaply, up to `count` in all.
    /// It gives none if the log ends before `first`.
    func fetch(from first: Int, count: Int, within limit: Duration) throws -> [StoredMessage]

    /// Stores a message if its number is one more than the last. If this throws, this attempt has stored nothing.
    func publish(_ message: StoredMessage, within limit: Duration) throws -> Publication

    /// Returns once every message that can be fetched is as safe as one that was answered with `.stored`.
    ///
    /// By default it does nothing, which is right for a server that shows a message only once it is safe.
    func settle(within limit: Duration) throws

    /// Tells the other handles, or fails in silence. Notices only save time, and by default there are none.
    func broadcast(_ notice: Notice)
    /// Is given the receiver of other handles' notices, before any other call.
    func listen(_ receive: @escaping @Sendable (Notice) -> Void)

    /// Lets go of its connections. By default it does nothing.
    func close()
}

extension SharedLog {
    /// Nil.
    public var caution: String? { nil }
    /// Does nothing.
    public func settle(within limit: Duration) throws {}
    /// Does nothing.
    public func broadcast(_ notice: Notice) {}
    /// Does nothing. A follower then finds other machines' commits within two seconds.
    public func listen(_ receive: @escaping @Sendable (Notice) -> Void) {}
    /// Does nothing.
    public func close() {}
}

/// A shared log that can also erase, forget, retract and prune.
///
/// For that it replaces old messages. It also keeps notes, which hold cursors and all else that a prune on any machine must
/// know of.
public protocol RevisableLog: SharedLog {
    /// Publishes a message and makes a revision, in one transaction. Unless the message is stored, nothing changes.
    func publish(_ message: StoredMessage, revising revision: Revision, within limit: Duration) throws -> Publication

    /// The names of all notes, in any order. A name is ASCII, and has at most 200 bytes.
    func noteNames(within limit: Duration) throws -> [String]
    /// Nil if there is none of that name.
    func note(named name: String, within limit: Duration) throws -> [UInt8]?
    /// Replaces a note, or with nil removes it. It returns once that is as safe as a stored message.
    func setNote(_ bytes: [UInt8]?, named name: String, within limit: Duration) throws

    /// Gives a name to one holder for a time, by the server's clock. A `duration` of zero gives it up.
    ///
    /// - Returns: False if another holder's time has yet to end.
    func lease(_ name: String, to holder: String, for duration: Duration, within limit: Duration) throws -> Bool
}

/// One message of a shared log.
public struct StoredMessage: Hashable, Sendable {
    /// Its number, from 1.
    public let sequence: Int
    /// Its content, which means nothing to the server.
    public let bytes: [UInt8]

    /// Makes one.
    public init(sequence: Int, bytes: [UInt8]) {
        self.sequence = sequence
        self.bytes = bytes
    }
}

/// A change to the messages that a shared log already holds.
public struct Revision: Sendable {
    /// Each takes the place of the message with its number.
    public var replacements: [StoredMessage]
    /// The messages with lower numbers are removed. The last one never is.
    public var firstKept: Int

    /// Makes one.
    public init(replacements: [StoredMessage] = [], firstKept: Int = 1) {
        self.replacements = replacements
        self.firstKept = firstKept
    }
}

/// What became of one attempt to store a message.
public enum Publication: Sendable {
    /// It is stored, and will outlive whatever failures the server promises to outlive.
    case stored
    /// Its number was not the next one, or another message is on its way to that place.
    case outOfTurn
    /// It may have been stored, or may yet be.
    case unanswered(Outage)
}

/// The shared log cannot do its job for now.
public struct Outage: Error {
    /// A clause, such as "the stream has no leader".
    public let reason: String

    /// Makes one.
    public init(_ reason: String) { self.reason = reason }
}

/// What a writer tells the others.
public struct Notice: Equatable, Sendable {
    /// Tells its writer from the others.
    public let writer: UInt64
    /// How long it asks them to hold back. Zero says that it has finished, so the log may have grown.
    public let claim: Duration

    /// Makes one.
    public init(writer: UInt64, claim: Duration) {
        self.writer = writer
        self.claim = claim
    }
}

extension Notice {
    /// The writer and the microseconds of its claim, as two decimal numbers.
    package var text: String { "\(writer) \(claim.wholeMicroseconds)" }

    package init?(text: some StringProtocol) {
        let words = text.split(separator: " ")
        guard words.count >= 2, let writer = UInt64(words[0]), let claim = UInt32(words[1]) else { return nil }
        self.init(writer: writer, claim: .microseconds(claim))
    }
}
