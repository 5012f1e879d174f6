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
    /// Cohorts are in order, and a period in which nobody began has none.
    public func retention(actor: String = "stream", period: Period = .week) throws -> [Cohort] {
        let actor = try Field(actor)
        var grid: [Int: [Int]] = [:]
        var (cells, last) = (0, 0)
        try forEachSliceOfActors { slice in
            var found = try gather(reading: [actor]) {
                RetentionGatherer(period: period, zone: zone, journeys: Journeys(actor: actor, slice: slice))
            }
            try requireActors(in: found.journeys)
            guard !found.journeys.isOverfull else { return false }
            last = found.lastPeriod
            found.journeys.drain { visits in
                let first = visits[visits.startIndex].moment
                if grid[first] == nil { cells += last - first + 1 }
                guard cells <= Self.largestGrid else { return }
                Self.count(visits, in: &grid[first, default: Array(repeating: 0, count: last - first + 1)])
            }
            return true
        }
        guard cells <= Self.largestGrid else {
            throw EventStoreError(
                .invalidInput,
                "the events run until \(period.label(of: last)), which makes too large a grid of \(period)s; "
                    + "choose a longer period or a shorter range of time")
        }
        return grid.sorted { $0.key < $1.key }.map { Cohort(period: period.label(of: $0), retained: $1) }
    }

    private static func count(_ visits: ArraySlice<Journeys.Visit>, in retained: inout [Int]) {
        let first = visits[visits.startIndex].moment
        var previous = first - 1
        for visit in visits where visit.moment != previous {
            retained[visit.moment - first] += 1
            previous = visit.moment
        }
    }
}

private struct RetentionGatherer: Gatherer, ~Copyable {
    let period: Period
    let zone: Zone
    var journeys: Journeys
    var lastPeriod = Int.min

    mutating func take(_ run: EventRun) { run.forEachEvent { take($0) } }

    private mutating func take(_ event: RecordedEvent) {
        let number = period.number(at: event.time, in: zone)
        lastPeriod = max(lastPeriod, number)
        journeys.add(event, moment: number)
    }

    mutating func merge(_ other: consuming RetentionGatherer) {
        lastPeriod = max(lastPeriod, other.lastPeriod)
        journeys.merge(&other.journeys)
    }
}
