import EventStore

/// Keeps a projection's tables equal to a replay of the log.
///
/// It plans each step without a lock, and takes it in one transaction, unless another process has moved the checkpoint
/// meanwhile. Its calls block, and it is for one thread at a time. ``ReadModel`` is its async face.
package final class TableKeeper<Tables: TableProjection> {
    /// What the next transaction does first, before it applies `change` and whatever follows that.
    private struct Step {
        enum Opening {
            case nothing
            /// Make the tables anew, for the events from this position on.
            case build(start: Int)
            /// Take these events out of positional tables, and apply what is left of them.
            case redo([ClosedRange<Int>], pruned: [Change.Erased])
            /// Take everything out of positional tables.
            case clear(start: Int)
            /// Take everything out of positional tables but the rows of pruned events.
            case clearUnpruned
        }

        let opening: Opening
        let change: Change
        let view: LogView
    }

    /// Longer transactions are faster, but others wait for them, and a crash takes them back. So they start short, and
    /// grow while the backlog lasts.
    private static var transactionLengths: ClosedRange<Duration> { .milliseconds(250) ... .seconds(8) }
    private static var longestWaitForReaders: Duration { .seconds(5) }

    private let tables: Tables
    private let positional: (any PositionalTableProjection)?
    private let filter: TypedFilter<Tables.Event>
    private let definition: String
    private let events: String

    private let store: Store
    /// Tables that pruning has passed could never catch up, nor be built again.
    private let hold: PruningHold
    private let connection: Connection
    private let registry: Registry
    private var scrubber: Scrubber

    /// Set once the file has held this program's tables. From then on, it does not take them back from another.
    private var hasClaimed = false

    /// Opens or makes the file at `path`, or else a database in memory.
    package init(_ tables: Tables, of store: Store, at path: String?) throws {
        self.tables = tables
        self.store = store
        hold = store.holdPruning(for: "the read model \(Tables.name)")
        positional = tables as? any PositionalTableProjection
        let given = tables.filter.unordered
        filter = TypedFilter(given)
        definition = [
            "version \(Tables.version)", "filter \(given.fingerprint) \(given.lowerPosition) \(given.upperPosition)",
            "settings \(tables.settings.debugDescription)", Tables.schema,
        ].joined(separator: "\n")
        events = filter.schema.fingerprint
        try store.types.register(filter.schema, reading: store.view())
        if Tables.Event.self != AnyEvent.self { store.types.check(given, of: Tables.name, against: filter.schema) }
        store.types.check(orderOf: tables.filter, of: Tables.name)

        connection = try Connection(path: path, named: path ?? "The database", lockTimeout: store.lockTimeout)
        try connection.useWriteAheadLog()
        // A power cut may take whole transactions back. They take their checkpoint along, and are done again.
        try connection.run(
            script: "pragma synchronous = normal; pragma secure_delete = off; pragma foreign_keys = on; "
                + "pragma cache_size = -65536; pragma journal_size_limit = 67108864")
        registry = try Registry(of: Tables.name, in: connection)
        scrubber = Scrubber(connection, registry: registry)
    }

    /// Applies every commit so far, and leaves no removed text behind. Returns the position reached.
    @discardableResult
    package func catchUp(progress: (_ position: Int, _ end: Int) -> Void = { _, _ in }) throws -> Int {
        let entry = try advance(progress: progress)
        guard try scrubber.scrub(after: entry, within: min(store.lockTimeout, Self.longestWaitForReaders)) else {
            throw scrubber.obstacle
        }
        return entry.checkpoint.position
    }

    /// Runs `body` on the tables as of one commit, which is no older than any acknowledged before this call.
    func read<Result>(_ body: (Database) throws -> Result) throws -> Result {
        while true {
            let reached = try advance()
            scrubber.scrubIfPossible(after: reached, reportingTo: store.diagnostics)
            let result: Result? = try connection.reading {
                // Another process may have begun to build the tables anew.
                guard let entry = try registry.load(), isOurs(entry), entry.removals == reached.removals else {
                    return nil
                }
                return try connection.lend(to: .query, body)
            }
            if let result { return result }
        }
    }

    // MARK: Following the log

    private func advance(progress: (Int, Int) -> Void = { _, _ in }) throws -> Registration {
        let entry = try takeSteps(progress: progress)
        hold.position.withLock { $0 = entry.checkpoint.position }
        return entry
    }

    private func takeSteps(progress: (Int, Int) -> Void) throws -> Registration {
        var (goal, hasStepped, length) = (Int.max, false, Self.transactionLengths.lowerBound)
        while true {
            try Cancellation.check()
            // The view comes second, so that no checkpoint of this history can be ahead of it.
            let (saved, view) = (try registry.load(), try store.view())
            let step = try plan(from: saved, in: view)
            goal = min(goal, view.position)
            if let saved, case .nothing = step.opening, isOurs(saved) {
                hasClaimed = true
                // Writers may be faster than the tables, so it does not chase them.
                let isDone =
                    step.change.checkpoint == saved.checkpoint || hasStepped && saved.checkpoint.position >= goal
                if isDone { return saved }
            }
            do {
                guard let entry = try connection.writing({ try take(step, from: saved, for: length) }) else { continue }
                (hasClaimed, hasStepped) = (true, true)
                if entry.checkpoint.position >= view.position { return entry }
                length = min(length * 4, Self.transactionLengths.upperBound)
                progress(entry.checkpoint.position, goal)
                // Rewriting the file costs least now, while the new tables are small.
                scrubber.scrubIfPossible(after: entry, reportingTo: store.diagnostics)
            } catch let error as EventStoreError where error.kind == .lockTimeout {
                // A process that holds the lock for one transaction after another is doing this work for us.
                guard try registry.load() != saved else { throw error }
            }
        }
    }

    private func isOurs(_ entry: Registration) -> Bool { entry.definition == definition && entry.events == events }

    // MARK: Planning

    private func plan(from saved: Registration?, in view: LogView) throws -> Step {
        guard let saved else { return try rebuilding(nil, in: view, because: "it is new") }
        if !isOurs(saved) {
            guard !hasClaimed else {
                throw EventStoreError(
                    .invalidInput,
                    "\(connection.name): Another program has rebuilt the read model \(Tables.name) with another "
                        + "version, schema or filter. Give each of them its own file.")
            }
            guard saved.definition == definition, try !canRebuild(saved, in: view) else {
                return try rebuilding(saved, in: view, because: "its version, schema, filter or events have changed")
            }
            store.diagnostics.warnOnce(
                "The events of the read model \(Tables.name) have other names or shapes now. Since the log is pruned, "
                    + "its rows stay as they were made.")
        }

        let change = try change(after: saved.checkpoint, in: view)
        if change.startsOver {
            let reason = isOurs(saved) ? "the log has another history now" : "its filter takes in other types now"
            return try rebuilding(saved, in: view, because: reason)
        }
        let removed = try change.removed.filter { try mayHaveRows(at: $0, in: view) }
        let pruned = try change.prunedErasures.filter { erased in
            try erased.includesCascades
                || view.mayHavePruned(erased.stream.map(filter.query.stream) ?? filter.query.tags([erased.tag ?? ""]))
        }
        if removed.isEmpty, pruned.isEmpty { return Step(opening: .nothing, change: change, view: view) }
        if positional != nil { return Step(opening: .redo(removed, pruned: pruned), change: change, view: view) }
        return try rebuilding(saved, in: view, because: "events that may be its own were erased, retracted or lost")
    }

    private func change(after checkpoint: Checkpoint, in view: LogView) throws -> Change {
        do {
            return try view.change(filter.query, after: checkpoint)
        } catch let error as EventStoreError where error.kind == .pruned {
            throw EventStoreError(
                .pruned,
                "\(connection.name): The read model \(Tables.name) is at position \(checkpoint.position), but the log is "
                    + "pruned before position \(try view.firstPosition), so it cannot catch up. Use a new file.")
        }
    }

    private func rebuilding(_ saved: Registration?, in view: LogView, because reason: String) throws -> Step {
        let change = try view.change(filter.query, after: nil)
        guard try registry.checkpoints().allSatisfy({ $0.logID == change.checkpoint.logID }) else {
            throw EventStoreError(
                .invalidInput,
                "\(connection.name) holds tables of another log. Use another file, or move this one away.")
        }
        let first = try view.firstPosition
        let keepsTables = positional != nil && saved.map(isOurs) == true
        guard try canRebuild(saved, in: view) else {
            if let saved, keepsTables, try holdsAny(of: change.events) {
                if try !view.holdsLastAlteration(of: saved.checkpoint) {
                    store.diagnostics.warnOnce(
                        "\(connection.name): The log was restored to before an erase, a retraction or a prune that the "
                            + "read model \(Tables.name) had seen. If that took out rows before position \(first), they "
                            + "stay out, since those events are pruned.")
                }
                return Step(opening: .clearUnpruned, change: change, view: view)
            }
            throw EventStoreError(
                .pruned,
                "\(connection.name): The read model \(Tables.name) has to be built from the start, since \(reason), but "
                    + "the log is pruned before position \(first). The file is unchanged. "
                    + (positional == nil
                        ? "To give up the rows of the earlier events, let its filter begin after position \(first - 1)."
                        : "Keep it for the earlier events, and use a new file from here on."))
        }
        let start = max(first, filter.query.lowerPosition + 1)
        return Step(opening: keepsTables ? .clear(start: start) : .build(start: start), change: change, view: view)
    }

    /// Whether the log still holds all that the tables need. Positional ones need only what they have had so far.
    private func canRebuild(_ saved: Registration?, in view: LogView) throws -> Bool {
        let start = try positional == nil ? 1 : saved?.start ?? view.firstPosition
        return try !view.mayHavePruned(filter.query.after(start - 1))
    }

    /// Two histories that share an event share all before it too.
    private func holdsAny(of events: [RecordedEvent]) throws -> Bool {
        try connection.reading {
            try connection.lend(to: .query) { db in try events.contains { try positional?.holds($0, in: db) == true } }
        }
    }

    /// False only if every event there can still be looked at, and is none of ours.
    private func mayHaveRows(at positions: ClosedRange<Int>, in view: LogView) throws -> Bool {
        let range = Query.all.after(max(positions.lowerBound - 1, filter.query.lowerPosition))
            .through(min(positions.upperBound, filter.query.upperPosition))
        var (scan, count) = (view.scan(range, payloads: false), 0)
        while let run = try scan.next() {
            if run.contains(where: filter.query.matches) { return true }
            count += run.count
        }
        return count < range.upperPosition - range.lowerPosition
    }

    // MARK: Within a transaction

    /// Returns nil if another process has got there first.
    private func take(_ step: Step, from saved: Registration?, for duration: Duration) throws -> Registration? {
        guard try registry.load() == saved else { return nil }
        var entry = try open(step, from: saved)
        entry.events = events
        entry.checkpoint = try connection.lend(to: .handler) { db in try apply(step, for: duration, in: db)
        }
        try registry.save(entry)
        return entry
    }

    private func open(_ step: Step, from saved: Registration?) throws -> Registration {
        if case .build(let start) = step.opening {
            return Registration(
                definition: definition, events: events,
                objects: try registry.replace(saved?.objects ?? [], byRunning: Tables.schema), start: start,
                checkpoint: step.change.checkpoint, removals: saved.map { $0.removals + 1 } ?? 0,
                scrubbed: saved?.scrubbed ?? 0)
        }
        guard var entry = saved else { preconditionFailure("a new read model is built") }
        switch step.opening {
        case .nothing, .build: return entry
        case .clear(let start):
            try remove(1...max(1, entry.checkpoint.position))
            entry.start = start
        case .clearUnpruned:
            let (first, missed) = (try step.view.firstPosition, try step.view.removalsOfPrunedEvents())
            for positions in missed.retracted + [first...max(first, entry.checkpoint.position)] {
                try remove(positions)
            }
            for (target, end) in missed.erased { try erase(target, before: end) }
        case .redo(let ranges, let pruned):
            let first = try step.view.firstPosition
            for erased in pruned { try erase(erased, before: first) }
            for positions in ranges {
                try remove(positions)
                let last = min(positions.upperBound, entry.checkpoint.position)
                try applyAgain(filter.query.after(max(positions.lowerBound, first) - 1).through(last), from: step.view)
            }
        }
        entry.removals += 1
        return entry
    }

    private func remove(_ positions: ClosedRange<Int>) throws {
        try removing(at: positions.lowerBound) { try $0.remove(positions, in: $1) }
    }

    private func erase(_ erased: Change.Erased, before end: Int) throws {
        try removing(at: end - 1) { try $0.erase(erased, before: end, in: $1) }
    }

    private func removing(at position: Int, _ body: (any PositionalTableProjection, Database) throws -> Void) throws {
        guard let positional else { preconditionFailure("other tables are built anew") }
        do {
            try connection.lend(to: .handler) { try body(positional, $0) }
        } catch {
            throw Tables.failure(error, in: "the removal", at: position)
        }
    }

    private func applyAgain(_ query: Query, from view: LogView) throws {
        try connection.lend(to: .handler) { db in
            try view.forEach(query) { try DecodedEvents([$0], through: filter).apply(to: tables, in: db) }
        }
    }

    /// Applies one change after another, while a second core reads and decodes the next. All come from one view, so
    /// only the first can tell of a removal.
    private func apply(_ step: Step, for duration: Duration, in db: Database) throws -> Checkpoint {
        let deadline = ContinuousClock.now + duration
        let ahead = WorkAhead<DecodedChange>()
        var current = try DecodedChange(step.change, through: filter)
        var spent: DecodedEvents<Tables.Event>?
        while !current.isLast, .now < deadline {
            try Cancellation.check()
            ahead.add { [filter, spent, checkpoint = current.checkpoint, view = step.view] in
                // Freeing values on the thread that made them spares both threads the allocator's lock.
                spent?.discard()
                return try DecodedChange(view.change(filter.query, after: checkpoint), through: filter)
            }
            try current.events.apply(to: tables, in: db)
            guard let next = try ahead.next() else { preconditionFailure("it has just been added") }
            spent = exchange(&current, with: next).events
        }
        try current.events.apply(to: tables, in: db)
        return current.checkpoint
    }

    private struct DecodedChange {
        let events: DecodedEvents<Tables.Event>
        let checkpoint: Checkpoint
        let isLast: Bool

        init(_ change: Change, through filter: TypedFilter<Tables.Event>) throws {
            events = try DecodedEvents(change.events, through: filter)
            checkpoint = change.checkpoint
            isLast = change.isCaughtUp
        }
    }
}
