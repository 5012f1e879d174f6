import EventBus
import EventStore

extension Session {
    /// The fewest inputs that diverge in the same way, with their cascades as first recorded.
    ///
    /// The last input still gets the very cascade that `servers` gave it in the whole session. An input that only the
    /// recording servers cared about is dropped, so check a fix on the whole session too. Shrinking holds the session
    /// in memory.
    ///
    /// - Throws: `EventStoreError` if no cascade diverges.
    public func shrunk(on servers: [any Server]) throws -> Session {
        try shrinkDivergence(on: servers, inChild: false).session
    }

    /// The fewest inputs that make `isFailing` true, with the cascades that `servers` give them.
    ///
    /// ```swift
    /// let small = try session.shrunk(on: [Teller()]) { $0.state(of: Teller.self).cents < 0 }
    /// ```
    ///
    /// `isFailing` is asked after every input, so a fault that later heals is found too. Nothing is compared.
    ///
    /// - Throws: `EventStoreError` if it is never true of the whole session.
    public func shrunk(on servers: [any Server], where isFailing: (Replay) throws -> Bool) throws -> Session {
        let all = try steps()
        var count: Int?
        let stage = try Stage(header, servers: servers).forShrinking(all) { stage in
            count = try stage.stepsToFailure(all, where: isFailing)
            return count != nil
        }
        guard let stage, let count else {
            throw EventStoreError(.invalidInput, "The condition is never true in this session, so it cannot be shrunk.")
        }
        let kept = try withoutActuallyEscaping(isFailing) { isFailing in
            var shrinker = Shrinker(Array(all.prefix(count))) { steps in
                try unlessRunaway { try stage.stepsToFailure(steps, where: isFailing) != nil }
            }
            try shrinker.shrink()
            return shrinker.items
        }
        return try stage.record(kept, endsFatally: false)
    }

    /// The fewest inputs that end in the same trap, runaway cascade or broken invariant.
    ///
    /// ```swift
    /// if let fault = try session.firstFault(on: [Teller()]) {
    ///     try session.shrunk(on: [Teller()], preserving: fault).write(to: "small.jsonl")
    /// }
    /// ```
    ///
    /// Each try runs in a child process.
    ///
    /// - Throws: `EventStoreError` if the session does not show that fault on these servers.
    public func shrunk(on servers: [any Server], preserving fault: SessionFault) throws -> Session {
        try shrink(fault, on: servers).session
    }

    /// Is told the fewest steps so far before each try, and returns false to settle for those.
    package typealias ShrinkWatcher = (_ stepCount: Int) -> Bool

    package func shrink(_ fault: SessionFault, on servers: [any Server], watcher: ShrinkWatcher? = nil) throws
        -> (session: Session, isMinimal: Bool)
    {
        let plan = Replayer.Plan(compares: false).seekingFaults(fault.invariants)
        func fails(_ steps: [Step], on stage: Stage) throws -> Bool {
            let replayer = stage.replayer(selecting: steps, plan: plan)
            return switch try replayer.playInChild(answering: { fault.isLike($0.fault) }) {
            case (.returned(let isAlike), _): isAlike
            case (.trapped(let message), let index):
                fault.kind == .trap && index < steps.count && fault.isLike(trap: message, at: steps[index].first)
            case (.threw, _): false
            }
        }
        let all = Array(try steps().prefix(fault.stepIndex + 1))
        guard let stage = try Stage(header, servers: servers).forShrinking(all, if: { try fails(all, on: $0) }) else {
            throw EventStoreError(.invalidInput, "The session does not show that fault, so it cannot be shrunk.")
        }
        var shrinker = Shrinker(all, watcher: watcher) { try fails($0, on: stage) }
        try shrinker.attempt(all.dropLast().sharingATag(with: fault.input) + all.suffix(1))
        try shrinker.shrink()

        let start = try stage.withoutEarlierData { try fails(shrinker.items, on: $0) }
        // A search that was cut short may have left inputs behind the fault, which must not be run.
        let found = try Session(header: start.header, steps: shrinker.items).playSafely(on: servers, plan: plan).fault
        let needed = Array(shrinker.items.prefix(found.map { $0.stepIndex + 1 } ?? .max))
        return (try start.record(needed, endsFatally: fault.isFatal), shrinker.isMinimal)
    }

    /// - Parameter inChild: Whether each try runs in a child process, in case fewer inputs make the servers trap.
    package func shrinkDivergence(on servers: [any Server], inChild: Bool, watcher: ShrinkWatcher? = nil) throws
        -> (session: Session, isMinimal: Bool)
    {
        let (earlier, last, target) = try stepsToDivergence(on: servers)
        let expected = last.played.responses.map(Outline.init)
        func isAlike(_ replay: Replay) -> Bool {
            replay.divergence == target && replay.lastCascade.dropFirst().map(Outline.init) == expected
        }
        func fails(_ steps: [Step], on stage: Stage) throws -> Bool {
            let replayer = stage.replayer(selecting: steps + [last.recorded], plan: .init())
            guard inChild else { return try unlessRunaway { isAlike(try replayer.playToEnd()) } }
            guard case .returned(true) = try replayer.playInChild(answering: isAlike).ending else { return false }
            return true
        }
        let whole = try Stage(header, servers: servers)
        let stage = try whole.forShrinking(earlier + [last.recorded]) { try fails(earlier, on: $0) } ?? whole
        var shrinker = Shrinker(earlier, watcher: watcher.map { watch in { watch($0 + 1) } }) {
            try fails($0, on: stage)
        }
        try shrinker.attempt(earlier.sharingATag(with: last.recorded.first))
        try shrinker.shrink()
        let start = try stage.withoutEarlierData { try fails(shrinker.items, on: $0) }
        return (Session(header: start.header, steps: shrinker.items + [last.recorded]), shrinker.isMinimal)
    }

    private func stepsToDivergence(on servers: [any Server]) throws -> ([Step], Replayer.Turn, Divergence) {
        let replayer = try Replayer(self, on: servers)
        var earlier: [Step] = []
        while let turn = try replayer.nextTurn() {
            if let divergence = replayer.divergence { return (earlier, turn, divergence) }
            earlier.append(turn.treatment == .rerun ? turn.played : turn.recorded)
        }
        throw EventStoreError(
            .invalidInput,
            replayer.divergence == nil
                ? "The session does not diverge, so there is nothing to shrink."
                : "Only the final state differs, and that was recorded for the whole session, so it cannot be shrunk.")
    }
}

/// What must stay the same of a response while its session shrinks.
private struct Outline: Equatable {
    let type: String
    let data: JSON

    init(_ event: RecordedEvent) {
        type = event.type
        data = event.data
    }
}

/// A selection that makes the servers run away shows another fault, not the one being sought.
private func unlessRunaway(_ fails: () throws -> Bool) throws -> Bool {
    do { return try fails() } catch is RunawayCascade { return false }
}

extension Sequence<Step> {
    /// Inputs about the same thing share a tag, and are often all that matters.
    fileprivate func sharingATag(with input: RecordedEvent) -> [Step] {
        let subjects = Set(input.tags.filter { !$0.hasPrefix(ServerSet.sessionTagPrefix) })
        return filter { !subjects.isDisjoint(with: $0.first.tags) }
    }
}

extension Stage {
    /// How many of the steps it takes to make `isFailing` true, or nil if they never do.
    func stepsToFailure(_ steps: [Step], where isFailing: (Replay) throws -> Bool) throws -> Int? {
        let replayer = replayer(selecting: steps, plan: .init(compares: false))
        while try replayer.nextTurn() != nil {
            if try isFailing(replayer.result) { return replayer.stepCount }
        }
        return nil
    }

    /// A file that is kept as a test is better off without a user's earlier data, if it fails without it too.
    fileprivate func withoutEarlierData(if fails: (Stage) throws -> Bool) throws -> Stage {
        let fresh = try fresh()
        return try fails(fresh) ? fresh : self
    }
}
