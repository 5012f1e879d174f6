import EventStore

/// Finds how far each actor got.
///
/// From a given start, filling each step as early as it can be filled gets furthest. Only events at one moment leave a
/// choice, since an event that fits two steps may be the only one for the later of them.
struct Funnel: JourneyCounter {
    /// An actor has reached a step.
    struct Reach: Sendable {
        /// The microseconds from the step before, and from the first.
        let gap, sinceFirst: Int
        let actor: UInt32
        let group: UInt32
        let step: UInt32
        /// Whether the actor got no further.
        let isLast: Bool
    }

    private typealias Acts = UnsafeBufferPointer<Act>

    private(set) var reaches: [Reach] = []
    /// For each step, whether any actor had an event that fits it.
    private(set) var hasCandidates: [Bool]

    private let stepCount: Int
    /// In microseconds, or nil for no limit.
    private let window: Int?
    private let fits: StepFits
    private let groups: LabelGroups

    // These are about one actor, and are kept only to save allocating them.
    /// The acts that fit each step, step after step, and where those of each step start.
    private var candidates: [Int] = []
    private var starts: [Int]
    /// The acts that start an attempt, by group and then by time.
    private var openings: [(group: Int, act: Int)] = []
    /// The act that fills each step in the attempt under way, and in the best so far.
    private var chosen: [Int]
    private var best: [Int]
    /// The steps that the search for a free act has tried to move.
    private var tried: [Bool]

    init(fits: StepFits, groups: LabelGroups, window: Duration?) {
        stepCount = fits.stepCount
        self.fits = fits
        self.groups = groups
        self.window = window.map { $0 < .zero ? -1 : Int(clamping: $0.attoseconds / 1_000_000_000_000) }
        hasCandidates = Array(repeating: false, count: stepCount)
        tried = hasCandidates
        starts = Array(repeating: 0, count: stepCount + 1)
        chosen = starts
        best = starts
    }

    mutating func add(_ acts: UnsafeBufferPointer<Act>) {
        listCandidates(in: acts)
        guard starts[1] > 0 else { return }
        openings.removeAll(keepingCapacity: true)
        for index in 0..<starts[1] {
            let act = candidates[index]
            groups.forEachGroup(of: acts[act].label) { openings.append((group: $0, act: act)) }
        }
        let firstGroup = openings[0].group
        if openings.contains(where: { $0.group != firstGroup }) { openings.sort { $0.group < $1.group } }
        var first = 0
        for end in 1...openings.count where end == openings.count || openings[end].group != openings[first].group {
            addBestAttempt(among: exchange(&first, with: end)..<end, in: acts)
        }
    }

    /// - Parameter range: The openings of one group.
    private mutating func addBestAttempt(among range: Range<Int>, in acts: Acts) {
        // No attempt gets past a step that nothing fits.
        let possible = (0..<stepCount).first { starts[$0] == starts[$0 + 1] } ?? stepCount
        var furthest = 0
        for index in range where furthest < possible {
            let start = openings[index].act
            // Without a window, starting later never helps.
            if window == nil, acts[start].time > acts[openings[range.lowerBound].act].time { break }
            let reached = attempt(from: start, in: acts)
            guard reached > furthest else { continue }
            furthest = reached
            for step in 0..<reached { best[step] = chosen[step] }
        }
        for step in 0..<furthest {
            let time = acts[best[step]].time
            reaches.append(
                Reach(
                    gap: time - acts[best[max(step - 1, 0)]].time, sinceFirst: time - acts[best[0]].time,
                    actor: acts[0].actor, group: UInt32(openings[range.lowerBound].group), step: UInt32(step),
                    isLast: step == furthest - 1))
        }
    }

    private mutating func listCandidates(in acts: Acts) {
        var count = 0
        for step in 0..<stepCount {
            candidates.extend(to: count + acts.count, with: 0)
            // Every act is written and only some are counted, which leaves no branch for the processor to guess.
            for index in acts.indices {
                candidates[count] = index
                count &+= Int(fits[acts[index].label, step])
            }
            starts[step + 1] = count
            if count > starts[step] { hasCandidates[step] = true }
        }
    }

    /// The number of steps filled from this start. `chosen` is left with their acts.
    private mutating func attempt(from start: Int, in acts: Acts) -> Int {
        chosen[0] = start
        for step in 1..<stepCount {
            let time = acts[chosen[step - 1]].time
            var next = firstCandidate(for: step, from: time, in: acts)
            if next < starts[step + 1], acts[candidates[next]].time == time {
                for earlier in 0..<step { tried[earlier] = false }
                if window ?? 0 >= 0, fill(step, at: time, beside: step, in: acts) { continue }
                next = firstCandidate(for: step, from: time + 1, in: acts)
            }
            guard next < starts[step + 1], acts[candidates[next]].time - acts[start].time <= window ?? .max else {
                return step
            }
            chosen[step] = candidates[next]
        }
        return stepCount
    }

    /// Gives a step an act at this very time. If one of the `filled` steps holds that act, it moves to another of the
    /// same time where it can. The start stays where it is, since it decides the actor's group.
    private mutating func fill(_ step: Int, at time: Int, beside filled: Int, in acts: Acts) -> Bool {
        for index in firstCandidate(for: step, from: time, in: acts)..<starts[step + 1] {
            let act = candidates[index]
            guard acts[act].time == time else { break }
            if let holder = (0..<filled).first(where: { chosen[$0] == act }) {
                guard holder > 0, !tried[holder] else { continue }
                tried[holder] = true
                guard fill(holder, at: time, beside: filled, in: acts) else { continue }
            }
            chosen[step] = act
            return true
        }
        return false
    }

    /// The index in `candidates` of the step's first act at this time or later.
    @inline(__always) private func firstCandidate(for step: Int, from time: Int, in acts: Acts) -> Int {
        (starts[step]..<starts[step + 1]).partitionPoint { acts[candidates[$0]].time >= time }
    }
}
