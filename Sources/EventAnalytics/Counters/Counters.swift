import EventBus
import EventFormats
import EventStore

/// Counts every event that passes: by type, by day and in all.
///
/// ```swift
/// let counters = try await log.state(of: Counters())
/// for (type, count) in counters.types { print(type, count) }
/// ```
///
/// It reads no data and is kept in snapshots, so it answers at once however long the log is. Erased events still count.
public struct Counters: Server, Equatable {
    /// The number of events.
    public private(set) var events = 0
    /// The number of events that no server sent.
    public internal(set) var inputs = 0
    /// The number of streams. Without a filter, these are the events of version 1.
    public internal(set) var streams = 0
    /// The earliest `time` of any event.
    public private(set) var first: Timestamp?
    /// The latest `time` of any event.
    public private(set) var last: Timestamp?

    private var byType = Tally()
    /// By days since 1970. Days without events are absent.
    private var byDay: [Int: Int] = [:]

    /// Session files hold these keys, so they can never change, and a new one must be optional.
    private enum CodingKeys: CodingKey { case events, inputs, streams, first, last, byType, byDay }

    /// Creates counters at zero.
    public init() {}

    /// Each type with its number of events, the commonest first.
    public var types: [(type: String, count: Int)] { byType.commonestFirst.map { ($0.name, $0.count) } }

    /// Each day that has events, as `2026-03-01`, in order. Days are in UTC unless an ``Analysis`` set a zone.
    public var days: [(day: String, count: Int)] {
        byDay.sorted { $0.key < $1.key }.map { (Period.day.label(of: $0), $1) }
    }

    /// Counts one event.
    public mutating func apply(_ event: AnyEvent, _ record: RecordedEvent) {
        let time = record.time
        events += 1
        if !record.role.isFromServer { inputs += 1 }
        if record.version == 1 { streams += 1 }
        widen(to: time)
        add(1, ofType: record.typeBytes)
        add(1, onDay: Zone.utc.localDay(at: time))
    }

    /// Counters never answer.
    public func respond(to event: AnyEvent, _ context: Context) -> [AnyEvent] { [] }

    /// Counts events at these microseconds, and nothing else about them.
    init(times: [Int]) {
        events = times.count
        for case let time? in [times.min(), times.max()] { widen(to: Timestamp(microseconds: Int64(time))) }
    }

    mutating func add(_ count: Int, ofType type: Bytes) { byType.add(count, to: type) }
    mutating func add(_ count: Int, onDay day: Int) { byDay[day, default: 0] += count }

    mutating func merge(_ other: Counters) {
        events += other.events
        inputs += other.inputs
        for case let time? in [other.first, other.last] { widen(to: time) }
        for (type, count) in other.types { type.withBytes { byType.add(count, to: $0) } }
        byDay.merge(other.byDay, uniquingKeysWith: +)
    }

    private mutating func widen(to time: Timestamp) {
        first = min(first ?? time, time)
        last = max(last ?? time, time)
    }
}

extension Counters: EnvelopeProjection {
    /// On a pruned log, it counts the events that are left, unless the prune kept it.
    public static var mayStartAfterPruning: Bool { true }

    /// Counts one event.
    public mutating func apply(_ envelope: EventEnvelope) { apply(AnyEvent(), envelope.record) }
}
