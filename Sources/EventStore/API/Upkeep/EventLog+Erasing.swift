extension EventLog {
    /// Blanks every ``Personal`` value about a subject, in every file of the log. Writers wait meanwhile.
    ///
    /// It reaches events, base states, caches, kept inputs, and the read models that are open on this handle. The events
    /// still apply, so no state changes but for those values. Until the subject is readmitted, any later value about it is
    /// blanked as it is committed. Once it has begun to change files, cancelling does not stop it.
    ///
    /// If a read model's own code then fails, or its version is too old for the log, its tables are emptied. Its
    /// queries throw until it can be built again.
    ///
    /// - Parameter dryRun: Changes nothing, and tells what it would do now.
    /// - Throws: `.stillNeeded` if it would leave a read model unable to answer.
    @discardableResult
    public func forget(_ subject: String, dryRun: Bool = false, progress: ProgressHandler? = nil) async throws
        -> Erasure
    {
        let erasure = try await Executor.runCancellably { [store] in
            try store.forget(subject, isPreview: dryRun) { progress?($0) }
        }
        return dryRun ? erasure : await passOn(erasure)
    }

    /// Says that a forgotten subject has returned, so that new values about it are stored. The old ones stay gone.
    ///
    /// - Returns: False if the log had not forgotten it.
    @discardableResult public func readmit(_ subject: String) async throws -> Bool {
        try await Executor.runCancellably { [store] in try store.readmit(subject) }
    }

    /// Whether the log has forgotten a subject, and has not readmitted it since.
    public func hasForgotten(_ subject: String) async throws -> Bool {
        try await reading { try $0.hasForgotten(subject) }
    }

    /// Removes the data and metadata of some events from every file of the log. Writers wait meanwhile.
    ///
    /// Name a stream, a tag or a position. The events keep their type, stream, id, times and tags, and projections skip
    /// them, so this changes what happened. To remove only a person's details, use ``forget(_:dryRun:progress:)``. Once it
    /// has begun to change files, cancelling does not stop it.
    ///
    /// - Parameters:
    ///   - fields: Sets only these values to null, such as `data.card.number`. The events then still apply.
    ///   - types: The Swift types that must still decode without those fields, if this handle has not yet used them.
    ///   - includingCascades: Whether to take the whole of each bus cascade that has one of the events. If it is nil, an erase
    ///     that would split a cascade is refused.
    ///   - amendments: Take what pruned events left out of the base states. An erase that needs one is refused without it.
    ///   - dryRun: Changes nothing, and tells what it would do now.
    /// - Throws: `.stillNeeded` if it would leave a read model unable to answer.
    @discardableResult public func erase(
        stream: String? = nil, tag: String? = nil, position: Int? = nil, fields: [String]? = nil,
        readAs types: [any DomainEvent.Type] = [], includingCascades: Bool? = nil,
        amending amendments: [Amendment] = [],
        dryRun: Bool = false, progress: ProgressHandler? = nil
    ) async throws -> Erasure {
        let targets = [stream.map(EraseTarget.stream), tag.map(EraseTarget.tag), position.map { .positions($0...$0) }]
            .compactMap(\.self)
        guard targets.count == 1 else {
            throw EventStoreError(.invalidInput, "An erase needs just one of a stream, a tag and a position.")
        }
        guard fields?.isEmpty != true else {
            throw EventStoreError(.invalidInput, "The list of fields is empty. To erase whole events, pass nil.")
        }
        var request = EraseRequest(targets[0], takingCascades: includingCascades)
        request.fields = fields ?? []
        request.amendments = amendments
        request.schemas = types.map { $0.anySchema }
        let erasure = try await Executor.runCancellably { [store, request] in
            try store.erase(request, isPreview: dryRun, progress: { progress?($0) })
        }
        guard !dryRun else { return erasure }
        if let others = erasure.othersReached {
            store.report(Diagnostic(.warning, "The erase took whole cascades, and so also erased events of \(others)."))
        }
        return await passOn(erasure)
    }

    /// Has this handle's read models take a removal in, and warns of the copies that are left.
    private func passOn(_ given: Erasure) async -> Erasure {
        var erasure = given
        warmProjections.removeAll()
        let companions = store.companions.all
        // The log has changed, so this goes on even if the task is cancelled.
        for companion in companions { await Task { await companion.catchUpWithLog() }.value }
        if !companions.isEmpty {
            let left = try? await Executor.run { [store] in try store.read(store.dependants.copiesOfRemovedText) }
            erasure.copies = left ?? erasure.copies
        }
        for path in erasure.copies {
            store.report(Diagnostic(.warning, "\(path) may hold the erased text until its read model has caught up."))
        }
        return erasure
    }
}

extension Amendment {
    /// `edit` may do nothing, if the state holds none of the content. For entities, it is called with each one's state.
    public init<State: Projection>(_ type: State.Type, _ edit: @escaping @Sendable (inout State) -> Void) {
        self.init { base in
            guard base.owner.name == State.baseName(onBus: base.owner.bus) else { return nil }
            guard base.owner.version == State.version, base.shape == State.optionalProperties else {
                let advice =
                    base.owner.version > State.version
                    ? "Erase from the newer program."
                    : "To bring it up to date, keep it in a prune through the last pruned position, which removes no event."
                throw EventStoreError(
                    .pruned, "The base state of \(State.name) is of another version. Nothing was erased. \(advice)")
            }
            return { stored in
                var state = try stored.bytes.withUnsafeBytes { try StateCoding.decode(State.self, from: $0) }
                edit(&state)
                return try StateCoding.encodeFaithfully(state)
            }
        }
    }
}
