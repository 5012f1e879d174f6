import EventStore
import EventStoreBase

/// One of the tests that every `SharedLog` must pass. It works with any test library.
///
/// ```swift
/// @Test(arguments: ConformanceCheck.all) func conforms(_ check: ConformanceCheck) async throws {
///     let server = InMemoryServer()
///     try await check.run { server.connect() }
/// }
/// ```
///
/// No check can cut a server's power. That a stored message stays stored is left to your own tests.
public struct ConformanceCheck: Sendable, CustomStringConvertible {
    /// What a log did wrong.
    public struct Failure: Error, CustomStringConvertible {
        /// The rule that it broke.
        public let description: String
    }

    /// Those about revisions, notes and leases pass at once for a log that is no `RevisableLog`.
    public static var all: [ConformanceCheck] { ofMessages + ofRevisions + ofEngine }

    /// The rule that it tests.
    public let description: String
    private let body: @Sendable (Trial) throws -> Void

    init(_ description: String, _ body: @escaping @Sendable (Trial) throws -> Void) {
        self.description = description
        self.body = body
    }

    init(
        _ description: String,
        revisable body: @escaping @Sendable (Trial, any RevisableLog, any RevisableLog) throws -> Void
    ) {
        self.init(description) { trial in
            guard let one = try trial.connect() as? any RevisableLog,
                let other = try trial.connect() as? any RevisableLog
            else { return }
            try body(trial, one, other)
        }
    }

    /// Runs it against a healthy server.
    ///
    /// - Parameter connect: Makes another handle on the same log each time. That log must be new and empty for each run.
    /// - Throws: ``Failure``, or whatever the log throws.
    public func run(_ connect: @escaping @Sendable () throws -> any SharedLog) async throws {
        try await Executor.run { try body(Trial(rule: description, connect)) }
    }
}

/// One run of a check. It closes its handles when it ends.
final class Trial: Sendable {
    let limit = Duration.seconds(10)
    private let rule: String
    private let makeHandle: @Sendable () throws -> any SharedLog
    private let handles = Guarded<[any SharedLog]>([])

    fileprivate init(rule: String, _ connect: @escaping @Sendable () throws -> any SharedLog) {
        self.rule = rule
        makeHandle = connect
    }

    deinit { for handle in handles.withLock({ $0 }) { handle.close() } }

    func connect() throws -> any SharedLog {
        let log = try makeHandle()
        handles.withLock { $0.append(log) }
        log.listen { _ in }
        _ = try patiently { try log.lastSequence(creatingIfMissing: true, within: limit) }
        return log
    }

    /// A new machine.
    func cache() throws -> Store {
        var options = Store.Options()
        options.files = MemoryFileSystem()
        options.sharing = Sharing(try makeHandle())
        return try Store.open(at: "/cache", options: options)
    }

    func expect(_ holds: Bool, _ expectation: @autoclosure () -> String) throws {
        if !holds { throw ConformanceCheck.Failure(description: "\(rule): expected that \(expectation()).") }
    }

    /// Even a healthy server may ask for another attempt.
    func patiently<Result>(_ attempt: () throws -> Result) throws -> Result {
        let end = ContinuousClock.now + limit
        while true {
            do { return try attempt() } catch is Outage where .now < end { pause(for: .milliseconds(20)) }
        }
    }

    func pause(for duration: Duration) { PosixFileSystem().sleep(microseconds: duration.wholeMicroseconds) }

    /// Returns whether it was stored.
    func publish(_ message: StoredMessage, revising revision: Revision? = nil, to log: any SharedLog) throws -> Bool {
        let answer = try patiently {
            try revision.flatMap { try (log as? any RevisableLog)?.publish(message, revising: $0, within: limit) }
                ?? log.publish(message, within: limit)
        }
        if case .unanswered(let outage) = answer { throw outage }
        return if case .stored = answer { true } else { false }
    }

    /// Publishes this many messages, and returns them.
    @discardableResult func fill(_ log: any SharedLog, count: Int, size: Int = 20) throws -> [StoredMessage] {
        try (1...count).map { sequence in
            let message = StoredMessage(sequence, size: size)
            try expect(try publish(message, to: log), "message \(sequence) is stored after message \(sequence - 1)")
            return message
        }
    }

    func everything(in log: any SharedLog) throws -> [StoredMessage] {
        var all: [StoredMessage] = []
        while case let next = (all.last?.sequence ?? 0) + 1,
            case let some = try patiently({ try log.fetch(from: next, count: 1000, within: limit) }), !some.isEmpty
        {
            try expect(some[0].sequence >= next, "a fetch gives no message before the one that was asked for")
            all += some
        }
        return all
    }

    /// Runs `body` on several threads at once.
    func race<Value: Sendable>(_ count: Int, _ body: @escaping @Sendable (Int) throws -> Value) throws -> [Value] {
        let results = Guarded<[Result<Value, any Error>]>([])
        let lanes = (0..<count).map { _ in Lane() }
        for (index, lane) in lanes.enumerated() {
            lane.add {
                let result = Result { try body(index) }
                results.withLock { $0.append(result) }
            }
        }
        for lane in lanes { lane.waitUntilDone() }
        return try results.withLock { $0 }.map { try $0.get() }
    }
}

extension StoredMessage {
    /// A long one has every value of a byte.
    init(_ sequence: Int, size: Int = 20, variant: Int = 0) {
        self.init(
            sequence: sequence, bytes: (0..<size).map { UInt8(truncatingIfNeeded: $0 * 7 + sequence + variant * 64) })
    }
}
