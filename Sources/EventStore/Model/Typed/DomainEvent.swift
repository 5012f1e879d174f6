/// A Swift type that is stored as events. Any `Codable` enum or struct conforms with no further code.
///
/// | value | type | data |
/// | --- | --- | --- |
/// | `case deposited(cents: Int)` | `deposited` | `{"cents":500}` |
/// | `case opened(Owner)` | `opened` | the owner's own JSON |
/// | `case closed` | `closed` | `{}` |
/// | `struct Audited` | `Audited` | its properties |
///
/// An enum's `CodingKeys` rename its types. Stored events never change, so when the code does, say how to read the
/// old ones:
///
///     enum Account: DomainEvent {
///         case deposited(cents: Int)
///
///         static let formerNames = ["paidIn": "deposited"]
///         static let schemaVersion = 2
///
///         static func upcast(_ data: JSON, of type: String, from version: Int) throws -> JSON {
///             guard let euros = data["euros"]?.int else { return data }
///             return ["cents": JSON(euros * 100)]
///         }
///     }
public protocol DomainEvent: Codable, Sendable {
    /// The type that a struct is stored under: by default its name. An enum uses the names of its cases instead.
    static var eventType: String { get }

    /// Put before each stored type, with a full stop: `Order.created`. By default there is none.
    ///
    /// It keeps apart Swift types whose names or cases are the same. Events that were stored before it was added are
    /// read once ``formerNames`` claims them, as in `["created": "created"]`.
    static var eventNamespace: String { get }

    /// Types that older events were stored under, each with its next name. A chain of names is followed to its end.
    static var formerNames: [String: String] { get }

    /// Types of old events that are now read as several events, or as none.
    static var splits: [EventSplit<Self>] { get }

    /// The version of the data that is written now. The default is 1.
    static var schemaVersion: Int { get }

    /// The version for one type, so that an enum's cases can change separately. The default is ``schemaVersion``.
    ///
    /// An event of a later version does not decode.
    static func schemaVersion(of type: String) -> Int

    /// Turns data of one version into data of the next. Decoding calls it once for each step up to the current one.
    ///
    /// `type` is the current name, without the namespace. The default throws, so that a raised version
    /// never passes old data for new.
    static func upcast(_ data: JSON, of type: String, from version: Int) throws -> JSON

    /// Tags to store with this event, for queries and conditions. The default is none.
    ///
    /// An erase leaves tags in the log, so keep personal data out of them.
    var eventTags: [String] { get }

    // MARK: For an enum that encodes its own key, such as `kind`

    /// Every type that the instance's `eventType` can give. If there are any, the event's data is its whole
    /// JSON. By default there are none, and the type is the name of the case or the struct.
    static var eventTypes: [String] { get }

    /// The type to store this event under. It is asked only if ``eventTypes`` lists some.
    var eventType: String { get }

    // MARK: On a bus

    /// How the names of the entities' streams begin. Servers apply the events of every such stream, whoever wrote them.
    ///
    /// A stream must belong to one bus only. By default there are none.
    static var streamPrefixes: [String] { get }

    /// The stream that this event belongs to, as an input and as a response. By default nil, for the bus's own. A name with
    /// none of the ``streamPrefixes`` is an error.
    var eventStream: String? { get }

    /// What to record in place of the data of a response that only reports state, such as a whole list. By default nil, and
    /// the data is recorded.
    ///
    /// A report reaches `respond` and the observers of its own bus in full, and never reaches `apply`.
    func report() throws -> Report?

    /// The tags of this event as an input. By default its ``eventTags``.
    ///
    /// A request that makes a thing with `context.newID()` can so carry that thing's tag, and an erase by the tag reaches it.
    func tags(asInputIn context: Context) -> [String]

    /// A coding that spares a bus the work of `Codable`. By default nil. Conform to `DirectlyCodedEvent` to get one.
    static var ownCoding: OwnCoding<Self>? { get }
}

extension DomainEvent {
    /// The type's name, without its module or enclosing types.
    public static var eventType: String { _typeName(Self.self, qualified: false) }

    /// None.
    public static var eventNamespace: String { "" }

    /// None.
    public static var formerNames: [String: String] { [:] }

    /// None.
    public static var splits: [EventSplit<Self>] { [] }

    /// The first version.
    public static var schemaVersion: Int { 1 }

    /// The same version for every type.
    public static func schemaVersion(of type: String) -> Int { schemaVersion }

    /// Throws.
    public static func upcast(_ data: JSON, of type: String, from version: Int) throws -> JSON {
        throw EventStoreError(
            .undecodable,
            "it has schema version \(version), and \(Self.self) has no `upcast(_:of:from:)` that leads to the next. Write "
                + "one with just that signature, even if it returns the data as it is.")
    }
    /// None.
    public var eventTags: [String] { [] }
    /// None.
    public static var eventTypes: [String] { [] }
    /// The name of its Swift type.
    public var eventType: String { Self.eventType }
    /// None.
    public static var streamPrefixes: [String] { [] }
    /// Nil.
    public var eventStream: String? { nil }
    /// Nil.
    public func report() throws -> Report? { nil }
    /// The event's own tags.
    public func tags(asInputIn context: Context) -> [String] { eventTags }
    /// Nil.
    public static var ownCoding: OwnCoding<Self>? { nil }
}

/// An event that is sure to name its own type: the compiler refuses one that would fall back on the defaults.
///
///     extension Shape: SelfNamingEvent {
///         static let eventTypes = ["circle", "square"]
///         var eventType: String { if case .circle = self { "circle" } else { "square" } }
///     }
public protocol SelfNamingEvent: DomainEvent {}

extension SelfNamingEvent {
    /// Has no default here.
    @available(*, unavailable, message: "List every type that the event can have.")
    public static var eventTypes: [String] { [] }
    /// Has no default here.
    @available(*, unavailable, message: "Name the type of this event.")
    public var eventType: String { "" }
}

/// An upcast that turns one old event into several. Projections and servers apply each, with the old event's record.
///
///     static let splits = [
///         EventSplit<Customer>("registered") { data, _ in
///             let old = try data.decode(Registration.self)
///             return [.joined(name: old.name), .moved(address: old.address)]
///         }
///     ]
public struct EventSplit<Event>: Sendable {
    let type: String
    let lastVersion: Int
    let parts: @Sendable (JSON, Int) throws -> [Event]

    /// Makes a split for one stored type.
    ///
    /// - Parameters:
    ///   - lastVersion: The last schema version to split. Give it if the type is still written, with a later one.
    ///   - parts: Makes today's events from the stored data and its schema version.
    public init(
        _ type: String, through lastVersion: Int = .max,
        into parts: @escaping @Sendable (_ data: JSON, _ version: Int) throws -> [Event]
    ) {
        self.type = type
        self.lastVersion = lastVersion
        self.parts = parts
    }
}

/// Stands for an event of any type, for a projection that needs only the ``RecordedEvent``. Nothing is decoded.
public struct AnyEvent: DomainEvent, Hashable {
    /// Creates the one value there is.
    public init() {}
}
