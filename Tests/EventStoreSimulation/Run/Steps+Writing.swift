import EventBus
import EventStore

extension Simulation {
    var commitsToRetry: [Int] { retryable.suffix(4).filter { !model.mayHaveRemoved(commit: $0) } }

    func send(_ commit: Int, if conditions: [Condition] = [], as program: Program, to store: Store) throws {
        program.sending = [commit]
        if model.commits[commit].isForBus { return try sendToBus(commit, as: program, on: store) }
        try awaitReceipt(of: commit, as: program) { try store.append(model.batch(of: commit), conditions: conditions) }
    }

    func appendConditionally(as program: Program, to store: Store) throws {
        let view = try read(store, as: program)
        let commit = model.plan(withIDs: false, &disk.dice)
        let stream = model.firstStream(of: commit)
        let current = try version(of: stream, in: view, as: program)
        let expected = current + dice.pick([0, 0, 0, 1])
        model.commits[commit].expectedVersion = expected
        do {
            try send(commit, if: [.version(expected, of: stream)], as: program, to: store)
        } catch let error as EventStoreError where error.kind == .conflict {
            let later = try read(store, as: program)
            try require(
                expected != current || later.position > view.position
                    || later.checkpointInHandle != view.checkpointInHandle || model.isDamaged,
                "a condition that held was refused: \(error)")
        }
    }

    /// A condition on a query passes only if no event has matched, even among those that have been pruned.
    func appendUnlessSeen(as program: Program, to store: Store) throws {
        let view = try read(store, as: program)
        let selection = dice.oneIn(2) ? .tag("rare") : Selection.random(&dice)
        let start = max(view.position - dice.below(dice.pick([3, 20, 200])), 0)
        let commit = model.plan(withIDs: false, &disk.dice)
        do {
            try send(commit, if: [.noEvents(matching: selection.query, after: start)], as: program, to: store)
        } catch let error as EventStoreError where error.kind == .conflict || error.kind == .pruned {
            let later = try read(store, as: program)
            return try require(
                !model.events(of: selection, after: start, through: later.position).isEmpty
                    || error.kind == .pruned && model.mayLackPrologue,
                "no event of \(selection) follows position \(start), but: \(error)")
        }
        try read(store, as: program)
        let before = model.events(of: selection, after: start, through: (model.commits[commit].firstPosition ?? 1) - 1)
        try require(before.allSatisfy(\.mayBeGone), "a condition passed over \(selection) after position \(start)")
    }

    /// Commits that share a sync, as those of overlapping tasks do. Each must see those before it, and fail alone.
    func appendGroup(as program: Program, to store: Store) throws {
        let commits = try planGroup(on: read(store, as: program), as: program)
        program.sending = commits
        let results = store.append(
            group: try commits.map { commit in
                let condition = model.commits[commit].expectedVersion.map {
                    Condition.version($0, of: model.firstStream(of: commit))
                }
                return AppendRequest(batch: try model.batch(of: commit), conditions: condition.map { [$0] } ?? [])
            })
        var (receipts, refusals, failure) = ([Receipt](), [(commit: Int, position: Int)](), (any Error)?.none)
        for (commit, result) in zip(commits, results) {
            do {
                let receipt = try awaitReceipt(of: commit, as: program, from: result.get)
                let written = receipt.appended > 0 ? model.commits[commit].events.count : 0
                try require(
                    receipts.last.map { $0.position + written == receipt.position } ?? true,
                    "a group is out of order at \(receipt)")
                receipts.append(receipt)
            } catch let error as EventStoreError where error.kind == .conflict {
                if let before = receipts.last { refusals.append((commit, before.position)) }
            } catch let error where !(error is Violation) {
                failure = error
            }
        }
        if let failure { throw failure }
        if receipts.count(where: { $0.appended > 0 }) > 1 { tally.count(.group) }

        if !refusals.isEmpty { try read(store, as: program) }
        for (commit, position) in refusals {
            guard let expected = model.commits[commit].expectedVersion else { throw Violation("an id was refused") }
            try require(
                model.versions(of: model.firstStream(of: commit), through: position) != [expected],
                "a condition that held after position \(position) was refused")
        }
    }

    /// New commits, retries, the same commit twice, and conditions that rest on the commits before them.
    private func planGroup(on view: LogView, as program: Program) throws -> [Int] {
        var versions = try Dictionary(
            uniqueKeysWithValues: Selection.streams.map { ($0, try version(of: $0, in: view, as: program)) })
        var commits: [Int] = []
        for _ in 0..<dice.within(2...5) {
            let repeatable = (commitsToRetry + commits).filter {
                model.commits[$0].hasIDs && !model.commits[$0].isForBus
            }
            if !repeatable.isEmpty, dice.oneIn(4) {
                commits.append(dice.pick(repeatable))
                continue
            }
            let isConditional = !commits.isEmpty && dice.oneIn(2)
            let commit = model.plan(withIDs: !isConditional && disk.dice.oneIn(2), &disk.dice)
            commits.append(commit)
            if isConditional {
                let error = dice.pick([0, 0, 1])
                model.commits[commit].expectedVersion = versions[model.firstStream(of: commit), default: 0] + error
                if error != 0 { continue }
            }
            for event in model.events[model.commits[commit].events] { versions[event.sent.stream, default: 0] += 1 }
        }
        return commits
    }

    /// The servers must end up having heard exactly what the log holds, whatever became of earlier sends.
    private func sendToBus(_ commit: Int, as program: Program, on store: Store) throws {
        let moment = model.now
        let (bus, inputs) = (try program.bus(on: store), try model.batch(of: commit))
        let receipt = try awaitReceipt(of: commit, as: program) {
            try bus.append(inputs, inputs: Array(0..<inputs.count), outcome: { _ in Never?.none }).receipt
        }
        if receipt.appended > 0 { tally.count(.cascade) }
        try read(store, as: program)
        let heard = bus.servers.server(Clerk.self)?.heard ?? Secrets()
        try model.check(heard, of: .stream(Desk.stream), through: receipt.position, at: moment)
        bus.saveSnapshotIfDue()
    }

    /// Tells the model what became of a commit.
    @discardableResult
    private func awaitReceipt(of commit: Int, as program: Program, from append: () throws -> Receipt) throws -> Receipt
    {
        defer {
            if model.commits[commit].outcome == .running { model.commits[commit].outcome = .unknown }
            if model.commits[commit].hasIDs { retryable.append(commit) }
        }
        do {
            let receipt = try program.surviving(append())
            log("\(receipt)")
            try model.acknowledge(commit, receipt)
            program.cached.end = max(program.cached.end, receipt.position)
            if isShared, receipt.appended > 0 { tally.count(.sharedCommit) }
            return receipt
        } catch let error as EventStoreError where error.kind == .overtaken && program.isAlive {
            throw Violation("a commit was overtaken")
        } catch let error as EventStoreError
            where [.conflict, .unavailable, .lockTimeout, .pruned].contains(error.kind)
        {
            // Each of these says that nothing was written. With ids, an earlier or a later try may yet be.
            if program.isAlive, !model.commits[commit].hasIDs { try model.refuse(commit) }
            throw try program.surviving(error)
        }
    }
}
