extension EventLog {
    /// Appends one typed event to a stream, and returns once it is on disk.
    ///
    /// With an `id`, a retry is safe at any age: it is counted as a duplicate, whatever `expecting` says.
    @discardableResult
    public func append(
        _ event: some DomainEvent, to stream: String, expecting expectation: ExpectedVersion = .any, id: String? = nil,
        time: Timestamp? = nil, tags: [String] = [], metadata: JSON = [:]
    ) async throws -> Receipt {
        let batch = EventBatch()
        try batch.append(NewEvent(event, stream: stream, id: id, time: time, tags: tags, metadata: metadata))
        return try await commits.append(request(for: batch, if: expectation.conditions(on: stream)))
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
        let batch = try EventBatch(events)
        let widened = conditions.map { $0.widened(by: batch.schemas) }
        for query in widened.compactMap(\.query) { store.types.check(untyped: query) }
        return try await commits.append(request(for: batch, if: widened))
    }

    /// Throws if the batch may not join the queue.
    func request(for batch: EventBatch, if conditions: [Condition], orElse lastTry: LastTry? = nil) throws
        -> AppendRequest
    {
        try Task.checkCancellation()
        try store.requireWritable()
        batch.schemas.forEach(store.types.register)
        return AppendRequest(batch: batch, conditions: conditions, lastTry: lastTry)
    }
}

extension ExpectedVersion {
    fileprivate func conditions(on stream: String) -> [Condition] { condition(stream).map { [$0] } ?? [] }
}
