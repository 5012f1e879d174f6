import EventStore

/// How the bus writes and reads one event type.
final class EventCodec<Event: DomainEvent>: Sendable {
    typealias Encoded = EncodedEvent

    let schema = Event.schema
    private let direct = Event.ownCoding.map(DirectCoding.init)

    func encode(_ event: Event) throws -> Encoded { try direct?.encode(event) ?? schema.encode(event) }

    /// The event as it is recorded, which for a report is only a summary.
    func encodeForLog(_ event: Event) throws -> (encoded: Encoded, report: Report?) {
        guard let report = try event.report() else { return (try encode(event), nil) }
        return ((try direct?.storedType(of: event) ?? encode(event).type, report.json, 1), report)
    }

    /// Returns nil for a type that is not one of `Event`'s.
    func decode(_ encoded: Encoded) throws -> Decoded<Event>? {
        if let decoded = try direct?.decode(encoded) { return decoded }
        return try encoded.type.withBytes { type in
            try encoded.data.bytes.withUnsafeBytes { data in
                try schema.decode(type: type, data: data, schemaVersion: encoded.schemaVersion).map(Decoded.init)
            }
        }
    }

    /// Returns nil for unknown types, erased events and reports.
    func decode(_ record: RecordedEvent) throws -> Decoded<Event>? {
        if let direct, record.hasContent {
            do {
                if let decoded = try direct.decode((record.type, record.data, record.schemaVersion)) { return decoded }
            } catch {
                throw EventStoreError(
                    .undecodable, "The event at position \(record.position) does not decode: \(error)")
            }
        }
        return try record.decodeIfKnown(using: schema).map(Decoded.init)
    }
}
