import EventStore

/// What the next transaction does first, before it applies `change` and whatever follows that.
struct TableStep {
    enum Opening {
        case nothing
        /// Make the tables anew, for the events from this position on.
        case build(start: Int)
        /// Make the tables anew, with the rows of the pruned events from their seeds.
        case seed
        /// Take these events out of positional tables, and apply what is left of them.
        case redo([ClosedRange<Int>], pruned: [Change.Erased], forgotten: [String])
        /// Take everything out of positional tables.
        case clear(start: Int)
        /// Take everything out of positional tables but the rows of pruned events.
        case clearUnpruned
    }

    let opening: Opening
    let change: Change
    let view: LogView

    /// Whether the tables go back to the first event that the log has.
    var startsOver: Bool {
        switch opening {
        case .build, .seed, .clear, .clearUnpruned: true
        case .nothing, .redo: false
        }
    }
}

/// Works out the next step for a read model's tables, from what their file says and from a view. It changes nothing.
struct TablePlanner<Tables: TableProjection> {
    /// The version, the filter, the settings and the schema. Rows that were made with others are of no use.
    let definition: String
    /// The names and shapes of the events.
    let events: String
    /// Set once the file has held this program's tables. From then on, it does not take them back from another.
    var hasClaimed = false
    /// Set once a check has found that this build's rules give other rows, to the count of removals that the tables then had.
    var disagreesAfter: Int?

    private let tables: Tables
    private let abilities: ReadModelAbilities
    private let filter: TypedFilter<Tables.Event>
    private let connection: Connection
    private let registry: Registry
    private let schema: FileSchema
    private let tracker: ReadModelTracker
    private let diagnostics: Diagnostics

    init(
        _ tables: Tables, abilities: ReadModelAbilities, in connection: Connection, registry: Registry,
        schema: FileSchema, tracker: ReadModelTracker,
        diagnostics: Diagnostics
    ) {
        let given = tables.filter
        self.tables = tables
        self.abilities = abilities
        filter = TypedFilter(given)
        definition = [
            "version \(Tables.version)", "filter \(given.fingerprint) \(given.lowerPosition) \(given.upperPosition)",
            "settings \(tables.settings.debugDescription)", Tables.schema,
        ].joined(separator: "\n")
        events = filter.schema.fingerprint
        self.connection = connection
        self.registry = registry
        self.schema = schema
        self.tracker = tracker
        self.diagnostics = diagnostics
    }

    func isOurs(_ entry: Registration) -> Bool { entry.definition == definition && entry.isOf(events: events) }

    func plan(from saved: Registration?, in view: LogView) throws -> TableStep {
        guard let saved else { return try rebuilding(nil, in: view, because: "it is new") }
        if isOurs(saved), saved.isEmptied { return try rebuilding(saved, in: view, because: "it has been emptied") }
        if isOurs(saved), let lost = try schema.missing(of: saved.objects) {
            return try rebuilding(
                saved, in: view, because: "its \(lost.type) \(lost.name.debugDescription) has been dropped")
        }
        if !isOurs(saved) {
            try requireUnclaimed()
            guard saved.definition == definition, try !canRebuild(saved, in: view) else {
                return try rebuilding(saved, in: view, because: "its version, schema, filter or events have changed")
            }
            diagnostics.warnOnce(
                "The events of the read model \(Tables.name) have other names or shapes now. Since the log is pruned, "
                    + "its rows stay as they were made.")
        }

        guard let change = try change(after: saved.checkpoint, in: view) else {
            return try rebuilding(saved, in: view, because: "the log has been pruned past it")
        }
        if change.startsOver {
            let reason =
                isOurs(saved)
                ? "the log has been restored, or no longer records all that has happened since its last run"
                : "its filter takes in other types now"
            return try rebuilding(saved, in: view, because: reason)
        }
        let removed = try change.removed.filter { try mayHaveRows(at: $0, in: view) }
        let pruned = try change.prunedErasures.filter { erased in
            try erased.includesCascades
                || view.mayHavePruned(erased.stream.map(filter.query.stream) ?? filter.query.tags([erased.tag ?? ""]))
        }
        let forgotten =
            try filter.schema.mayHoldPersonalValues && view.mayHavePruned(filter.query) ? change.forgotten : []
        let hasRemovals = !removed.isEmpty || !pruned.isEmpty || !forgotten.isEmpty
        if disagreesAfter == saved.removals {
            if !hasRemovals { try requireUnclaimed() }
            return try rebuilding(saved, in: view, because: "this build's rules give other rows")
        }
        guard hasRemovals else { return TableStep(opening: .nothing, change: change, view: view) }
        let mendsPrunedRows = canMend(pruned, forgotten)
        guard isPositional, try mendsPrunedRows || !view.mayHavePruned(filter.query.after(saved.start - 1)) else {
            return try rebuilding(saved, in: view, because: "events that may be its own were erased, retracted or lost")
        }
        let opening = TableStep.Opening.redo(
            removed, pruned: mendsPrunedRows ? pruned : [], forgotten: mendsPrunedRows ? forgotten : [])
        return TableStep(opening: opening, change: change, view: view)
    }

    var isPositional: Bool { abilities.contains(.removesByPosition) }

    private func requireUnclaimed() throws {
        guard hasClaimed else { return }
        throw EventStoreError(
            .invalidInput,
            "\(connection.name): Another program has rebuilt the read model \(Tables.name) with another version, schema, "
                + "filter or rules. Give each of them its own file.")
    }

    /// Nil if pruning has passed the tables, and they can start over.
    private func change(after checkpoint: Checkpoint, in view: LogView) throws -> Change? {
        do {
            return try view.change(
                filter.query, after: tracker.resumption(of: checkpoint, in: view), repeatingBlanked: false)
        } catch let error as EventStoreError where error.kind == .pruned {
            if try Tables.mayStartAfterPruning || isSeedable(in: view) { return nil }
            throw EventStoreError(
                .pruned,
                "\(connection.name): The read model \(Tables.name) is at position \(checkpoint.position), but the log is "
                    + "pruned before position \(try view.firstPosition), so it cannot catch up. Use a new file.")
        }
    }

    private func rebuilding(_ saved: Registration?, in view: LogView, because reason: String) throws -> TableStep {
        let change = try view.change(filter.query, after: nil)
        guard try registry.checkpoints().allSatisfy({ try tracker.mayBeOfThisLog($0, in: view) }) else {
            throw EventStoreError(
                .invalidInput,
                "\(connection.name) holds tables of another log. Use another file, or move this one away.")
        }
        let first = try view.firstPosition
        // Tables that can be emptied stay, with whatever a user has added to them.
        let keepsTables =
            try isPositional
            && saved.map { try $0.schema == Tables.schema && schema.missing(of: $0.objects) == nil } == true
        let start = max(first, filter.query.lowerPosition + 1)
        let anew = TableStep(
            opening: keepsTables ? .clear(start: start) : .build(start: start), change: change, view: view)
        guard try view.mayHavePruned(filter.query) else { return anew }
        if try isSeedable(in: view) { return TableStep(opening: .seed, change: change, view: view) }
        if try tables.seeds.isEmpty && hasAllEvents(for: saved, in: view) { return anew }
        if let saved, keepsTables, isOurs(saved), try holdsAny(of: change.events),
            try view.removalsOfPrunedEvents().allSatisfy({ canMend($0.removal.prunedErasures, $0.removal.forgotten) })
        {
            if try !view.holdsLastAlteration(of: saved.checkpoint) {
                diagnostics.warnOnce(
                    "\(connection.name): The log was restored to before an erase, a retraction or a prune that the "
                        + "read model \(Tables.name) had seen. If that took out rows before position \(first), they "
                        + "stay out, since those events are pruned.")
            }
            return TableStep(opening: .clearUnpruned, change: change, view: view)
        }
        if Tables.mayStartAfterPruning { return anew }
        let advice =
            try tables.flawOfSeeds(in: view)?.message
            ?? (isPositional
                ? "Keep it for the earlier events, and use a new file from here on."
                : "To do without the rows of the earlier events, set its `mayStartAfterPruning`.")
        throw EventStoreError(
            .pruned,
            "\(connection.name): The read model \(Tables.name) has to be built from the start, since \(reason), but the log "
                + "is pruned before position \(first). \(saved?.isEmptied == true ? "" : "The file is unchanged. ")\(advice)"
        )
    }

    private func canMend(_ pruned: [Change.Erased], _ forgotten: [String]) -> Bool {
        (pruned.isEmpty || abilities.contains(.erasesPrunedEvents))
            && (forgotten.isEmpty || abilities.contains(.forgetsPrunedValues))
    }

    /// Whether all the rows that the tables have could be made again.
    func canRebuild(_ saved: Registration, in view: LogView) throws -> Bool {
        try hasAllEvents(for: saved, in: view) || isSeedable(in: view)
    }

    /// Whether tables that have failed to go on may hold removed text, and lose nothing for good if they are emptied.
    func shouldEmpty(_ saved: Registration, in view: LogView) throws -> Bool {
        guard isOurs(saved), !saved.isEmptied, try view.hasRemovals(since: saved.checkpoint) else { return false }
        if case .nothing? = try? plan(from: saved, in: view).opening { return false }
        return try hasAllEvents(for: saved, in: view) || tracker.isSeeded(in: view)
    }

    func isSeedable(in view: LogView) throws -> Bool {
        try !tables.seeds.isEmpty && tables.flawOfSeeds(in: view) == nil
    }

    /// Whether the log still holds all that the tables need. Some need only what they have had so far.
    private func hasAllEvents(for saved: Registration?, in view: LogView) throws -> Bool {
        let ownStart = try saved.flatMap { $0.isEmptied ? nil : $0.start } ?? view.firstPosition
        let start = isPositional || Tables.mayStartAfterPruning ? ownStart : 1
        return try !view.mayHavePruned(filter.query.after(start - 1))
    }

    /// Two histories that share an event share all before it too.
    private func holdsAny(of events: [RecordedEvent]) throws -> Bool {
        try connection.reading {
            try connection.lend(to: .query) { db in try events.contains { try tables.holds($0, in: db) } }
        }
    }

    /// False only if every event there can still be looked at, and is none of ours.
    private func mayHaveRows(at positions: ClosedRange<Int>, in view: LogView) throws -> Bool {
        let range = Query.all.after(max(positions.lowerBound - 1, filter.query.lowerPosition))
            .through(min(positions.upperBound, filter.query.upperPosition))
        var scan = view.scan(range, payloads: false)
        var count = 0
        while let run = try scan.next() {
            if run.contains(where: filter.query.matches) { return true }
            count += run.count
        }
        return count < range.upperPosition - range.lowerPosition
    }
}
