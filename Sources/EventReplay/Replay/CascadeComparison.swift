import EventBus
import EventFormats
import EventStore

/// Holds a recorded cascade against the one that the servers have just given.
struct CascadeComparison {
    private let recorded: Step

    /// The input, and then the responses.
    private let replayed: [Message]
    private let servers: ServerSet

    init(_ recorded: Step, _ replayed: [Message], servers: ServerSet) {
        self.recorded = recorded
        self.replayed = replayed
        self.servers = servers
    }

    func firstDivergence() throws -> Divergence? {
        let shared = min(recorded.responses.count, replayed.count - 1)
        let surplus = replayed.count - 1 - recorded.responses.count
        for index in 0..<shared {
            let old = recorded.responses[index]
            let new = replayed[index + 1]
            guard !Self.isIdentical(old, new.event), let change = try difference(old, new) else { continue }
            // Between cascades of unequal length, another type most likely means that an event came or went here.
            if change.path == ["type"], surplus != 0 { return unmatched(at: index, isExtra: surplus > 0) }
            return divergence(.changed, of: old, at: index, change: change)
        }
        return surplus == 0 ? nil : unmatched(at: shared, isExtra: surplus > 0)
    }

    /// The usual case, decided without allocating. False only means that a closer look is needed.
    private static func isIdentical(_ old: RecordedEvent, _ new: NewEvent) -> Bool {
        defer { withExtendedLifetime(old) {} }
        func same(_ text: String, _ bytes: Bytes) -> Bool { text.withBytes { sameBytes($0, bytes) } }
        return new.data.bytes.withUnsafeBytes { sameBytes($0, old.dataBytes) }
            && same(new.type, old.typeBytes) && same(new.stream, old.streamBytes)
            && new.lineage == old.lineage && new.schemaVersion == old.schemaVersion && new.time == old.time
            && old.metadataBytes.isEmpty && new.tags.count == old.tagCount
            && new.tags.indices.allSatisfy { index in new.tags.contains { same($0, old.tagBytes(at: index)) } }
    }

    private func difference(_ old: RecordedEvent, _ new: Message) throws -> JSONChange? {
        let before = try fields(of: old, as: current(old, like: new))
        let former = new.report?.former?().json
        let after = fields(
            of: new.record, as: former == old.data ? (new.event.type, old.data, new.event.schemaVersion) : nil)
        for (before, after) in zip(before, after) {
            if let change = JSONChange.first(from: before.value, to: after.value) { return change.inside(before.name) }
        }
        return nil
    }

    private typealias Content = (type: String, data: JSON, schemaVersion: Int)

    /// What is compared, with the more telling fields first.
    private func fields(of event: RecordedEvent, as content: Content?) -> [(name: String, value: JSON)] {
        let content = content ?? (event.type, event.data, event.schemaVersion)
        return [
            ("type", .string(content.type)), ("metadata.sender", .string(event.sender ?? "")),
            ("metadata.cause", .string(event.cause ?? "")), ("data", content.data),
            ("schema", .number(content.schemaVersion)), ("tags", JSON(elements: event.tags.map(JSON.string))),
            ("role", event.role == .report ? "report" : "derived"), ("time", .string(event.time.description)),
            ("stream", .string(event.stream)), ("metadata", event.metadata),
        ]
    }

    /// A recorded event as its sender would write it today, so that a renamed or upcast type is no divergence.
    private func current(_ old: RecordedEvent, like message: Message) throws -> Content? {
        if let schema = message.workSchema { return try currentWork(old, by: schema) }
        let new = message.record
        func recode<S: Server>(_: S) throws -> Content? {
            let isOutdated = old.type != new.type || old.schemaVersion < new.schemaVersion
            return try isOutdated ? old.decodeAll(S.Event.self).first.map(S.Event.schema.encode) : nil
        }
        guard let sender = servers.servers.first(where: { type(of: $0).name == new.sender }) else { return nil }
        return try recode(sender)
    }

    /// The same for a timer, whose input is what may have changed, or for an effect's request.
    private func currentWork(_ old: RecordedEvent, by schema: any AnyEventSchema) throws -> Content? {
        guard old.type == WorkEvents.timerSet else {
            return try schema.modernized((old.type, old.data, old.schemaVersion)).first
        }
        var timer = try old.data.decode(WorkEvents.Timer.self)
        guard let input = try schema.modernized(timer.input.encoded).first else { return nil }
        timer.input.encoded = input
        return (old.type, try JSON(encoding: timer), old.schemaVersion)
    }

    private func unmatched(at index: Int, isExtra: Bool) -> Divergence {
        let event = isExtra ? replayed[index + 1].record : recorded.responses[index]
        let whole = JSON.object([("type", .string(event.type)), ("data", event.data)])
        let change = JSONChange(path: [], before: isExtra ? nil : whole, after: isExtra ? whole : nil)
        return divergence(isExtra ? .extra : .missing, of: event, at: index, change: change)
    }

    private func divergence(
        _ kind: Divergence.Kind, of event: RecordedEvent, at index: Int, change: JSONChange
    ) -> Divergence {
        let events = recorded.events
        // The parts of a split event share its position, so the recording's own positions count as far as they go.
        func position(_ ordinal: Int) -> Int {
            ordinal < events.count ? events[ordinal].position : recorded.last.position + ordinal - events.count + 1
        }
        return Divergence(
            kind: kind, position: position(index + 1), type: event.type, sender: event.lineage.sender,
            causePosition: position(event.lineage.cause), inputPosition: recorded.first.position,
            path: change.dottedPath,
            recorded: change.before,
            replayed: change.after)
    }
}

/// Holds the states that a session ended in against those that a replay has reached.
struct FinalStateComparison {
    private(set) var divergence: Divergence?

    /// False if a state was not recorded, or was written by another version of its server.
    private(set) var isComplete = true

    init(_ recorded: [RecordedServer], _ reached: [ServerState], at position: Int) {
        for server in recorded {
            guard let ending = server.ending,
                let state = reached.first(where: { $0.name == server.name && $0.version == server.version })?.state
            else {
                isComplete = false
                continue
            }
            guard let change = Self.difference(ending, state)?.inside("state") else { continue }
            divergence = Divergence(
                kind: .finalState, position: position, type: server.name, sender: server.name, causePosition: nil,
                inputPosition: nil,
                path: change.dottedPath, recorded: change.before, replayed: change.after)
            return
        }
    }

    private static func difference(_ ending: RecordedServer.Ending, _ state: JSON) -> JSONChange? {
        switch ending {
        case .state(let recorded): JSONChange.first(from: recorded, to: state.blanked(like: recorded))
        case .digest(let recorded):
            JSONChange.first(
                from: .string("digest \(recorded)"), to: .string("digest \(type(of: ending).digest(of: state))"))
        }
    }
}
