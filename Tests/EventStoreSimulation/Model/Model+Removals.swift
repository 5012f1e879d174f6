import EventStore

/// Erasing, pruning and retracting. Each tells the model its intent while it holds the lock, when all that it is about to
/// remove has been read. What it did becomes certain when it returns, or when an audit has seen it.
extension Model {
    /// The highest position through which the log may have been pruned.
    var highestCut: Int { possibleCuts.max() ?? 0 }

    /// Returns the events that the erase must leave no trace of. Those include the events of failed commits, unless a
    /// retry may yet store them, or they may still be on their way to a shared log.
    mutating func beginErasure(of selection: Selection, through last: Int) -> [Int] {
        let doomed = events.indices.filter { number in
            let commit = commits[events[number].commit]
            let isAbandoned = [.unknown, .refused].contains(commit.outcome) && !commit.hasIDs && !isShared
            return selection.includes(events[number].sent, at: 1)
                && (commit.firstPosition ?? .max <= last || isAbandoned)
        }
        let stored = doomed.filter { commits[events[$0].commit].firstPosition != nil }
        removals.append(stored)
        doubt(\.erased, of: stored)
        doubtfulErasures.append(stored)
        return doomed
    }

    /// Returns the pruned positions whose secrets an erase takes out of the base states.
    mutating func beginAmendment(for selection: Selection) -> Set<Int> {
        let positions = stride(from: 1, through: highestCut, by: 1).filter {
            selection.includes(event(at: $0).sent, at: $0)
        }
        amendedEvents.formUnion(positions.compactMap { log[$0] })
        return Set(positions)
    }

    mutating func beginRetraction(of positions: ClosedRange<Int>) -> [Int] {
        let doomed = positions.compactMap { log[$0] }
        removals.append(doomed)
        doubt(\.retracted, of: doomed)
        doubtfulRetractions.append(doomed)
        removalsBegun += 1
        return doomed
    }

    mutating func finishRetraction(of numbers: [Int]) {
        settle(\.retracted, of: numbers)
        for number in numbers { freeID(of: number) }
    }

    mutating func beginPrune(through position: Int) throws {
        try require(
            position >= cut || mayLackPrologue || isShared, "a prune would cut at \(position), before the last one")
        try require(!splitsCascade(after: position), "a prune would split the cascade at position \(position)")
        possibleCuts.insert(position)
        removalsBegun += 1
    }

    mutating func finishPrune(through position: Int) throws {
        try require(possibleCuts.contains(position), "the log is pruned through \(position), where no prune cut it")
        for number in stride(from: cut + 1, through: position, by: 1).compactMap({ log[$0] }) { freeID(of: number) }
        cut = max(cut, position)
    }

    /// With `surely`, only if the rest of the cascade is known to be in the log.
    func splitsCascade(after position: Int, surely: Bool = true) -> Bool {
        guard let next = log[position + 1], events[next].sent.lineage.role.isFromServer else { return false }
        return !surely || !events[next].mayBeGone
    }

    /// Whether sending the commit again could find that its ids are free, and store it a second time.
    func mayHaveRemoved(commit: Int) -> Bool {
        commits[commit].firstPosition.map { $0 <= highestCut } == true
            || events[commits[commit].events].contains { $0.retracted != .no }
    }

    mutating func settle(_ fate: WritableKeyPath<Event, Fate>, of numbers: [Int]) {
        tick += 1
        for number in numbers where !events[number][keyPath: fate].isCertain(at: now) {
            events[number][keyPath: fate] = .since(tick)
        }
    }

    private mutating func doubt(_ fate: WritableKeyPath<Event, Fate>, of numbers: [Int]) {
        for number in numbers where events[number][keyPath: fate] == .no { events[number][keyPath: fate] = .maybe }
    }

    private mutating func freeID(of number: Int) {
        let event = events[number]
        guard event.sent.id != nil, !commits[event.commit].isForBus, !event.hasFreedID else { return }
        events[number].hasFreedID = true
        freedIDs.append(number)
    }
}
