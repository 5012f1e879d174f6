extension EventLog {
    /// A reader whose place is kept with the log, so that it goes on where it left off.
    ///
    /// ```swift
    /// let mailer = log.consumer("mailer", of: .types("signedUp"))
    /// for try await record in try await mailer.follow() {
    ///     try await sendWelcome(record)
    ///     try await mailer.acknowledge(through: record.position)
    /// }
    /// ```
    public func consumer(_ name: String, of query: Query = .all) -> Consumer {
        Consumer(log: self, name: name, query: query, filter: query.fingerprint)
    }
}

/// A named reader with a durable cursor. It gets every event at least once.
///
/// If the log no longer holds the cursor's commit, as after a restore from a backup, it starts over rather than skip
/// events. A name has one reader at a time, which ``run(options:_:)`` makes sure of.
public struct Consumer: Sendable {
    let log: EventLog
    let name: String
    let query: Query
    /// What its cursor remembers: the query, and whatever else its handler filters by.
    package var filter: String

    /// The last position that was acknowledged, or 0. Throws `.invalidInput` if that was under another query.
    public var position: Int {
        get async throws {
            let cursor = try await Executor.run { try log.store.cursor(named: name, filter: filter) }
            guard !query.isBackward else { throw EventStoreError(.invalidInput, "A consumer cannot read backward.") }
            guard let cursor else { return 0 }
            guard cursor.hasFilter(filter) else {
                throw EventStoreError(
                    .invalidInput,
                    "The consumer \(name.debugDescription) was saved under another query. "
                        + "Use another name, or reset it by acknowledging a position.")
            }
            return cursor.position
        }
    }

    /// The matching events after the cursor that the log holds now.
    public func read() async throws -> EventSequence {
        var events = log.read(query.after(try await position))
        events.isConfirmedOnly = true
        return events
    }

    /// The matching events after the cursor, and then new ones as they are committed.
    public func follow() async throws -> EventSequence { log.follow(query.after(try await position)) }

    /// Moves the cursor to `position`, forward or back, and returns once that is on disk.
    public func acknowledge(through position: Int) async throws {
        try await Executor.run {
            try log.store.save(Cursor(position: position, filter: filter), named: name)
        }
    }
}
