import EventStore

extension EventLog {
    /// Appends the events in some files: JSON Lines, JSON arrays, tables with a header, or CloudEvents.
    ///
    /// ```swift
    /// let report = try await log.load(files: ["march.jsonl"])
    /// report.warnings.forEach { print($0) }
    /// ```
    ///
    /// The files are read as streams, off the cooperative pool. They make one commit, so after an error or a
    /// cancellation nothing is written. With ``LoadOptions/batchSize``, earlier batches stay.
    ///
    /// - Parameters:
    ///   - paths: Files or named pipes. `-` is stdin.
    ///   - options: How rows become events.
    ///   - onCommit: Hears the report so far after each commit, on the thread that loads.
    /// - Throws: `EventStoreError` of kind `.invalidInput` for bad input, with the file and the line.
    @discardableResult
    public func load(
        files paths: [String], options: LoadOptions = LoadOptions(), onCommit: (@Sendable (LoadReport) -> Void)? = nil
    ) async throws -> LoadReport {
        try await load(.files(paths), options: options, onCommit: onCommit)
    }

    /// Appends the events in bytes that are in memory already, such as an upload. Messages call them `name`.
    @discardableResult
    public func load(bytes: some Sequence<UInt8>, name: String, options: LoadOptions = LoadOptions()) async throws
        -> LoadReport
    {
        try await load(.bytes(Array(bytes), name: name), options: options, onCommit: nil)
    }

    private func load(_ input: Load.Input, options: LoadOptions, onCommit: (@Sendable (LoadReport) -> Void)?)
        async throws -> LoadReport
    {
        try await lendingCancellationCheck { [store] checkCancellation in
            do {
                var options = options
                options.raisedVersions = store.types.upcasts.raisedVersions
                let load = try Load(input, options: options)
                load.checkCancellation = checkCancellation
                try load.run { batch in
                    try load.commit(batch, to: store)
                    onCommit?(load.report)
                }
                return load.report
            } catch let problem as InputProblem {
                throw problem.storeError
            }
        }
    }

    /// Lends `work` a check that throws once the task is cancelled, or the call is over.
    private func lendingCancellationCheck<Result: Sendable>(
        _ work: @escaping @Sendable (@escaping @Sendable () throws -> Void) throws -> Result
    ) async throws -> Result {
        try Task.checkCancellation()
        let isOver = Guarded(false)
        defer { isOver.withLock { $0 = true } }
        return try await withTaskCancellationHandler {
            try await Executor.run { try work { if isOver.withLock({ $0 }) { throw CancellationError() } } }
        } onCancel: {
            isOver.withLock { $0 = true }
        }
    }
}
