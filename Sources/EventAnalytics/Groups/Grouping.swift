/// What to group events by, what to work out for each group, and which groups to keep.
///
/// ```swift
/// let slowest = Grouping(by: ["data.page"], measure: "data.millis", percentiles: [50, 95], top: 10, sortedBy: .mean)
/// ```
public struct Grouping: Sendable {
    /// A figure to sort groups by.
    public struct Figure: Hashable, Sendable, CustomStringConvertible {
        /// The figure's name.
        public let description: String

        /// The number of events.
        public static let count = Figure(description: "count")
        /// The number of different values in the `unique` field.
        public static let unique = Figure(description: "unique")
        /// The sum of the `measure` field.
        public static let sum = Figure(description: "sum")
        /// The mean of the `measure` field. Groups without one come last.
        public static let mean = Figure(description: "mean")

        package static let all = [count, unique, sum, mean]
    }

    /// Fields, a ``Period`` of the event's `time` by its name, `weekday`, or `tags`. An event counts under each of its tags.
    public var keys: [String]
    /// A field whose different values are counted in each group.
    public var unique: String?
    /// A field whose numbers are added up in each group.
    public var measure: String?
    /// Percentiles of the `measure` field, each from 0 to 100.
    public var percentiles: [Double]
    /// Keeps only this many of the greatest groups.
    public var top: Int?
    /// Puts the greatest groups first, and equal ones in the order of their keys. If it is nil, groups are in the order
    /// of their keys, or with `top` by their count.
    public var sortedBy: Figure?
    /// Gives a group for every period in the question's range, with ``EventGroup/change`` and ``EventGroup/isPartial``. One
    /// key must be a period, and the groups cannot be sorted by a figure.
    public var showsChange: Bool
    /// The field that says whose event it is. `unique` or a key must name it too, and ``Analysis/alias`` applies there.
    public var actor: String?

    /// Makes a grouping. ``Analysis/groups(_:)`` checks it.
    public init(
        by keys: [String] = [], unique: String? = nil, measure: String? = nil, percentiles: [Double] = [],
        top: Int? = nil,
        sortedBy: Figure? = nil, showsChange: Bool = false, actor: String? = nil
    ) {
        self.keys = keys
        self.unique = unique
        self.measure = measure
        self.percentiles = percentiles
        self.top = top
        self.sortedBy = sortedBy
        self.showsChange = showsChange
        self.actor = actor
    }
}
