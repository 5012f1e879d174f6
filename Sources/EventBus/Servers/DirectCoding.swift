import EventStore

/// Uses the coding of a ``DirectlyCodedEvent`` wherever that means the same as the type's schema.
final class DirectCoding<Event: DomainEvent>: Sendable {
    private let schema = Event.schema
    private let own: OwnCoding<Event>

    /// Whether each stored type is simply a name, as it is until the first rename.
    private let storesPlainNames = Event.formerNames.isEmpty && Event.eventNamespace.isEmpty

    init(_ own: OwnCoding<Event>) { self.own = own }

    func storedType(of event: Event) -> String { schema.names.storedType(of: own.name(event)) }

    func encode(_ event: Event) throws -> EncodedEvent {
        let name = own.name(event)
        let encoded = (schema.names.storedType(of: name), try own.data(event), Event.schemaVersion(of: name))
        #if DEBUG
            if !own.isUntyped { try check(encoded, against: event) }
        #endif
        return encoded
    }

    /// Nil for an event that is left to the schema: one that needs an upcast or a split, or that the type passes on.
    func decode(_ stored: EncodedEvent) throws -> Decoded<Event>? {
        if own.isUntyped { return try own.read(stored.type, stored.data).map(Decoded.init) }
        guard !schema.hasSplits, let name = storesPlainNames ? stored.type : schema.names.name(ofStored: stored.type),
            stored.schemaVersion == Event.schemaVersion(of: name)
        else { return nil }
        return try own.read(name, stored.data).map(Decoded.init)
    }

    /// Throws unless writing and reading both agree with `Codable`.
    private func check(_ written: EncodedEvent, against event: Event) throws {
        let expected = try schema.encode(event)
        let reread = try decode(expected).map { try schema.encode($0.value) } ?? expected
        for (verb, found) in [("writes", written), ("reads", reread)] where found != expected {
            throw EventStoreError(
                .invalidInput,
                """
                \(Event.self) \(verb) \(found.type) \(found.data) by itself, where Codable has \(expected.type) \
                \(expected.data). Make its DirectlyCodedEvent conformance agree.
                """)
        }
    }
}
