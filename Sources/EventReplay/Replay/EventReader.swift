import EventBus
import EventStore

/// Passes events through an app's own types, without running any server.
///
/// What comes out is the event as the app would write it today: renamed, upcast, and without the keys that it ignores.
struct EventReader {
    private typealias Reading = (NewEvent, _ record: RecordedEvent) throws -> NewEvent?

    /// One for each event type that the servers use.
    private let readings: [Reading]

    init(_ servers: [any Server]) {
        var types: Set<ObjectIdentifier> = []
        func reading<S: Server>(for _: S) -> Reading? {
            if let loop = S.self as? any LoopReading.Type { return loop.read }
            guard S.Event.self != AnyEvent.self, types.insert(ObjectIdentifier(S.Event.self)).inserted else {
                return nil
            }
            return { try $0.passing(through: S.Event.self, as: $1) }
        }
        readings = servers.compactMap { reading(for: $0) }
    }

    /// The event with its type and data written anew, with only the tags that it gives itself, and in the stream
    /// that it names, if it names one.
    ///
    /// Returns nil for a type that no server knows, and throws if the data does not decode.
    func read(_ event: NewEvent) throws -> NewEvent? {
        if let data = try Self.workData(of: event) {
            var work = event
            work.data = data
            work.tags = []
            return work
        }
        let record = RecordedEvent(event, position: 0, version: 0, recorded: event.time ?? Timestamp(microseconds: 0))
        let results = try readings.compactMap { try $0(event, record) }
        guard var merged = results.first else { return nil }
        // Servers with types of their own may each read other fields of one event.
        for other in results.dropFirst() where other.type == merged.type && other.schemaVersion == merged.schemaVersion
        {
            merged.data = merged.data.adding(other.data)
        }
        return merged
    }

    /// The bus itself reads the events that tell of its timers and effects.
    private static func workData(of event: NewEvent) throws -> JSON? {
        switch event.type {
        case WorkEvents.timerSet: try JSON(encoding: event.data.decode(WorkEvents.Timer.self))
        case WorkEvents.timerCancelled, WorkEvents.discarded: event.data
        case let type where WorkEvents.isProgress(type): try JSON(encoding: event.data.decode(WorkEvents.Progress.self))
        default: nil
        }
    }
}

extension NewEvent {
    fileprivate func passing<Event: DomainEvent>(through _: Event.Type, as record: RecordedEvent) throws -> NewEvent? {
        let values = try record.decodeAll(Event.self)
        guard let value = values.first else { return nil }
        guard values.count == 1 else { return try passingWhole(as: values, record) }
        var event = self
        (event.type, event.data, event.schemaVersion) = try Event.schema.encode(value)
        let entityStream = value.eventStream
        event.stream = entityStream ?? stream
        let context = Context(time: record.time, request: record.id, ordinal: 0, entityStream: entityStream)
        event.tags = lineage.role == .input ? value.tags(asInputIn: context) : value.eventTags
        return event
    }

    /// No one event of today can stand for one that is split. So it keeps its old form, but for what the split ignores.
    private func passingWhole<Event: DomainEvent>(as values: [Event], _ record: RecordedEvent) throws -> NewEvent {
        let parts = try values.map { try Event.schema.encode($0).data }
        var event = self
        event.data = data.withoutNeedlessMembers {
            (try? Event.schema.modernized((type, $0, schemaVersion)))?.map(\.data) == parts
        }
        let context = Context(time: record.time, request: record.id, ordinal: 0, entityStream: values[0].eventStream)
        event.tags = values.flatMap { lineage.role == .input ? $0.tags(asInputIn: context) : $0.eventTags }
        return event
    }
}

extension JSON {
    /// This value, without each member at any depth that it can lose and still be enough.
    fileprivate func withoutNeedlessMembers(isEnough: (JSON) -> Bool) -> JSON {
        if var elements = array {
            for index in elements.indices {
                elements[index] = elements[index].withoutNeedlessMembers { [elements] element in
                    isEnough(JSON(elements: elements[..<index] + [element] + elements[(index + 1)...]))
                }
            }
            return JSON(elements: elements)
        }
        guard var members = object else { return self }
        for (key, value) in members.sorted(by: { $0.key < $1.key }) {
            members[key] = nil
            let others = Array(members)
            guard !isEnough(JSON(members: others)) else { continue }
            members[key] = value.withoutNeedlessMembers { isEnough(JSON(members: others + [(key, $0)])) }
        }
        return JSON(members: Array(members))
    }

    /// This value, with the members that only `other` has.
    fileprivate func adding(_ other: JSON) -> JSON {
        if let mine = array, let theirs = other.array, mine.count == theirs.count {
            return JSON(elements: zip(mine, theirs).map { $0.adding($1) })
        }
        guard let mine = object, let theirs = other.object else { return self }
        return JSON(members: Array(mine.merging(theirs) { $0.adding($1) }))
    }
}

/// A recorded loop's server hears events still encoded, so its own event type says nothing of what they must hold.
private protocol LoopReading {
    static func read(_ event: NewEvent, _ record: RecordedEvent) throws -> NewEvent?
}

extension ReducerServer: LoopReading {
    fileprivate static func read(_ event: NewEvent, _ record: RecordedEvent) throws -> NewEvent? {
        guard event.type == LoopEntry.started || event.type == LoopEntry.state, record.role != .report else {
            return try event.passing(through: State.Event.self, as: record)
        }
        var state = event
        state.data = try JSON(encoding: event.data.decode(State.self))
        state.tags = []
        return state
    }
}
