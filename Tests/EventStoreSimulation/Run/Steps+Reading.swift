import EventStore

extension Simulation {
    /// Takes a view, and reads at least as much of it as the model has not seen.
    @discardableResult func read(_ store: Store, after start: Int = .max, as program: Program) throws -> LogView {
        let (moment, failuresBefore) = (model.now, program.failureCount)
        let view = try store.view()
        try read(view, after: start, at: owed(moment, to: program, whoseFailuresWere: failuresBefore))
        program.cachedThrough = max(program.cachedThrough, view.position)
        return view
    }

    func read(_ view: LogView, after wanted: Int, at moment: Model.Moment, mayEndWithinCommit: Bool = false) throws {
        let start = min(wanted, model.readThrough)
        let found = try running.surviving(view.events(.all.after(start)))
        log("read through \(view.position)")
        try model.learn(found, after: start, in: view, at: moment, mayEndWithinCommit: mayEndWithinCommit)
    }

    /// What a read that began at `moment` must show. A cache that fails to catch up owes only what it has shown before.
    func owed(_ moment: Model.Moment, to program: Program, whoseFailuresWere failuresBefore: Int) -> Model.Moment {
        guard isShared, program.failureCount > failuresBefore else { return moment }
        return Model.Moment(tick: moment.tick, end: program.cachedThrough, cut: moment.cut)
    }

    func version(of stream: String, in view: LogView, as program: Program) throws -> Int {
        let version = try program.surviving(view.version(of: stream))
        try require(
            model.versions(of: stream, through: view.position).contains(version), "\(stream) is not at \(version)")
        return version
    }

    func query(_ store: Store, as program: Program) throws {
        let (moment, selection, isBackward) = (model.now, Selection.random(&dice), dice.oneIn(3))
        let view = try read(store, as: program)
        let found = try program.surviving(view.events(isBackward ? selection.query.backward() : selection.query))
        try model.check(isBackward ? found.reversed() : found, are: selection, in: view, at: moment)
    }

    func project(_ store: Store, as program: Program) throws {
        let moment = model.now
        let view = try read(store, as: program)
        let isStarting = program.projector.position == 0
        try program.surviving(program.projector.catchUp(to: view))
        try model.check(program.projector.fold.state, of: .all, through: view.position, at: moment)
        if isStarting, try view.firstPosition > 1 { tally.count(.baseState) }
        program.projector.saveIfDue(in: store)
    }

    /// A copy that is kept from the change feed alone must equal the log, and keep what has been pruned from it.
    func mirror(_ store: Store, as program: Program) throws {
        let (moment, overlapsBefore) = (model.now, overlaps)
        let view = try read(store, as: program)
        let (first, selection) = (try view.firstPosition, program.mirror.selection)
        guard program.mirror.checkpoint?.position ?? first >= first - 1 else {
            defer { program.mirror = Mirror(of: selection) }
            let change = try program.surviving(try? view.change(selection.query, after: program.mirror.checkpoint))
            return try require(change?.startsOver ?? true, "a checkpoint that pruning has passed was taken")
        }
        let change = try program.surviving(view.change(selection.query, after: program.mirror.checkpoint))
        // A power cut may take a store that has had no commit, and the next one is another log.
        let mayStartOver = model.wasEverDamaged || program.mirror.checkpoint?.position == 0
        try require(!change.startsOver || mayStartOver, "a copy must start over without cause")
        try require(change.isCaughtUp && change.checkpoint.position == view.position, "a change stops short")
        let kept = program.mirror.events.count + change.events.count { !$0.isErased }
        program.mirror.take(change, firstPosition: first)
        let copy = program.mirror
        if !change.startsOver, copy.events.count < kept { tally.count(.mirroredRemoval) }
        try model.check(
            copy.secrets, of: selection, from: copy.first, through: view.position, lossesFrom: model.highestCut + 1,
            at: moment)

        let original = try program.surviving(view.events(selection.query)).filter { !$0.isErased }
        guard !view.epoch.isUnfinished, overlaps == overlapsBefore else { return }
        let differences = Set(copy.events.map(\.position).filter { $0 >= first }).symmetricDifference(
            original.map(\.position))
        try require(differences.isEmpty, "a copy differs from the log at positions \(differences.sorted())")
    }

    func analyse(_ store: Store, as program: Program) throws {
        let moment = model.now
        let view = try read(store, as: program)
        let secrets = try program.surviving(Secrets(fromColumnsOf: view))
        try model.check(secrets, of: .all, from: view.firstPosition, through: view.position, at: moment)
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
