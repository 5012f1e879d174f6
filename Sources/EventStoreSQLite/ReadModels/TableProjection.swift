import EventStore

/// Rows that are computed from events. A ``ReadModel`` keeps them in an SQLite file.
///
/// ```swift
/// struct Orders: TableProjection {
///     static let schema = "create table orders(id text primary key, status text, cents integer)"
///
///     func apply(_ event: Shop, _ record: RecordedEvent, in db: Database) throws {
///         switch event {
///         case .placed(let id, let cents): try db.execute("insert into orders values (?, 'open', ?)", id, cents)
///         case .paid(let id): try db.execute("update orders set status = 'paid' where id = ?", id)
///         }
///     }
/// }
/// ```
public protocol TableProjection: Sendable {
    /// The events that it understands.
    associatedtype Event: DomainEvent

    /// Its name in the file, which several read models may share. By default the name of the type, so pin it before you
    /// rename that.
    static var name: String { get }

    /// A new number builds the tables anew. By default 1.
    ///
    /// Each new build of a program checks the tables by making them again, so this need only rise for tables that cannot be
    /// made again, or that set ``trustsVersion``.
    static var version: Int { get }

    /// Whether a new build takes the tables as they are, which spares a large read model that check. By default false.
    static var trustsVersion: Bool { get }

    /// Whether the tables may be built from the events that are left, and do without the rows of pruned ones. By default false.
    static var mayStartAfterPruning: Bool { get }

    /// The base states from which the rows of pruned events are made. By default none, and a prune that would leave the tables
    /// with no way to be built anew is refused.
    var seeds: [Seed] { get }

    /// The statements that make its tables, indexes, views and triggers. Any change builds the tables anew.
    static var schema: String { get }

    /// The events to look at, by default all. Its types include their former names, and a limit or `backward()`
    /// is an error. Any change builds the tables anew.
    var filter: Query { get }

    /// Spells out any properties that `apply` depends on, so that other values build the tables anew. By default empty.
    var settings: String { get }

    /// Takes in one event. It must depend on nothing but the tables and its arguments.
    func apply(_ event: Event, _ record: RecordedEvent, in db: Database) throws

    /// Takes in a matching event that gives `apply` no value: it is erased, a report, or of a type that `Event` does not
    /// have. By default it does nothing.
    func apply(skipped record: RecordedEvent, in db: Database) throws

    // MARK: For tables in which each row comes from one event and holds its position

    /// Deletes all that came from the events at these positions. Those that the log still has are then applied again.
    ///
    /// With this, a removal needs no rebuild. Without it, none of the next three is called.
    func remove(_ positions: ClosedRange<Int>, in db: Database) throws

    /// Removes the content of a stream's or a tag's events before `position`, or only its `fields`. If it `includesCascades`,
    /// that goes for the rest of their cascades too. They have been pruned, so the log cannot name their positions.
    ///
    /// Without this, such an erase is refused.
    func erase(_ erased: Change.Erased, before position: Int, in db: Database) throws

    /// Removes a subject's personal values from the rows of the events before `position`, which have been pruned.
    ///
    /// Without this, forgetting is refused once events that may hold such values have been pruned.
    func forget(_ subject: String, before position: Int, in db: Database) throws

    /// Whether the tables have a row from this very event, by its position, id and `recorded` time. When a pruned log has
    /// been restored, that shows the rows of pruned events to be of its history, so they stay. By default false, and such
    /// a restore is then an error.
    func holds(_ record: RecordedEvent, in db: Database) throws -> Bool
}

extension TableProjection {
    /// The name of the type.
    public static var name: String { String(describing: Self.self) }
    /// Version 1.
    public static var version: Int { 1 }
    /// False.
    public static var trustsVersion: Bool { false }
    /// False.
    public static var mayStartAfterPruning: Bool { false }
    /// None.
    public var seeds: [Seed] { [] }
    /// Every event.
    public var filter: Query { .all }
    /// None.
    public var settings: String { "" }
    /// Does nothing.
    public func apply(skipped record: RecordedEvent, in db: Database) throws {}
    /// Throws.
    public func remove(_ positions: ClosedRange<Int>, in db: Database) throws { throw Unwritten() }
    /// Throws.
    public func erase(_ erased: Change.Erased, before position: Int, in db: Database) throws { throw Unwritten() }
    /// Throws.
    public func forget(_ subject: String, before position: Int, in db: Database) throws { throw Unwritten() }
    /// False.
    public func holds(_ record: RecordedEvent, in db: Database) throws -> Bool { false }
}

/// Tables that are sure to delete by position: the compiler refuses ones that would fall back on the default.
public protocol PositionalTableProjection: TableProjection {}

extension PositionalTableProjection {
    /// Has no default here.
    @available(*, unavailable, message: "Delete all that came from the events at these positions.")
    public func remove(_ positions: ClosedRange<Int>, in db: Database) throws {}
}

/// A ``TableProjection`` has thrown an error of its own. No row of that transaction was kept.
public struct TableProjectionError: Error, CustomStringConvertible {
    /// The position of the event that it was given.
    public let position: Int
    /// What it threw.
    public let underlying: any Error
    /// Names the read model, the event and the cause.
    public let description: String
}
