import EventFormats
import EventStore

/// The events that share a key.
public struct EventGroup: Sendable {
    /// One value for each key that was asked for. Events that lack a field group under null.
    public let key: [JSON]
    /// The number of events.
    public let count: Int
    /// The number of different values in the `unique` field, if one was named. Null and empty values are left out.
    public let unique: Int?
    /// The figures of the `measure` field, if one was named.
    public let measure: Measure?
}

/// Figures over a field's numbers and numeric strings. They are JSON numbers, so that no digit is lost.
public struct Measure: Sendable {
    /// The exact sum, which is 0 if there were no numbers.
    public let sum: JSON
    /// The smallest number, if there was one.
    public let min: JSON?
    /// The largest number, if there was one.
    public let max: JSON?
    /// The exact mean, rounded once.
    public let mean: Double?
    /// The number of events whose value was missing or no number.
    public let skipped: Int
    /// The number at each of the ``Grouping/percentiles``, by nearest rank. It is empty if there were no numbers.
    public internal(set) var percentiles: [Double: JSON] = [:]
}

extension Analysis {
    /// Counts events by key, in the order of the keys. With no keys there is one group, even of no events.
    ///
    /// - Parameters:
    ///   - keys: Fields, or `hour`, `day`, `week` or `month` of the event's `time`.
    ///   - unique: A field whose different values are counted in each group.
    ///   - measure: A field whose numbers are added up in each group.
    public func groups(by keys: [String], unique: String? = nil, measure: String? = nil) throws -> [EventGroup] {
        try groups(Grouping(by: keys, unique: unique, measure: measure))
    }

    /// Counts events by key, with percentiles, or for just the greatest groups.
    public func groups(_ grouping: Grouping) throws -> [EventGroup] {
        let plan = try GroupPlan(grouping, in: self)
        let selection = try Selection(self)
        var list = GroupList()
        try Slice.forEach(within: tuning.keyBytes) { try plan.addGroups(of: selection, in: $0, to: &list) }
        guard list.groups.isEmpty, plan.parts.isEmpty else { return plan.best(of: list) }
        let nothing = plan.measure.map { _ in MeasureTotals().measure(ofEvents: 0) }
        return [EventGroup(key: [], count: 0, unique: plan.unique.map { _ in 0 }, measure: nothing)]
    }
}
