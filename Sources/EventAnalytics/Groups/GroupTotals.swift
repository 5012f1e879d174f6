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

    mutating func measure(of group: Int, percentiles: [Percentile]) -> Measure {
        var measure = measures[group].measure(ofEvents: counts[group], unique: uniques[group])
        let numbers = counts[group] - measure.skipped
        for percentile in percentiles where numbers > 0 {
            let number = distribution.number(atRank: percentile.rank(among: numbers), in: group)
            measure.percentiles[percentile.value] = JSON(number)
        }
        return measure
    }
}

extension GroupFigures {
    /// Adds up what the threads have found, for this many groups.
    init(_ totals: consuming [GroupTotals], groups: Int, amounts: Amounts?) {
        counts = Array(repeating: 0, count: groups)
        uniques = counts
        while var share = totals.popLast() {
            for (group, count) in share.counts.enumerated() { counts[group] += count }
            guard let amounts else { continue }
            if measures.count < share.measures.count { swap(&measures, &share.measures) }
            for group in share.measures.indices { measures[group].merge(share.measures[group]) }
            share.dictionaryCodes.add(to: &share.distribution, amounts)
            distribution.merge(share.distribution)
        }
        distribution.finish(groups: groups)
    }
}

/// What one thread has added up, by the number of each group.
struct GroupTotals: Sendable {
    fileprivate var counts: [Int] = []
    fileprivate var measures: [MeasureTotals] = []
    fileprivate var distribution = Distribution()
    fileprivate var dictionaryCodes = CodeCounts()

    /// With more groups than this, the totals of each event's are fetched that many events before they are needed.
    private static var groupsInCache: Int { 4096 }
    private static var prefetchDistance: Int { 16 }

    /// - Parameter groups: The group of each event.
    mutating func count(_ batch: Batch, by groups: KeyNumbers) {
        counts.extend(to: groups.limit, with: 0)
        counts.withUnsafeMutableBufferPointer { counts in
            if let weights = batch.weights {
                for (event, group) in groups.all.enumerated() { counts[Int(group)] += weights[batch.rows[event]] }
            } else {
                for group in groups.all { counts[Int(group)] &+= 1 }
            }
        }
    }

    /// The events have been counted.
    mutating func measure(_ batch: Batch, by groups: [UInt32], _ amounts: Amounts, keepingEach: Bool) {
        let codes = batch.codes(of: amounts.field)
        let values = batch[amounts.field].values
        let byCode = amounts.amounts(in: values)
        measures.extend(to: counts.count, with: MeasureTotals())
        measures.withUnsafeMutableBufferPointer { measures in
            let prefetches = measures.count > Self.groupsInCache
            for (event, (code, group)) in zip(codes, groups).enumerated() {
                if prefetches, event + Self.prefetchDistance < groups.count {
                    measures.prefetch(Int(groups[event + Self.prefetchDistance]))
                }
                switch byCode[Int(code)] {
                case .none: break
                case .everyday(let number): measures[Int(group)].add(number)
                case .other: measures[Int(group)].add(amounts.number(code, in: values))
                }
            }
        }
        guard keepingEach else { return }
        guard !values.isShared else { return dictionaryCodes.count(codes, in: values, by: groups) }
        var own = CodeCounts()
        own.count(codes, in: values, by: groups)
        own.add(to: &distribution, amounts)
    }
}

/// How often each group has each value of one list.
private struct CodeCounts: Sendable {
    private var values = ValueList(isShared: true)
    private var pairs = PairTable()
    private var counts: [Int] = []

    mutating func count(_ codes: [UInt32], in later: ValueList, by groups: [UInt32]) {
        if later.count > values.count { values = later }
        let numbers = pairs.numbers(groups, codes)
        counts.extend(to: pairs.count, with: 0)
        for number in numbers { counts[Int(number)] &+= 1 }
    }

    func add(to distribution: inout Distribution, _ amounts: Amounts) {
        guard !counts.isEmpty else { return }
        let byCode = amounts.amounts(in: values)
        distribution.makeRoom(for: counts.count)
        for (pair, count) in counts.enumerated() {
            let (group, code) = pairs[pair]
            switch byCode[Int(code)] {
            case .none: break
            case .everyday(let number): distribution.add(number, times: count, to: group)
            case .other: distribution.add(amounts.number(code, in: values), times: count, to: group)
            }
        }
    }
}
