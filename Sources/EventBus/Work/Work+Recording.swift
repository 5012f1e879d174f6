import EventStore

extension Work {
    /// The event that records this request, as the `ordinal`th of the cascade that `cause` is in.
    func message(after cause: Message, ordinal: Int, from sender: String, streams: BusStreams) throws -> Message {
        var event: NewEvent
        let id: WorkID
        var schema: (any AnyEventSchema)?
        switch request {
        case .timer(let key, let due, let input):
            let (type, data, version) = try Event.schema.encode(input)
            let timer = WorkEvents.Timer(
                key: key, due: try due.time(from: cause.origin.time, ofTimer: key),
                input: .init(type: type, data: data, schema: version))
            // With its input's stream and tags, it is reached by any erase that would reach the input.
            event = NewEvent(
                type: WorkEvents.timerSet, stream: try streams.stream(of: input, type: type),
                data: try JSON(encoding: timer), tags: input.eventTags)
            id = WorkID(timer: key)
            schema = Event.schema
        case .cancellation(let key):
            event = NewEvent(
                type: WorkEvents.timerCancelled, stream: cause.event.stream, data: try JSON(encoding: ["key": key]))
            id = WorkID(timer: key)
        case .effect(let effect):
            event = try NewEvent(effect, stream: cause.event.stream)
            if let named = effect.eventStream {
                event.stream = try streams.resolve(named, of: event.type)
            }
            id = WorkID(effect: Self.effectKey(ordinal: ordinal, in: cause.origin, on: streams))
            schema = type(of: effect).anySchema
        }
        event.time = cause.origin.time
        event.tags += [WorkEvents.tag(ofBus: streams.own), id.tag]
        event.lineage = Lineage(role: .derived, cause: cause.ordinal, sender: sender)
        let message = Message(event, ordinal: ordinal, origin: cause.origin)
        message.workSchema = schema
        return message
    }

    /// Follows from the request's id, which is unique only within its input's stream. Recorded sessions hold these
    /// keys, so the derivation can never change.
    private static func effectKey(ordinal: Int, in origin: Message.Origin, on streams: BusStreams) -> String {
        "effect\0\(origin.entityStream ?? streams.own)\0\(origin.request)\0\(ordinal)"
            .withBytes { DerivedID.uuid(from: $0) }
    }
}

extension Work.Due {
    fileprivate func time(from now: Timestamp, ofTimer key: String) throws -> Timestamp {
        let range = Timestamp.range
        switch self {
        case .at(let time) where range.contains(time): return time
        case .after(let delay) where (range.lowerBound - now...range.upperBound - now).contains(delay):
            return now + delay
        default:
            throw EventStoreError(
                .invalidInput, "The timer \(key.debugDescription) is due outside the years 0 to 9999.")
        }
    }
}
