extension EventLog {
    /// The matching events that the log holds when iteration begins. Cancelling the task throws.
    ///
    /// If the query's `after` or `since` reaches pruned events, the log's diagnostics hear of it, as
    /// ``Diagnostic/Kind/missedEvents``.
    public func read(_ query: Query = .all) -> EventSequence {
        store.types.check(untyped: query)
        return EventSequence(store: store, query: query, follows: false)
    }

    /// The matching events so far, and then those that any process commits, with no gap and no repeat.
    ///
    /// It ends when the task is cancelled or the log is closed, or at the query's limit or last position. It uses no CPU while it waits.
    /// On a replica, it has only confirmed events.
    public func follow(_ query: Query = .all) -> EventSequence {
        store.types.check(untyped: query)
        return EventSequence(store: store, query: query, follows: true)
    }

    /// The position of the last event, or 0 if there is none.
    public var position: Int {
        get async throws { try await Executor.run { [store] in try store.view().position } }
    }

    /// The first position that has not been pruned. It is 1 until the log is first pruned.
    public var firstPosition: Int {
        get async throws { try await reading { try $0.firstPosition } }
    }

    /// The version of the stream's last event, or 0 if it has none.
    public func version(of stream: String) async throws -> Int {
        try await Executor.run { [store] in try store.read { try $0.version(of: stream) } }
    }

    /// The streams whose name starts with `prefix`, sorted by their UTF-8 bytes.
    public func streams(prefix: String = "") async throws -> [StreamSummary] {
        try await reading { try $0.streams(prefix: prefix) }
    }

    /// Runs `body` off the cooperative pool, on the log as it is now. All its reads see that one moment.
    ///
    /// If an erase, a retraction or a prune overtakes it, `body` runs again on a later view. Once ``LogView/forEach(_:_:)``
    /// has handed out an event it does not, and the error is `.overtaken` or `.pruned`. Once the task is cancelled, its
    /// reads throw `CancellationError`.
    public func withView<Result: Sendable>(_ body: @escaping @Sendable (LogView) throws -> Result) async throws
        -> Result
    {
        try await Executor.runCancellably { [store] in
            let hasHandedOut = Guarded(false)
            return try store.read(mayRepeat: { !hasHandedOut.withLock { $0 } }) { given in
                var view = given
                view.hasHandedOut = hasHandedOut
                return try body(view)
            }
        }
    }

    /// The same for a body that does no harm if it runs again, whatever it has been handed.
    package func reading<Result: Sendable>(_ body: @escaping @Sendable (LogView) throws -> Result) async throws
        -> Result
    {
        try await Executor.runCancellably { [store] in try store.read(body) }
    }
}

/// Events from a log. They are read as they are asked for, so a slow reader holds a bounded amount of memory.
public struct EventSequence: AsyncSequence, Sendable {
    let store: Store
    let query: Query
    let follows: Bool
    /// For a consumer, which must not act on what waits in a replica's outbox.
    var isConfirmedOnly = false
    var check: (@Sendable (Query, LogView) throws -> Void)?

    /// Starts reading anew.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(self) }

    /// Reads for one task.
    public struct AsyncIterator: AsyncIteratorProtocol {
        private let feed: Feed
        /// Nil unless it follows.
        private let subscription: Subscription?
        private let isBackward: Bool
        private var run: EventRun?
        private var index = 0
        private var count = 0

        fileprivate init(_ source: EventSequence) {
            feed = Feed(source.query, of: source.store, follows: source.follows)
            feed.readiesMore = true
            if source.isConfirmedOnly { feed.isConfirmedOnly = true }
            feed.check = source.check
            subscription = source.follows ? Subscription(to: source.store) : nil
            isBackward = source.query.isBackward
        }

        /// The next event, or nil at the end.
        @inlinable public mutating func next(isolation actor: isolated (any Actor)?) async throws -> RecordedEvent? {
            if let event = nextIfReady() { return event }
            return try await refill(isolation: actor)
        }

        /// The next event, or nil at the end.
        @inlinable public mutating func next() async throws -> RecordedEvent? { try await next(isolation: nil) }

        @usableFromInline mutating func nextIfReady() -> RecordedEvent? {
            guard index < count else { return nil }
            defer { index += 1 }
            return run?[index]
        }

        @usableFromInline mutating func refill(isolation: isolated (any Actor)?) async throws -> RecordedEvent? {
            run = nil
            run = try await nextRun()
            index = 0
            count = run?.count ?? 0
            return nextIfReady()
        }

        private nonisolated(nonsending) func nextRun() async throws -> EventRun? {
            let feed = feed
            guard let subscription else {
                // A read that ended in silence would pass for a complete one.
                try Task.checkCancellation()
                if let run = feed.nextIfReady() { return run }
                return feed.isFinished ? nil : try await Executor.runCancellably { try feed.next() }
            }
            guard !isBackward else { throw EventStoreError(.invalidInput, "A backward query cannot be followed.") }
            let found = try await subscription.first { () -> EventRun?? in
                if let run = feed.nextIfReady() { return run }
                let run = try await Executor.runCancellably {
                    // The end of a view from before this look says nothing about the log as it is now.
                    let wasInView = !feed.isBetweenViews
                    return try feed.next() ?? (wasInView ? feed.next() : nil)
                }
                return run != nil || feed.isFinished ? .some(run) : nil
            }
            return found ?? nil
        }
    }
}
