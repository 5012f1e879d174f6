extension EventLog {
    /// All that a copy of the matching events must learn after a checkpoint, and then whatever happens next.
    ///
    /// ```swift
    /// for try await change in log.changes(.streams(prefix: "order-"), after: table.checkpoint) {
    ///     try table.transaction {
    ///         if change.startsOver { try table.deleteAll() }
    ///         try table.delete(positions: change.removed)
    ///         try table.insert(change.events)
    ///         try table.save(change.checkpoint)
    ///     }
    /// }
    /// ```
    ///
    /// The first change comes at once, even if it is empty. The sequence ends when the task is cancelled or the log is
    /// closed, and throws `.pruned` if pruning has passed the checkpoint. It uses no CPU while it waits.
    public func changes(_ query: Query = .all, after checkpoint: Checkpoint?) -> Changes {
        Changes(log: self, query: query, start: checkpoint)
    }

    /// The next change after a checkpoint, without waiting for one. It may be empty.
    public func change(_ query: Query = .all, after checkpoint: Checkpoint?) async throws -> Change {
        try await reading { try $0.change(query, after: checkpoint) }
    }
}

/// The change feed of a log.
public struct Changes: AsyncSequence, Sendable {
    fileprivate let log: EventLog
    fileprivate let query: Query
    fileprivate let start: Checkpoint?

    /// Starts from the checkpoint again.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(self) }

    /// Reads for one task.
    public struct AsyncIterator: AsyncIteratorProtocol {
        /// A copy of rare events should still store a checkpoint now and then, or pruning would pass it.
        private static var quietPositions: Int { 1024 }

        private let source: Changes
        private var checkpoint: Checkpoint?
        /// The position of the last change that was handed out, if that had caught up.
        private var restingPosition: Int?
        private let subscription: Subscription

        fileprivate init(_ source: Changes) {
            self.source = source
            checkpoint = source.start
            subscription = Subscription(to: source.log.store)
        }

        /// The next change, or nil once the task is cancelled or the log is closed.
        public mutating func next(isolation actor: isolated (any Actor)?) async throws -> Change? {
            try await subscription.first {
                let change = try await source.log.change(source.query, after: checkpoint)
                checkpoint = change.checkpoint
                let end = change.checkpoint.position
                if change.isEmpty, let restingPosition, end < restingPosition + Self.quietPositions { return nil }
                restingPosition = change.isCaughtUp ? end : nil
                return change
            }
        }
    }
}
