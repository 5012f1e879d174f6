import EventStore

/// A server's state, as a session file holds it.
package struct ServerState: Codable, Equatable, Sendable {
    package var name: String
    package var version: Int
    package var state: JSON

    package init(name: String, version: Int, state: JSON) {
        self.name = name
        self.version = version
        self.state = state
    }
}

/// The servers of one bus, with no log. The live bus, rebuilds, replays and tests all run them through this type.
///
/// The servers change in place. After a method has thrown, their states are undefined until ``reset()`` or
/// ``restore(_:)``. Use a set from one thread at a time.
package final class ServerSet {
    /// Returns an event as the log would store it.
    package typealias Admission = (NewEvent) throws -> NewEvent

    /// Tags that start with this pass from an input to its whole cascade.
    package static let sessionTagPrefix = "session:"

    /// The bus's own stream.
    package let stream: String

    /// The streams that the servers listen to. Only an `EnvelopeProjection` also sees the others.
    package let streams: BusStreams

    /// The pending timers and effects.
    package var ledger: WorkLedger

    /// Work that was asked for after this position waits in a replica's outbox, and is not to be done yet.
    var confirmedPosition = Int.max

    let members: [any AnyServer]
    let audiences: [Audience]
    package let hearsOtherStreams: Bool
    /// Whether some server reads an old event as several.
    package let hasSplits: Bool

    /// The servers as they were given, before any event.
    let initialServers: [any Server]

    package init(_ servers: [any Server], stream: String) throws {
        self.stream = stream
        streams = BusStreams(stream, of: servers)
        ledger = WorkLedger(bus: stream)
        members = servers.map { [streams] in $0.boxed(on: streams) }
        audiences = Audience.all(among: members)
        hearsOtherStreams = members.contains(where: \.readsOnlyEnvelopes)
        hasSplits = members.contains(where: \.hasSplits)
        var names: Set<String> = []
        for member in members where !names.insert(member.name).inserted {
            throw EventStoreError(.invalidInput, "Two servers are named \(member.name). Give one another `name`.")
        }
        initialServers = servers
    }

    /// Those of the servers' event types.
    package var schemas: [any AnyEventSchema] { members.map(\.schema) }

    // MARK: Events

    /// Whether an event is in the servers' streams, and of a type that one of them could answer.
    package func knows(_ record: RecordedEvent) -> Bool {
        streams.contains(record.streamBytes) && members.contains { $0.knows(type: record.type) }
    }

    /// Runs `apply` for an event that was recorded earlier. No server answers it.
    package func apply(_ record: RecordedEvent) throws {
        var decodings = Decodings()
        for audience in audiences where audience.filter.matches(record) {
            try audience.apply(matching: record, decodings: &decodings)
        }
        try ledger.take(record)
    }

    /// Runs a recorded input again. See ``run(_:at:admitting:lastVersion:)``.
    package func run(_ input: RecordedEvent, admitting admit: Admission? = nil, lastVersion: (String) throws -> Int)
        throws
        -> [Message]
    {
        let origin = Message.Origin(
            request: input.id, time: input.time, position: input.position, version: input.version,
            recorded: input.recorded)
        return try run(NewEvent(copying: input), at: origin, admitting: admit, lastVersion: lastVersion)
    }

    /// Delivers an input and all that it sets off, first in, first out, and returns them in that order.
    ///
    /// - Parameters:
    ///   - admit: Is given each response before any server hears it.
    ///   - lastVersion: Gives the version, before the input, of another stream that a response goes to.
    /// - Throws: ``RunawayCascade``, without starting states, since only the caller can know them.
    package func run(
        _ input: NewEvent, at origin: Message.Origin, admitting admit: Admission?, lastVersion: (String) throws -> Int
    ) throws
        -> [Message]
    {
        var cascade: [Message] = []
        cascade.reserveCapacity(6)
        cascade.append(try message(forInput: input, at: origin))
        let sessionTags = input.tags.filter { $0.utf8.starts(with: Self.sessionTagPrefix.utf8) }
        var versions = streams.hasEntities ? [Array(input.stream.utf8): origin.version] : [:]
        var delivered = 0
        while delivered < cascade.count {
            let message = cascade[delivered]
            if delivered > 0, let admit { message.event = try admit(message.event) }
            if delivered > 0, !sessionTags.isEmpty { message.event.addTags(sessionTags) }
            if delivered > 0, streams.hasEntities {
                let name = Array(message.event.stream.utf8)
                message.version = try (versions[name] ?? lastVersion(message.event.stream)) + 1
                versions[name] = message.version
            }
            for audience in audiences { try audience.apply(message) }
            if message.event.tags.contains(ledger.tag) { try ledger.take(message.record) }
            for member in members { try member.respond(to: message, in: &cascade) }
            guard cascade.count - 1 <= RunawayCascade.limit else { throw runaway(cascade) }
            delivered += 1
        }
        cascade[0].cascadeCount = cascade.count - 1
        return cascade
    }

    private func message(forInput input: NewEvent, at origin: Message.Origin) throws -> Message {
        var origin = origin
        if streams.hasEntities, !input.stream.utf8.elementsEqual(stream.utf8) { origin.entityStream = input.stream }
        let message = Message(input, ordinal: 0, origin: origin)
        message.event.lineage = .input
        message.event.time = origin.time
        for member in members {
            guard let tags = try member.tags(ofInput: message) else { continue }
            message.event.addTags(tags)
            break
        }
        return message
    }

    private func runaway(_ cascade: [Message]) -> RunawayCascade {
        var steps: [String] = []
        var message = cascade[cascade.count - 1]
        while steps.count < 4, message.ordinal > 0 {
            steps.insert("\(message.event.lineage.sender): \(message.event.type)", at: 0)
            message = cascade[message.event.lineage.cause]
        }
        return RunawayCascade(input: cascade[0].record, stream: stream, startingStates: nil, lastSteps: steps)
    }

    // MARK: States

    /// Copies of the servers as they are now. A new set made of them goes its own way from here.
    package var servers: [any Server] { members.map(\.server) }

    /// A copy of the server of that type. Let go of it before the next event, or the server has to copy its storage.
    package func server<S: Server>(_: S.Type) -> S? {
        members.lazy.compactMap { $0.server as? S }.first
    }

    package func states() throws -> [ServerState] {
        try members.map { ServerState(name: $0.name, version: $0.version, state: try $0.state()) }
    }

    /// Gives each server the state of its name. Whether names and versions fit is the caller's to judge.
    package func restore(_ states: [ServerState]) throws {
        for member in members {
            guard let saved = states.first(where: { $0.name == member.name }) else { continue }
            do {
                try member.restore(saved.state)
            } catch {
                throw EventStoreError(.undecodable, "The saved state of \(member.name) does not decode. \(error)")
            }
        }
    }

    /// Returns what brings the servers and their pending work back to where they are now.
    package func savePoint() -> () -> Void {
        let points = members.map { $0.savePoint() }
        return { [self, saved = ledger] in
            for goBack in points { goBack() }
            ledger = saved
        }
    }

    /// Puts the servers back as they were given.
    package func reset() {
        for member in members { member.reset() }
        ledger.reset()
    }
}

extension NewEvent {
    fileprivate mutating func addTags(_ more: [String]) {
        guard !tags.isEmpty else {
            tags = more
            return
        }
        for tag in more where !tags.contains(where: { $0.utf8.elementsEqual(tag.utf8) }) { tags.append(tag) }
    }
}
