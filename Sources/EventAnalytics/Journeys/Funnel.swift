/// Finds how far each actor got.
///
/// From a given start, filling each step with the earliest event that may fill it gets furthest. A later start never
/// fills a step with an earlier event, so each step's cursor only moves forward, and the work is linear.
struct Funnel {
    private let kinds: [Int]
    private let window: Duration?
    /// For each step, the last earlier step of the same kind, whose event it must not use again.
    private let sameKindBefore: [Int?]

    /// How many actors reached each step.
    private(set) var actors: [Int]
    /// For each step, the microseconds that each of those actors took from the step before.
    private var gaps: [[Int]]

    // Kept between actors only to save allocating them.
    private var cursors: [Int]
    private var bestMoments: [Int] = []

    init(kinds: [Int], window: Duration?) {
        self.kinds = kinds
        self.window = window
        sameKindBefore = kinds.indices.map { kinds[..<$0].lastIndex(of: kinds[$0]) }
        actors = kinds.map { _ in 0 }
        gaps = kinds.map { _ in [] }
        cursors = actors
    }

    /// Takes one actor's visits, sorted by kind and then by time. The first step is of kind 0.
    mutating func add(_ visits: ArraySlice<Journeys.Visit>) {
        for step in cursors.indices { cursors[step] = visits.startIndex }
        bestMoments.removeAll(keepingCapacity: true)
        while cursors[0] < visits.endIndex, visits[cursors[0]].kind == 0, bestMoments.count < kinds.count {
            let reached = attempt(in: visits)
            if reached > bestMoments.count {
                bestMoments.removeAll(keepingCapacity: true)
                for step in 0..<reached { bestMoments.append(visits[cursors[step]].moment) }
            }
            cursors[0] += 1
        }
        for step in bestMoments.indices {
            actors[step] += 1
            if step > 0 { gaps[step].append(bestMoments[step] - bestMoments[step - 1]) }
        }
    }

    func medianGap(before step: Int) -> Duration? {
        let sorted = gaps[step].sorted()
        guard !sorted.isEmpty else { return nil }
        return .microseconds(sorted[(sorted.count - 1) / 2] + sorted[sorted.count / 2]) / 2
    }

    /// The number of steps filled from the start at `cursors[0]`. The cursors are left on their events.
    private mutating func attempt(in visits: ArraySlice<Journeys.Visit>) -> Int {
        let start = visits[cursors[0]].moment
        for step in 1..<kinds.count {
            let earliest = (UInt32(kinds[step]), visits[cursors[step - 1]].moment)
            var cursor = max(cursors[step], sameKindBefore[step].map { cursors[$0] + 1 } ?? 0)
            while cursor < visits.endIndex, (visits[cursor].kind, visits[cursor].moment) < earliest { cursor += 1 }
            cursors[step] = cursor
            guard cursor < visits.endIndex, visits[cursor].kind == kinds[step] else { return step }
            if let window, .microseconds(visits[cursor].moment - start) > window { return step }
        }
        return kinds.count
    }
}
