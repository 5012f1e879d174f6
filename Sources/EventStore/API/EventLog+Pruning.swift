extension EventLog {
    /// Removes the oldest events. The others keep their positions, and streams their versions. Writers wait meanwhile.
    ///
    /// ```swift
    /// try await log.prune(.before(.now - .seconds(30 * 86_400)), keeping: [KeptState(Balances())])
    /// ```
    ///
    /// It stops short of a consumer, a timer or an effect that still needs an event.
    ///
    /// - Parameters:
    ///   - kept: The projections that are to outlive their events. Those of the log's retention, and the servers of
    ///     each bus that was opened on this handle, are kept too. Any other projection of pruned events throws.
    ///   - force: Goes past whatever still needs the events, and drops the base states that it cannot bring up to date.
    ///   - archive: A folder for a store of its own, to which the events are copied first. It can be used again.
    /// - Throws: `.stillNeeded` if an earlier base state, or a bus's cascades, would be lost. `.unsupportedFormat` if
    ///   the log needs ``upgrade()``.
    @discardableResult public func prune(
        _ limit: PruneLimit, keeping kept: [KeptState] = [], force: Bool = false, archivingTo archive: String? = nil
    ) async throws -> Pruning {
        var request = PruneRequest(limit, keeping: kept)
        (request.isForced, request.archive) = (force, archive)
        return try await Executor.runCancellably { [store, request] in try store.prune(request) }
    }

    /// Removes events from every file as if they had never come, to take back a bad load. Writers wait meanwhile.
    ///
    /// Their ids are free again. Their positions and versions are never used again. It refuses to split a cascade.
    @discardableResult
    public func retract(_ positions: ClosedRange<Int>, progress: ProgressHandler? = nil) async throws -> Retraction {
        try await Executor.runCancellably { [store] in
            Retraction(retracted: try store.retract(positions, progress: { progress?($0) }))
        }
    }

    /// Turns on the newest format in a log that an earlier version made. That version can then no longer open it.
    ///
    /// No event, position or cursor changes. A log that has the newest format stays as it is.
    public func upgrade() async throws { try await Executor.run { [store] in _ = try store.upgrade() } }

    /// Erases a stream's events, and takes what they left in base states out of those.
    ///
    /// A plain erase is refused if some of the events have been pruned and a base state may hold their content.
    @discardableResult
    public func erase(stream: String, includingCascades: Bool = false, amending amendments: [Amendment]) async throws
        -> Erasure
    {
        try await erase(.stream(stream), includingCascades: includingCascades, amending: amendments, progress: nil)
    }

    /// Erases the events with a tag, and takes what they left in base states out of those.
    @discardableResult
    public func erase(tag: String, includingCascades: Bool = false, amending amendments: [Amendment]) async throws
        -> Erasure
    {
        try await erase(.tag(tag), includingCascades: includingCascades, amending: amendments, progress: nil)
    }
}

extension KeptState {
    /// Keeps a projection, which is given in its initial state.
    public init<State: Projection>(_ initial: State) {
        self.init(bus: nil) { view in
            [try view.state(of: initial).baseState(from: initial, in: ProjectionFold(initial).scope, at: view)]
        }
    }
}

extension Amendment {
    /// `edit` may do nothing, if the state holds none of the content.
    public init<State: Projection>(_ type: State.Type, _ edit: @escaping @Sendable (inout State) -> Void) {
        self.init { base in
            guard base.owner.name == State.baseName(onBus: base.owner.bus) else { return false }
            guard base.owner.version == State.version, base.shape == State.optionalProperties else {
                throw EventStoreError(
                    .pruned,
                    "The base state of \(State.name) is of another version. Nothing was erased. To bring it up to date, "
                        + "keep it in a prune through the last pruned position, which removes no event.")
            }
            var state = try base.state.bytes.withUnsafeBytes { try StateCoding.decode(State.self, from: $0) }
            edit(&state)
            base.state = try StateCoding.encodeFaithfully(state)
            return true
        }
    }
}
