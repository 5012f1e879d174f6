import EventStore

/// One server of a set, whatever its type. It is a class so that its state changes in place.
protocol AnyServer: AnyObject {
    var name: String { get }
    var version: Int { get }

    /// The events that `apply` sees.
    var filter: Query { get }

    /// Such a server counts what passes, in any stream, and has nothing to answer with.
    var readsOnlyEnvelopes: Bool { get }
    var hasSplits: Bool { get }
    var server: any Server { get }
    var identity: String { get }
    var schema: any AnyEventSchema { get }

    // These two leave the filter to the caller, who asks it once for all the servers that share it.
    func apply(_ record: RecordedEvent, decodings: inout Decodings) throws
    func apply(_ message: Message) throws

    func respond(to message: Message, in cascade: inout [Message]) throws

    /// Whether `type` is one of the types that this server could answer.
    func knows(type: String) -> Bool

    /// The tags that an input asks for, or nil if this server does not know its type.
    func tags(ofInput message: Message) throws -> [String]?

    func requireReadable(after position: Int, in view: LogView) throws
    func start(after past: PrunedPast) throws
    func baseState(at cut: LogView) throws -> BaseState

    func reset()
    /// Returns what brings it back to the state that it has now.
    func savePoint() -> () -> Void
    func state() throws -> JSON
    func restore(_ state: JSON) throws
    func pack(into buffer: inout ByteBuffer) throws
    func unpack(_ bytes: [UInt8]) throws
}

final class ServerBox<Base: Server>: AnyServer {
    let name = Base.name
    let version = Base.version
    let filter: Query
    let readsOnlyEnvelopes = Base.readsOnlyEnvelopes

    let hasSplits = Base.Event.schema.hasSplits

    @exclusivity(unchecked) private var base: Base
    private let initial: Base
    private let events: TypedFilter<Base.Event>
    private let noMetadata: JSON = [:]
    private let codec = EventCodec<Base.Event>()
    private let envelopes = Base.envelopeFeeder
    private let streams: BusStreams
    /// Each event that it applies matches one of these.
    private lazy var queries = streams.queries.map(events.query.intersection)

    init(_ server: Base, streams: BusStreams) {
        self.streams = streams
        base = server
        initial = server
        events = TypedFilter(server.filter)
        filter = readsOnlyEnvelopes ? events.query : events.query.intersection(streams.cover)
    }

    var server: any Server { base }
    var identity: String { Base.identity }
    var schema: any AnyEventSchema { codec.schema }

    // MARK: Events

    func apply(_ record: RecordedEvent, decodings: inout Decodings) throws {
        // No one query names just the bus's streams, so the filter lets others through.
        if streams.hasEntities, !readsOnlyEnvelopes, !streams.contains(record.streamBytes) { return }
        if let envelopes { return envelopes.feed(&base, record) }
        if hasSplits { return try base.take(record, through: events) }
        guard let event = try decodings.value(as: Base.Event.self, decode: { try codec.decode(record) }) else { return }
        base.apply(event.value, record)
    }

    func apply(_ message: Message) throws {
        if let envelopes { return envelopes.feed(&base, message.record) }
        if hasSplits { return try base.take(message.record, through: events) }
        guard message.event.lineage.role != .report, let event = try message.decoded(using: codec) else { return }
        base.apply(event.value, message.record)
    }

    func respond(to message: Message, in cascade: inout [Message]) throws {
        guard !readsOnlyEnvelopes else { return }
        if hasSplits, message.record.hasContent {
            for part in try message.record.decodeAll(using: codec.schema) {
                try answer(part, of: message, in: &cascade)
            }
        } else if let event = try message.decoded(using: codec) {
            try answer(event.value, of: message, in: &cascade)
        }
    }

    @inline(__always)
    private func answer(_ event: Base.Event, of message: Message, in cascade: inout [Message]) throws {
        let answers = base.respond(to: event, message.context)
        // By index, since an iterator over a generic array would cost more than most answers do.
        for index in 0..<answers.count {
            cascade.append(try send(answers[index], answering: message, ordinal: cascade.count))
        }
        let work = base.work(after: event, message.context)
        if !work.isEmpty { try add(work, after: message, to: &cascade) }
    }

    /// Out of line, since a function that handles `Work` looks up its layout on every call.
    @inline(never)
    private func add(_ asked: [Work<Base.Event>], after message: Message, to cascade: inout [Message]) throws {
        for work in asked {
            cascade.append(try work.message(after: message, ordinal: cascade.count, from: name, streams: streams))
        }
    }

    @inline(never)
    private func send(_ answer: Base.Event, answering cause: Message, ordinal: Int) throws -> Message {
        let (encoded, report) = try codec.encodeForLog(answer)
        let role: Role = report == nil ? .derived : .report
        let stream = try streams.resolve(answer.eventStream, of: encoded.type)
        let message = Message(
            NewEvent(
                encoded, stream: stream, time: cause.origin.time, tags: answer.eventTags, metadata: noMetadata,
                lineage: Lineage(role: role, cause: cause.ordinal, sender: name)),
            ordinal: ordinal, origin: cause.origin)
        // Servers hear any other answer as it decodes from its JSON, since that is what a rebuild will hear.
        guard role == .report else { return message }
        message.report = report
        message.decodings.add(Decoded(answer))
        message.encodeReport = { [codec] in try codec.encode(answer).data }
        return message
    }

    func knows(type: String) -> Bool {
        !readsOnlyEnvelopes && codec.schema.names.name(ofStored: type) != nil
    }

    func tags(ofInput message: Message) throws -> [String]? {
        if hasSplits, case let parts = try message.record.decodeAll(using: codec.schema), parts.count > 1 {
            return parts.flatMap { $0.tags(asInputIn: message.context) }
        }
        guard !readsOnlyEnvelopes, let event = try message.decoded(using: codec) else { return nil }
        return event.value.tags(asInputIn: message.context)
    }

    // MARK: State

    func requireReadable(after position: Int, in view: LogView) throws {
        for query in queries { try view.requireReadable(query.after(position), as: codec.schema, by: name) }
    }

    func start(after past: PrunedPast) throws { base = try past.state(of: initial, in: scope) }

    func baseState(at cut: LogView) throws -> BaseState { try base.baseState(from: initial, in: scope, at: cut) }

    private var scope: ProjectionScope {
        ProjectionScope(events.query, bus: streams.own, within: readsOnlyEnvelopes ? [.all] : streams.queries)
    }

    func reset() { base = initial }

    func savePoint() -> () -> Void { { [self, saved = base] in base = saved } }

    func state() throws -> JSON { try StateCoding.encode(base) }

    func restore(_ state: JSON) throws {
        base = try state.bytes.withUnsafeBytes { try StateCoding.decode(Base.self, from: $0) }
    }

    /// The check goes through JSON, which is what a server's own form is there to avoid, so a release build leaves it out.
    func pack(into buffer: inout ByteBuffer) throws {
        let bytes = try base.packed()
        #if DEBUG
            guard try StateCoding.encode(Base(packed: bytes)) == state() else {
                throw EventStoreError(.invalidInput, "\(name) does not survive packing: it unpacks as another state.")
            }
        #endif
        buffer.append(contentsOf: bytes)
    }

    func unpack(_ bytes: [UInt8]) throws { base = try Base(packed: bytes) }
}

extension Server {
    func boxed(on streams: BusStreams) -> any AnyServer { ServerBox(self, streams: streams) }
}
