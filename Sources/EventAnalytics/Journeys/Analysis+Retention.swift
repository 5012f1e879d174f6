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
    /// What a thread keeps about an actor's first event.
    private static var bytesPerActor: Int { 32 }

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
        let labels = KeyTable(try keys.map { try KeyPart(named: $0, zone: zone) }, isExact: true)
        let periodTable = KeyTable([.period(period, zone)])
        var actors = try Actors(in: self, actor: actor)
        actors.isLeftOut = try streamsFromBeforeCut(actor: actor)

        var grid = CohortGrid()
        var periods: [Int] = []
        let blank = (firsts: FirstEvents<CohortGrid.Start>(), active: PairSet(bitLimit: tuning.gridBits))
        let bytesEach = Selection.threadCount * Self.bytesPerActor
        try actors.gather(labels: [labels, periodTable], bytesEach: bytesEach, into: blank) { gathered, events in
            let (labels, periods) = (events.labels[0], events.labels[1])
            gathered.firsts.add(events.batch, of: events.actors) { .init(label: labels[$0], period: periods[$0]) }
            gathered.active.insert(periods, events.actors)
        } finish: { shares, _ in
            periods = periodTable.mapKeys { $0[0].integer }
            let starts = FirstEvents(joining: shares.map(\.firsts)).all
            let active = PairSet(joining: shares.map(\.active), bitLimit: tuning.gridBits)
            guard grid.add(starts, active: active, periods: periods, cellLimit: Self.largestGrid) else {
                throw Self.tooLarge(until: periods.max() ?? 0, period, hasKeys: !keys.isEmpty)
            }
        }

        let groups = LabelGroups(labels, keyCount: keys.count) { _ in }
        var cohorts = Array(repeating: [Cohort](), count: groups.keys.count)
        for (start, retained) in grid.rows.sorted(by: { periods[Int($0.start.period)] < periods[Int($1.start.period)] })
        {
            cohorts[groups.groups[Int(start.label)]].append(
                Cohort(period: period.label(of: periods[Int(start.period)]), retained: retained))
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
private struct CohortGrid {
    /// The numbers of an actor's key and period at its first event. They stand for its cohort.
    struct Start: BitwiseCopyable, Sendable {
        let label: UInt32
        let period: UInt32
    }

    private var cohorts = PairTable()
    /// The rows of all cohorts end to end, and where each starts.
    private var cells: [Int] = []
    private var rowStarts = [0]

    var rows: [(start: Start, retained: [Int])] {
        (0..<cohorts.count).map { cohort in
            let start = Start(label: cohorts[cohort].first, period: cohorts[cohort].second)
            return (start, Array(cells[rowStarts[cohort]..<rowStarts[cohort + 1]]))
        }
    }

    /// Returns false if that takes too many cells.
    ///
    /// - Parameters:
    ///   - starts: By actor.
    ///   - active: Pairs of a period's number and an actor.
    ///   - periods: The period that each number stands for.
    mutating func add(_ starts: [Start?], active: PairSet, periods: [Int], cellLimit: Int) -> Bool {
        let last = periods.max() ?? 0
        // For each actor: its first period, and the cell for that.
        var homes = [(period: Int32, cell: Int32)](repeating: (0, 0), count: starts.count)
        for (actor, start) in starts.enumerated() {
            guard let start else { continue }
            let first = periods[Int(start.period)]
            let cohort = cohorts.number(start.label, start.period)
            if cohort == rowStarts.count - 1 { rowStarts.append(rowStarts[cohort] + last - first + 1) }
            guard rowStarts[cohort + 1] <= cellLimit else { return false }
            homes[actor] = (Int32(first), Int32(rowStarts[cohort]))
        }
        cells.extend(to: rowStarts[cohorts.count], with: 0)
        active.forEachPair { period, actor in
            let later = periods[period] - Int(homes[actor].period)
            // Where clocks go back, an event after the first can lie in an earlier period.
            if later >= 0 { cells[Int(homes[actor].cell) + later] &+= 1 }
        }
        return true
    }
}
