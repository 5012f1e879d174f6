import EventStore

/// An event type that turns its values into JSON and back by itself, which spares a bus the work of `Codable`.
///
/// ```swift
/// extension Bank: DirectlyCodedEvent {
///     var eventName: String { if case .withdrew = self { "withdrew" } else { "closed" } }
///
///     func eventData() -> JSON { if case .withdrew(let cents) = self { ["cents": JSON(cents)] } else { [:] } }
///
///     init?(eventName: String, data: JSON) {
///         guard eventName == "withdrew", let cents = data["cents"]?.int else { return nil }
///         self = .withdrew(cents: cents)
///     }
/// }
/// ```
///
/// The name and the data must be those that `Codable` gives, since every other reader goes by that. In a debug build,
/// a bus compares the two and throws if they differ. Former names, namespaces and upcasts apply as ever.
public protocol DirectlyCodedEvent: DomainEvent {
    /// The name of its case, or for a struct its `eventType`, without any namespace.
    var eventName: String { get }

    /// Returns the data to store.
    func eventData() throws -> JSON

    /// Reads data of the current schema version. Return nil to leave an event to `Codable`.
    init?(eventName: String, data: JSON) throws
}

extension DirectlyCodedEvent {
    /// The three members above.
    public static var ownCoding: OwnCoding<Self>? {
        OwnCoding(name: { $0.eventName }, data: { try $0.eventData() }, read: { try Self(eventName: $0, data: $1) })
    }
}
