import EventStore

/// How the bus treats one event type. Casts to protocols are slow, so they are made once, here.
final class EventCodec<Event: DomainEvent>: Sendable {
    typealias Encoded = EncodedEvent

    let schema = Event.schema
    private let tagger: (@Sendable (Event, Context) -> [String])?
    private let report: (@Sendable (Event) throws -> Report?)?
    private let router: (@Sendable (Event) -> String?)?
    private let direct: DirectCoding<Event>?

    init() {
        direct = (Event.self as? any DirectlyCodedEvent.Type)?.coding(as: Event.self)
        report = (Event.self as? any ReportingEvent.Type)?.reporter(as: Event.self)
        router = (Event.self as? any EntityEvent.Type)?.router(as: Event.self)
        tagger = (Event.self as? any SubjectNamingEvent.Type)?.tagger(as: Event.self)
    }

    func tags(ofInput event: Event, in context: Context) -> [String] { tagger?(event, context) ?? event.eventTags }

    /// The stream that the event names, if any.
    func stream(of event: Event) -> String? { router?(event) }

    func encode(_ event: Event) throws -> Encoded { try direct?.encode(event) ?? schema.encode(event) }

    /// The event as it is recorded, which for a report is only a summary.
    func encodeForLog(_ event: Event) throws -> (encoded: Encoded, role: Role) {
        guard let report = try report?(event) else { return (try encode(event), .derived) }
        return ((try direct?.storedType(of: event) ?? encode(event).type, report.json, 1), .report)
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

// In these, `Same` is `Self`, which the compiler cannot know at the call.

extension DirectlyCodedEvent {
    fileprivate static func coding<Same: DomainEvent>(as _: Same.Type) -> DirectCoding<Same>? {
        DirectCoding<Self>() as? DirectCoding<Same>
    }
}

extension ReportingEvent {
    fileprivate static func reporter<Same>(as _: Same.Type) -> @Sendable (Same) throws -> Report? {
        { try unsafeBitCast($0, to: Self.self).report() }
    }
}

extension EntityEvent {
    fileprivate static func router<Same>(as _: Same.Type) -> @Sendable (Same) -> String? {
        { unsafeBitCast($0, to: Self.self).eventStream }
    }
}

extension SubjectNamingEvent {
    fileprivate static func tagger<Same>(as _: Same.Type) -> @Sendable (Same, Context) -> [String] {
        { unsafeBitCast($0, to: Self.self).tags(asInputIn: $1) }
    }
}
