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
/// The log keeps snapshots of it, if its state survives `Codable`. One is used only by the build of the program that made
/// it. Erased events and those of other families are skipped. An event of its own family that it cannot read is an error
/// that names its position.
public protocol Projection: Codable, Sendable {
    /// The events that it understands.
    associatedtype Event: DomainEvent

    /// Its name in snapshots. By default, the name of the type.
    ///
    /// A server's name is also stored in its events and in session files, so pin it before you rename the type.
    static var name: String { get }
    /// The version of its base states, and of its states in session files. Raise it when its properties change their
    /// meaning or their shape, and write ``migrate(_:from:)``. By default 1.
    static var version: Int { get }
    /// Whether it may begin with the events that are left, if earlier ones were pruned and it has no base state. By
    /// default false, and that is the error `.pruned`.
    static var mayStartAfterPruning: Bool { get }
    /// Says that there is one for each entity, so that a prune can keep them all. By default ``Entities/none``.
    static var entities: Entities<Self> { get }

    /// Whether this entity is done with. Once all its events are pruned, it keeps no base state and reads as a new one does. By
    /// default false.
    var isFinished: Bool { get }

    /// The events to look at, by default all. A narrow filter lets the index skip the others.
    /// Its types include their former names. Only that of the initial state counts. A limit or `backward()` is an error.
    var filter: Query { get }

    /// Takes in one event. It must depend on nothing but the state and its arguments.
    mutating func apply(_ event: Event, _ record: RecordedEvent)

    /// Turns a state of one version into a state of the next. It is called once for each step up to the current one.
    ///
    /// It is needed where a state cannot be made again from events: for the base state of a pruned log, and for the starting
    /// state of a session that no longer decodes. The default throws.
    static func migrate(_ state: JSON, from version: Int) throws -> JSON

    /// By default nil. Conform to ``EnvelopeProjection`` to get one.
    static var envelopeFeeder: EnvelopeFeeder<Self>? { get }
}

/// A projection that is sure to have a migration: the compiler refuses one that would fall back on the default.
public protocol MigratingProjection: Projection {}

extension MigratingProjection {
    /// Has no default here.
    @available(*, unavailable, message: "Turn a state of that version into one of the next.")
    public static func migrate(_ state: JSON, from version: Int) throws -> JSON { state }
}

/// What a requirement throws by default, where the library has to know that an app has not written it.
package struct Unwritten: Error {
    package init() {}
}

extension Projection {
    /// The name of the type.
    public static var name: String { String(describing: Self.self) }
    /// Version 1.
    public static var version: Int { 1 }
    /// False.
    public static var mayStartAfterPruning: Bool { false }
    /// None.
    public static var entities: Entities<Self> { .none }
    /// False.
    public var isFinished: Bool { false }
    /// Every event.
    public var filter: Query { .all }
    /// Throws.
    public static func migrate(_ state: JSON, from version: Int) throws -> JSON { throw Unwritten() }
    /// Nil.
    public static var envelopeFeeder: EnvelopeFeeder<Self>? { nil }

    /// A state of an earlier version, as one of this version.
    package static func migrated(_ state: JSON, from version: Int) throws -> JSON {
        try (version..<Self.version).reduce(state, migrate)
    }

    /// Tells it from every other projection of one build.
    package static var identity: String { "\(name) \(version) \(RuntimeType(Self.self).identity)" }

    package func register(with types: TypeRegistry, reading view: LogView) throws {
        let schema = Event.schema
        try types.register(schema, reading: view)
        let filter = filter
        types.check(filter, of: Self.name, against: schema)
        try filter.requireUnordered(asFilterOf: Self.name)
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

    package static var readsOnlyEnvelopes: Bool { envelopeFeeder != nil }
}
