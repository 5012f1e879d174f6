/// What waits in a replica, and what its syncs have refused or changed.
public struct Outbox: Sendable {
    /// How many events wait for the next sync.
    public let pending: Int
    /// The events through this position are confirmed, and the later ones wait.
    public let confirmedPosition: Int
    /// Oldest first. Each stays until it is discarded.
    public let refused: [RefusedCommit]
    /// Oldest first. It has the last thousand, and all that no sync has reported yet. Any erase, forgetting or retraction empties it.
    public let changed: [ChangedOutcome]
}

/// What one sync did.
public struct SyncResult: Sendable {
    /// How many events it took in from other machines.
    public let pulled: Int
    /// How many events it stored in the shared log.
    public let pushed: Int
    /// The outcomes that have changed since the last sync that reported any.
    public let changed: [ChangedOutcome]
    /// The commits that have been refused since then.
    public let refused: [RefusedCommit]
    /// Why some commits still wait, if they cannot be pushed from this program. Otherwise nil.
    ///
    /// An input that other machines have overtaken must be run again, so its bus must be open, in a version that knows every event.
    public let obstacle: String?

    /// Whether it found nothing to do.
    package var isEmpty: Bool { pulled == 0 && pushed == 0 && changed.isEmpty && refused.isEmpty }
}

/// A commit that was acknowledged offline, and that the shared log could not take. None of its events is in the log.
public struct RefusedCommit: Sendable, Identifiable {
    let ruling: Ruling

    /// The id of its first event.
    public var id: String { ruling.id }
    /// The explanation for people. Its wording may change.
    public let reason: String
    /// Its events, at the positions that they had while they waited.
    public var events: [RecordedEvent] { ruling.before.events }

    init?(_ ruling: Ruling) {
        guard let reason = ruling.reason else { return nil }
        self.ruling = ruling
        self.reason = reason
    }
}

/// An input that got another answer when a sync ran it again, or a waiting event that an erase or a forgetting reached.
public struct ChangedOutcome: Sendable, Identifiable {
    let ruling: Ruling

    /// The id of the input.
    public var id: String { ruling.id }
    /// The input and its cascade, as the app was told at first.
    public var before: [RecordedEvent] { ruling.before.events }
    /// The input and the cascade that has taken its place.
    public var after: [RecordedEvent] { ruling.after.events }

    init?(_ ruling: Ruling) {
        guard ruling.reason == nil else { return nil }
        self.ruling = ruling
    }
}

/// The successive states of an outbox.
public struct OutboxSequence: AsyncSequence, Sendable {
    let store: Store

    /// Starts from the present state.
    public func makeAsyncIterator() -> AsyncIterator {
        AsyncIterator(store: store, subscription: Subscription(to: store))
    }

    /// Reads for one task.
    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let store: Store
        fileprivate let subscription: Subscription
        fileprivate var last: Outbox.Mark?

        /// The next state that differs from the last, or nil once the task is cancelled or the log is closed.
        public mutating func next(isolation actor: isolated (any Actor)?) async throws -> Outbox? {
            try await subscription.first {
                let found = try await store.outboxStatus(unlessAt: last)
                last = found.mark
                return found.outbox
            }
        }
    }
}

extension Outbox {
    /// Tells one state from another, without reading the rulings.
    struct Mark: Equatable, Sendable {
        let position: Int
        let confirmedPosition: Int
        let rulings: Int
    }
}

extension Store {
    /// The outbox is nil if it has not changed.
    func outboxStatus(unlessAt known: Outbox.Mark?) async throws -> (outbox: Outbox?, mark: Outbox.Mark) {
        try await Executor.runCancellably { [self] in
            let mark = try read { view in
                Outbox.Mark(
                    position: view.position, confirmedPosition: view.confirmedPosition,
                    rulings: view.isReplica ? try outbox.state().record.rulings : 0)
            }
            return (mark == known ? nil : try outboxStatus(), mark)
        }
    }
}
