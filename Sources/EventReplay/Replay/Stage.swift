import EventBus
import EventStore

/// Servers in a session's starting states, to play one selection of its steps after another.
struct Stage {
    /// Without the final states and the fatal input, which hold only for the whole session.
    let header: SessionHeader

    /// The servers in their initial states.
    private let given: [any Server]
    private let servers: ServerSet

    /// The inputs that a ``Selection`` may hold only while their work is pending.
    private var outcomes: Set<String> = []

    var streams: BusStreams { servers.streams }

    init(_ original: SessionHeader, servers: [any Server]) throws {
        var header = original
        header.fatalPosition = nil
        for index in header.servers.indices { header.servers[index].ending = nil }
        self.header = header
        given = servers
        self.servers = try ServerSet(header.start(servers).servers.servers, stream: header.stream)
    }

    /// The same stage without the session's starting states.
    func fresh() throws -> Stage {
        let states = try ServerSet(given, stream: header.stream).states()
        var header = header
        header.servers = RecordedServer.list(fresh: states, start: states, end: nil)
        var fresh = try Stage(header, servers: given)
        fresh.outcomes = outcomes
        return fresh
    }

    /// The stage on which to shrink `steps`, or nil if they do not fail at all.
    ///
    /// Servers that have changed may no longer ask for the recorded work. Its outcomes then count as any other inputs.
    func forShrinking(_ steps: [Step], if fails: (Stage) throws -> Bool) rethrows -> Stage? {
        var strict = self
        strict.outcomes = Selection.outcomes(among: steps)
        return try (strict.outcomes.isEmpty ? [self] : [strict, self]).first(where: fails)
    }

    func replayer(selecting steps: [Step], plan: Replayer.Plan) -> Replayer {
        replayer(for: Selection(steps, on: servers, outcomes: outcomes), plan: plan)
    }

    /// Only the newest replayer of a stage may be used.
    func replayer(for steps: any StepSource, plan: Replayer.Plan) -> Replayer {
        servers.reset()
        return Replayer(steps, header: header, servers: servers, plan: plan)
    }

    /// A session of these inputs, with the cascades that the servers give them.
    ///
    /// - Parameter endsFatally: Whether the last input must not be run. The session then ends as a crashed one does.
    func record(_ steps: [Step], endsFatally: Bool) throws -> Session {
        let survived = Session(header: header, steps: endsFatally ? steps.dropLast() : steps)
        var recording = try Rerecording(Replayer(survived, on: given, plan: .init(compares: false)), of: header)
        var played: [Step] = []
        while let turn = try recording.nextTurn() { played.append(turn.played) }
        return try session(of: played, in: recording, endingWith: endsFatally ? steps.last : nil)
    }

    /// - Parameter fatal: An input that has not been run, since it crashes the servers.
    func session(of steps: [Step], in recording: Rerecording, endingWith fatal: Step?) throws -> Session {
        var header = try recording.header(for: given)
        var played = steps
        if let fatal {
            var event = NewEvent(copying: fatal.first)
            if fatal.isBare { event.lineage = .input }
            let position = max(fatal.first.position, (played.last?.last.position ?? 0) + 1)
            let version = (played.flatMap(\.events).last { $0.stream == event.stream }?.version ?? 0) + 1
            let input = RecordedEvent(
                event, position: position, version: max(fatal.first.version, version), recorded: fatal.first.recorded)
            played.append(Step(first: input))
            header.fatalPosition = position
            for index in header.servers.indices { header.servers[index].ending = nil }
        }
        return Session(header: header, steps: played)
    }
}
