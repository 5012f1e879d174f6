extension Consumer {
    /// How ``run(options:_:)`` deals with a handler that fails, and when it ends.
    public struct Options: Sendable {
        /// How many attempts at one event may fail before it is parked. By default 5. A restart counts anew.
        public var attempts = 5

        /// The wait after the first failure. Each further failure doubles it, up to ``longestBackoff``. By default a second.
        public var backoff = Duration.seconds(1)

        /// The longest wait between two attempts. By default five minutes.
        public var longestBackoff = Duration.seconds(300)

        /// With this many events parked, the run throws instead of parking one more, since the fault is then hardly in
        /// the events. With 0, no event is ever passed over. By default 1,000.
        public var parkingLimit = 1000

        /// Whether to wait for new commits until the task is cancelled. If false, the run ends at what was the end of
        /// the log when it began. By default true.
        public var follows = true

        /// The defaults.
        public init() {}
    }

    /// What a handler throws to end the run at once, for a cause that is not in the event.
    package struct Halt: Error {
        package let cause: any Error

        package init(_ cause: any Error) { self.cause = cause }
    }

    /// Calls `handler` with each matching event after the cursor, in order and at least once, and moves the cursor.
    ///
    /// ```swift
    /// try await log.consumer("mailer", of: .types("signedUp")).run { record in try await sendWelcome(record) }
    /// ```
    ///
    /// A handler that throws is tried again while later events wait, and the log's diagnostics hear of each failure.
    /// When the attempts are spent, the event is parked and the consumer goes on. The cursor is saved after each tenth of
    /// a second of work, so a crash repeats little. It uses no CPU while it waits.
    ///
    /// - Throws: `EventStoreError`, of kind `.conflict` if the name has another reader, or the handler's error if no more events may be parked.
    public func run(options: Options = Options(), _ handler: (RecordedEvent) async throws -> Void) async throws {
        try await ConsumerRun(self, reading: query, options: options).run(handler)
    }

    /// As ``run(options:_:)``, with Swift values. Erased events and those of other families are skipped, and an event
    /// that does not decode counts as a failure. At one that only another version of `Event` has, the run throws. The query's types include their former names.
    public func run<Event: DomainEvent>(
        _: Event.Type, options: Options = Options(), _ handler: (Event, RecordedEvent) async throws -> Void
    ) async throws {
        let filter = TypedFilter<Event>(query)
        try await log.reading { try log.store.types.register(filter.schema, reading: $0) }
        log.store.types.check(query, of: "the consumer \(name.debugDescription)", against: filter.schema)
        try await ConsumerRun(self, reading: filter.query, as: filter.schema, options: options).run { record in
            for event in try filter.events(in: record) { try await handler(event, record) }
        }
    }

    /// Calls `handler` once with each parked event that the log still holds, oldest first. One for which it returns is no
    /// longer parked. This may run while the consumer does, in any process.
    ///
    /// - Returns: The events that are still parked.
    @discardableResult
    public func retryParked(_ handler: (RecordedEvent) async throws -> Void) async throws -> [ParkedEvent] {
        try log.store.requireWritable()
        let lot = try await Executor.run { try log.store.consumers.lot(of: name) }
        for position in try await Executor.run({ try lot.positions() }) {
            // Each is read only now, so that one which is erased meanwhile comes without its data.
            guard let parked = try await log.reading({ try lot.event(at: position, in: $0) }),
                let record = parked.record
            else { continue }
            guard let error = try await failure(of: handler, on: record, attempt: "Another attempt") else {
                try await discard(parked)
                continue
            }
            try await park(record, failures: parked.failures + 1, error: error)
        }
        return try await parked()
    }

    /// As ``retryParked(_:)``, with Swift values.
    @discardableResult
    public func retryParked<Event: DomainEvent>(_: Event.Type, _ handler: (Event, RecordedEvent) async throws -> Void)
        async throws -> [ParkedEvent]
    {
        let filter = TypedFilter<Event>(query)
        return try await retryParked { record in
            for event in try filter.events(in: record) { try await handler(event, record) }
        }
    }

    /// Calls the handler, and reports and returns what it throws. An attempt that a cancellation cuts off is no failure.
    fileprivate func failure(
        of handler: (RecordedEvent) async throws -> Void, on record: RecordedEvent, attempt: @autoclosure () -> String
    ) async throws -> (any Error)? {
        try Task.checkCancellation()
        do {
            try await handler(record)
            return nil
        } catch let halt as Halt {
            throw halt.cause
        } catch {
            try Task.checkCancellation()
            let message = "\(attempt()) of the consumer \(name.debugDescription) at position \(record.position) failed"
            log.store.report(Diagnostic(.failedAttempt, "\(message): \(error)", error: error))
            return error
        }
    }

    fileprivate func park(_ record: RecordedEvent, failures: Int, error: any Error) async throws {
        try await Executor.run { [store = log.store] in
            try store.read { view in
                try store.consumers.lot(of: name).park(
                    record.position, of: view, failures: failures, at: store.now, error: error)
            }
        }
    }
}

/// One call of `run`. It reads a few events at a time, and reads them anew after any pause, so that a slow handler is
/// not given what has been erased meanwhile.
///
/// Sendable because one task drives it.
private final class ConsumerRun: @unchecked Sendable {
    private static let eventsAtOnce = 256
    private static let longestUnsavedWork = Duration.milliseconds(100)

    private let consumer: Consumer
    private let log: EventLog
    private let query: Query
    private let schema: (any AnyEventSchema)?
    private let options: Consumer.Options
    private let claim: NameClaim

    /// Every matching event through this position has been handled or parked.
    private var position = 0
    private var saved: (position: Int, time: ContinuousClock.Instant)?
    /// Those that a crash or a rewound cursor brings round again are no longer parked once they have been handled.
    private var parkedBefore: Set<Int> = []
    private var knowsCursor = false
    private var failing = (position: 0, count: 0)

    init(_ consumer: Consumer, reading query: Query, as schema: (any AnyEventSchema)? = nil, options: Consumer.Options)
        throws
    {
        guard options.attempts > 0, options.parkingLimit >= 0, min(options.backoff, options.longestBackoff) >= .zero
        else {
            throw EventStoreError(
                .invalidInput, "A consumer needs at least one attempt, and no negative wait or limit.")
        }
        guard query.maximumCount == .max else {
            throw EventStoreError(.invalidInput, "A consumer with a handler cannot have a query with a limit.")
        }
        try consumer.log.store.requireWritable()
        self.consumer = consumer
        log = consumer.log
        self.query = query
        self.schema = schema
        self.options = options
        claim = NameClaim(on: consumer.name, in: log.store)
    }

    func run(_ handler: (RecordedEvent) async throws -> Void) async throws {
        defer { claim.release() }
        do {
            try await begin()
            try await work(handler)
        } catch {
            // The first error is the one to tell. If this fails too, a few events come again.
            if saved != nil { try? await save() }
            guard options.follows, Task.isCancelled || log.store.isClosed else { throw error }
        }
    }

    private func begin() async throws {
        try await holdName()
        parkedBefore = try await log.reading { [store = log.store, name = consumer.name] view in
            let lot = try store.consumers.lot(of: name)
            let parked = Set(try lot.events(in: view).map(\.position))
            try lot.remove(lot.positions().filter { !parked.contains($0) })
            return parked
        }
        // From now on the consumer is listed, and pruning waits for it.
        try await save()
    }

    /// A suspension or an outage lets go of the name, and another reader may have gone on meanwhile.
    private func holdName() async throws {
        if try await Executor.runCancellably({ [claim] in try claim.hold() }) { knowsCursor = false }
        guard !knowsCursor else { return }
        position = max(position, try await consumer.position)
        knowsCursor = true
    }

    private func work(_ handler: (RecordedEvent) async throws -> Void) async throws {
        let goal = try await min(query.upperPosition, options.follows ? .max : log.reading { $0.confirmedPosition })
        let subscription = options.follows ? Subscription(to: log.store) : nil
        while position < goal {
            let found =
                if let subscription {
                    try await subscription.first { try await nextEvents(through: goal) }
                } else {
                    try await nextEvents(through: goal)
                }
            guard case let events?? = found else { break }
            try await handle(events, with: handler)
        }
        try await save()
    }

    /// Nil if the log has no more for now. It holds nil once the goal has been reached.
    private func nextEvents(through goal: Int) async throws -> EventRun?? {
        guard try await outlastingOutage(holdName) else { return nil }
        let (events, end) = try await read(through: goal)
        if let events { return events }
        position = max(position, end)
        try await save()
        return position < goal ? nil : .some(nil)
    }

    private func read(through goal: Int) async throws -> (events: EventRun?, end: Int) {
        try await log.reading { [query = query.after(position).through(goal), schema, name = consumer.name] whole in
            let view = whole.confirmed
            try view.warnIfPruned(query)
            var scan = view.scan(query.limit(Self.eventsAtOnce))
            let events = try scan.next()
            if let schema {
                let reached = query.through(events?.last?.position ?? .max)
                try view.requireReadable(reached, as: schema, by: "The consumer \(name.debugDescription)")
            }
            return (events, min(view.position, goal))
        }
    }

    /// Returns early after a failure, and when the cursor was due to be saved.
    private func handle(_ events: EventRun, with handler: (RecordedEvent) async throws -> Void) async throws {
        for record in events {
            let number = failing.position == record.position ? failing.count + 1 : 1
            if let error = try await consumer.failure(of: handler, on: record, attempt: "Attempt \(number)") {
                failing = (record.position, number)
                return try await number < options.attempts ? backOff() : giveUp(on: record, after: error)
            }
            if parkedBefore.remove(record.position) != nil {
                try await Executor.run { [store = log.store, name = consumer.name] in
                    try store.consumers.unpark([record.position], of: name)
                }
            }
            position = record.position
            if let saved, saved.time + Self.longestUnsavedWork < .now { return try await save() }
        }
    }

    private func backOff() async throws {
        let backoff = Backoff(from: options.backoff, upTo: options.longestBackoff)
        let due = log.clock.now + backoff.wait(afterFailures: failing.count)
        try await save()
        try await log.clock.sleep(until: due)
    }

    private func giveUp(on record: RecordedEvent, after error: any Error) async throws {
        let parked = try await Executor.run { [store = log.store, name = consumer.name] in
            try store.consumers.lot(of: name).positions()
        }
        guard parked.count < options.parkingLimit || parked.contains(record.position) else { throw error }
        try await consumer.park(record, failures: failing.count, error: error)
        let message =
            "The consumer \(consumer.name.debugDescription) has parked the event at position \(record.position)."
        log.store.report(Diagnostic(.parkedEvent, message, error: error))
        position = record.position
        try await save()
    }

    private func save() async throws {
        let isSaved = try await outlastingOutage {
            guard saved?.position != position else { return }
            try await Executor.run { [claim] in try claim.confirm() }
            try await consumer.acknowledge(through: position)
        }
        if isSaved { saved = (position, .now) }
    }

    /// Returns false if the shared log that keeps the cursor is out of reach. A follower that has begun waits for it.
    private func outlastingOutage(_ work: () async throws -> Void) async throws -> Bool {
        do {
            try await work()
            return true
        } catch let error as EventStoreError where error.kind == .unavailable && options.follows && saved != nil {
            log.store.diagnostics.warnOnce("The consumer \(consumer.name.debugDescription) waits. \(error)")
            return false
        }
    }
}
