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
    /// The index of the period that the change is worked out over, if that is wanted.
    let changeKey: Int?
    /// Set if the `unique` field is the actor's, and an alias stands in for it.
    private let aliases: Aliases?
    private let top: Int
    private let figure: Grouping.Figure?

    init(_ grouping: Grouping, in analysis: Analysis) throws {
        let aliases = try grouping.actor.flatMap { actor in
            try analysis.alias.map { try Aliases(of: Field(actor), by: Field($0), in: analysis) }
        }
        parts = try grouping.keys.map { key in
            guard let aliases, key == grouping.actor else { return try KeyPart(named: key, zone: analysis.zone) }
            return .name(try Field(key), orElse: aliases)
        }
        self.aliases = grouping.unique == grouping.actor ? aliases : nil
        let periods = grouping.keys.indices.filter { Period(named: grouping.keys[$0]) != nil }
        changeKey = grouping.showsChange ? periods.first : nil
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
        try require(
            grouping.actor.map { $0 == grouping.unique || grouping.keys.contains($0) } ?? true,
            "the actor has no effect unless it is also a key, or the field whose unique values are counted")
        try require(!grouping.showsChange || periods.count == 1, "the change needs exactly one key that is a period")
        try require(!grouping.showsChange || figure == nil, "groups that show the change stay in the order of time")
    }

    /// A group without events.
    func emptyGroup(key: [JSON]) -> EventGroup {
        EventGroup(
            key: key, count: 0, unique: unique.map { _ in 0 },
            measure: measure.map { _ in MeasureTotals().measure(ofEvents: 0, unique: 0) })
    }

    /// Adds those groups of one slice that may be among the best.
    func addGroups(of selection: Selection, in slice: Slice, to list: inout GroupList) throws {
        let groups = KeyTable(parts, slice: slice, bytesEach: bytesPerGroup)
        var figures = try figures(of: groups, in: selection)
        let numbers = contenders(among: figures, in: groups)
        list.groups.reserveCapacity(list.groups.count + numbers.count)
        var scratch = ByteBuffer()
        groups.withKeys(numbers) { keys in
            for index in KeyOrder.sort(keys) {
                let number = numbers[index]
                if slice.count > 1 { list.keys.append(keys[index]) }
                list.groups.append(
                    EventGroup(
                        key: parts.json(of: keys[index], scratch: &scratch), count: figures.counts[number],
                        unique: unique == nil ? nil : figures.uniques[number],
                        measure: measure == nil ? nil : figures.measure(of: number, percentiles: percentiles)))
            }
        }
    }

    /// Each thread has a count and the totals of a measure, and then there are the figures for all threads.
    private var bytesPerGroup: Int {
        let totals = measure == nil ? 0 : MemoryLayout<MeasureTotals>.stride
        return Selection.threadCount * (MemoryLayout<Int>.stride + totals) + 4 * MemoryLayout<Int>.stride
    }

    /// If the unique values are too many, further passes count the other slices of them and nothing else.
    private func figures(of groups: KeyTable, in selection: Selection) throws -> GroupFigures {
        let tuning = selection.analysis.tuning
        let uniquePart = unique.map { KeyPart.name($0, orElse: aliases) }
        var needs = Selection.Needs(parts: parts + [uniquePart].compactMap { $0 })
        needs.splitsTags = parts.contains(where: \.isTags)
        needs.required += [measure].compactMap { $0 }
        if parts.count == 1, unique == nil, measure == nil, case .field(let field) = parts[0] { needs.counted = field }
        let amounts = measure.map { Amounts(of: $0, decimalMark: decimalMark) }
        let unread = measure.map { UnreadNumbers(measuring: $0, selection.analysis) }
        let identifies = unique.map(ValueFlags.identifying)

        var figures = GroupFigures()
        try Slice.forEach(within: tuning.keyBytes) { valueSlice in
            let values = uniquePart.map { KeyTable([$0], slice: valueSlice) }
            let totals = PerThread(GroupTotals())
            let pairs = PerThread(PairSet(bitLimit: tuning.gridBits))
            try selection.forEachBatch(needs) { all in
                let batch = groups.inSlice(all)
                let numbers = try groups.numbers(of: batch)
                if let values, let identifies {
                    var identified = batch
                    identified.rows = aliases?.identifiedRows(of: batch) ?? batch.keeping(identifies).rows
                    let valued = values.inSlice(identified)
                    let firsts = valued.count == batch.count ? numbers : try groups.numbers(of: valued)
                    let seconds = try values.numbers(of: valued)
                    pairs.withOwn { $0.insert(firsts, seconds) }
                }
                guard valueSlice.index == 0 else { return }
                unread?.see(all)
                totals.withOwn { totals in
                    totals.count(batch, by: numbers)
                    if let amounts {
                        totals.measure(batch, by: numbers.all, amounts, keepingEach: !percentiles.isEmpty)
                    }
                }
            }
            if valueSlice.index == 0 {
                figures = GroupFigures(totals.takeAll(), groups: groups.count, amounts: amounts)
            }
            PairSet(joining: pairs.takeAll(), bitLimit: tuning.gridBits).addCounts(to: &figures.uniques)
        }
        try unread?.finish()
        return figures
    }

    /// Sorts the groups, and keeps the top ones.
    func best(of list: borrowing GroupList) -> [EventGroup] {
        let groups = list.inOrderOfKeys
        guard let figure else { return groups }
        let figures = groups.map { $0.nearestDouble(figure) }
        // The sort is stable, so equal groups stay in the order of their keys.
        let sorted = groups.indices.sorted { left, right in
            guard figures[left] == figures[right] else { return figures[left] > figures[right] }
            return figure == .sum && groups[left].hasGreaterSum(than: groups[right])
        }
        return sorted.prefix(top).map { groups[$0] }
    }

    /// Spares the spelling of keys and sums for groups that are plainly not among the top ones.
    private func contenders(among figures: GroupFigures, in groups: KeyTable) -> [Int] {
        let all = figures.counts.indices.filter { figures.counts[$0] > 0 }
        guard top < all.count, let figure else { return all }
        let threshold = all.map { figures.estimate(figure, of: $0).lowerBound }.element(atRank: all.count - top)
        var above: [Int] = []
        var tied: [Int] = []
        for group in all {
            let estimate = figures.estimate(figure, of: group)
            guard estimate.upperBound >= threshold else { continue }
            guard estimate == threshold...threshold else {
                above.append(group)
                continue
            }
            // Millions of groups may have exactly the threshold, and only the first of their keys can win.
            tied.append(group)
            if tied.count >= 2 * top + Self.tiesSortedAtOnce {
                tied = groups.withKeys(tied, KeyOrder.sort).prefix(top).map { tied[$0] }
            }
        }
        return above + tied
    }

    private static var tiesSortedAtOnce: Int { 64 }
}

extension EventGroup {
    /// A mean that does not exist is below all others.
    fileprivate func nearestDouble(_ figure: Grouping.Figure) -> Double {
        switch figure {
        case .unique: Double(unique ?? 0)
        case .sum: measure.flatMap { Double($0.sum.description) } ?? 0
        case .mean: measure?.mean ?? -.infinity
        default: Double(count)
        }
    }

    fileprivate func hasGreaterSum(than other: EventGroup) -> Bool {
        guard let ours = measure?.sum.bytes, let theirs = other.measure?.sum.bytes, ours != theirs,
            let left = ours.withUnsafeBytes({ JSONNumber($0) }), let right = theirs.withUnsafeBytes({ JSONNumber($0) })
        else { return false }
        return left > right
    }
}
