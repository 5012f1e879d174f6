import EventFormats
import EventStore

extension Analysis {
    /// The actors who took all of some steps and none of some others, in any order.
    ///
    /// ```swift
    /// let hesitant = try analysis.actors(who: ["cart"], butNot: ["purchase"], actor: "data.user")
    /// ```
    ///
    /// - Parameters:
    ///   - done: Steps, spelled as in a ``funnel(_:actor:window:)``. With none, every actor with a selected event counts.
    ///   - notDone: The same for steps that rule an actor out.
    ///   - actor: The field that says whose event it is.
    public func actors(who done: [String] = [], butNot notDone: [String] = [], actor: String = "stream") throws
        -> ActorList
    {
        let steps = try Steps(done + notDone, in: self)
        let labels = KeyTable(steps.parts, isExact: true)
        let actors = try Actors(in: self, actor: actor)

        var fits = StepFits?.none
        var taken = Set<Int>()
        var list = ActorList(stepCount: steps.count)
        try actors.gather(
            types: done.isEmpty ? [] : steps.types, labels: [labels], needsTimes: false, bytesEach: steps.count + 1,
            into: PairSet(bitLimit: tuning.gridBits)
        ) { pairs, events in
            pairs.insert(events.labels[0], events.actors)
        } finish: { shares, table in
            let known = fits ?? steps.sort(labels, keyCount: 0).fits
            fits = known
            let deeds = Deeds(PairSet(joining: shares, bitLimit: tuning.gridBits), fits: known, actorCount: table.count)
            taken.formUnion((0..<steps.count).filter(deeds.anyoneTook))
            var left = deeds.actors
            for step in 0..<steps.count {
                left.removeAll { deeds.has($0, taken: step) != (step < done.count) }
                list.narrowing[step] += left.count
            }
            list.add(left, of: table)
        }
        try steps.review(
            fits ?? StepFits(stepCount: steps.count), hasActors: taken.contains, of: actor, refusesUnknown: true,
            in: actors.selection)
        return list
    }
}

/// Which steps each actor took.
private struct Deeds {
    private let stepCount: Int
    /// A table may number actors that have no selected event.
    private var hasEvents: [Bool]
    /// At an actor times the number of steps, plus a step: 1 if it took that.
    private var took: [UInt8]

    /// - Parameter pairs: Of a label and an actor.
    init(_ pairs: PairSet, fits: StepFits, actorCount: Int) {
        stepCount = fits.stepCount
        hasEvents = Array(repeating: false, count: actorCount)
        took = Array(repeating: 0, count: actorCount * stepCount)
        pairs.forEachPair { label, actor in
            hasEvents[actor] = true
            for step in 0..<stepCount { took[actor * stepCount + step] |= fits[UInt32(label), step] }
        }
    }

    var actors: [Int] { hasEvents.indices.filter { hasEvents[$0] } }

    func has(_ actor: Int, taken step: Int) -> Bool { took[actor * stepCount + step] == 1 }

    func anyoneTook(_ step: Int) -> Bool { hasEvents.indices.contains { has($0, taken: step) } }
}
