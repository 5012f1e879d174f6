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
        return try Session(header: rerecord(on: servers, plan: plan) { _ in }) {
            try PlayedSteps(self, on: servers, plan: plan)
        }
    }

    /// Gives `take` each turn, and returns the new recording's header.
    func rerecord(on servers: [any Server], plan: Replayer.Plan, take: (Replayer.Turn) -> Void) throws -> SessionHeader
    {
        let replayer = try Replayer(self, on: servers, plan: plan)
        let start = try replayer.servers.states()
        var renewed = SessionHeader(name: header.name, stream: header.stream)
        while let turn = try replayer.nextTurn() {
            take(turn)
            let step = turn.recorded
            if turn.treatment == .applied,
                step.first.role == .input && step.hasErasedEvent || step.first.role.isFromServer
            {
                renewed.unchecked.append(step.first.position...max(step.first.position, step.last.position))
            }
        }
        let fresh = try ServerSet(servers, stream: header.stream).states()
        renewed.servers = RecordedServer.list(fresh: fresh, start: start, end: try replayer.servers.states())
        renewed.events = replayer.result.events
        return renewed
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
