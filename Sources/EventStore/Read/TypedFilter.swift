/// A query as one Swift type means it, whatever its events were once called.
package struct TypedFilter<Event: DomainEvent>: Sendable {
    package let schema = Event.schema
    /// Matches every stored event that can hold a wanted one.
    package let query: Query
    /// Set if only some parts of a split may be wanted.
    private let partsQuery: Query?

    package init(_ given: Query) {
        query = given.widened(by: schema.names)
        partsQuery = schema.hasSplits && given.namesTypes ? given.renamed(by: schema.names) : nil
    }

    /// The wanted events that a record holds. The record matches `query`.
    package func events(in record: RecordedEvent) throws -> [Event] {
        let events = try record.decodeAll(using: schema)
        guard let partsQuery else { return events }
        // A query that names a type which is now only split means all of its parts.
        if !schema.names.isWritten(record.type), partsQuery.keepsByName(record.type) { return events }
        return try events.filter { event in
            try schema.encode(event).type.withBytes { partsQuery.matches(record, asType: $0) }
        }
    }
}

extension Query {
    /// State is built from every matching event, oldest first, so the filter of a projection or a read model can ask for
    /// nothing else.
    package func requireUnordered(asFilterOf owner: @autoclosure () -> String) throws {
        guard isBackward || maximumCount < .max else { return }
        throw EventStoreError(
            .invalidInput,
            "The filter of \(owner()) runs backward or has a limit, but state is built from every matching event, oldest "
                + "first. Take that out, and keep only the latest events in `apply`, or use a read.")
    }
}
