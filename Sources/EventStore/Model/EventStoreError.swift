/// Whatever goes wrong with a log: what happened, where, and what to do next.
///
/// ```swift
/// do {
///     try await log.append(event, to: "account-7", expecting: .version(3))
/// } catch let error as EventStoreError where error.kind == .conflict {
///     print(error)  // Expected stream "account-7" at version 3, but found version 4. Nothing was written.
/// }
/// ```
public struct EventStoreError: Error, Sendable, CustomStringConvertible {
    /// The broad cause, for code to act on. Later versions may add kinds.
    public struct Kind: Hashable, Sendable, CustomStringConvertible {
        /// The kind's name.
        public let description: String

        /// An event or an argument breaks a rule or a limit. Nothing was written.
        public static let invalidInput = Kind(description: "invalidInput")
        /// The folder is missing, or holds something other than a store.
        public static let notAStore = Kind(description: "notAStore")
        /// A newer version of this library wrote the store or the session file.
        public static let unsupportedFormat = Kind(description: "unsupportedFormat")
        /// The log is encrypted, and was opened without a key. Nothing was written.
        public static let missingKey = Kind(description: "missingKey")
        /// The key or the passphrase is not this log's, or no longer is. Nothing was written.
        public static let wrongKey = Kind(description: "wrongKey")
        /// The log was opened with a key, and is not encrypted. Nothing was written.
        public static let notEncrypted = Kind(description: "notEncrypted")
        /// A stored event does not decode as the Swift type that claims it.
        public static let undecodable = Kind(description: "undecodable")
        /// A condition failed, or an id was reused for other content. Nothing was written.
        public static let conflict = Kind(description: "conflict")
        /// The answer would need events that have been pruned. Nothing was written.
        public static let pruned = Kind(description: "pruned")
        /// Pruning would take events that something still depends on. Nothing was pruned.
        public static let stillNeeded = Kind(description: "stillNeeded")
        /// No prune can bring the log within the size that was asked for. Nothing was pruned.
        public static let cannotFit = Kind(description: "cannotFit")
        /// An erase, a retraction or a repair changed the log under a view that had already handed out events. Read again.
        public static let overtaken = Kind(description: "overtaken")
        /// Acknowledged bytes are wrong or missing.
        public static let damaged = Kind(description: "damaged")
        /// The disk is full or failing. An append that ends this way is stored whole or not at all.
        public static let io = Kind(description: "io")
        /// Another writer held the lock for too long. Nothing was written.
        public static let lockTimeout = Kind(description: "lockTimeout")
        /// The log was opened read-only. Nothing was written.
        public static let readOnly = Kind(description: "readOnly")
        /// The handle was closed. Nothing was written.
        public static let closed = Kind(description: "closed")
        /// The shared log cannot be reached. Nothing was written.
        public static let unavailable = Kind(description: "unavailable")
        /// The shared log stopped answering, and may or may not hold the commit. A retry with ids is safe.
        public static let outcomeUnknown = Kind(description: "outcomeUnknown")
    }

    /// A way out that a program can name in its own terms, as a command does with its flags.
    package enum Remedy: Sendable {
        case repair, smallerCommits, copyIntoSharedLog, buildWithCluster, updateBackup, force, forgetNames, since
        case sayCascades, forceFields, decimalMark, actor, allowUnknownSteps, giveKey, givePassphrase, encrypt
        case convertAgain
    }

    /// The broad cause.
    public let kind: Kind
    /// The explanation for people. Its wording may change.
    public let message: String
    /// What was expected and what was found, if `kind` is `.conflict`.
    public private(set) var conflict: Conflict?
    /// The file and the positions, if `kind` is `.damaged`.
    public private(set) var damage: Damage?
    /// The failed system call's `errno`, or 0.
    package private(set) var systemCode: Int32 = 0

    package private(set) var remedy: Remedy?

    /// The same as `message`.
    public var description: String { message }

    /// Whether the handle's key, or its lack of one, does not fit the log.
    package var refusesKey: Bool { [.missingKey, .wrongKey, .notEncrypted].contains(kind) }

    /// Makes one, as a ``SharedLog`` does for what no later attempt can mend.
    public init(kind: Kind, message: String) { self.init(kind, message) }

    package init(_ kind: Kind, _ message: String, systemCode: Int32 = 0, remedy: Remedy? = nil) {
        self.remedy = remedy
        self.kind = kind
        self.message = message
        self.systemCode = systemCode
    }

    init(_ conflict: Conflict, saying explanation: String? = nil) {
        self.init(.conflict, "\(explanation ?? conflict.description) Nothing was written.")
        self.conflict = conflict
    }

    init(closed path: String) { self.init(.closed, "The log in \(path) was closed. Open it again.") }

    init(replica path: String) {
        self.init(.invalidInput, "\(path) is a replica, whose commits wait in its outbox. Open it as one.")
    }

    static var overtaken: EventStoreError {
        EventStoreError(.overtaken, "Events were erased, retracted or lost while the log was being read. Read again.")
    }

    init(prunedWhileReading position: Int) {
        self.init(.pruned, "Position \(position) was pruned while it was being read. Read again.")
    }

    package init(_ damage: Damage) {
        self.init(.damaged, "The store is damaged: \(damage). A repair keeps every intact event.", remedy: .repair)
        self.damage = damage
    }
}

/// Why an append was turned down.
public enum Conflict: Hashable, Sendable, CustomStringConvertible {
    /// The stream's last version is not the expected one.
    case version(stream: String, expected: Int, found: Int)
    /// The event at position `found` matches a query that nothing after position `after` was to match.
    case query(after: Int, found: Int)
    /// The stream has this id with another type or other data: at `found`, or earlier in the same call if that is nil.
    case id(String, stream: String, found: Int?)

    /// A sentence that says what was expected and what was found.
    public var description: String {
        switch self {
        case .version(let stream, let expected, let found):
            "Expected stream \(stream.debugDescription) at version \(expected), but found version \(found)."
        case .query(let after, let found):
            "Expected no matching event after position \(after), but found one at position \(found)."
        case .id(let id, let stream, let found):
            "The id \(id.debugDescription) is already used in stream \(stream.debugDescription), "
                + "\(found.map { "at position \($0)" } ?? "earlier in this call"), for another type or other data."
        }
    }
}

/// A place where acknowledged bytes are wrong or missing.
public struct Damage: Hashable, Sendable, CustomStringConvertible {
    /// The segment's name within the store's folder.
    public let file: String
    /// The positions that cannot be read. Empty if the bad bytes held no event.
    public let positions: Range<Int>
    let cause: String

    init(file: String, from first: Int, through last: Int, _ cause: String) {
        self.file = file
        self.positions = first..<max(first, last + 1)
        self.cause = cause
    }

    /// The file, what is wrong with it, and the positions.
    public var description: String {
        let place =
            positions.isEmpty
            ? "before position \(positions.lowerBound)"
            : "positions \(positions.lowerBound) to \(positions.upperBound - 1)"
        return "\(file) \(cause) (\(place))"
    }
}
