import EventBus
import EventStore

/// The part of a log that a session covers. It always begins and ends between cascades.
package struct LogExcerpt: Sendable {
    /// What an export holds, so that whoever hands it on knows what they share.
    package struct Contents {
        /// The most stream names that are kept.
        package static let streamLimit = 1000

        package var inputs = 0
        package var streams: [String] = []

        /// Whether any event is in the servers' streams.
        package var concernsServers = false

        /// The servers that answered in other streams, by stream.
        package var otherSenders: [String: Set<String>] = [:]
    }

    private let view: LogView
    package let after: Int
    private let through: Int
    private let name: String?

    /// Whether events of other streams belong to it even without the session's tag.
    private var holdsAllStreams: Bool

    /// The servers' streams, once the servers are known.
    private var streams: BusStreams?

    /// Every event between the positions, and the rest of any cascade that they cut.
    package init(_ view: LogView, after: Int = 0, through: Int = .max) throws {
        let after = min(max(after, try view.firstPosition - 1), view.position)
        let through = min(through, view.position)
        self.view = view
        self.after = try view.cascade(holding: after + 1).lowerBound - 1
        self.through = try after < through ? view.cascade(holding: through).upperBound : self.after
        name = nil
        holdsAllStreams = true
    }

    /// A named session, with what others did to its servers meanwhile. Nil if no event bears the name.
    package init?(_ view: LogView, named name: String) throws {
        let tagged = Query.tags(ServerSet.sessionTagPrefix + name)
        guard let first = try view.events(tagged.limit(1)).first,
            let last = try view.events(tagged.backward().limit(1)).first
        else { return nil }
        self.view = view
        self.name = name
        after = try view.cascade(holding: first.position).lowerBound - 1
        through = try view.cascade(holding: last.position).upperBound
        holdsAllStreams = false
    }

    /// All that concerns the servers from the start of a named session, or else from `position`, to the view's end.
    init(_ view: LogView, named name: String?, orAfter position: Int) throws {
        let named = try name.flatMap { try LogExcerpt(view, named: $0) }
        self.view = view
        self.name = name
        after = try named?.after ?? min(max(position, view.firstPosition - 1), view.position)
        through = view.position
        holdsAllStreams = false
    }

    /// Leaves out what cannot concern the servers.
    func narrowedToServers() -> LogExcerpt {
        var excerpt = self
        excerpt.holdsAllStreams = false
        return excerpt
    }

    /// A session that can be written out: it has the servers' states at both ends, and its count of events.
    ///
    /// - Parameters:
    ///   - atStart: Sees the servers as the session finds them.
    ///   - atEnd: Gets the servers as the session leaves them, once their states have been taken.
    package func export(
        servers: [any Server], stream: String, atStart: (ServerSet) -> Void = { _ in },
        atEnd: (ServerSet) throws -> Void = { _ in }
    ) throws -> (session: Session, contents: Contents) {
        let set = try ServerSet(servers, stream: stream)
        let fresh = try set.states()
        var projector = Projector(set)
        try projector.catchUp(to: view.upTo(after))
        atStart(set)
        let start = try set.states()
        try projector.catchUp(to: view.upTo(through))

        var excerpt = self
        excerpt.streams = set.streams
        // A server that counts every stream needs them all to reach its final state.
        if set.hearsOtherStreams { excerpt.holdsAllStreams = true }
        var session = try excerpt.session(stream: stream)
        session.header.servers = RecordedServer.list(fresh: fresh, start: start, end: try set.states())
        try atEnd(set)
        let (events, contents) = try excerpt.survey(stream: stream)
        session.header.events = events
        return (session, contents)
    }

    /// A session with no recorded states, so its servers start as they are given.
    package func session(stream: String) throws -> Session {
        var header = SessionHeader(name: name, stream: stream)
        header.unchecked = try view.alteredPositions().filter { $0.lowerBound <= through && $0.upperBound > after }
        // Its events are read when they are asked for.
        try view.holdFiles()
        return Session(header: header) { LogSteps(events(stream: stream, payloads: true)) }
    }

    private func survey(stream: String) throws -> (events: Int, contents: Contents) {
        var source = events(stream: stream, payloads: false)
        var count = 0
        var contents = Contents()
        let ours = self.streams ?? BusStreams(stream, of: [])
        var streams = NameTable()
        while let event = try source.next() {
            count += 1
            if ours.contains(event.streamBytes) {
                contents.concernsServers = true
            } else if let sender = event.sender, contents.otherSenders.count < Contents.streamLimit {
                contents.otherSenders[event.stream, default: []].insert(sender)
            }
            guard !event.role.isFromServer else { continue }
            contents.inputs += 1
            if streams.count < Contents.streamLimit, streams.intern(event.streamBytes) == contents.streams.count {
                contents.streams.append(event.stream)
            }
        }
        return (count, contents)
    }

    private func events(stream: String, payloads: Bool) -> LogEvents {
        let range = Query.all.after(after).through(through)
        guard !holdsAllStreams else { return LogEvents(view.scan(range, payloads: payloads), wanted: nil) }
        let wanted =
            (streams?.queries ?? [.stream(stream)]) + (name.map { [.tags(ServerSet.sessionTagPrefix + $0)] } ?? [])
        return LogEvents(view.scan(range, payloads: payloads), wanted: wanted)
    }
}

/// A scan, event by event.
private struct LogEvents {
    private var scan: Scan
    private var run: EventRun.Iterator?

    /// An event must match one of these. Nil keeps all.
    private let wanted: [Query]?

    init(_ scan: Scan, wanted: [Query]?) {
        self.scan = scan
        self.wanted = wanted
    }

    mutating func next() throws -> RecordedEvent? {
        while true {
            while let event = run?.next() {
                if wanted?.contains(where: { $0.matches(event) }) ?? true { return event }
            }
            run = try scan.next()?.makeIterator()
            if run == nil { return nil }
        }
    }
}

private final class LogSteps: StepSource {
    private var events: LogEvents
    private var assembler = StepAssembler()

    init(_ events: LogEvents) { self.events = events }

    func next() throws -> Step? {
        while let event = try events.next() {
            if let step = assembler.add(event) { return step }
        }
        return assembler.finish()
    }
}

extension LogView {
    /// The positions of the cascade that holds `position`, or just that one.
    fileprivate func cascade(holding position: Int) throws -> ClosedRange<Int> {
        func event(at position: Int) throws -> RecordedEvent? {
            try events(Query.all.after(position - 1).through(position)).first
        }
        guard let held = try event(at: position) else { return position...position }
        let start = position - held.ordinal
        return try start...max(position, start + (event(at: start)?.cascadeCount ?? 0))
    }
}
