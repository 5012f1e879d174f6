extension EventLog {
    /// Appends one typed event to a stream, and returns once it is on disk.
    ///
    /// With an `id`, a retry is safe at any age: it is counted as a duplicate, whatever `expecting` says.
    @discardableResult
    public func append(
        _ event: some DomainEvent, to stream: String, expecting expectation: ExpectedVersion = .any, id: String? = nil,
        time: Timestamp? = nil, tags: [String] = [], metadata: JSON = [:]
    ) async throws -> Receipt {
        let new = try NewEvent(event, stream: stream, id: id, time: time, tags: tags, metadata: metadata)
        return try await append([new], if: expectation.conditions(on: stream))
    }

    /// Appends typed events to a stream as one commit, and returns once they are on disk.
    @discardableResult
    public func append(
        _ events: [some DomainEvent], to stream: String, expecting expectation: ExpectedVersion = .any
    ) async throws -> Receipt {
        try await append(events.map { try NewEvent($0, stream: stream) }, if: expectation.conditions(on: stream))
    }

    /// Appends events of any streams as one commit, if every condition holds, and returns once they are on disk.
    ///
    /// Concurrent appends share a sync. A task that is already cancelled appends nothing; one that is cancelled
    /// later still gets its answer.
    @discardableResult
    public func append(_ events: [NewEvent], if conditions: [Condition] = []) async throws -> Receipt {
        try Task.checkCancellation()
        return try await commits.append(Store.Request(batch: EventBatch(events), conditions: conditions))
    }

    /// Reads a projection, lets `decision` choose events, and appends them unless the projection has changed meanwhile.
    ///
    /// ```swift
    /// try await log.decide(on: Seats(course: "42")) { seats in
    ///     guard seats.free > 0 else { throw Refusal.full }
    ///     return [try NewEvent(Course.enrolled(student: "7"), stream: "course-42")]
    /// }
    /// ```
    ///
    /// The projection's `filter` is the consistency boundary. If a matching event arrives first, `decision` runs again
    /// on the new state, so it must have no side effects. Its last try runs under the log's lock and cannot conflict.
    @discardableResult
    public func decide<State: Projection>(
        on initial: State, _ decision: @escaping @Sendable (State) throws -> [NewEvent]
    ) async throws -> Receipt {
        var projector = Projector(ProjectionFold(initial))
        for _ in 0..<3 {
            projector = try await caughtUp(projector)
            let events = try decision(projector.fold.state)
            guard !events.isEmpty else { return Receipt(position: projector.position) }
            do {
                return try await append(events, if: [.noEvents(matching: initial.filter, after: projector.position)])
            } catch let error as EventStoreError {
                guard case .query = error.conflict else { throw error }
            }
        }
        return try await offload { [store, projector] in
            try store.transact { transaction in
                var latest = projector
                try latest.catchUp(to: transaction.view)
                let batch = try EventBatch(decision(latest.fold.state))
                return try transaction.append(
                    batch, verdicts: transaction.screen(batch, conditions: [], skippingConflicts: false))
            }
        }
    }
}

extension ExpectedVersion {
    fileprivate func conditions(on stream: String) -> [Condition] { version.map { [.version($0, of: stream)] } ?? [] }
}
