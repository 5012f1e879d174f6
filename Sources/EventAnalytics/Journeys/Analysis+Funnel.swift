import EventFormats
import EventStore

/// One step of a funnel.
public struct FunnelStep: Sendable {
    /// The step as it was asked for: the event type that fills it, and any tests.
    public let type: String
    /// The number of actors who reached this step or a later one.
    public let actors: Int
    /// The median time from the step before, over those actors. It is nil for the first step, and without actors.
    public let medianGap: Duration?
    /// The same from the first step.
    public let medianTimeFromFirst: Duration?
}

extension Analysis {
    /// Counts the actors who had events of these types in order of `time`.
    ///
    /// Any event of the first step starts an attempt, and each actor counts once, by the earliest attempt that got
    /// furthest. One event fills one step. Events with equal times count in whichever order gets furthest.
    ///
    /// - Parameters:
    ///   - types: The steps. A type may come more than once, and may have tests: `view[data.page=/pricing]`.
    ///   - actor: The field that says whose event it is.
    ///   - window: The longest time from the first step to any other, inclusive.
    public func funnel(_ types: [String], actor: String = "stream", window: Duration? = nil) throws -> [FunnelStep] {
        try funnels(types, by: [], actor: actor, window: window).first?.answer
            ?? types.map { FunnelStep(type: $0, actors: 0, medianGap: nil, medianTimeFromFirst: nil) }
    }

    /// A ``funnel(_:actor:window:)`` for each key that some actor has, in the order of the keys.
    ///
    /// - Parameter keys: As for ``Grouping/keys``. Each group is the funnel whose first step also tests for its key, so an actor
    ///   counts in every group that it entered.
    public func funnels(_ types: [String], by keys: [String], actor: String = "stream", window: Duration? = nil) throws
        -> [Breakdown<[FunnelStep]>]
    {
        var actors: [Int] = []
        var gaps: [[Int]] = []
        var timesFromFirst: [[Int]] = []
        let groupKeys = try walkFunnel(types, by: keys, actor: actor, window: window, refusesUnknown: false) {
            funnels, groupCount, _ in
            actors.extend(to: groupCount * types.count, with: 0)
            gaps.extend(to: actors.count, with: [])
            timesFromFirst.extend(to: actors.count, with: [])
            for funnel in funnels {
                for reach in funnel.reaches {
                    let cell = Int(reach.group) * types.count + Int(reach.step)
                    actors[cell] += 1
                    if reach.step > 0 { gaps[cell].append(reach.gap) }
                    if reach.step > 1 { timesFromFirst[cell].append(reach.sinceFirst) }
                }
            }
        }
        return groupKeys.enumerated().compactMap { group, key in
            let found = zip(types, (group * types.count)...).map { type, cell in
                let gap = Median(of: [gaps[cell]]).duration
                // For the second step, the one before is the first.
                let fromFirst = Median(of: [timesFromFirst[cell]]).duration ?? gap
                return FunnelStep(type: type, actors: actors[cell], medianGap: gap, medianTimeFromFirst: fromFirst)
            }
            return found[0].actors > 0 ? Breakdown(key: key, answer: found) : nil
        }
    }

    /// The actors who reached one step of a ``funnel(_:actor:window:)`` and got no further.
    ///
    /// - Parameter step: From 1. For the last step, they are those who finished.
    public func actors(
        droppedAt step: Int, of types: [String], actor: String = "stream", window: Duration? = nil
    ) throws -> ActorList {
        try actors(droppedAt: step, of: types, by: [], actor: actor, window: window).first?.answer
            ?? ActorList(stepCount: step)
    }

    /// The same for each of the ``funnels(_:by:actor:window:)``.
    public func actors(
        droppedAt step: Int, of types: [String], by keys: [String], actor: String = "stream", window: Duration? = nil
    ) throws -> [Breakdown<ActorList>] {
        guard step >= 1, step <= types.count else {
            throw EventStoreError(.invalidInput, "the funnel has no step \(step); its steps are 1 to \(types.count)")
        }
        var lists: [ActorList] = []
        let groupKeys = try walkFunnel(types, by: keys, actor: actor, window: window, refusesUnknown: true) {
            funnels, groupCount, actors in
            var numbers = Array(repeating: [Int](), count: groupCount)
            lists.extend(to: groupCount, with: ActorList(stepCount: step))
            for funnel in funnels {
                for reach in funnel.reaches where reach.step < step {
                    lists[Int(reach.group)].narrowing[Int(reach.step)] += 1
                    if reach.isLast, reach.step == step - 1 { numbers[Int(reach.group)].append(Int(reach.actor)) }
                }
            }
            for group in numbers.indices { lists[group].add(numbers[group], of: actors) }
        }
        return zip(groupKeys, lists).filter { $1.narrowing[0] > 0 }.map { Breakdown(key: $0, answer: $1) }
    }

    /// Finds how far each actor got, a slice of the actors at a time. Returns the key of each group.
    private func walkFunnel(
        _ types: [String], by keys: [String], actor: String, window: Duration?, refusesUnknown: Bool,
        finish: ([Funnel], _ groupCount: Int, _ actors: KeyTable) -> Void
    ) throws -> [[JSON]] {
        guard !types.isEmpty else { throw EventStoreError(.invalidInput, "a funnel needs at least one step") }
        let steps = try Steps(types, in: self)
        let parts = try keys.map { try KeyPart(named: $0, zone: zone) }
        let journeys = try Journeys(in: self, actor: actor, labelledBy: parts + steps.parts)

        var groupKeys = [[JSON]]()
        var fits = StepFits(stepCount: steps.count)
        var taken = Set<Int>()
        try journeys.count(types: steps.types) {
            let labels = steps.sort(journeys.labels, keyCount: keys.count)
            groupKeys = labels.groups.keys
            fits = labels.fits
            return Funnel(fits: fits, groups: labels.groups, window: window)
        } finish: { funnels, actors in
            taken.formUnion(types.indices.filter { step in funnels.contains { $0.hasCandidates[step] } })
            finish(funnels, groupKeys.count, actors)
        }
        try steps.review(
            fits, hasActors: taken.contains, of: actor, refusesUnknown: refusesUnknown, in: journeys.selection)
        return groupKeys
    }
}
