import EventFormats
import EventStore

/// The groups of one slice after another, each slice's in the order of their keys.
struct GroupList: ~Copyable {
    var groups: [EventGroup] = []
    /// The key of each group as its table had it. There are none if one slice holds all groups.
    var keys = NameList()

    var inOrderOfKeys: [EventGroup] { keys.count == 0 ? groups : keys.withNames(KeyOrder.sort).map { groups[$0] } }
}

/// A checked ``Grouping``, and the passes over the events that answer it.
struct GroupPlan: Sendable {
    let parts: [KeyPart]
    let unique: Field?
    let measure: Field?
    let percentiles: [Percentile]
    let decimalMark: DecimalMark?
    private let top: Int
    private let figure: Grouping.Figure?

    init(_ grouping: Grouping, in analysis: Analysis) throws {
        parts = try grouping.keys.map { try KeyPart(named: $0, zone: analysis.zone) }
        unique = try grouping.unique.map { try Field($0) }
        measure = try grouping.measure.map { try Field($0) }
        percentiles = try grouping.percentiles.map(Percentile.init)
        decimalMark = analysis.decimalMark
        top = grouping.top ?? .max
        figure = grouping.sortedBy ?? grouping.top.map { _ in .count }

        func require(_ holds: Bool, _ otherwise: @autoclosure () -> String) throws {
            guard holds else { throw EventStoreError(.invalidInput, otherwise()) }
        }
        try require(top > 0, "the number of groups to keep must be at least 1, not \(top)")
        try require(percentiles.isEmpty || measure != nil, "percentiles need a field to measure")
        try require(figure != .unique || unique != nil, "sorting by unique needs a field whose values are counted")
        try require(
            figure != .sum && figure != .mean || measure != nil, "sorting by sum or mean needs a field to measure")
    }

    /// Adds those groups of one slice that may be among the best.
    func addGroups(of selection: Selection, in slice: Slice, to list: inout GroupList) throws {
        let groups = KeyTable(parts, slice: slice, bytesEach: measure == nil ? 128 : 256)
        var needs = Selection.Needs(parts: parts)
        needs.required += [unique, measure].compactMap { $0 }
        let unread = measure.map { UnreadNumbers(measuring: $0, selection.analysis) }

        // If the unique values are too many, further passes count the other slices of them and nothing else.
        var totals = GroupTotals(self)
        try Slice.forEach(within: selection.analysis.tuning.keyBytes) { valueSlice in
            if valueSlice.index == 0 { totals = GroupTotals(self) }
            let values = unique.map { KeyTable([.name($0)], slice: valueSlice, renaming: KeyTable.leavingOutEmpty) }
            try selection.forEachBatch(needs) { [totals] batch in
                let keys = try groups.keys(of: batch, onlyCounts: unique == nil && measure == nil)
                if let values { totals.addUniques(try values.keys(of: batch), groups: keys) }
                guard valueSlice.index == 0 else { return }
                unread?.see(batch)
                totals.add(batch, groups: keys)
            }
            totals.forgetUniqueValues()
        }
        try unread?.finish()

        let figures = totals.finish(groups: groups.count)
        var scratch = ByteBuffer()
        groups.withKeys { keys in
            let numbers = contenders(among: figures, keys: keys)
            list.groups.reserveCapacity(list.groups.count + numbers.count)
            for number in KeyOrder.sort(numbers.map { keys[$0] }).map({ numbers[$0] }) {
                if slice.count > 1 { list.keys.append(keys[number]) }
                list.groups.append(
                    EventGroup(
                        key: parts.json(of: keys[number], scratch: &scratch), count: figures.counts[number],
                        unique: unique == nil ? nil : figures.uniques[number],
                        measure: measure == nil ? nil : figures.measure(of: number, percentiles: percentiles)))
            }
        }
    }

    /// Sorts the groups, and keeps the top ones.
    func best(of list: borrowing GroupList) -> [EventGroup] {
        let groups = list.inOrderOfKeys
        guard let figure else { return groups }
        let figures = groups.map { $0.number(figure) }
        // The sort is stable, so equal groups stay in the order of their keys.
        let sorted = groups.indices.sorted { left, right in
            guard let first = figures[left] else { return false }
            return figures[right].map { first > $0 } ?? true
        }
        return sorted.prefix(top).map { groups[$0] }
    }

    /// Spares the spelling of keys and sums for groups that are plainly not among the top ones.
    private func contenders(among figures: GroupFigures, keys: borrowing NameTable) -> [Int] {
        let all = figures.counts.indices
        guard top < all.count, let figure else { return Array(all) }
        let estimates = all.map { figures.estimate(figure, of: $0) }
        let threshold = estimates.map(\.lowerBound).element(atRank: all.count - top)
        // Millions of groups may have exactly the threshold, and only the first of their keys can win.
        let tied = all.filter { estimates[$0] == threshold...threshold }
        let firstTied = KeyOrder.sort(tied.map { keys[$0] }).prefix(top).map { tied[$0] }
        return firstTied
            + all.filter { estimates[$0].upperBound >= threshold && estimates[$0] != threshold...threshold }
    }
}

extension EventGroup {
    fileprivate func number(_ figure: Grouping.Figure) -> JSONNumber? {
        let text =
            switch figure {
            case .unique: unique?.description
            case .sum: measure?.sum.description
            case .mean: measure?.mean?.description
            default: Optional(count.description)
            }
        return text?.withBytes { JSONNumber($0) }
    }
}
