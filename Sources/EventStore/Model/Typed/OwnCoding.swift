/// How an event type turns its values into JSON and back without `Codable`. A `DirectlyCodedEvent` has one.
public struct OwnCoding<Event>: Sendable {
    package let name: @Sendable (Event) -> String
    package let data: @Sendable (Event) throws -> JSON
    package let read: @Sendable (_ name: String, _ data: JSON) throws -> Event?
    /// Whether it stands for any event as it is stored, whatever its type and version, and so has no `Codable` form to agree
    /// with.
    package let isUntyped: Bool

    package init(
        name: @escaping @Sendable (Event) -> String, data: @escaping @Sendable (Event) throws -> JSON,
        read: @escaping @Sendable (String, JSON) throws -> Event?, isUntyped: Bool = false
    ) {
        self.name = name
        self.data = data
        self.read = read
        self.isUntyped = isUntyped
    }
}
