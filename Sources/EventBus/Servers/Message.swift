import EventStore

/// One event of a cascade that has just run: what the log gets, and the value that the servers heard.
package final class Message {
    /// Where a cascade stands in the log, or would.
    package struct Origin {
        /// The input's id.
        package let request: String
        package let time: Timestamp
        package let position: Int
        package let version: Int
        package let recorded: Timestamp

        /// The input's stream, unless that is the bus's own.
        var entityStream: String?

        package init(request: String, time: Timestamp, position: Int, version: Int, recorded: Timestamp) {
            self.request = request
            self.time = time
            self.position = position
            self.version = version
            self.recorded = recorded
        }
    }

    /// What is recorded. Its lineage names the sender and the cause.
    @exclusivity(unchecked) package internal(set) var event: NewEvent

    /// The event's place in its cascade, where the input is 0.
    package let ordinal: Int

    let origin: Origin

    /// Its place in its stream. It must be final before the record is made.
    @exclusivity(unchecked) var version: Int
    @exclusivity(unchecked) var decodings = Decodings()

    package internal(set) var report: Report?

    /// Encodes a report in full, for a listener whose event type is not the sender's.
    var encodeReport: (() throws -> JSON)?

    /// For a timer or an effect that is asked for: the schema of the timer's input, or of the request.
    package internal(set) var workSchema: (any AnyEventSchema)?

    /// For an input: how many events follow it, once that is known.
    var cascadeCount = 0 {
        didSet { madeRecord = nil }
    }

    @exclusivity(unchecked) private var madeRecord: RecordedEvent?

    init(_ event: consuming NewEvent, ordinal: Int, origin: Origin) {
        self.event = event
        self.ordinal = ordinal
        self.origin = origin
        version = origin.version + ordinal
    }

    /// The event as a reader of the log would get it. It is made on first use, since most events never need one.
    package var record: RecordedEvent {
        if let madeRecord { return madeRecord }
        var event = event
        if ordinal == 0 { event.id = origin.request }
        let record = RecordedEvent(
            event, position: origin.position + ordinal, version: version, recorded: origin.recorded,
            request: ordinal == 0 ? nil : origin.request, ordinal: ordinal, cascadeCount: cascadeCount)
        madeRecord = record
        return record
    }

    /// The event as its sender made it, reports included. Nil if its type is not one of `Event`'s.
    package func value<Event: DomainEvent>(as _: Event.Type) throws -> Event? {
        try decodings.value(as: Event.self) { try decode(using: EventCodec()) }?.value
    }

    var context: Context {
        Context(time: origin.time, request: origin.request, ordinal: ordinal, entityStream: origin.entityStream)
    }

    @inline(__always)
    func decoded<Event>(using codec: EventCodec<Event>) throws -> Decoded<Event>? {
        try decodings.value(as: Event.self) { try decode(using: codec) }
    }

    @inline(never)
    private func decode<Event>(using codec: EventCodec<Event>) throws -> Decoded<Event>? {
        do {
            return try codec.decode((event.type, encodeReport?() ?? event.data, event.schemaVersion))
        } catch {
            let place = "The \(event.type) event at position \(origin.position + ordinal)"
            throw EventStoreError(.undecodable, "\(place) does not decode as \(Event.self): \(error)")
        }
    }
}
