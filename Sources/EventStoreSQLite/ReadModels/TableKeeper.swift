import EventStore

/// Keeps a projection's tables equal to a replay of the log.
///
/// It plans each step without a lock, and takes it in one transaction, unless another process has moved the checkpoint
/// meanwhile. Its calls block, and it is for one thread at a time. ``ReadModel`` is its async face.
package final class TableKeeper<Tables: TableProjection> {
    /// Longer transactions are faster, but others wait for them, and a crash takes them back. So they start short, and
    /// grow while the backlog lasts.
    private static var transactionLengths: ClosedRange<Duration> { .milliseconds(250) ... .seconds(8) }
    private static var longestWaitForReaders: Duration { .seconds(5) }

    private let tables: Tables
    private let filter: TypedFilter<Tables.Event>

    private let store: Store
    /// Tables that pruning has passed could never catch up, nor be built again.
    private let tracker: ReadModelTracker
    private let connection: Connection
    private let registry: Registry
    private let schema: FileSchema
    private var planner: TablePlanner<Tables>
    private var scrubber: Scrubber
    /// The count of removals at which this build was last found to need no check.
    private var checkedAfter: Int?
    /// Whether events of its filter waited in a replica's outbox when it last looked.
    private var hasWaitingEvents = false
    /// How far the tables had got when they were last read.
    private(set) var lastReadPosition = 0

    /// Opens or makes the file at `path`, or else a database in memory.
    package init(_ tables: Tables, of store: Store, at path: String?) throws {
        self.tables = tables
        self.store = store
        let given = tables.filter
        filter = TypedFilter(given)
        try store.read { [filter] in try store.types.register(filter.schema, reading: $0) }
        if Tables.Event.self != AnyEvent.self { store.types.check(given, of: Tables.name, against: filter.schema) }
        try given.requireUnordered(asFilterOf: Tables.name)

        let abilities = try ScratchTables(tables).abilities()

        connection = try Connection(path: path, named: path ?? "The database", lockTimeout: store.lockTimeout)
        try connection.useWriteAheadLog()
        // A power cut may take whole transactions back. They take their checkpoint along, and are done again.
        try connection.run(
            script: "pragma synchronous = normal; pragma secure_delete = off; pragma foreign_keys = on; "
                + "pragma cache_size = -65536; pragma journal_size_limit = 67108864")
        // A large sort would otherwise put rows in a temporary file.
        if store.isEncrypted, path == nil { try connection.run(script: "pragma temp_store = memory") }
        registry = try Registry(of: Tables.name, in: connection)
        schema = FileSchema(of: Tables.name, in: connection, diagnostics: store.diagnostics)
        scrubber = Scrubber(connection, registry: registry, diagnostics: store.diagnostics)

        // Commits lie in the write-ahead log until SQLite has synced them into the file itself. It keeps no lock on that
        // log, so it is safe to open.
        let file = connection.resolvedPath
        tracker = ReadModelTracker(
            named: Tables.name, at: file, taking: filter.query, abilities: abilities,
            seeds: try tables.seeds.map { try $0.kept.name }, among: store.dependants
        ) {
            try file.flatMap { file in try unlessMissing { try PosixFileSystem().open(file + "-wal", for: .reading) } }?
                .sync()
        }
        planner = TablePlanner(
            tables, abilities: abilities, in: connection, registry: registry, schema: schema, tracker: tracker,
            diagnostics: store.diagnostics
        )
    }

    /// Applies every commit so far, and leaves no removed text behind. Returns the position reached.
    @discardableResult
    package func catchUp(progress: (_ position: Int, _ end: Int) -> Void = { _, _ in }) throws -> Int {
        let entry = try advance(progress: progress)
        defer {
            note(entry)
            settle()
        }
        guard try scrubber.scrub(after: entry, within: min(store.lockTimeout, Self.longestWaitForReaders)) else {
            throw scrubber.obstacle
        }
        return entry.checkpoint.position
    }

    /// Syncs the tables and lets pruning pass what they have had, without waiting for that to happen by itself.
    func settle() { tracker.saveIfPossible() }

    /// Runs `body` on the tables as of one commit, which is no older than any acknowledged before this call.
    func read<Result>(_ body: (Database) throws -> Result) throws -> Result {
        while true {
            let reached = try advance()
            scrubber.scrubIfPossible(after: reached)
            note(reached)
            // Another process may have begun to build the tables anew.
            func entry() throws -> Registration? {
                try registry.load().flatMap { planner.isOurs($0) && $0.removals == reached.removals ? $0 : nil }
            }
            let result: Result? =
                if hasWaitingEvents {
                    try store.read { view in try withWaitingEvents(of: view, after: entry, body) }
                } else {
                    try connection.reading {
                        guard let entry = try entry() else { return nil }
                        lastReadPosition = entry.checkpoint.position
                        return try connection.lend(to: .query, body)
                    }
                }
            if let result { return result }
        }
    }

    /// The file holds only confirmed events, since a sync may change the others. So those are applied for one read, and taken back.
    /// Nil if the tables do not end where the waiting events begin.
    private func withWaitingEvents<Result>(
        of view: LogView, after entry: () throws -> Registration?, _ body: (Database) throws -> Result
    )
        throws -> Result?
    {
        let waiting = filter.query.after(view.confirmedPosition)
        try view.requireReadable(waiting, as: filter.schema, by: "The read model \(Tables.name)")
        return try connection.writingInVain {
            guard try entry()?.checkpoint.position == view.confirmedPosition else { return nil }
            try applyAgain(waiting, from: view)
            lastReadPosition = view.position
            return try connection.lend(to: .query, body)
        }
    }

    // MARK: Following the log

    private func note(_ entry: Registration) {
        tracker.note(
            entry.checkpoint, from: planner.isPositional ? entry.start : 1,
            holdingRemovedText: scrubber.isDue(after: entry))
    }

    /// Takes steps until the tables have every commit that was acknowledged before this call.
    private func advance(progress: (Int, Int) -> Void = { _, _ in }) throws -> Registration {
        // Writers may be faster than the tables, so it does not chase them past the end of its first view.
        var goal = Int.max
        var hasStepped = false
        var length = Self.transactionLengths.lowerBound
        while true {
            try Cancellation.check()
            try connection.requireFileInPlace()
            try checkBuildIfNew()
            let saved = try registry.load()
            let reached: (entry: Registration, isDone: Bool)?
            do {
                reached = try store.read { whole in
                    let view = whole.confirmed
                    hasWaitingEvents =
                        try whole.position > view.position
                        && whole.hasEvent(matching: filter.query.after(view.position))
                    let step = try planner.plan(from: saved, in: view)
                    try view.requireReadable(
                        filter.query.after(step.startsOver ? 0 : saved?.checkpoint.position ?? 0), as: filter.schema,
                        by: "The read model \(Tables.name)")
                    goal = min(goal, view.position)
                    if let saved, case .nothing = step.opening, planner.isOurs(saved),
                        step.change.checkpoint == saved.checkpoint || hasStepped && saved.checkpoint.position >= goal
                    {
                        return (saved, true)
                    }
                    return try commit(step, from: saved, for: length).map {
                        ($0, $0.checkpoint.position >= view.position)
                    }
                }
            } catch let error as EventStoreError where error.kind == .lockTimeout {
                // A process that holds the lock for one transaction after another is doing this work for us.
                guard try registry.load() != saved else { throw error }
                continue
            } catch  where error.isFlawOfRules {
                store.diagnostics.attempt("Clearing removed text") { try saved.map(emptyIfStale) }
                throw error
            }
            guard let (entry, isDone) = reached else { continue }
            if !exchange(&planner.hasClaimed, with: true) { SeedCheck.enrol(tables, in: store) }
            if isDone { return entry }

            hasStepped = true
            length = min(length * 4, Self.transactionLengths.upperBound)
            progress(entry.checkpoint.position, goal)
            // Rewriting the file costs least now, while the new tables are small.
            scrubber.scrubIfPossible(after: entry)
            note(entry)
        }
    }

    /// Nobody can see into `apply`. So a build that the file does not know makes the tables again, and compares the rows.
    private func checkBuildIfNew() throws {
        guard !Tables.trustsVersion, let known = try registry.load(), known.removals != checkedAfter else { return }
        guard planner.isOurs(known), try !registry.lists(build: store.build),
            try schema.missing(of: known.objects) == nil
        else {
            checkedAfter = known.removals
            return
        }
        let selections = try ScratchTables(tables).selections()
        let (entry, stored) = try connection.reading {
            (try registry.load() ?? known, try? selections.map { try connection.digest(ofRows: $0.sql) })
        }
        // Tables that cannot be made again have to be trusted.
        let agrees: Bool? = try store.read { whole in
            let view = whole.confirmed
            let cut = try view.firstPosition - 1
            guard entry.checkpoint.position >= cut, try planner.canRebuild(entry, in: view) else { return nil }
            let isSeeded = try view.mayHavePruned(filter.query) && planner.isSeedable(in: view)
            let scratch = try ScratchTables(tables)
            do {
                try scratch.fill(through: view.upTo(entry.checkpoint.position), seededAt: isSeeded ? cut : nil)
                return try scratch.digests() == stored
            } catch  where error is TableProjectionError || (error as? EventStoreError)?.kind == .invalidInput {
                // If it is no fault of the scratch file, the rebuild meets it too.
                return false
            }
        }
        checkedAfter = entry.removals
        if agrees == false { planner.disagreesAfter = entry.removals }
        guard agrees == true else { return }
        try connection.writing {
            if try registry.load()?.removals == entry.removals { try registry.add(build: store.build, isAlone: false) }
        }
    }

    /// Tables that cannot take a removal in would keep its text for good. They answer no query, so their rows go.
    private func emptyIfStale(_ saved: Registration) throws {
        let emptied: Registration? = try store.read { whole in
            let view = whole.confirmed
            guard try planner.shouldEmpty(saved, in: view) else { return nil }
            let step = TableStep(
                opening: .build(start: 0), change: try view.change(.all.through(0), after: nil), view: view)
            _ = try tracker.startOver(in: view)
            return try connection.writing {
                guard try registry.load() == saved else { return nil }
                var entry = try open(step, from: saved)
                entry.checkpoint = saved.checkpoint
                try registry.save(entry)
                return entry
            }
        }
        guard let emptied else { return }
        scrubber.scrubIfPossible(after: emptied)
        tracker.note(holdingRemovedText: scrubber.isDue(after: emptied))
        settle()
    }

    /// Returns nil if another process has got there first.
    private func commit(_ step: TableStep, from saved: Registration?, for duration: Duration) throws -> Registration? {
        // Tables that start over need the log from its beginning, so pruning is held back before they do.
        let undo = step.startsOver ? try tracker.startOver(in: step.view) : {}
        do {
            return try connection.writing { try take(step, from: saved, for: duration) }
        } catch {
            undo()
            throw error
        }
    }

    // MARK: Within a transaction

    private func take(_ step: TableStep, from saved: Registration?, for duration: Duration) throws -> Registration? {
        guard try registry.load() == saved else { return nil }
        var entry = try open(step, from: saved)
        if step.startsOver {
            let isKnown = try saved.map(planner.isOurs) == true && registry.lists(build: store.build)
            try registry.add(build: store.build, isAlone: !isKnown)
        }
        entry.definition = planner.definition
        entry.events = planner.events
        entry.checkpoint = try connection.lend(to: .handler) { try apply(step, for: duration, in: $0) }
        try registry.save(entry)
        return entry
    }

    private func open(_ step: TableStep, from saved: Registration?) throws -> Registration {
        func build(from start: Int) throws -> Registration {
            Registration(
                definition: planner.definition, events: planner.events,
                objects: try schema.replace(saved, byRunning: Tables.schema), start: start,
                checkpoint: step.change.checkpoint, removals: saved.map { $0.removals + 1 } ?? 0,
                scrubbed: saved?.scrubbed ?? 0)
        }
        if case .build(let start) = step.opening { return try build(from: start) }
        if case .seed = step.opening {
            let entry = try build(from: 1)
            let cut = try step.view.upTo(step.view.firstPosition - 1)
            try connection.lend(to: .handler) { try tables.plantSeeds(at: cut, in: $0) }
            return entry
        }
        guard var entry = saved else { preconditionFailure("a new read model is built") }
        if case .nothing = step.opening { return entry }
        try schema.sparingOthers(than: entry.objects) { try removeRows(for: step, of: &entry) }
        entry.removals += 1
        return entry
    }

    private func removeRows(for step: TableStep, of entry: inout Registration) throws {
        switch step.opening {
        case .nothing, .build, .seed: break
        case .clear(let start):
            try remove(1...max(1, entry.checkpoint.position))
            entry.start = start
        case .clearUnpruned:
            let first = try step.view.firstPosition
            try remove(first...max(first, entry.checkpoint.position))
            for (missed, end) in try step.view.removalsOfPrunedEvents() {
                try missed.removed.forEach(remove)
                try mendPrunedRows(before: end, erasing: missed.prunedErasures, forgetting: missed.forgotten)
            }
        case .redo(let ranges, let pruned, let forgotten):
            let first = try step.view.firstPosition
            try mendPrunedRows(before: first, erasing: pruned, forgetting: forgotten)
            for positions in ranges {
                try remove(positions)
                let last = min(positions.upperBound, entry.checkpoint.position)
                try applyAgain(filter.query.after(max(positions.lowerBound, first) - 1).through(last), from: step.view)
            }
        }
    }

    private func remove(_ positions: ClosedRange<Int>) throws {
        try removing(at: positions.lowerBound) { try tables.remove(positions, in: $0) }
    }

    private func mendPrunedRows(before end: Int, erasing erasures: [Change.Erased], forgetting subjects: [String])
        throws
    {
        try removing(at: end - 1) { db in
            for erased in erasures { try tables.erase(erased, before: end, in: db) }
            guard filter.schema.mayHoldPersonalValues else { return }
            for subject in subjects { try tables.forget(subject, before: end, in: db) }
        }
    }

    private func removing(at position: Int, _ body: (Database) throws -> Void) throws {
        do {
            try connection.lend(to: .handler, body)
        } catch {
            throw Tables.failure(error, in: "the removal", at: position)
        }
    }

    private func applyAgain(_ query: Query, from view: LogView) throws {
        try connection.lend(to: .handler) { db in
            var scan = view.scan(query)
            while let run = try scan.next() { try DecodedEvents(Array(run), through: filter).apply(to: tables, in: db) }
        }
    }

    /// Applies one change after another, while a second core reads and decodes the next. All come from one view, so
    /// only the first can tell of a removal.
    private func apply(_ step: TableStep, for duration: Duration, in db: Database) throws -> Checkpoint {
        let deadline = ContinuousClock.now + duration
        let ahead = WorkAhead<DecodedChange>()
        var current = try DecodedChange(step.change, through: filter)
        var spent: DecodedEvents<Tables.Event>?
        while !current.isLast, .now < deadline {
            try Cancellation.check()
            ahead.add { [filter, spent, checkpoint = current.checkpoint, view = step.view] in
                // Freeing values on the thread that made them spares both threads the allocator's lock.
                spent?.discard()
                return try DecodedChange(
                    view.change(filter.query, after: checkpoint, repeatingBlanked: false), through: filter)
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

extension Error {
    /// Whether a read model's own code, or its version, cannot cope with the log. Trying again would not help.
    fileprivate var isFlawOfRules: Bool {
        self is TableProjectionError
            || [.invalidInput, .undecodable, .pruned].contains((self as? EventStoreError)?.kind)
    }
}
