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
///             try JSON(encoding: ["cents": data["euros"]?.int.map { $0 * 100 }])
///         }
///     }
public protocol DomainEvent: Codable, Sendable {
    /// The type that a struct is stored under: by default its name. An enum uses the names of its cases instead.
    static var eventType: String { get }

    /// Types that older events were stored under, each with its name now.
    static var formerNames: [String: String] { get }

    /// The version of the data that is written now. The default is 1.
    static var schemaVersion: Int { get }

    /// The version for one type, so that an enum's cases can change separately. The default is ``schemaVersion``.
    ///
    /// An event of a later version does not decode.
    static func schemaVersion(of type: String) -> Int

    /// Turns data of one version into data of the next. Decoding calls it once for each step up to the current one.
    ///
    /// `type` is the current name. The default returns the data unchanged.
    static func upcast(_ data: JSON, of type: String, from version: Int) throws -> JSON

    /// Tags to store with this event, for queries and conditions. The default is none.
    ///
    /// An erase leaves tags in the log, so keep personal data out of them.
    var eventTags: [String] { get }
}

extension DomainEvent {
    /// The type's name, without its module or enclosing types.
    public static var eventType: String { _typeName(Self.self, qualified: false) }

    /// None.
    public static var formerNames: [String: String] { [:] }

    /// The first version.
    public static var schemaVersion: Int { 1 }

    /// The same version for every type.
    public static func schemaVersion(of type: String) -> Int { schemaVersion }

    /// Leaves the data as it is.
    public static func upcast(_ data: JSON, of type: String, from version: Int) throws -> JSON { data }

    /// None.
    public var eventTags: [String] { [] }
}

/// Stands for an event of any type, for a projection that needs only the ``RecordedEvent``. Nothing is decoded.
public struct AnyEvent: DomainEvent, Hashable {
    /// Creates the one value there is.
    public init() {}
}
