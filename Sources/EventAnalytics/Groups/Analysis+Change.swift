import EventFormats
import EventStore

extension Analysis {
    /// One stray date in the year 9999 could otherwise ask for gigabytes of zeros.
    private static var mostFilledGroups: Int { 2_000_000 }

    /// Gives each series a group for every period, and compares each with the one before. A series is the groups that differ
    /// only in their period.
    ///
    /// - Parameters:
    ///   - groups: In the order of their keys, as the result is.
    ///   - place: The index of the key that is a period.
    func withChange(_ groups: [EventGroup], overKey place: Int, of plan: GroupPlan) throws -> [EventGroup] {
        guard case .period(let period, _) = plan.parts[place] else { preconditionFailure("the plan checked it") }
        let numbers = try groups.map { group in
            guard let number = group.key[place].string.flatMap(period.number(of:)) else {
                throw EventStoreError(.invalidInput, "\(group.key[place]) lies outside the years 0 to 9999")
            }
            return number
        }
        let range = try range(of: period).including(numbers)
        guard let first = range.first, let last = range.last, first <= last else { return [] }

        var series: [[JSON]: [Int: EventGroup]] = plan.parts.count == 1 ? [[]: [:]] : [:]
        for (group, number) in zip(groups, numbers) {
            series[Array(group.key[..<place] + group.key[(place + 1)...]), default: [:]][number] = group
        }
        guard series.count * (last - first + 1) <= Self.mostFilledGroups else {
            throw EventStoreError(
                .invalidInput,
                "a row for every \(period) from \(period.label(of: first)) to \(period.label(of: last)) makes over "
                    + "\(Self.mostFilledGroups.grouped) rows; choose a longer period, fewer keys or a shorter range of time"
            )
        }

        let shown = (first...last).filter { !period.isSkipped($0, in: zone) }
        let labels = shown.map { JSON(stringLiteral: period.label(of: $0)) }
        let filled = series.flatMap { otherKeys, found in
            var before = 0
            return zip(shown, labels).map { number, label in
                var group = found[number] ?? plan.emptyGroup(key: otherKeys[..<place] + [label] + otherKeys[place...])
                group.change = before == 0 ? nil : Double(group.count - before) / Double(before)
                group.isPartial = range.isPartial(number)
                before = group.count
                return group
            }
        }
        guard series.count > 1 else { return filled }
        return KeyOrder.sort(filled.map { plan.parts.sortable($0.key) }).map { filled[$0] }
    }
}
