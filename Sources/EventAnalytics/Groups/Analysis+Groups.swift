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
    /// With ``Grouping/showsChange``, how the count differs from the period before: 0.5 for a rise by half. It is nil for the
    /// first period, and after one without events.
    public internal(set) var change: Double?
    /// With ``Grouping/showsChange``, whether the question covers only a part of the period, or it is not over yet.
    public internal(set) var isPartial = false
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
    /// The exact sum divided by ``EventGroup/unique``, rounded once. It is nil if that is nil or 0.
    public let sumPerUnique: Double?
    /// The number at each of the ``Grouping/percentiles``, by nearest rank. It is empty if there were no numbers.
    public internal(set) var percentiles: [Double: JSON] = [:]
}

extension Analysis {
    /// Counts events by key, in the order of the keys. With no keys there is one group, even of no events.
    ///
    /// - Parameters:
    ///   - keys: As for ``Grouping/keys``.
    ///   - unique: A field whose different values are counted in each group.
    ///   - measure: A field whose numbers are added up in each group.
    public func groups(by keys: [String], unique: String? = nil, measure: String? = nil) throws -> [EventGroup] {
        try groups(Grouping(by: keys, unique: unique, measure: measure))
    }

    /// Counts events by key, with percentiles, with the change over time, or for just the greatest groups.
    public func groups(_ grouping: Grouping) throws -> [EventGroup] {
        let plan = try GroupPlan(grouping, in: self)
        let selection = try Selection(self)
        var list = GroupList()
        try Slice.forEach(within: tuning.keyBytes) { try plan.addGroups(of: selection, in: $0, to: &list) }
        if let place = plan.changeKey { return try withChange(list.inOrderOfKeys, overKey: place, of: plan) }
        return list.groups.isEmpty && plan.parts.isEmpty ? [plan.emptyGroup(key: [])] : plan.best(of: list)
    }
}
