import EventStore

/// The successive results of a query on a ``ReadModel``.
public struct LiveRows<Row: Decodable>: AsyncSequence, Sendable {
    let store: Store
    let rows: @Sendable () async throws -> Rows

    /// Starts from the present rows.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(self) }

    /// Reads for one task.
    public struct AsyncIterator: AsyncIteratorProtocol {
        private let source: LiveRows
        private let subscription: Subscription
        private var last: Rows?

        fileprivate init(_ source: LiveRows) {
            self.source = source
            subscription = Subscription(to: source.store)
        }

        /// The next rows that differ from the last, or nil once the task is cancelled or the model or its log is closed.
        public mutating func next(isolation actor: isolated (any Actor)?) async throws -> [Row]? {
            let changed = try await subscription.first { [source, last] in
                let rows = try await source.rows()
                return rows == last ? nil : rows
            }
            last = changed
            return try changed?.decode()
        }
    }
}
