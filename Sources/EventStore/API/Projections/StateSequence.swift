extension EventLog {
    /// The projection after every event so far, from its snapshot and the events since.
    public func state<State: Projection>(of initial: State) async throws -> State {
        try await reading { try $0.state(of: initial) }
    }

    /// The projection after the event at `position`.
    public func state<State: Projection>(of initial: State, at position: Int) async throws -> State {
        try await reading { try $0.upTo(position).state(of: initial) }
    }

    /// The projection after every event that had been recorded by `time`: what the log knew then.
    ///
    /// To go by when events happened instead, give the projection a filter with `until`.
    public func state<State: Projection>(of initial: State, at time: Timestamp) async throws -> State {
        try await reading { [store] in try $0.upTo($0.position(at: time, now: store.now)).state(of: initial) }
    }

    /// The projection as it is now, and again after commits that concern it, until the task is cancelled.
    ///
    /// A slow reader skips to the latest state, and never sees part of a commit.
    public func states<State: Projection>(of initial: State) -> StateSequence<State> {
        StateSequence(log: self, initial: initial)
    }

    func caughtUp<State>(_ given: Projector<ProjectionFold<State>>) async throws -> Projector<ProjectionFold<State>> {
        try await reading { view in
            var projector = given
            try projector.catchUp(to: view)
            projector.saveIfDue(through: view)
            return projector
        }
    }
}

extension LogView {
    /// The projection after every event in this view, from its snapshot and the events since.
    public func state<State: Projection>(of initial: State) throws -> State {
        var projector = Projector(ProjectionFold(initial))
        try projector.catchUp(to: self)
        projector.saveIfDue(through: self)
        return projector.fold.state
    }
}

/// The successive states of a projection.
public struct StateSequence<State: Projection>: AsyncSequence, Sendable {
    fileprivate let log: EventLog
    fileprivate let initial: State

    /// Starts from the present state.
    public func makeAsyncIterator() -> AsyncIterator {
        AsyncIterator(log: log, projector: Projector(ProjectionFold(initial)))
    }

    /// Reads for one task.
    public struct AsyncIterator: AsyncIteratorProtocol {
        private let log: EventLog
        private var projector: Projector<ProjectionFold<State>>
        private let subscription: Subscription

        fileprivate init(log: EventLog, projector: Projector<ProjectionFold<State>>) {
            self.log = log
            self.projector = projector
            subscription = Subscription(to: log.store)
        }

        /// The next state, or nil once the task is cancelled or the log is closed.
        public mutating func next(isolation actor: isolated (any Actor)?) async throws -> State? {
            let before = projector.changeCount
            return try await subscription.first {
                projector = try await log.caughtUp(projector)
                return projector.changeCount != before ? projector.fold.state : nil
            }
        }
    }
}
