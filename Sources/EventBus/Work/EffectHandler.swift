import EventStore

/// Does the effects of one type: it calls the outside world, and returns the input that tells the servers how it went.
///
/// ```swift
/// let charging = EffectHandler(ChargeCard.self) { charge, attempt in
///     try await payments.charge(charge.cents, idempotencyKey: attempt.key)
///     return Shop.paid(order: charge.order)
/// } failure: { charge, error in
///     Shop.paymentFailed(order: charge.order)
/// }
/// try await bus.runWork(effects: [charging])
/// ```
///
/// A handler runs at least once for each request, after its commit, and exactly one answer is recorded.
public struct EffectHandler: Sendable {
    /// One call of a handler.
    public struct Attempt: Sendable {
        /// A UUID that is the same for every attempt at this request, in every process. Pass it to the outside
        /// service, so that an attempt which is made twice is carried out once.
        public let key: String

        /// One more than the number of attempts that have failed.
        public let number: Int

        /// The request as it was recorded.
        public let request: RecordedEvent
    }

    /// What an attempt throws in place of `CancellationError` when it has run out of time.
    public struct Timeout: Error, CustomStringConvertible {
        /// The time that it had.
        public let limit: Duration

        /// Names the limit.
        public var description: String { "The attempt took longer than \(limit)." }
    }

    /// A handler together with the request that it is to do.
    struct Call: Sendable {
        let perform: @Sendable (Attempt) async throws -> any DomainEvent
        let failure: @Sendable (any Error) -> any DomainEvent
    }

    /// The most attempts that one process has under way at a time. By default 4.
    public var concurrency = 4

    /// How many attempts may fail before the failure input is recorded. By default 5.
    ///
    /// The count survives restarts. An attempt that was cut off by the end of its process does not count.
    public var attempts = 5

    /// The wait after the first failure. Each further failure doubles it, up to ``longestBackoff``. By default a second.
    public var backoff = Duration.seconds(1)

    /// The longest wait between two attempts. By default five minutes.
    public var longestBackoff = Duration.seconds(300)

    /// How long an attempt may take before its task is cancelled. By default 30 seconds, and at most a year.
    ///
    /// Other processes leave the request alone for this long and five seconds more. So that is also how long it waits
    /// if its process is killed.
    public var timeout = Duration.seconds(30)

    private static var longestTimeout: Duration { .seconds(366 * 86_400) }

    let requestType: Any.Type
    let handles: @Sendable (_ storedType: String) -> Bool
    let call: @Sendable (RecordedEvent) throws -> Call

    /// Makes a handler for the requests of one type.
    ///
    /// - Parameters:
    ///   - perform: Returns the answer. Throw only what another attempt could cure, and return an answer for a refusal.
    ///   - failure: Makes the input to record when the last attempt has failed, from that attempt's error.
    public init<Request: DomainEvent, Answer: DomainEvent>(
        _: Request.Type, perform: @escaping @Sendable (Request, Attempt) async throws -> Answer,
        failure: @escaping @Sendable (Request, any Error) -> Answer
    ) {
        requestType = Request.self
        handles = { Request.schema.names.name(ofStored: $0) != nil }
        call = { record in
            let request = try record.decode(Request.self)
            return Call(perform: { try await perform(request, $0) }, failure: { failure(request, $0) })
        }
    }

    func validate() throws {
        guard timeout <= Self.longestTimeout else {
            throw EventStoreError(
                .invalidInput,
                "The handler of \(requestType) needs a timeout of at most a year. A request whose process is killed waits "
                    + "that long for its next attempt.")
        }
        guard concurrency > 0, attempts > 0, timeout > .zero, backoff >= .zero, longestBackoff >= .zero else {
            throw EventStoreError(
                .invalidInput,
                "The handler of \(requestType) needs a concurrency, attempts and a timeout above zero, "
                    + "and no negative backoff.")
        }
    }

    func wait(afterFailures failures: Int) -> Duration {
        Backoff(from: backoff, upTo: longestBackoff).wait(afterFailures: failures)
    }
}
