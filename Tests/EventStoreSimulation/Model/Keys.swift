import EventStore

/// The keys that the store's owner has had, and which of them may open it now.
struct Keys {
    let suite: WatchedSuite
    /// Oldest first. Nil stands for a time when the store was plain.
    private(set) var all: [EncryptionKey?]
    /// Numbers among `all`, oldest first. There are several after a change whose outcome nobody has seen.
    private(set) var possible = [0]
    /// How many programs are finishing a conversion. The owner begins no other change meanwhile.
    var finishers = 0

    init(seed: Int, startingPlain: Bool) throws {
        suite = try WatchedSuite(seed: seed)
        all = [startingPlain ? nil : suite.makeKey()]
    }

    var latest: EncryptionKey? { all[all.count - 1] }
    /// Whether nothing was ever written without a key.
    var wasNeverPlain: Bool { all.allSatisfy { $0 != nil } }

    mutating func beginChange(to key: EncryptionKey?) {
        possible.append(all.count)
        all.append(key)
    }

    mutating func settle(on number: Int) { possible = [number] }

    /// Returns what `open` gives for the first key that fits, as an owner would try them.
    ///
    /// - Parameter isCopy: Whether it is a backup, an archive or another store, which may have any earlier key.
    func trying<Opened>(isCopy: Bool, _ open: (EncryptionKey?) throws -> Opened) throws -> Opened {
        for number in (isCopy ? Array(all.indices) : possible).reversed() {
            do { return try open(all[number]) } catch let error as EventStoreError where error.isAboutKey {}
        }
        throw NoKeyFits()
    }
}

/// That is no fault while a change of the key overlaps the opening.
struct NoKeyFits: Error {}

extension EventStoreError {
    package var isAboutKey: Bool { refusesKey || remedy == .convertAgain }
}
