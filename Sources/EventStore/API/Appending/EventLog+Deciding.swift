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
    ///
    /// From its first decision on, the projection is one of the log's ``dependants()``.
    ///
    /// - Parameter id: Makes a retry safe. It names one decision in the whole log, whose events are tagged `decision:ID`. If
    ///   that has appended events, `decision` does not run. The receipt then counts those events as duplicates, and has their
    ///   position and version. A decision that threw or chose nothing left no trace, and runs again.
    @discardableResult
    public func decide<State: Projection>(
        on initial: State, id: String? = nil, _ decision: @escaping @Sendable (State) throws -> [NewEvent]
    ) async throws -> Receipt {
        try await carryOut(on: OneState(initial, among: warmProjections), id: id, decision)
    }

    /// Decides on two projections at once, such as an item and the member who wants it. Neither may have changed.
    @discardableResult
    public func decide<First: Projection, Second: Projection>(
        on first: First, and second: Second, id: String? = nil,
        _ decision: @escaping @Sendable (First, Second) throws -> [NewEvent]
    ) async throws -> Receipt {
        let both = try TwoStates(
            first: OneState(first, among: warmProjections), second: OneState(second, among: warmProjections))
        return try await carryOut(on: both, id: id) { try decision($0.0, $0.1) }
    }

    private func carryOut<Grounds: DecisionGrounds>(
        on grounds: Grounds, id: String?, _ choose: @escaping @Sendable (Grounds.Value) throws -> [NewEvent]
    ) async throws -> Receipt {
        if let count = id?.utf8.count, !(1...1000).contains(count) {
            throw EventStoreError(.invalidInput, "A decision's id has from 1 to 1,000 bytes, not \(count).")
        }
        try store.requireWritable()
        var decision = Decision(grounds: grounds, tag: id.map { Tombstone.decisionTagPrefix + $0 }, choose: choose)
        var triesLeft = 3
        while true {
            decision = try await reading { [decision, store] view in
                var latest = decision
                try latest.catchUp(to: view)
                latest.grounds.settle(through: view, among: store.dependants)
                return latest
            }
            if let outcome = decision.earlierOutcome { return outcome }
            decision.grounds.keepWarm(among: warmProjections)

            let start = ContinuousClock.now
            let events = try decision.events()
            guard !events.isEmpty else { return Receipt(position: decision.grounds.checkpoint?.position ?? 0) }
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

/// One call of `decide`, and what it has read so far.
private struct Decision<Grounds: DecisionGrounds>: Sendable {
    var grounds: Grounds
    let tag: String?
    let choose: @Sendable (Grounds.Value) throws -> [NewEvent]
    /// Set if a decision with the same id has been made.
    var earlierOutcome: Receipt?

    /// What must still hold for the events to be appended: nothing that was read has changed.
    var conditions: [Condition] {
        guard let checkpoint = grounds.checkpoint else { preconditionFailure("the projectors have caught up") }
        return (grounds.filters + (tag.map { [.tags($0)] } ?? [])).map { .noChanges(matching: $0, since: checkpoint) }
    }

    mutating func catchUp(to view: LogView) throws {
        if let tag { earlierOutcome = Receipt(repeating: try view.events(.tags(tag))) }
        if earlierOutcome == nil { try grounds.catchUp(to: view) }
    }

    /// Decides on the log and on what other callers have staged for the same write.
    func decideAgain(in transaction: Transaction) throws -> LastTry.Outcome {
        var latest = self
        try latest.catchUp(to: transaction.view)
        let staged = tag.flatMap { Receipt(repeating: transaction.stagedEvents(matching: .tags($0))) }
        if let outcome = latest.earlierOutcome ?? staged { return .settled(outcome) }
        try latest.grounds.take(stagedIn: transaction)
        return .append(try EventBatch(latest.events()))
    }

    func events() throws -> [NewEvent] {
        var events = try choose(grounds.value)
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
