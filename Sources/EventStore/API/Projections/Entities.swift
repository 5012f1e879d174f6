/// Says that a projection exists once for each entity, and how to make the initial state of any.
///
/// ```swift
/// struct Item: Projection {
///     static let entities = Entities(streamPrefix: "item-") { Item(id: $0) }
///
///     let id: String
///     var filter: Query { .stream("item-\(id)") }
/// }
/// ```
///
/// A prune then keeps a base state for each entity that has had events, those that appear later too. One is loaded without
/// the others, and a prune writes only those that have changed.
///
/// Keep the type from the first prune on: an entity whose events went while nothing kept its state throws `.pruned`. A
/// new version of the type rewrites all its states, once.
public struct Entities<State>: Sendable {
    /// Nil for a projection that is not one of many.
    let key: EntityKey?
    let make: @Sendable (String) -> State?

    /// For a projection that is not one of many.
    public static var none: Entities { Entities(key: nil) { _ in nil } }

    /// Each entity has a stream, whose name is the prefix and its id. Its filter must name that stream.
    ///
    /// - Parameter make: Returns the initial state for an id, or nil if that is no entity's.
    public init(streamPrefix prefix: String, make: @escaping @Sendable (_ id: String) -> State?) {
        self.init(key: EntityKey(kind: .stream, prefix: prefix), make: make)
    }

    /// Each entity has a tag, which is the prefix and its id. Its filter must ask every event for that tag.
    ///
    /// - Parameter make: Returns the initial state for an id, or nil if that is no entity's.
    public init(tagPrefix prefix: String, make: @escaping @Sendable (_ id: String) -> State?) {
        self.init(key: EntityKey(kind: .tag, prefix: prefix), make: make)
    }

    private init(key: EntityKey?, make: @escaping @Sendable (String) -> State?) {
        self.key = key
        self.make = make
    }
}

extension Projection {
    /// The id of the entity whose initial state this is. Nil if its type has no entities.
    ///
    /// Throws if it is none that `entities` makes, since no base state could then stand in for its events.
    func entityID() throws -> [UInt8]? {
        guard let key = Self.entities.key else { return nil }
        let filter = filter
        for id in key.ids(demandedBy: filter) {
            guard let made = Self.entities.make(String(decoding: id, as: UTF8.self)), made.filter == filter else {
                continue
            }
            if try StateCoding.encode(made).bytes == StateCoding.encode(self).bytes { return id }
        }
        throw Self.notAnEntity(key)
    }

    static func notAnEntity(_ key: EntityKey) -> EventStoreError {
        EventStoreError(
            .invalidInput,
            "\(name) has `entities`, so its filter must ask for the \(key.kind == .stream ? "stream" : "tag") that is "
                + "\(key.prefix.debugDescription) and its id, and its initial state must be the one that they make of that id."
        )
    }
}

extension EntityKey {
    /// The entities of which every event that matches a query is one.
    func ids(demandedBy query: Query) -> [[UInt8]] {
        guard kind == .tag else { return query.streams.compactMap(id) }
        return query.alternatives.flatMap { clauses in
            clauses[0].tags.filter { tag in clauses.allSatisfy { $0.tags.contains(tag) } }.compactMap(id)
        }
    }

    func ids(of event: RecordedEvent) -> [[UInt8]] {
        defer { withExtendedLifetime(event) {} }
        guard kind == .tag else { return id(in: event.streamBytes).map { [$0] } ?? [] }
        return (0..<event.tagCount).compactMap { id(in: event.tagBytes(at: $0)) }
    }
}
