extension EventLog {
    /// Removes the oldest events. The others keep their positions, and streams their versions. Writers wait meanwhile.
    ///
    /// ```swift
    /// try await log.prune(.before(.now - .seconds(30 * 86_400)), keeping: [KeptState(Balances())])
    /// ```
    ///
    /// It asks the log's ``dependants()``, and stops short of a consumer, a read model, a timer or an effect that still
    /// needs an event.
    ///
    /// - Parameters:
    ///   - kept: The projections that are to outlive their events. Those of the log's retention are kept too. So are this
    ///     handle's buses, the seeds of its read models, and the entities that it has decided on. Any other projection of pruned events throws.
    ///   - force: Goes past whatever still needs the events, and drops the base states that it cannot bring up to date.
    ///   - archive: A folder for a store of its own, to which the events are copied first. It can be used again.
    ///   - forgettingNames: Keeps no tombstones, of these events or earlier ones. A condition or a projection that reaches
    ///     past the cut is then the error `.pruned`, and a stream with no event left starts again at version 1.
    ///   - stoppingShort: If false, whatever would make it stop short is the error `.stillNeeded`.
    ///   - dryRun: Changes nothing, and tells what it would do now.
    /// - Throws: `.stillNeeded` if it would leave a bus, a projection or a read model unable to answer. `.cannotFit` for a size that
    ///   no cut can meet.
    @discardableResult public func prune(
        _ limit: PruneLimit, keeping kept: [KeptState] = [], force: Bool = false, archivingTo archive: String? = nil,
        forgettingNames: Bool = false, stoppingShort: Bool = true, dryRun: Bool = false
    ) async throws -> Pruning {
        var request = PruneRequest(limit, keeping: kept)
        request.isForced = force
        request.archive = archive
        request.forgetsNames = forgettingNames
        request.stopsShort = stoppingShort
        return try await Executor.runCancellably { [store, request] in try store.prune(request, isPreview: dryRun) }
    }

    /// Removes events from every file as if they had never come, to take back a bad load. Writers wait meanwhile.
    ///
    /// Their ids are free again. Their positions and versions are never used again. It refuses to split a cascade, and to
    /// take the outcome of an effect without its request.
    ///
    /// - Parameters:
    ///   - dryRun: Changes nothing, and tells what it would do now.
    ///   - check: Sees the log just before, while no writer can change it, and refuses by throwing.
    @discardableResult public func retract(
        _ positions: ClosedRange<Int>, dryRun: Bool = false, progress: ProgressHandler? = nil,
        check: @escaping @Sendable (LogView) throws -> Void = { _ in }
    ) async throws -> Retraction {
        try await Executor.runCancellably { [store] in
            Retraction(
                retracted: try store.retract(positions, isPreview: dryRun, progress: { progress?($0) }, check: check))
        }
    }

    /// Turns on the newest format in a log of format 1, as its first write would. No event, position or cursor changes.
    ///
    /// - Returns: False if the log had that format already.
    @discardableResult public func upgrade() async throws -> Bool {
        try await Executor.run { [store] in try store.upgrade() }
    }
}
