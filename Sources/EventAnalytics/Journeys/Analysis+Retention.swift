import EventFormats
import EventStore

/// The actors who started in one period.
public struct Cohort: Sendable {
    /// The period, spelled as ``Period`` describes.
    public let period: String
    /// The number of actors.
    public let actors: Int
    /// At index `k`, how many of the actors came back `k` periods later, up to the last period with any event.
    public let retained: [Int]
}

extension Analysis {
    /// What a thread keeps about an actor's first event.
    private static var bytesPerActor: Int { 32 }

    /// Groups actors by the period in which they started, and counts how many came back in that and each later one.
    ///
    /// Cohorts are in order, and a period in which nobody began has none. On a pruned log it leaves out the streams that
    /// began before the cut. For any other actor it then needs a query with `since`, and otherwise throws `.pruned`.
    ///
    /// With `start`, such streams are left out only if an event of that step's type has been pruned.
    ///
    /// - Parameters:
    ///   - actor: The field that says whose event it is.
    ///   - start: A step, spelled as in a ``funnel(_:actor:window:)``. An actor starts with its first event that fits. By
    ///     default any selected event does.
    ///   - returning: The same for coming back. It counts at the time of the start or later.
    public func retention(
        actor: String = "stream", period: Period = .week, start: String? = nil, returning: String? = nil
    ) throws -> [Cohort] {
        try retention(by: [], actor: actor, period: period, start: start, returning: returning).first?.answer ?? []
    }

    /// A ``retention(actor:period:start:returning:)`` for each key that some actor has, in the order of the keys.
    ///
    /// - Parameter keys: As for ``Grouping/keys``. An actor goes under their values on the event that it starts with.
    public func retention(
        by keys: [String], actor: String = "stream", period: Period = .week, start: String? = nil,
        returning: String? = nil
    ) throws -> [Breakdown<[Cohort]>] {
        let parts = try keys.map { try KeyPart(named: $0, zone: zone) }
        do {
            return try start == nil && returning == nil
                ? activity(by: parts, actor: actor, period: period)
                : returns(by: parts, actor: actor, period: period, start: start, returning: returning)
        } catch is CohortGrid.TooLarge {
            throw EventStoreError(
                .invalidInput,
                "the events run until \(period.label(of: try lastPeriod(period))), which makes too large a grid of \(period)s; "
                    + "choose a longer period\(keys.isEmpty ? "" : ", a key with fewer values") or a shorter range of time"
            )
        }
    }

    /// Where every event is a start and a return, each actor's events need not be put in order.
    private func activity(by parts: [KeyPart], actor: String, period: Period) throws -> [Breakdown<[Cohort]>] {
        let labels = KeyTable(parts, isExact: true)
        let periodTable = KeyTable([.period(period, zone)])
        var actors = try Actors(in: self, actor: actor)
        actors.isLeftOut = try streamsFromBeforeCut(actor: actor)

        var grid = CohortGrid()
        let blank = (firsts: FirstEvents<SIMD2<UInt32>>(), active: PairSet(bitLimit: tuning.gridBits))
        let bytesEach = Selection.threadCount * Self.bytesPerActor
        try actors.gather(labels: [labels, periodTable], bytesEach: bytesEach, into: blank) { gathered, events in
            let (labels, periods) = (events.labels[0], events.labels[1])
            gathered.firsts.add(events.batch, of: events.actors) { SIMD2(labels[$0], periods[$0]) }
            gathered.active.insert(periods, events.actors)
        } finish: { shares, _ in
            let periods = periodTable.mapKeys { $0[0].integer }
            let starts = FirstEvents(joining: shares.map(\.firsts)).all.map { first in
                first.map { CohortGrid.Start(label: $0.x, period: Int32(periods[Int($0.y)])) }
            }
            try grid.begin(starts, last: periods.max() ?? 0)
            PairSet(joining: shares.map(\.active), bitLimit: tuning.gridBits).forEachPair { period, actor in
                grid.countReturn(of: actor, in: periods[period])
            }
        }
        return grid.breakdown(by: LabelGroups(labels, keyCount: parts.count) { _ in }, period: period)
    }

    private func returns(by parts: [KeyPart], actor: String, period: Period, start: String?, returning: String?)
        throws -> [Breakdown<[Cohort]>]
    {
        let steps = try Steps([start, returning].compactMap { $0 }, in: self)
        var journeys = try Journeys(in: self, actor: actor, labelledBy: parts + steps.parts)
        var starting = self
        starting.filter.query = filter.query.types(ifAny: try Steps([start].compactMap { $0 }, in: self).types)
        journeys.actors.isLeftOut = try starting.streamsFromBeforeCut(actor: actor)
        let last = try lastPeriod(period)

        var grid = CohortGrid()
        var labels: (groups: LabelGroups, fits: StepFits)?
        var taken = Set<Int>()
        try journeys.count(types: steps.count == 2 ? steps.types : []) {
            let sorted = steps.sort(journeys.labels, keyCount: parts.count)
            labels = sorted
            return ReturnCounter(
                fits: sorted.fits, start: start.map { _ in 0 }, returning: returning.map { _ in steps.count - 1 },
                period: period, zone: zone)
        } finish: { counters, actors in
            var starts = [CohortGrid.Start?](repeating: nil, count: actors.count)
            for counter in counters {
                for (actor, start) in counter.starts { starts[Int(actor)] = start }
                taken.formUnion(counter.taken.indices.filter { counter.taken[$0] })
            }
            try grid.begin(starts, last: last)
            for counter in counters {
                for (actor, period) in counter.returns { grid.countReturn(of: Int(actor), in: Int(period)) }
            }
        }
        guard let labels else { return [] }
        try steps.review(
            labels.fits, hasActors: taken.contains, of: actor, refusesUnknown: true, in: journeys.selection)
        return grid.breakdown(by: labels.groups, period: period)
    }

    /// The number of the last period with a selected event.
    private func lastPeriod(_ period: Period) throws -> Int {
        var quiet = self
        quiet.onWarning = { _ in }
        let periods = KeyTable([.period(period, zone)])
        try Selection(quiet).forEachBatch(.init(parts: periods.parts)) { _ = try periods.numbers(of: $0) }
        return periods.mapKeys { $0[0].integer }.max() ?? 0
    }
}
