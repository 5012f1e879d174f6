import EventFormats
import EventStore

/// The actors whose first event fell in one period.
public struct Cohort: Sendable {
    /// The period, spelled as ``Period`` describes.
    public let period: String
    /// At index `k`, how many of the actors were active `k` periods later, up to the last period with any event.
    public let retained: [Int]

    /// The number of actors.
    public var actors: Int { retained[0] }
}

extension Analysis {
    /// One stray date in the year 9999 could otherwise ask for gigabytes of zeros.
    private static var largestGrid: Int { 20_000_000 }

    /// Groups actors by the period of their first selected event, and counts how many came back in each later one.
    ///
    /// Cohorts are in order, and a period in which nobody began has none. On a pruned log it leaves out the streams that
    /// began before the cut. For any other actor it then needs a query with `since`, and otherwise throws `.pruned`.
    public func retention(actor: String = "stream", period: Period = .week) throws -> [Cohort] {
        try retention(by: [], actor: actor, period: period).first?.answer ?? []
    }

    /// A ``retention(actor:period:)`` for each key that some actor has, in the order of the keys.
    ///
    /// - Parameter keys: Fields or periods. An actor goes under their values on its first selected event.
    public func retention(by keys: [String], actor: String = "stream", period: Period = .week) throws
        -> [Breakdown<[Cohort]>]
    {
        let parts = try keys.map { try KeyPart(named: $0, zone: zone) } + [.period(period, zone)]
        var journeys = try Journeys(in: self, actor: actor, labelledBy: parts)
        journeys.isLeftOut = try streamsFromBeforeCut(actor: actor)
        var groups = LabelGroups?.none
        var periods = [Int]()
        let counters = try journeys.count {
            groups = LabelGroups(journeys.labels, keyCount: keys.count) { periods += $0.map(\.integer) }
            return Returns(periods: periods)
        }
        guard let groups, let last = periods.max() else { return [] }

        // A label is a key and a period, so the label of an actor's first event stands for its cohort.
        var rows = Array(repeating: [Int](), count: periods.count)
        var cells = 0
        for counter in counters {
            for (cell, actors) in counter.actors.enumerated() {
                let label = Int(counter.cells[cell].first)
                if rows[label].isEmpty { cells += last - periods[label] + 1 }
                guard cells <= Self.largestGrid else {
                    throw Self.tooLarge(until: last, period, hasKeys: !keys.isEmpty)
                }
                rows[label].extend(to: last - periods[label] + 1, with: 0)
                rows[label][Int(counter.cells[cell].second)] += actors
            }
        }
        var cohorts = Array(repeating: [Cohort](), count: groups.keys.count)
        for label in rows.indices.sorted(by: { periods[$0] < periods[$1] }) where !rows[label].isEmpty {
            cohorts[groups.groups[label]].append(
                Cohort(period: period.label(of: periods[label]), retained: rows[label]))
        }
        return zip(groups.keys, cohorts).filter { !$1.isEmpty }.map { Breakdown(key: $0, answer: $1) }
    }

    private static func tooLarge(until last: Int, _ period: Period, hasKeys: Bool) -> EventStoreError {
        EventStoreError(
            .invalidInput,
            "the events run until \(period.label(of: last)), which makes too large a grid of \(period)s; "
                + "choose a longer period\(hasKeys ? ", a key with fewer values" : "") or a shorter range of time")
    }
}

/// Counts the actors who were active some periods after their first event.
private struct Returns: JourneyCounter {
    /// For each label, its period.
    let periods: [Int]
    /// Numbers the pairs of a first event's label and a count of periods since.
    private(set) var cells = PairTable()
    private(set) var actors: [Int] = []
    /// For each cell, the actor who was last counted in it. Where clocks go back, one can come to a cell twice.
    private var lastActors: [UInt32] = []

    init(periods: [Int]) { self.periods = periods }

    mutating func add(_ acts: UnsafeBufferPointer<Act>) {
        let first = acts[0]
        let start = periods[Int(first.label)]
        for act in acts {
            let later = periods[Int(act.label)] - start
            guard later >= 0 else { continue }
            let cell = cells.number(first.label, UInt32(later))
            if cell == actors.count {
                actors.append(0)
                lastActors.append(BatchKeys.none)
            }
            actors[cell] &+= lastActors[cell] == act.actor ? 0 : 1
            lastActors[cell] = act.actor
        }
    }
}
