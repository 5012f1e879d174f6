/// Judges the commits of one waiting log on what is now true, a few at a time. Nothing is undone: each step stages them anew after
/// the confirmed events. The caller stores that in the shared log, or in the next waiting log, and then accepts the step.
///
/// | a waiting commit that | is |
/// | --- | --- |
/// | the shared log holds, or held, or has under its decision's id | dropped |
/// | still follows what it was written after | copied as it is |
/// | has a condition that fails, or an id that is taken | refused |
/// | has inputs whose servers are not at hand | held, and with it all later ones |
/// | is any other | staged again, with its inputs run again |
///
/// The caller holds the lock for each step.
final class Rebase {
    /// All that a step changes, so that one which loses its race can be thrown away.
    struct Step {
        let transaction: Transaction
        /// How many commits it has dealt with.
        fileprivate(set) var count = 0
        /// Why it stopped at the next one.
        fileprivate(set) var obstacle: String?
        fileprivate var rulings: [Ruling] = []
        fileprivate var isInPlace: Bool
        fileprivate var disturbances: Disturbances
    }

    /// What was found about a commit only after some of it had been staged. The step is then made again.
    enum Finding {
        case refused(String)
        case held(String)
        case discarded
    }

    private struct Setback: Error {
        let commit: CommitID
        let finding: Finding
    }

    let log: WaitingLog
    /// That of the confirmed log. It is of no use in another.
    let epoch: Epoch
    private(set) var rulings: [Ruling] = []
    /// Whether it has dealt with any commit.
    private(set) var hasMoved = false
    var findings: [CommitID: Finding] = [:]

    private let commits = WaitingCommits()
    private let outbox: OutboxFiles
    private let removals: Removals
    private let runners: [any InputRunner]
    /// Why a runner cannot be used.
    private let flaws: [ObjectIdentifier: String]
    /// Whether all commits so far stand where they stood, and as they were.
    private var isInPlace: Bool
    private var disturbances: Disturbances

    init(
        _ log: WaitingLog, of outbox: OutboxFiles, in epoch: Epoch, removals: Removals, isInPlace: Bool,
        runners: [any InputRunner], flaws: [ObjectIdentifier: String]
    ) {
        self.log = log
        self.outbox = outbox
        self.epoch = epoch
        self.removals = removals
        self.isInPlace = isInPlace
        self.runners = runners
        self.flaws = flaws
        disturbances = Disturbances(after: log.base, removals: removals.intents)
    }

    /// How many of the confirmed events after its base are the replica's own.
    var ownCount: Int { disturbances.own.ranges.reduce(0) { $0 + $1.count } }

    /// The commits that the next step would take.
    func next(within bytes: Int, of tail: WaitingTail) throws -> ArraySlice<WaitingCommit> {
        try commits.next(within: bytes, of: tail.log)
    }

    /// - Parameter movesHeld: Whether a commit that is held is staged with the cascades that it has, rather than end the step.
    func step(_ waiting: ArraySlice<WaitingCommit>, after view: LogView, movesHeld: Bool) throws -> Step {
        while true {
            var step = Step(
                transaction: try Self.transaction(on: view), isInPlace: isInPlace, disturbances: disturbances)
            step.disturbances.beginBatch()
            do {
                try stage(waiting, in: &step, movesHeld: movesHeld)
                step.transaction.endCommit()
                return step
            } catch let setback as Setback {
                findings[setback.commit] = setback.finding
            }
        }
    }

    /// - Parameter isConfirmed: Whether what it staged went to the shared log.
    func accept(_ step: Step, isConfirmed: Bool) throws {
        commits.drop(step.count)
        hasMoved = hasMoved || step.count > 0
        rulings += step.rulings
        isInPlace = step.isInPlace
        disturbances = step.disturbances
        let transaction = step.transaction
        if isConfirmed { disturbances.own.insert(contentsOf: transaction.view.position + 1..<transaction.position + 1) }
        for runner in runners { try runner.confirm(transaction) }
    }

    private static func transaction(on view: LogView) throws -> Transaction {
        let seed = Int(view.context.files.random() % UInt64(Commit.seeds.upperBound))
        return Transaction(
            view: view, versions: VersionTable(at: view.log),
            commit: Commit(count: 0, recorded: try view.log.latestRecorded(), seed: seed), now: view.now)
    }

    // MARK: One step

    private func stage(_ all: ArraySlice<WaitingCommit>, in step: inout Step, movesHeld: Bool) throws {
        let stored = try outbox.stored(in: log, through: step.transaction.view.log.active.end.sequence)
        let seed = step.transaction.seed
        while step.isInPlace, let waiting = all.dropFirst(step.count).first {
            step.isInPlace = try keepInPlace(waiting, isStored: stored.contains(waiting.id), in: &step)
            if step.isInPlace { step.count += 1 }
        }

        // The ids of all the others are looked for at once, which is far quicker than for each alone.
        let rest = all.dropFirst(step.count)
        let cleared = try rest.map { try removals.applied(to: $0.events) }
        let batch = try EventBatch(zip(rest, cleared).flatMap { $1 ?? $0.events.map(NewEvent.init(copying:)) })
        var verdicts = try step.transaction.screen(batch, conditions: [], skippingConflicts: true)[...]
        var finder = EventFinder(step.transaction.view)
        for (waiting, cleared) in zip(rest, cleared) {
            let move = Move(
                waiting, isCleared: cleared != nil, batch: batch, verdicts: verdicts.prefix(waiting.events.count),
                isStored: stored.contains(waiting.id))
            step.transaction.beginCommit(recorded: waiting.commit.recorded, seed: seed)
            try judge(move, in: &step, finder: &finder, movesHeld: movesHeld)
            guard step.obstacle == nil else { return }
            verdicts.removeFirst(waiting.events.count)
            step.count += 1
        }
    }

    /// Returns false unless the commit is confirmed where it stood, or can be staged there. It then keeps its identity, so whatever
    /// has been computed from it stays right.
    private func keepInPlace(_ waiting: WaitingCommit, isStored: Bool, in step: inout Step) throws -> Bool {
        let transaction = step.transaction
        let last = waiting.positions.upperBound - 1
        if last <= transaction.view.confirmedPosition {
            guard try transaction.view.log.historyPoint(at: last).fingerprint == waiting.commit.fingerprint(at: last)
            else { return false }
            step.disturbances.own.insert(contentsOf: waiting.positions)
            return true
        }
        guard waiting.positions == transaction.position + 1..<transaction.position + 1 + waiting.events.count,
            waiting.commit.recorded >= transaction.recorded, !isStored, !waiting.ticket.awaitsServers,
            findings[waiting.id] == nil
        else { return false }
        transaction.beginCommit(recorded: waiting.commit.recorded, seed: waiting.commit.seed)
        transaction.ticket = waiting.ticket
        transaction.ticket.id = waiting.id
        try transaction.stage(copying: waiting.events)
        return true
    }

    /// A commit that cannot stay in place.
    private struct Move {
        let waiting: WaitingCommit
        /// Whether a removal has taken something from it.
        let isCleared: Bool
        /// Its events are those at the indexes of its verdicts.
        let batch: EventBatch
        let verdicts: ArraySlice<Verdict>
        let isStored: Bool

        init(
            _ waiting: WaitingCommit, isCleared: Bool, batch: EventBatch, verdicts: ArraySlice<Verdict>, isStored: Bool
        ) {
            self.waiting = waiting
            self.isCleared = isCleared
            self.batch = batch
            self.verdicts = verdicts
            self.isStored = isStored
        }

        func verdict(_ cascade: Range<Int>) -> Verdict { verdicts[verdicts.startIndex + cascade.lowerBound] }
        func rows(_ cascade: Range<Int>) -> Range<Int> {
            verdicts.startIndex + cascade.lowerBound..<verdicts.startIndex + cascade.upperBound
        }
        func packed(_ cascade: Range<Int>) throws -> PackedEvents {
            try PackedEvents(Array(waiting.events[cascade]), as: rows(cascade).map { batch[$0] })
        }
    }

    private func judge(_ move: Move, in step: inout Step, finder: inout EventFinder, movesHeld: Bool) throws {
        let waiting = move.waiting
        let cascades = waiting.events.cascades
        let fresh = move.isStored ? [] : cascades.filter { move.verdict($0) == .fresh }
        if !move.isStored, !fresh.isEmpty || move.verdicts.contains(.conflict) {
            if case .discarded = findings[waiting.id] { return try step.disturbances.add(changed: waiting.events) }
            if let reason = try refusal(of: move, in: &step) {
                try step.disturbances.add(changed: waiting.events)
                guard !waiting.ticket.lapses, try !repeatsDecision(waiting, in: step.transaction.view) else { return }
                let events = try move.packed(waiting.events.indices)
                return step.rulings.append(
                    Ruling(commit: waiting.id, id: waiting.events[0].id, reason: reason, before: events))
            }
        }

        let inputs = fresh.filter {
            waiting.events[$0.lowerBound].role == .input && !move.batch.rows[move.rows($0).lowerBound].isErased
        }
        let obstacle =
            waiting.ticket.isFinal ? nil : obstacle(to: inputs.map { waiting.events[$0.lowerBound] }, of: waiting.id)
        guard obstacle == nil || movesHeld else {
            step.obstacle = obstacle
            return
        }
        let transaction = step.transaction
        transaction.ticket = waiting.ticket
        transaction.ticket.id = waiting.id
        transaction.ticket.awaitsServers = obstacle != nil
        let runs = obstacle == nil && !waiting.ticket.isFinal ? Set(inputs) : []
        for cascade in cascades {
            var outcome: [RecordedEvent]?
            if case .duplicate(let position?) = move.verdict(cascade) {
                outcome = try finder.cascade(at: position)
                step.disturbances.own.insert(contentsOf: position..<position + (outcome?.count ?? 0))
                // An erase of the stored copy is no change of the outcome.
                if outcome?.contains(where: \.isErased) != false { continue }
            } else if !move.isStored {
                outcome = try stage(cascade, of: move, running: runs.contains(cascade), in: transaction)
            }
            if let outcome { try compare(cascade, of: move, with: outcome, in: &step) }
        }
    }

    private func refusal(of move: Move, in step: inout Step) throws -> String? {
        if case .refused(let reason) = findings[move.waiting.id] { return reason }
        if let index = move.verdicts.firstIndex(of: .conflict) {
            let event = move.waiting.events[index - move.verdicts.startIndex]
            return
                "Another machine has used the id \(event.id.debugDescription) in the stream \(event.stream.debugDescription) "
                + "for another type or other data."
        }
        if let objection = try removals.objection(to: move.waiting.events) { return objection }
        for ground in move.waiting.ticket.grounds {
            if let objection = try step.disturbances.objection(to: ground, in: step.transaction) { return objection }
        }
        return nil
    }

    /// Whether it is a retry of a decision that another machine has made under the same id.
    private func repeatsDecision(_ waiting: WaitingCommit, in view: LogView) throws -> Bool {
        let named = waiting.events[0].tags.filter { $0.hasPrefix(Tombstone.decisionTagPrefix) }.map { Query.tags($0) }
        return try named.contains { try view.confirmed.hasEvent(matching: $0) }
    }

    private func runner(of input: RecordedEvent) -> (any InputRunner)? {
        runners.first { $0.owns(stream: input.streamBytes) }
    }

    /// Why these inputs cannot be run here, or nil if they can.
    private func obstacle(to inputs: [RecordedEvent], of commit: CommitID) -> String? {
        for input in inputs {
            var what: String {
                "The \(input.type.debugDescription) input \(input.id.debugDescription) in the stream \(input.stream.debugDescription) must be run again"
            }
            if case .held(let reason) = findings[commit] { return "\(what). \(reason)" }
            guard let runner = runner(of: input) else { return "\(what), by a program that has its bus open." }
            if let flaw = flaws[ObjectIdentifier(runner)] { return "\(what). \(flaw)" }
            if input.cascadeCount > 0, !runner.knows(input) {
                return "\(what), by a version of the app that knows its type."
            }
        }
        return nil
    }

    /// Returns what it has staged, or nil if that is known to be the same as before.
    private func stage(_ cascade: Range<Int>, of move: Move, running: Bool, in transaction: Transaction) throws
        -> [RecordedEvent]?
    {
        let rows = move.rows(cascade)
        do {
            if running, let runner = runner(of: move.waiting.events[cascade.lowerBound]) {
                return try runner.run(move.batch[rows.lowerBound], in: transaction)
            }
            let start = transaction.staged.count
            try transaction.stage(move.batch, rows)
            return move.isCleared ? (start..<start + rows.count).map(transaction.record(staged:)) : nil
        } catch let error as EventStoreError where error.kind == .undecodable || error.kind == .pruned {
            throw Setback(commit: move.waiting.id, finding: .held(error.message))
        } catch let error as EventStoreError where error.kind != .conflict && error.kind != .invalidInput {
            throw error
        } catch let error as CancellationError {
            throw error
        } catch {
            throw Setback(commit: move.waiting.id, finding: .refused("\(error)"))
        }
    }

    private func compare(_ cascade: Range<Int>, of move: Move, with outcome: [RecordedEvent], in step: inout Step)
        throws
    {
        let before = move.waiting.events[cascade]
        // A report only tells of the servers' state, which any other machine's event changes.
        let old = before.lazy.filter { $0.role != .report }
        let new = outcome.lazy.filter { $0.role != .report }
        guard move.isCleared || cascade.count > 1 || outcome.count > 1,
            !old.elementsEqual(new, by: { $0.saysSame(as: $1) })
        else { return }
        try step.disturbances.add(changed: before + outcome)
        let id = before[before.startIndex].id
        step.rulings.append(
            Ruling(
                commit: move.waiting.id, id: id, reason: nil, before: try move.packed(cascade),
                after: try PackedEvents(outcome)))
    }
}

extension RecordedEvent {
    fileprivate func saysSame(as other: RecordedEvent) -> Bool {
        withExtendedLifetime((self, other)) {
            sameBytes(typeBytes, other.typeBytes) && sameBytes(streamBytes, other.streamBytes)
                && isErased == other.isErased
                && (sameBytes(dataBytes, other.dataBytes) || JSON.equal(dataBytes, other.dataBytes))
                && sameBytes(metadataBytes, other.metadataBytes)
        }
    }
}
