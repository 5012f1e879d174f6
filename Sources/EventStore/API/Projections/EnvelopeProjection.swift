/// A projection of all that is known about events but their data and metadata, which are then never unpacked.
///
/// ```swift
/// struct LastSeen: EnvelopeProjection {
///     var times: [String: Timestamp] = [:]
///
///     mutating func apply(_ envelope: EventEnvelope) { times[envelope.stream] = envelope.time }
/// }
/// ```
///
/// It sees erased events and reports too. As a server of a bus it sees every stream, and is never asked to respond.
public protocol EnvelopeProjection: Projection where Event == AnyEvent {
    /// Takes in one event. The log calls this in place of ``Projection/apply(_:_:)``.
    mutating func apply(_ envelope: EventEnvelope)
}

extension EnvelopeProjection {
    /// Passes the record's envelope on.
    public mutating func apply(_ event: AnyEvent, _ record: RecordedEvent) { apply(EventEnvelope(record)) }

    /// Hands envelopes to ``apply(_:)``.
    public static var envelopeFeeder: EnvelopeFeeder<Self>? { EnvelopeFeeder { $0.apply(EventEnvelope($1)) } }
}

/// A ``RecordedEvent`` without its data and metadata.
public struct EventEnvelope: Sendable {
    /// It may have been read without its payload, so asking it for that is a bug.
    package let record: RecordedEvent

    /// Makes the envelope of an event, to call ``EnvelopeProjection/apply(_:)`` from a test.
    public init(_ record: RecordedEvent) { self.record = record }

    /// Its place in the log, from 1.
    public var position: Int { record.position }
    /// Its place in its stream, from 1.
    public var version: Int { record.version }
    /// The history that it belongs to.
    public var stream: String { record.stream }
    /// What kind of thing happened, as it was stored.
    public var type: String { record.type }
    /// The id that it was given, or else a generated one.
    public var id: String { record.id }
    /// Its tags, sorted.
    public var tags: [String] { record.tags }
    /// When it happened.
    public var time: Timestamp { record.time }
    /// When it was committed.
    public var recorded: Timestamp { record.recorded }
    /// Whether its data and metadata have been erased.
    public var isErased: Bool { record.isErased }
    /// If a server sent it, that server's name.
    public var sender: String? { record.sender }
}

/// Hands envelopes to one type of projection. An ``EnvelopeProjection`` has one.
public struct EnvelopeFeeder<State>: Sendable {
    package let feed: @Sendable (inout State, RecordedEvent) -> Void
}
