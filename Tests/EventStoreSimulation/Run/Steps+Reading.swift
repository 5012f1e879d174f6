import EventStore

extension Simulation {
    /// Takes a view, and reads at least as much of it as the model has not seen.
    @discardableResult func read(_ store: Store, after start: Int = .max, as program: Program) throws -> LogView {
        try answer(from: store, after: start, as: program) { view, _ in view }
    }

    /// The same, and then `body`. Both run again if an alteration overtakes them.
    private func answer<Answer>(
        from store: Store, after start: Int = .max, as program: Program,
        _ body: (LogView, Model.Moment) throws -> Answer
    ) throws -> Answer {
        let moment = model.now
        let failuresBefore = program.failureCount
        var tries = 0
        return try store.read { view in
            tries += 1
            if tries == 2 { tally.count(.repeatedRead) }
            let owed = owed(moment, to: program, whoseFailuresWere: failuresBefore)
            try read(view, after: start, at: owed)
            program.cached = Model.Moment(tick: owed.tick, end: max(program.cached.end, view.position), cut: owed.cut)
            return try body(view, owed)
        }
    }

    func read(_ view: LogView, after wanted: Int, at moment: Model.Moment, mayEndWithinCommit: Bool = false) throws {
        let start = min(wanted, model.readThrough)
        let found = try running.surviving(view.events(.all.after(start)))
        log("read through \(view.position)")
        try model.learn(found, after: start, in: view, at: moment, mayEndWithinCommit: mayEndWithinCommit)
    }

    /// What a read that began at `moment` must show. A cache that fails to catch up owes only what it has shown before.
    func owed(_ moment: Model.Moment, to program: Program, whoseFailuresWere failuresBefore: Int) -> Model.Moment {
        isShared && program.failureCount > failuresBefore ? program.cached : moment
    }

    func version(of stream: String, in view: LogView, as program: Program) throws -> Int {
        let version = try program.surviving(view.version(of: stream))
        try require(
            model.versions(of: stream, through: view.position).contains(version), "\(stream) is not at \(version)")
        return version
    }

    func query(_ store: Store, as program: Program) throws {
        let selection = Selection.random(&dice)
        let isBackward = dice.oneIn(3)
        try answer(from: store, as: program) { view, moment in
            let found = try program.surviving(view.events(isBackward ? selection.query.backward() : selection.query))
            try model.check(isBackward ? found.reversed() : found, are: selection, in: view, at: moment)
            try model.checkOneMoment(
                found.filter { !$0.isErased }.map(\.position), of: selection, among: view.positions)
        }
    }

    /// Reads streams again and again, which has copies of them made and then used.
    func reread(_ store: Store, as program: Program) throws {
        for _ in 0..<dice.within(2...6) {
            let selection = Selection.stream(dice.pick(Selection.streams))
            try answer(from: store, as: program) { view, moment in
                var scan = view.scan(selection.query)
                var found: [RecordedEvent] = []
                while let run = try program.surviving(scan.next()) {
                    found += run
                    if run.isCopied { tally.count(.copiedRead) }
                }
                try model.check(found, are: selection, in: view, at: moment)
            }
        }
    }

    /// Hands events out run by run, while others go on. It may fail only if a prune has taken the events that are next.
    func stream(_ store: Store, as program: Program) throws {
        let selection = Selection.random(&dice)
        let (end, moment) = try answer(from: store, as: program) { ($0.position, $1) }
        let feed = Feed(selection.query.through(end), of: store, follows: false)
        var found: [RecordedEvent] = []
        while let run = try program.surviving(feed.next()) { found += run }
        let first = try found.first?.position ?? read(store, as: program).firstPosition
        try model.check(found, are: selection, among: first..<max(first, end + 1), at: moment)
    }

    func project(_ store: Store, as program: Program) throws {
        try answer(from: store, as: program) { view, moment in
            let isStarting = program.projector.position == 0
            try program.surviving(program.projector.catchUp(to: view))
            let state = program.projector.fold.state
            try model.check(state, of: .all, through: view.position, at: moment)
            // A state outlasts a prune, but only the events that are left can show what an erase has taken.
            try model.checkOneMoment(
                state.positions, of: .all, among: view.positions.clamped(to: model.highestCut + 1..<Int.max))
            if isStarting, try view.firstPosition > 1 { tally.count(.baseState) }
        }
        program.projector.saveIfDue(in: store)
    }

    func projectEntity(_ store: Store, as program: Program) throws {
        let stream = dice.pick(Account.streams)
        try answer(from: store, as: program) { view, moment in
            let secrets = try program.surviving(view.state(of: Account(stream: stream))).secrets
            try model.check(secrets, of: .stream(stream), through: view.position, at: moment)
            if try secrets.positions.first ?? .max < view.firstPosition { tally.count(.entityState) }
        }
    }

    /// A copy that is kept from the change feed alone must equal the log, and keep what has been pruned from it.
    func mirror(_ store: Store, as program: Program) throws {
        let selection = program.mirror.selection
        let tracker = program.syncedMirror == nil ? nil : program.tracker(on: store)
        try answer(from: store, as: program) { view, moment in
            let first = try view.firstPosition
            guard program.mirror.checkpoint?.position ?? first >= first - 1 else {
                try require(tracker == nil || mayHavePassedReadModels, "a prune has passed a read model")
                let change = try program.surviving(try? view.change(selection.query, after: program.mirror.checkpoint))
                program.mirror = Mirror(of: selection)
                return try require(change?.startsOver ?? true, "a checkpoint that pruning has passed was taken")
            }
            let change = try program.surviving(view.change(selection.query, after: program.mirror.checkpoint))
            let original = try program.surviving(view.events(selection.query)).filter { !$0.isErased }
            if change.startsOver || program.mirror.checkpoint == nil {
                let failuresBefore = program.failureCount
                _ = try program.surviving(tracker?.startOver(in: view))
                // No lock keeps out another machine's prune, which may have read the list already.
                let mayBeLate = isShared && (overlaps > 0 || model.highestCut >= first)
                if program.failureCount > failuresBefore || mayBeLate { mayHavePassedReadModels = true }
            }
            try take(change, from: view, as: program, at: moment)
            tracker?.note(change.checkpoint, holdingRemovedText: false)
            let copied = program.mirror.events.map(\.position).filter { $0 >= first }
            let differences = Set(copied).symmetricDifference(original.map(\.position))
            // What a repair loses reaches a copy only once it has finished.
            try require(
                differences.isEmpty || model.isDamaged, "a copy differs from the log at \(differences.sorted())")
        }
        if dice.oneIn(2) { tracker?.saveIfPossible() }
    }

    private func take(_ change: Change, from view: LogView, as program: Program, at moment: Model.Moment) throws {
        // A power cut may take a store that has had no commit, and the next one is another log.
        let mayStartOver = model.wasEverDamaged || program.mirror.checkpoint?.position == 0
        try require(!change.startsOver || mayStartOver, "a copy must start over without cause")
        try require(change.isCaughtUp && change.checkpoint.position == view.position, "a change stops short")
        let kept = Set((program.mirror.events + change.events.filter { !$0.isErased }).map(\.position)).count
        program.mirror.take(change, firstPosition: try view.firstPosition)
        let copy = program.mirror
        if !change.startsOver, copy.events.count < kept { tally.count(.mirroredRemoval) }
        try model.check(
            copy.secrets, of: copy.selection, from: copy.first, through: view.position,
            lossesFrom: model.highestCut + 1,
            at: moment)
    }

    func analyse(_ store: Store, as program: Program) throws {
        try answer(from: store, as: program) { view, moment in
            let secrets = try program.surviving(Secrets(fromCachesOf: view))
            try model.check(secrets, of: .all, from: view.firstPosition, through: view.position, at: moment)
            try model.checkOneMoment(secrets.positions, of: .all, among: view.positions)
        }
    }

    func consume(_ store: Store, as program: Program) throws {
        let position = try program.surviving(store.cursor(named: program.name))?.position ?? 0
        // A consumer that a prune has passed goes on from the cut.
        let mayBeCut = model.possibleCuts.contains(position) && program.possibleCursors.contains { $0 < position }
        try require(program.possibleCursors.contains(position) || mayBeCut, "a cursor has moved to \(position)")
        let end = try read(store, after: position, as: program).position
        program.possibleCursors.append(end)
        try program.surviving(store.save(Cursor(position: end, filter: ""), named: program.name))
        (program.possibleCursors, program.hasSavedCursor) = ([end], true)
    }
}

extension LogView {
    /// Those that have not been pruned.
    var positions: Range<Int> {
        get throws { try min(firstPosition, position + 1)..<position + 1 }
    }
}
