import EventBus
import EventStore

extension Session {
    /// The same inputs with the cascades that `servers` give now. Use it when a divergence was intended.
    public func rerecorded(on servers: [any Server]) throws -> Session {
        try rerecorded(on: servers, plan: Replayer.Plan())
    }

    /// The header comes before the events and tells of their end, so this plays them once now and once for each use.
    package func rerecorded(on servers: [any Server], plan: Replayer.Plan) throws -> Session {
        let plan = Replayer.Plan(compares: false, through: plan.through, skipped: plan.skipped)
        var recording = try Rerecording(Replayer(self, on: servers, plan: plan), of: header)
        while try recording.nextTurn() != nil {}
        return Session(header: try recording.header(for: servers)) { try PlayedSteps(self, on: servers, plan: plan) }
    }
}

/// Works out the header of a new recording while a replayer plays its steps.
struct Rerecording {
    private let replayer: Replayer
    private let start: [ServerState]
    private var renewed: SessionHeader

    /// - Parameter replayer: It has not begun.
    init(_ replayer: Replayer, of old: SessionHeader) throws {
        self.replayer = replayer
        start = try replayer.servers.states()
        renewed = SessionHeader(name: old.name, stream: old.stream)
    }

    mutating func nextTurn() throws -> Replayer.Turn? {
        guard let turn = try replayer.nextTurn() else { return nil }
        let step = turn.recorded
        if turn.treatment == .applied, step.first.role == .input && step.hasErasedEvent || step.first.role.isFromServer
        {
            renewed.unchecked.append(step.first.position...max(step.first.position, step.last.position))
        }
        return turn
    }

    /// - Parameter servers: In their initial states.
    func header(for servers: [any Server]) throws -> SessionHeader {
        var header = renewed
        let fresh = try ServerSet(servers, stream: header.stream).states()
        header.servers = RecordedServer.list(fresh: fresh, start: start, end: try replayer.servers.states())
        header.events = replayer.result.events
        return header
    }
}

/// A session's steps as servers play them now.
final class PlayedSteps: StepSource {
    private let replayer: Replayer

    init(_ session: Session, on servers: [any Server], plan: Replayer.Plan) throws {
        replayer = try Replayer(session, on: servers, plan: plan)
    }

    func next() throws -> Step? {
        while let turn = try replayer.nextTurn() {
            if turn.treatment != .skipped { return turn.played }
        }
        return nil
    }
}
