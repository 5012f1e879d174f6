import EventFormats
import EventStore

/// The spells in which actors were active.
public struct Visits: Sendable {
    /// The number of visits.
    public let count: Int
    /// The number of actors.
    public let actors: Int
    /// The median time from a visit's first event to its last. It is nil without visits.
    public let medianDuration: Duration?
    /// The median number of events in a visit. It is nil without visits.
    public let medianEvents: Double?

    /// How many visits lasted up to each of `durationLimits` and longer than the one before, and then the rest.
    package let byDuration: [Int]
    /// The same for `eventLimits`.
    package let byEvents: [Int]

    package static let durationLimits: [Duration] = [0, 10, 30, 60, 180, 600, 1800, 3600, 14_400].map { .seconds($0) }
    package static let eventLimits = [1, 2, 3, 5, 10, 20, 50, 100]
}

extension Analysis {
    /// Splits each actor's events into visits, in order of `time`.
    ///
    /// - Parameters:
    ///   - actor: The field that says whose event it is.
    ///   - gap: A pause longer than this starts a visit.
    public func visits(actor: String = "stream", gap: Duration = .seconds(1800)) throws -> Visits {
        guard gap >= .zero else { throw EventStoreError(.invalidInput, "the gap between visits cannot be negative") }
        let counters = try Journeys(in: self, actor: actor, labelledBy: []).count {
            VisitCounter(gap: Int(clamping: gap.attoseconds / 1_000_000_000_000))
        }
        let events = Median(of: counters.map(\.events))
        func total(_ histogram: (VisitCounter) -> [Int]) -> [Int] {
            counters.dropFirst().reduce(histogram(counters[0])) { zip($0, histogram($1)).map(+) }
        }
        return Visits(
            count: events.count, actors: counters.reduce(0) { $0 + $1.actors },
            medianDuration: Median(of: counters.map(\.durations)).duration,
            medianEvents: events.doubled.map { Double($0) / 2 },
            byDuration: total(\.byDuration.counts), byEvents: total(\.byEvents.counts))
    }
}

private struct VisitCounter: JourneyCounter {
    /// In microseconds.
    let gap: Int
    var actors = 0
    /// For each visit, its microseconds and its events.
    var durations: [Int] = []
    var events: [Int] = []
    var byDuration = Histogram(limits: Visits.durationLimits.map { Int($0.microseconds) })
    var byEvents = Histogram(limits: Visits.eventLimits)

    mutating func add(_ acts: UnsafeBufferPointer<Act>) {
        actors += 1
        var start = 0
        for end in 1...acts.count where end == acts.count || acts[end].time - acts[end - 1].time > gap {
            let duration = acts[end - 1].time - acts[start].time
            durations.append(duration)
            byDuration.add(duration)
            events.append(end - start)
            byEvents.add(end - start)
            start = end
        }
    }
}

/// Counts the numbers up to each limit and above the one before, and then the rest.
private struct Histogram {
    private let limits: [Int]
    private(set) var counts: [Int]

    init(limits: [Int]) {
        self.limits = limits
        counts = Array(repeating: 0, count: limits.count + 1)
    }

    @inline(__always) mutating func add(_ number: Int) {
        counts[limits.firstIndex { number <= $0 } ?? limits.count] &+= 1
    }
}
