import EventFormats
import EventStore

/// The periods that a question covers, by their numbers.
package struct PeriodRange: Sendable {
    package let period: Period
    package let zone: Zone
    /// The ends that the question names. One that names only its start runs until now.
    package private(set) var named: (first: Int?, last: Int?)
    /// The same, widened by `including`.
    package private(set) var first, last: Int?
    /// The periods that the question's times cover from end to end, and that are over.
    private var whole = Int.min..<Int.max
    /// Whether positions bound the question, so that nothing tells how much of the periods at that end it has.
    private var isCut = (atStart: false, atEnd: false)

    fileprivate init(_ period: Period, of analysis: Analysis) throws {
        self.period = period
        zone = analysis.zone
        let query = analysis.filter.query
        let now = analysis.view.now.microseconds
        func number(at time: Int64) -> Int { period.number(at: Timestamp(microseconds: time), in: analysis.zone) }

        isCut.atStart = query.lowerPosition > 0 || query.maximumCount < .max && query.isBackward
        isCut.atEnd = query.upperPosition < analysis.view.position || query.maximumCount < .max && !query.isBackward
        if !isCut.atStart, !isCut.atEnd, query.since > .min || query.until < .max {
            first = query.since > .min ? number(at: query.since) : nil
            last = number(at: min(query.until - 1, now))
        }
        named = (first, last)
        let start = max(query.since, try analysis.beginning()?.time.microseconds ?? .min)
        let firstWhole = start > .min ? number(at: start - 1) + 1 : Int.min
        whole = firstWhole..<max(firstWhole, number(at: min(query.until, now)))
    }

    /// The same, widened to take in the periods that have events.
    package func including(_ numbers: some Collection<Int>) -> PeriodRange {
        guard let earliest = numbers.min(), let latest = numbers.max() else { return self }
        var wider = self
        wider.first = min(first ?? earliest, earliest)
        wider.last = max(last ?? latest, latest)
        return wider
    }

    /// The same, up to the last period that has events.
    package func ending(with number: Int?) -> PeriodRange {
        var shorter = self
        shorter.last = number
        return shorter
    }

    /// Whether the period may lack events, because the question covers only a part of it or it is not over.
    package func isPartial(_ number: Int) -> Bool {
        !whole.contains(number) || isCut.atStart && number == first || isCut.atEnd && number == last
    }
}

extension Analysis {
    package func range(of period: Period) throws -> PeriodRange { try PeriodRange(period, of: self) }
}
