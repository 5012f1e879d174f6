import EventBus
import EventStore

/// Given, when, then for servers. It needs no log, and works with any test framework.
///
/// ```swift
/// try Scenario<Bank>(on: [Teller()])
///     .given(.deposited(cents: 500))
///     .when(.requestWithdrawal(cents: 900))
///     .then(.declined(.insufficientFunds))
/// ```
///
/// A scenario is a value, so one `given` can start many cases.
public struct Scenario<Event: DomainEvent>: Sendable {
    /// An expectation that did not hold. Its description names the first difference and lists both sides.
    public struct Failure: Error, CustomStringConvertible {
        /// What differed.
        public let description: String
    }

    private static var stream: String { "scenario" }

    private var servers: [any Server]
    private var time: Timestamp
    private var position = 1
    private var versions: [[UInt8]: Int] = [:]

    /// The pending timers and effects, and the events that asked for them, by position.
    private var ledger = WorkLedger(bus: stream)
    private var requests: [Int: RecordedEvent] = [:]

    /// What was done last, in words, and the events that came of it.
    private var last: (action: String, events: [RecordedEvent])?

    /// Starts with `servers` as they are. The clock stands at `time`, by default the start of the year 2000.
    public init(on servers: [any Server], at time: Timestamp = Timestamp(microseconds: 946_684_800_000_000)) {
        self.servers = servers
        self.time = time
    }

    // MARK: Acting

    /// Has the servers apply events from the past, as in a rebuild. Nobody answers them, so they set no timers.
    public func given(_ events: Event...) throws -> Scenario {
        try acting { next, set in
            for event in events {
                let record = next.place(try next.encode(event, at: time, for: set))
                try set.apply(record)
                try next.note(record)
            }
        }
    }

    /// Sends an input, by default at the scenario's time, and runs its cascade.
    public func when(_ input: Event, at time: Timestamp? = nil) throws -> Scenario {
        try acting { next, set in
            let cascade = try next.run(next.encode(input, at: time ?? self.time, for: set), on: set)
            next.last = ("\(cascade[0].type) \(cascade[0].data)", Array(cascade.dropFirst()))
        }
    }

    /// Moves the clock on, and fires each timer that falls due on the way at its own time.
    ///
    /// What `then` expects next is each timer's input followed by its responses.
    public func advance(by duration: Duration) throws -> Scenario {
        guard duration >= .zero else { throw Failure(description: "A scenario's clock cannot go back.") }
        return try acting { next, set in
            var events = [RecordedEvent]()
            var firedAtOnce = 0
            while let timer = next.ledger.due(in: .timers, at: time + duration, limit: 1).entries.first,
                let request = next.requests.removeValue(forKey: timer.request)
            {
                firedAtOnce = timer.due > next.time || timer.request < position ? 0 : firedAtOnce + 1
                guard firedAtOnce <= RunawayCascade.limit else {
                    throw Failure(description: "Timers keep setting timers that are due at once, so time stands still.")
                }
                next.time = max(next.time, timer.due)
                var input = try WorkEvents.input(of: request)
                input.time = next.time
                events += try next.run(input, on: set)
            }
            next.time = time + duration
            next.last = ("\(duration)", events)
        }
    }

    // MARK: Expecting

    /// Expects the last input to have set off exactly these events, in this order. With none, it expects silence.
    ///
    /// Timers and effects that were asked for are left out. See ``then(timers:)`` and ``then(effects:)``.
    @discardableResult
    public func then(_ responses: Event...) throws -> Scenario {
        let expected = try responses.map { event in
            let (type, data, _) = try Event.schema.encode(event)
            return Sent(type: type, data: try event.report()?.json ?? data)
        }
        return try expect(expected, "response") { !$0.role.isFromServer || WorkID(of: $0) == nil }
    }

    /// Expects the last input to have asked for exactly these effects, in this order. No handler runs.
    @discardableResult
    public func then(effects: [any DomainEvent]) throws -> Scenario {
        let expected = try effects.map { try NewEvent($0, stream: Self.stream) }.map {
            Sent(type: $0.type, data: $0.data)
        }
        return try expect(expected, "effect") { $0.role.isFromServer && WorkID(of: $0)?.isTimer == false }
    }

    /// Expects exactly the timers with these keys to be pending, in the order in which they are due.
    @discardableResult
    public func then(timers keys: [String]) throws -> Scenario {
        let pending = ledger.all.filter(\.id.isTimer).map(\.id.key)
        guard pending == keys else { throw Failure(description: "The pending timers are \(pending), not \(keys).") }
        return self
    }

    /// Expects a server to be in this state.
    @discardableResult
    public func then<S: Server>(state expected: S) throws -> Scenario {
        let actual = try JSON(encoding: state(of: S.self))
        guard let change = JSONChange.first(from: try JSON(encoding: expected), to: actual) else { return self }
        throw Failure(description: "\(S.name) \(change.inside("state").expectationText).")
    }

    /// A server as the scenario has left it.
    public func state<S: Server>(of _: S.Type) throws -> S {
        guard let server = servers.lazy.compactMap({ $0 as? S }).first else {
            throw Failure(description: "\(S.name) is not one of the scenario's servers.")
        }
        return server
    }

    private func expect(_ expected: [Sent], _ noun: String, among isMeant: (RecordedEvent) -> Bool) throws -> Scenario {
        guard let last else { throw Failure(description: "Call when(_:) before then(_:).") }
        let actual = last.events.filter(isMeant).map { Sent(type: $0.type, data: $0.data) }
        guard let difference = Sent.firstDifference(noun, expected: expected, actual: actual) else { return self }
        throw Failure(
            description: """
                After \(last.action), \(difference).
                Expected:\(Sent.list(expected))
                Actual:\(Sent.list(actual))
                """)
    }

    // MARK: In place of a log

    /// A copy of the scenario after `body`, which gets the servers as a set.
    private func acting(_ body: (inout Scenario, ServerSet) throws -> Void) throws -> Scenario {
        var next = self
        let set = try ServerSet(servers, stream: Self.stream)
        try body(&next, set)
        next.servers = set.servers
        return next
    }

    private func encode(_ event: Event, at time: Timestamp, for set: ServerSet) throws -> NewEvent {
        var new = try NewEvent(event, stream: Self.stream, time: time)
        new.stream = try set.streams.stream(of: event, type: new.type)
        return new
    }

    private func place(_ event: NewEvent) -> RecordedEvent {
        var event = event
        event.id = "event-\(position)"
        return RecordedEvent(
            event, position: position, version: version(of: event.stream) + 1, recorded: event.time ?? time)
    }

    private mutating func run(_ input: NewEvent, on set: ServerSet) throws -> [RecordedEvent] {
        let cascade = try set.run(place(input), lastVersion: version(of:)).map(\.record)
        for record in cascade { try note(record) }
        return cascade
    }

    private mutating func note(_ record: RecordedEvent) throws {
        position += 1
        versions[Array(record.stream.utf8)] = record.version
        try ledger.take(record)
        if record.type == WorkEvents.timerSet { requests[record.position] = record }
    }

    private func version(of stream: String) -> Int { versions[Array(stream.utf8)] ?? 0 }
}

private struct Sent {
    let type: String
    let data: JSON

    static func list(_ events: [Sent]) -> String {
        events.isEmpty ? " nothing" : events.map { "\n  \($0.type) \($0.data)" }.joined()
    }

    static func firstDifference(_ noun: String, expected: [Sent], actual: [Sent]) -> String? {
        for (index, (wanted, sent)) in zip(expected, actual).enumerated() {
            guard wanted.type == sent.type else { return "\(noun) \(index + 1) is \(sent.type), not \(wanted.type)" }
            if let change = JSONChange.first(from: wanted.data, to: sent.data) {
                return "\(noun) \(index + 1), \(sent.type), \(change.inside("data").expectationText)"
            }
        }
        if expected.count > actual.count { return "nobody sent \(expected[actual.count].type)" }
        return actual.count > expected.count ? "\(actual[expected.count].type) was sent unexpectedly" : nil
    }
}

extension JSONChange {
    fileprivate var expectationText: String {
        "has \(Divergence.show(after)) in \(dottedPath), not \(Divergence.show(before))"
    }
}
