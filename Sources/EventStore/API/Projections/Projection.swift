/// State that is computed from events.
///
/// ```swift
/// struct Balances: Projection {
///     var cents: [String: Int] = [:]
///
///     mutating func apply(_ event: Account, _ record: RecordedEvent) {
///         switch event {
///         case .deposited(let amount): cents[record.stream, default: 0] += amount
///         case .withdrew(let amount): cents[record.stream, default: 0] -= amount
///         }
///     }
/// }
/// ```
///
/// The log keeps snapshots of it, if its state survives `Codable`. One is used only by the same Swift type, with the
/// same properties, events, version, filter and initial state. Erased events and types that `Event` does not have are skipped. An event of a known type that does not
/// decode is an error that names its position.
public protocol Projection: Codable, Sendable {
    /// The events that it understands.
    associatedtype Event: DomainEvent

    /// Its name in snapshots. By default, the name of the type.
    ///
    /// A server's name is also stored in its events and in session files, so pin it before you rename the type.
    static var name: String { get }
    /// Raise this whenever `apply` or an upcast changes, to discard old snapshots. By default 1.
    static var version: Int { get }
    /// Whether it may begin with the events that are left, if earlier ones were pruned and it has no base state. By
    /// default false, and that is the error `.pruned`.
    static var mayStartAfterPruning: Bool { get }
    /// The events to look at, by default all. A narrow filter lets the index skip the others.
    /// Its types include their former names. Only that of the initial state counts, and its direction and limit are ignored.
    var filter: Query { get }

    /// Takes in one event. It must depend on nothing but the state and its arguments.
    mutating func apply(_ event: Event, _ record: RecordedEvent)
}

extension Projection {
    /// The name of the type.
    public static var name: String { String(describing: Self.self) }
    /// Version 1.
    public static var version: Int { 1 }
    /// False.
    public static var mayStartAfterPruning: Bool { false }
    /// Every event.
    public var filter: Query { .all }

    package static var identity: StateCoding.Identity { StateCoding.identity(of: Self.self, reading: Event.schema) }

    package func register(with types: TypeRegistry, reading view: LogView) throws {
        let schema = Event.schema
        try types.register(schema, reading: view)
        let filter = filter
        types.check(filter, of: Self.name, against: schema)
        types.check(orderOf: filter, of: Self.name)
    }

    /// Decodes and applies one event, unless it is not for this projection.
    package mutating func take(_ record: RecordedEvent, through filter: TypedFilter<Event>) throws {
        // `AnyEvent` has no content to miss, so it stands for erased events and reports too, where that is wanted.
        if Event.self == AnyEvent.self {
            guard record.hasContent || Self.readsOnlyEnvelopes else { return }
            apply(unsafeBitCast(AnyEvent(), to: Event.self), record)
        } else if !filter.schema.hasSplits {
            if let event = try record.decodeIfKnown(using: filter.schema) { apply(event, record) }
        } else {
            for event in try filter.events(in: record) { apply(event, record) }
        }
    }

    static var readsOnlyEnvelopes: Bool { self is any EnvelopeProjection.Type }
}
