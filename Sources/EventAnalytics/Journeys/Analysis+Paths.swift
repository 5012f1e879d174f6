import EventFormats
import EventStore

/// The actors who began with the same types of events, in the same order.
public struct EventPath: Sendable {
    /// The types. There are fewer than were asked for if the actors had no more events.
    public let types: [String]
    /// The number of actors.
    public let actors: Int
}

extension Analysis {
    /// Counts actors by the types of their first events, by `time` and then by position. Each has one path.
    ///
    /// The path with the most actors comes first, and equal ones are in the order of their types.
    ///
    /// - Parameters:
    ///   - type: If given, a path starts at the actor's first event of this type. Actors without one are left out.
    ///   - steps: The most events in a path.
    ///   - actor: The field that says whose event it is.
    public func paths(from type: String? = nil, steps: Int = 3, actor: String = "stream") throws -> [EventPath] {
        guard steps > 0 else { throw EventStoreError(.invalidInput, "a path needs at least one step, not \(steps)") }
        let journeys = try Journeys(in: self, actor: actor, labelledBy: [.field(.type)])
        let starts = try type.map { try StepPattern.types(meaning: $0, in: self) }
        var types = LabelGroups?.none
        var canStart: [Bool] = []
        let counters = try journeys.count {
            let sorted = LabelGroups(journeys.labels, keyCount: 1) { _ in }
            types = sorted
            canStart = sorted.keys.map { key in
                starts?.contains { key[0].string?.utf8.elementsEqual($0.utf8) == true } ?? true
            }
            return PathCounter(steps: steps, types: sorted.firstGroups, canStart: canStart)
        }
        if let type, !canStart.contains(true) {
            try journeys.selection.reportEmptyStep(type, type: type, refusesUnknown: false)
        }

        var actors: [[Int]: Int] = [:]
        for counter in counters { actors.merge(counter.actors, uniquingKeysWith: +) }
        let names = types?.keys.map { $0[0].string ?? "" } ?? []
        return actors.sorted { $0.value != $1.value ? $0.value > $1.value : $0.key.lexicographicallyPrecedes($1.key) }
            .map { EventPath(types: $0.key.map { names[$0] }, actors: $0.value) }
    }
}

private struct PathCounter: JourneyCounter {
    let steps: Int
    /// For each label, the place of its type among all types.
    let types: [Int]
    /// For each type, whether a path can start with it.
    let canStart: [Bool]
    var actors: [[Int]: Int] = [:]

    mutating func add(_ acts: UnsafeBufferPointer<Act>) {
        guard let start = acts.firstIndex(where: { canStart[types[Int($0.label)]] }) else { return }
        actors[acts[start...].prefix(steps).map { types[Int($0.label)] }, default: 0] += 1
    }
}
