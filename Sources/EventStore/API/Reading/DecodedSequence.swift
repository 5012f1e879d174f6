extension EventLog {
    /// The matching events as Swift values. Erased events and those of other families are skipped.
    ///
    /// ```swift
    /// for try await found in log.read(Account.self, matching: .stream("account-7")) {
    ///     print(found.record.version, found.event)
    /// }
    /// ```
    ///
    /// The query's types include their former names, and its limit counts the values.
    public func read<Event: DomainEvent>(_: Event.Type, matching query: Query = .all) -> DecodedSequence<Event> {
        DecodedSequence(log: self, query: query, follows: false)
    }

    /// The matching events so far as Swift values, and then those that any process commits.
    public func follow<Event: DomainEvent>(_: Event.Type, matching query: Query = .all) -> DecodedSequence<Event> {
        DecodedSequence(log: self, query: query, follows: true)
    }
}

/// A Swift value, and the stored event that it was read from.
public struct DecodedEvent<Event: DomainEvent>: Sendable {
    /// The value.
    public let event: Event
    /// Its place in the log, and all else about it. The parts of a split share one.
    public let record: RecordedEvent
}

/// Events from a log, as Swift values. An event of the family that does not decode is an error that names its position.
public struct DecodedSequence<Event: DomainEvent>: AsyncSequence, Sendable {
    fileprivate let log: EventLog
    fileprivate let query: Query
    fileprivate let follows: Bool

    /// Starts reading anew.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(self) }

    /// Reads for one task.
    public struct AsyncIterator: AsyncIteratorProtocol {
        private let source: DecodedSequence
        private let filter: TypedFilter<Event>
        private var records: EventSequence.AsyncIterator
        /// With the next at the end.
        private var ready: [DecodedEvent<Event>] = []
        private var remaining: Int
        private var hasStarted = false

        fileprivate init(_ source: DecodedSequence) {
            self.source = source
            filter = TypedFilter(source.query)
            remaining = source.query.maximumCount
            records = EventSequence(store: source.log.store, query: filter.query.unlimited, follows: source.follows) {
                [schema = filter.schema] in try $1.requireReadable($0, as: schema, by: "The read")
            }.makeAsyncIterator()
        }

        /// The next value, or nil at the end.
        public mutating func next(isolation actor: isolated (any Actor)?) async throws -> DecodedEvent<Event>? {
            if !exchange(&hasStarted, with: true) {
                try await Executor.run { [store = source.log.store, schema = filter.schema, query = source.query] in
                    try store.read { try store.types.register(schema, reading: $0) }
                    store.types.check(query, of: "a read", against: schema)
                }
            }
            while remaining > 0, ready.isEmpty, let record = try await records.next(isolation: actor) {
                ready = try filter.events(in: record).map { DecodedEvent(event: $0, record: record) }
                if !source.query.isBackward { ready.reverse() }
            }
            guard remaining > 0, let next = ready.popLast() else { return nil }
            remaining -= 1
            return next
        }
    }
}
