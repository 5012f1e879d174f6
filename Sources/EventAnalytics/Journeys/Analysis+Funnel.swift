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
            ?? types.map { FunnelStep(type: $0, actors: 0, medianGap: nil) }
    }

    /// A ``funnel(_:actor:window:)`` for each key that some actor has, in the order of the keys.
    ///
    /// - Parameter keys: Fields or periods. Each group is the funnel whose first step also tests for its key, so an actor
    ///   counts in every group that it entered.
    public func funnels(_ types: [String], by keys: [String], actor: String = "stream", window: Duration? = nil) throws
        -> [Breakdown<[FunnelStep]>]
    {
        guard !types.isEmpty else { throw EventStoreError(.invalidInput, "a funnel needs at least one step") }
        let steps = try types.map { try StepPattern($0, in: self) }
        let parts = try keys.map { try KeyPart(named: $0, zone: zone) } + [.field(.type)]
        let journeys = try Journeys(
            in: self, actor: actor, labelledBy: parts + steps.flatMap(\.tests).map(KeyPart.test))

        var groupKeys = [[JSON]]()
        var stepsOfLabels = [[Int]]()
        let funnels = try journeys.count(types: steps.map(\.type)) {
            let groups = LabelGroups(journeys.labels, keyCount: keys.count) {
                stepsOfLabels.append(steps.filled(by: $0))
            }
            groupKeys = groups.keys
            return Funnel(stepCount: steps.count, window: window, steps: stepsOfLabels, groups: groups.groups)
        }

        let fillable = Set(stepsOfLabels.joined())
        for (index, step) in steps.enumerated() where !funnels.contains(where: { $0.hasCandidates[index] }) {
            if fillable.contains(index) {
                journeys.selection.warn(
                    .stepWithoutActors, "no event that fits '\(step.text)' has an actor in \(actor)")
            } else {
                try journeys.selection.warnOfEmptyStep(step.text, type: step.type)
            }
        }

        var gaps = Array(repeating: [Int](), count: groupKeys.count * steps.count)
        for funnel in funnels { for reach in funnel.reaches { gaps[reach.cell].append(reach.gap) } }
        return groupKeys.enumerated().compactMap { group, key in
            let found = types.enumerated().map { step, type in
                let gaps = gaps[group * steps.count + step]
                return FunnelStep(
                    type: type, actors: gaps.count, medianGap: step == 0 ? nil : Median(of: [gaps]).duration)
            }
            return found[0].actors > 0 ? Breakdown(key: key, answer: found) : nil
        }
    }
}

extension [StepPattern] {
    /// The steps that an event can fill, given its type and then the outcome of every step's tests.
    fileprivate func filled(by label: ArraySlice<Field.Value>) -> [Int] {
        var outcomes = label.dropFirst()
        return indices.filter { index in
            let step = self[index]
            defer { outcomes.removeFirst(step.tests.count) }
            return label[label.startIndex].text.elementsEqual(step.type.utf8)
                && outcomes.prefix(step.tests.count).allSatisfy { $0.integer == 1 }
        }
    }
}
