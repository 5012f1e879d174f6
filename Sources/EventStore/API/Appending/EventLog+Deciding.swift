extension EventLog {
    /// Reads a projection, lets `decision` choose events, and appends them unless the projection has changed meanwhile.
    ///
    /// ```swift
    /// try await log.decide(on: Seats(course: "42")) { seats in
    ///     guard seats.free > 0 else { throw Refusal.full }
    ///     return [try NewEvent(Course.enrolled(student: "7"), stream: "course-42")]
    /// }
    /// ```
    ///
    /// The projection's `filter` is the consistency boundary. If a matching event arrives first, or an erase or a
    /// retraction does, `decision` runs again on the new state, so it must have no side effects. Its last try, at most the
    /// fourth, runs under the log's lock and cannot conflict.
    @discardableResult
    public func decide<State: Projection>(
        on initial: State, _ decision: @escaping @Sendable (State) throws -> [NewEvent]
    ) async throws -> Receipt {
        try await carryOut(on: initial, tag: nil, decision)
    }

    /// Decides as ``decide(on:_:)`` does, but only once for each `id`, so that a retry is safe.
    ///
    /// If a decision with this id has appended events, `decision` does not run. The receipt then counts those events as
    /// duplicates, and has their position and version. A decision that threw or chose nothing left no trace, and runs
    /// again.
    ///
    /// An id names one decision in the whole log. Its events are tagged `decision:ID`, by which they can be read.
    @discardableResult
    public func decide<State: Projection>(
        on initial: State, id: String, _ decision: @escaping @Sendable (State) throws -> [NewEvent]
    ) async throws -> Receipt {
        guard (1...1000).contains(id.utf8.count) else {
            throw EventStoreError(.invalidInput, "A decision's id has from 1 to 1,000 bytes, not \(id.utf8.count).")
        }
        return try await carryOut(on: initial, tag: Tombstone.decisionTagPrefix + id, decision)
    }

    private func carryOut<State: Projection>(
        on initial: State, tag: String?, _ choose: @escaping @Sendable (State) throws -> [NewEvent]
    ) async throws -> Receipt {
        try store.requireWritable()
        var decision = Decision(warmProjections.projector(for: initial) ?? .forDeciding(on: initial), tag, choose)
        var triesLeft = 3
        while true {
            decision = try await reading { [decision] view in
                var latest = decision
                try latest.catchUp(to: view)
                latest.projector.saveIfDue(through: view)
                return latest
            }
            if let outcome = decision.earlierOutcome { return outcome }
            warmProjections.keep(decision.projector, for: initial)

            let start = ContinuousClock.now
            let events = try decision.events()
            guard !events.isEmpty else { return Receipt(position: decision.projector.position) }
            triesLeft -= 1
            // Where many tasks want the same things, each would lose again and again. One whose closure is too quick to
            // hold the others up takes its last try at once, and they all share one sync.
            let isQuick = start.duration(to: .now) < .milliseconds(1)
            let lastTry = LastTry(onlyInCompany: triesLeft > 0, run: decision.decideAgain(in:))
            do {
                let fallback = triesLeft == 0 || isQuick ? lastTry : nil
                return try await commits.append(
                    request(for: EventBatch(events), if: decision.conditions, orElse: fallback))
            } catch let error as EventStoreError {
                guard case .query = error.conflict, triesLeft > 0 else { throw error }
            }
        }
    }
}

extension Projector {
    fileprivate static func forDeciding<Model>(on initial: Model) -> Self where State == ProjectionFold<Model> {
        var projector = Projector(ProjectionFold(initial))
        projector.replaysShortHistories = true
        return projector
    }
}

/// One call of `decide`, and what it has read so far.
private struct Decision<State: Projection>: Sendable {
    var projector: Projector<ProjectionFold<State>>
    /// Set if a decision with the same id has been made.
    private(set) var earlierOutcome: Receipt?

    private let tag: String?
    private let choose: @Sendable (State) throws -> [NewEvent]

    init(
        _ projector: Projector<ProjectionFold<State>>, _ tag: String?,
        _ choose: @escaping @Sendable (State) throws -> [NewEvent]
    ) {
        self.projector = projector
        self.tag = tag
        self.choose = choose
    }

    /// What must still hold for the events to be appended: nothing that was read has changed.
    var conditions: [Condition] {
        guard let checkpoint = projector.checkpoint else { preconditionFailure("the projector has caught up") }
        return ([projector.fold.filter] + (tag.map { [.tags($0)] } ?? [])).map {
            .noChanges(matching: $0, since: checkpoint)
        }
    }

    mutating func catchUp(to view: LogView) throws {
        if let tag { earlierOutcome = Receipt(repeating: try view.events(.tags(tag))) }
        if earlierOutcome == nil { try projector.catchUp(to: view) }
    }

    /// Decides on the log and on what other callers have staged for the same write.
    func decideAgain(in transaction: Transaction) throws -> LastTry.Outcome {
        var latest = self
        try latest.catchUp(to: transaction.view)
        let staged = tag.flatMap { Receipt(repeating: transaction.stagedEvents(matching: .tags($0))) }
        if let outcome = latest.earlierOutcome ?? staged { return .settled(outcome) }
        for record in transaction.stagedEvents(matching: projector.fold.filter.unordered) {
            try latest.projector.fold.take(record)
        }
        return .append(try EventBatch(latest.events()))
    }

    func events() throws -> [NewEvent] {
        var events = try choose(projector.fold.state)
        if let tag {
            for index in events.indices { events[index].tags.append(tag) }
        }
        return events
    }
}

extension Receipt {
    /// For a call whose events have been appended before. Nil if there are none.
    fileprivate init?(repeating earlier: [RecordedEvent]) {
        guard let last = earlier.last else { return nil }
        self.init(duplicates: earlier.count, position: last.position, version: last.version)
    }
}
