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

    /// Fields, or `hour`, `day`, `week` or `month` of the event's `time`.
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

    /// Makes a grouping. ``Analysis/groups(_:)`` checks it.
    public init(
        by keys: [String] = [], unique: String? = nil, measure: String? = nil, percentiles: [Double] = [],
        top: Int? = nil,
        sortedBy: Figure? = nil
    ) {
        self.keys = keys
        self.unique = unique
        self.measure = measure
        self.percentiles = percentiles
        self.top = top
        self.sortedBy = sortedBy
    }
}
