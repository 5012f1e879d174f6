import EventBus
import EventStore

/// Redacts one session, with the same stand-ins in each attempt. Nothing of the original reaches the result except through the ``Censor``.
struct Redactor {
    /// An event as today's program reads it.
    private struct Entry {
        let record: RecordedEvent

        /// With only the tags that its sender added.
        var event: NewEvent

        /// Whether it decodes as one of the servers' types.
        var isTyped = false
        var isTypeKnown = false

        /// Whether it is in the stream that its data names, if that names any.
        var followsItsData = false
    }

    private let header: SessionHeader
    private let steps: [Step]
    private let servers: [any Server]
    private let reader: EventReader
    private let names: FieldNames
    private let key = StandIns.Key()

    init(_ session: Session, on servers: [any Server], names: FieldNames) throws {
        header = session.header
        steps = try session.steps()
        self.servers = servers
        reader = EventReader(servers)
        self.names = names
    }

    /// The numbers that a redaction disguises, by field. No server runs for this.
    func disguisedNumbers() throws -> [Set<String>] {
        try survey(header.start(servers).servers, conceding: Concessions(), beat: {}).censor.disguisedNumbers
    }

    /// A text has one stand-in everywhere, so all that constrains it must be known before the first is given out.
    private func survey(_ start: ServerSet, conceding concessions: Concessions, beat: () -> Void) throws -> (
        censor: Censor, entries: [[Entry]]
    ) {
        let censor = Censor(StandIns(key: key, conceding: concessions), names: names, servers: start)
        if let name = header.name { censor.meet(name: name, at: "session") }
        censor.meet(stream: header.stream)
        for server in start.servers {
            try censor.meet(JSON(encoding: server), at: "state", recoding: type(of: server).recode)
        }
        let entries = try steps.map { step in
            beat()
            return try events(toRedactIn: step, of: start.streams).map { try meet($0, for: start, with: censor) }
        }
        return (censor, entries)
    }

    /// Gives the same result each time that it is called. `beat` is called at every step.
    func redact(conceding concessions: Concessions, beat: () -> Void = {}) throws -> Redaction {
        let start = try header.start(servers).servers
        let (censor, entries) = try survey(start, conceding: concessions, beat: beat)
        var olderStreams = olderStreams(among: start.streams)
        for stream in olderStreams.keys { censor.meet(stream: stream) }

        let stage = try Stage(replaceHeader(of: start, with: censor), servers: servers)
        let feed = Feed()
        let replayer = stage.replayer(for: feed, plan: .init(compares: false))
        var recording = try Rerecording(replayer, of: stage.header)
        var redacted: [Step] = []
        var firstChangedInput: Int?
        let endsFatally = header.fatalPosition != nil && steps.last?.first.position == header.fatalPosition
        for (original, entries) in zip(steps, entries) {
            beat()
            let events = try entries.map { try replace($0, with: censor) }
            feed.step = Step(first: events[0], responses: Array(events.dropFirst()), isBare: original.isBare)
            for stream in original.responses.map(\.stream) {
                guard let version = olderStreams.removeValue(forKey: stream) else { continue }
                replayer.assume(version, of: censor.replace(stream: stream))
            }
            guard !endsFatally || redacted.count < steps.count - 1, let played = try recording.nextTurn()?.played else {
                break
            }
            redacted.append(played)
            let expected = (try? original.splittingResponses(as: played.events, on: start)) ?? original
            censor.standIns.linkTexts(madeIn: expected, to: played, bus: (header.stream, stage.header.stream))
            if !original.isBare, entries.count == 1, expected.responses.map(typeToday) != played.responses.map(\.type) {
                firstChangedInput = firstChangedInput ?? original.first.position
            }
        }
        let eventTimes = Redaction.Kept(field: "time", reason: .time, values: [])
        return Redaction(
            session: try stage.session(of: redacted, in: recording, endingWith: endsFatally ? feed.step : nil),
            kept: censor.kept + [eventTimes],
            unmatchedNames: censor.unmatchedNames, firstChangedInput: firstChangedInput)
    }

    /// The servers will answer their own inputs anew. Any other cascade is only carried along.
    private func events(toRedactIn step: Step, of streams: BusStreams) -> [RecordedEvent] {
        step.first.role == .input && streams.contains(step.first.stream) && !step.hasErasedEvent
            ? [step.first] : step.events
    }

    /// The streams that began before the session and first show in a response, with the versions that they had reached.
    private func olderStreams(among streams: BusStreams) -> [String: Int] {
        let events = steps.flatMap(\.events).filter { streams.contains($0.stream) }
        return Dictionary(events.map { ($0.stream, $0.role.isFromServer ? $0.version - 1 : 0) }) { first, _ in first }
            .filter { $0.value > 0 }
    }

    private func typeToday(of response: RecordedEvent) -> String {
        (try? reader.read(NewEvent(copying: response)))?.type ?? response.type
    }

    // MARK: Meeting

    private func meet(_ record: RecordedEvent, for servers: ServerSet, with censor: Censor) throws -> Entry {
        var entry = Entry(record: record, event: NewEvent(copying: record))
        // An event that does not decode is treated as any other JSON, of which nothing needs to stay.
        if var read = try? reader.read(entry.event) {
            entry.followsItsData = read.stream == record.stream
            read.stream = record.stream
            read.tags = record.tags.filter { !read.tags.contains($0) }
            entry.event = read
            entry.isTyped = true
        }
        entry.isTypeKnown = entry.isTyped || servers.knows(record)

        let event = entry.event
        let recoding: TypeSurvey.Recoding = { [reader] data in
            var event = event
            event.data = data
            return try reader.read(event)?.data ?? .null
        }
        try censor.meet(event.data, at: "data", recoding: entry.isTyped ? recoding : nil)
        try censor.meet(event.metadata, at: "metadata", recoding: nil)
        censor.meet(name: record.request ?? record.id, at: "id")
        censor.meet(stream: event.stream)
        for tag in event.tags { censor.meet(tag: tag) }
        if entry.isTypeKnown { censor.standIns.keep(event.type, as: .type) }
        censor.meet(name: event.type, at: "type")
        if let sender = record.sender { censor.meet(name: sender, at: "sender") }
        return entry
    }

    // MARK: Replacing

    private func replaceHeader(of start: ServerSet, with censor: Censor) throws -> SessionHeader {
        let states = try zip(start.servers, start.states()).map { server, original in
            let replaced = censor.replace(in: original.state, at: "state")
            let state = try explaining("the state of \(original.name)") { try type(of: server).recode(replaced) }
            return ServerState(name: original.name, version: original.version, state: state)
        }
        return SessionHeader(
            name: header.name.map { censor.replace(name: $0, at: "session") },
            stream: censor.replace(stream: header.stream),
            servers: RecordedServer.list(fresh: [], start: states, end: nil))
    }

    private func replace(_ entry: Entry, with censor: Censor) throws -> RecordedEvent {
        let record = entry.record
        let id = censor.replace(name: record.request ?? record.id, at: "id")
        var event = entry.event
        event.id = record.role.isFromServer ? nil : id
        event.stream = censor.replace(stream: event.stream)
        event.metadata = censor.replace(in: event.metadata, at: "metadata")
        event.data = censor.replace(in: event.data, at: "data")
        event.tags = event.tags.map(censor.replace(tag:))
        if !entry.isTypeKnown { event.type = censor.replace(name: event.type, at: "type") }
        if let sender = record.sender, !servers.contains(where: { type(of: $0).name == sender }) {
            event.lineage.sender = censor.replace(name: sender, at: "sender")
        }
        if entry.isTyped,
            let read = try explaining("\(event.type) at position \(record.position)", { try reader.read(event) })
        {
            event.data = read.data
            event.tags += read.tags
            if entry.followsItsData { event.stream = read.stream }
        }
        return RecordedEvent(
            event, position: record.position, version: record.version, recorded: record.recorded,
            request: record.request.map { _ in id }, ordinal: record.ordinal, cascadeCount: record.cascadeCount)
    }

    private func explaining<Value>(_ subject: String, _ decode: () throws -> Value) throws -> Value {
        do {
            return try decode()
        } catch {
            let advice = "Name the field as one to keep, or no longer as one to replace."
            throw EventStoreError(.undecodable, "With stand-ins, \(subject) does not decode. \(advice) \(error)")
        }
    }
}

/// Hands a replayer one step at a time, since each can be redacted only after the one before has been played.
private final class Feed: StepSource {
    var step: Step?

    func next() -> Step? { step.take() }
}

extension Server {
    fileprivate static func recode(_ state: JSON) throws -> JSON { try JSON(encoding: state.decode(Self.self)) }
}

extension Step {
    /// The context in which the servers answered one of its events.
    fileprivate func context(of event: RecordedEvent, bus: String) -> Context {
        Context(
            time: first.time, request: first.id, ordinal: event.ordinal,
            entityStream: first.stream == bus ? nil : first.stream)
    }
}

extension StandIns {
    /// Servers make ids from their input's id, and other texts from its data. Later inputs may repeat those.
    fileprivate func linkTexts(madeIn original: Step, to played: Step, bus: (old: String, new: String)) {
        // A bare request's responses are not known, but its own id is.
        for (old, new) in zip(original.events, played.events) where old.type == new.type || old.ordinal == 0 {
            link(old.id, to: new.id)
            // A new id may show in no response, but only in a report or a state.
            let oldContext = original.context(of: old, bus: bus.old)
            let newContext = played.context(of: new, bus: bus.new)
            var number = 0
            var misses = 0
            while misses < 4 {
                let isMet = uuidEndings.contains(oldContext.endingOfNewID(number)) && hasMet(oldContext.newID(number))
                if isMet { link(oldContext.newID(number), to: newContext.newID(number)) }
                number += 1
                misses = isMet ? 0 : misses + 1
            }
        }
        for (old, new) in zip(original.responses, played.responses) where old.type == new.type {
            old.data.withSlice { old in new.data.withSlice { link(old, to: $0) } }
            link(old.stream, to: new.stream)
            if let old = WorkID(of: old), let new = WorkID(of: new) { link(old.key, to: new.key) }
        }
    }

    private func link(_ old: JSONSlice, to new: JSONSlice) {
        guard old.kind == new.kind else { return }
        switch old.kind {
        case .string: link(old.string ?? "", to: new.string ?? "")
        case .number: numbers.link(old.bytes.text, to: new.bytes.text)
        case .array: for (old, new) in zip(old.elements, new.elements) { link(old, to: new) }
        case .object:
            // Both are mostly of one type, and so have the same keys in the same order.
            let isAligned = old.members.elementsEqual(new.members) { $0.key.bytes.elementsEqual($1.key.bytes) }
            if isAligned {
                for (old, new) in zip(old.members, new.members) { link(old.value, to: new.value) }
            } else {
                let byKey = Dictionary(new.members.map { ($0.key.string, $0.value) }) { _, last in last }
                for (key, old) in old.members { byKey[key.string].map { link(old, to: $0) } }
            }
        case .null, .bool: break
        }
    }
}
