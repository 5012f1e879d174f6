import EventBus
import EventStore

extension Session {
    /// The fewest inputs that diverge in the same way, with their cascades as first recorded.
    ///
    /// The last input still gets the very cascade that `servers` gave it in the whole session. An input that only the
    /// recording servers cared about is dropped, so check a fix on the whole session too. Shrinking holds the session
    /// in memory.
    ///
    /// - Throws: `EventStoreError` if no cascade diverges.
    public func shrunk(on servers: [any Server]) throws -> Session { try shrinkDivergence(on: servers).session }

    /// The fewest inputs that make `isFailing` true, with the cascades that `servers` give them.
    ///
    /// ```swift
    /// let small = try session.shrunk(on: [Teller()]) { $0.state(of: Teller.self).cents < 0 }
    /// ```
    ///
    /// `isFailing` is asked after every input, so a fault that later heals is found too. Nothing is compared.
    ///
    /// - Throws: `EventStoreError` if it is never true of the whole session.
    public func shrunk(on servers: [any Server], where isFailing: (Replay) throws -> Bool) throws -> Session {
        let stage = try Stage(header, servers: servers)
        func stepsToFailure(_ steps: [Step]) throws -> Int? {
            let replayer = stage.replayer(for: steps, plan: .init(compares: false))
            return try steps.indices.first { _ in try replayer.nextTurn() != nil && isFailing(replayer.result) }
                .map { $0 + 1 }
        }
        let all = try steps()
        guard let count = try stepsToFailure(all) else {
            throw EventStoreError(.invalidInput, "The condition is never true in this session, so it cannot be shrunk.")
        }
        let kept = try withoutActuallyEscaping(stepsToFailure) { stepsToFailure in
            var shrinker = Shrinker(Array(all.prefix(count)), fails: Stage.trial { try stepsToFailure($0) != nil })
            try shrinker.shrink()
            return shrinker.items
        }
        return try Session(header: stage.header, steps: kept).rerecorded(on: servers)
    }

    package func shrinkDivergence(on servers: [any Server]) throws -> (session: Session, isMinimal: Bool) {
        let (earlier, last, target) = try stepsToDivergence(on: servers)
        let expected = last.played.responses.map(Outline.init)
        func trial(on stage: Stage) -> ([Step]) throws -> Bool {
            Stage.trial { steps in
                let replay = try stage.replayer(for: steps + [last.recorded], plan: .init()).playToEnd()
                return replay.divergence == target && replay.lastCascade.dropFirst().map(Outline.init) == expected
            }
        }
        let stage = try Stage(header, servers: servers)
        var shrinker = Shrinker(earlier, fails: trial(on: stage))
        // Inputs about the same thing share a tag, and are often all that matters.
        let subjects = Set(last.recorded.first.tags.filter { !$0.hasPrefix(ServerSet.sessionTagPrefix) })
        try shrinker.attempt(earlier.filter { !subjects.isDisjoint(with: $0.first.tags) })
        try shrinker.shrink()

        // A file that is kept as a test is better off without a user's earlier data.
        let fresh = try Stage(freshWith: servers, like: header)
        let header = try trial(on: fresh)(shrinker.items) ? fresh.header : stage.header
        return (Session(header: header, steps: shrinker.items + [last.recorded]), shrinker.isMinimal)
    }

    private func stepsToDivergence(on servers: [any Server]) throws -> ([Step], Replayer.Turn, Divergence) {
        let replayer = try Replayer(self, on: servers)
        var earlier: [Step] = []
        while let turn = try replayer.nextTurn() {
            if let divergence = replayer.divergence { return (earlier, turn, divergence) }
            earlier.append(turn.treatment == .rerun ? turn.played : turn.recorded)
        }
        throw EventStoreError(
            .invalidInput,
            replayer.divergence == nil
                ? "The session does not diverge, so there is nothing to shrink."
                : "Only the final state differs, and that was recorded for the whole session, so it cannot be shrunk.")
    }
}

/// What must stay the same of a response while its session shrinks.
private struct Outline: Equatable {
    let type: String
    let data: JSON

    init(_ event: RecordedEvent) { (type, data) = (event.type, event.data) }
}

/// Servers in a session's starting states, to play one selection of its steps after another.
private struct Stage {
    /// Without final states, which hold only for the whole session.
    let header: SessionHeader
    private let servers: ServerSet

    init(_ original: SessionHeader, servers: [any Server]) throws {
        var header = original
        for index in header.servers.indices { header.servers[index].ending = nil }
        self.header = header
        self.servers = try ServerSet(header.start(servers).servers, stream: header.stream)
    }

    init(freshWith servers: [any Server], like original: SessionHeader) throws {
        let states = try ServerSet(servers, stream: original.stream).states()
        var header = original
        header.servers = RecordedServer.list(fresh: states, start: states, end: nil)
        try self.init(header, servers: servers)
    }

    func replayer(for steps: [Step], plan: Replayer.Plan) -> Replayer {
        servers.reset()
        return Replayer(StepList(steps), header: header, servers: servers, plan: plan)
    }

    /// A selection that makes the servers run away shows another fault, not the one being sought.
    static func trial(_ fails: @escaping ([Step]) throws -> Bool) -> ([Step]) throws -> Bool {
        { steps in
            do { return try fails(steps) } catch is RunawayCascade { return false }
        }
    }
}
