import EventFormats
import EventStore

/// Each group's figures, under the number of its key.
struct GroupFigures: Sendable {
    var counts: [Int] = []
    var uniques: [Int] = []
    var measures: [MeasureTotals] = []
    var distribution = Distribution()

    /// Bounds that hold the figure, and are quicker to find than its digits.
    func estimate(_ figure: Grouping.Figure, of group: Int) -> ClosedRange<Double> {
        guard figure == .count || figure == .unique else { return measures[group].estimate(ofMean: figure == .mean) }
        let value = Double(figure == .count ? counts[group] : uniques[group])
        return value...value
    }

    func measure(of group: Int, percentiles: [Percentile]) -> Measure {
        var measure = measures[group].measure(ofEvents: counts[group])
        let numbers = counts[group] - measure.skipped
        for percentile in percentiles where numbers > 0 {
            let number = distribution.number(atRank: percentile.rank(among: numbers), in: group)
            measure.percentiles[percentile.value] = JSON(number)
        }
        return measure
    }
}

/// Adds batches up by group. A thread first adds up its own batch by code, and takes the lock only to hand that in.
final class GroupTotals: Sendable {
    private let plan: GroupPlan
    private let figures = Guarded(GroupFigures())
    private let distinct = Guarded(DistinctValues())

    init(_ plan: GroupPlan) { self.plan = plan }

    func add(_ batch: Batch, groups: BatchKeys) {
        let amounts = plan.measure.map { BatchAmounts($0, in: batch, decimalMark: plan.decimalMark) }
        let measures = amounts?.totals(by: groups)
        let histogram = plan.percentiles.isEmpty ? nil : amounts?.histogram(by: groups)
        figures.withLock { figures in
            for (code, number) in groups.numbers.enumerated() where number != BatchKeys.none {
                let group = Int(number)
                figures.counts.extend(to: group + 1, with: 0)
                figures.counts[group] += Int(groups.counts[code])
                guard let measures else { continue }
                figures.measures.extend(to: group + 1, with: MeasureTotals())
                figures.measures[group].merge(measures[code])
            }
            if let histogram { figures.distribution.add(histogram) }
        }
    }

    func addUniques(_ values: BatchKeys, groups: BatchKeys) { distinct.withLock { $0.add(values, groups: groups) } }

    /// Keeps their counts. The values that come next must be others.
    func forgetUniqueValues() { distinct.withLock { $0.forgetValues() } }

    func finish(groups: Int) -> GroupFigures {
        var finished = GroupFigures()
        figures.withLock { swap(&finished, &$0) }
        finished.uniques = distinct.withLock { $0.counts }
        finished.uniques.extend(to: groups, with: 0)
        finished.distribution.sort()
        return finished
    }
}

/// Counts each group's distinct values. Both are numbers, so a group is a set of bits, kept a word at a time.
///
/// Values that come together get neighbouring numbers. A group of many values thus takes little more than a bit each.
private struct DistinctValues {
    private(set) var counts: [Int] = []
    /// Numbers each group's words.
    private var places = PairTable()
    private var words: [UInt64] = []

    mutating func add(_ values: BatchKeys, groups: BatchKeys) {
        counts.extend(to: groups.numbers.reduce(0) { $1 == BatchKeys.none ? $0 : max($0, Int($1) + 1) }, with: 0)
        var added = [Int](repeating: 0, count: groups.numbers.count)
        for event in values.codes.indices {
            let group = groups[event]
            let value = values[event]
            guard group != BatchKeys.none, value != BatchKeys.none else { continue }
            let place = places.number(group, value >> 6)
            if place == words.count { words.append(0) }
            let word = words[place]
            let bit = UInt64(value & 63)
            added[Int(groups.codes[event])] &+= Int(truncatingIfNeeded: ~word &>> bit & 1)
            words[place] = word | 1 &<< bit
        }
        for (group, count) in zip(groups.numbers, added) where count > 0 { counts[Int(group)] += count }
    }

    mutating func forgetValues() {
        places = PairTable()
        words = []
    }
}
