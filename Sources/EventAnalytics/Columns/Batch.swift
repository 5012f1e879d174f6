import EventFormats
import EventStore

/// Some events, as columns. A question cannot tell whether these were loaded from the cache or made from the log.
struct Batch: Sendable {
    /// With a row added, this puts the events of all batches in the order of the log.
    var origin: Int
    var columns: [Attribute: StoredColumn]
    /// The events that count. Whatever a batch returns has one element for each, in this order.
    var rows: Rows
    /// Set if each row stands for several events: how many, by row.
    var weights: [Int]?

    var count: Int { rows.count }

    subscript(attribute: Attribute) -> StoredColumn {
        guard let column = columns[attribute] else { preconditionFailure("the question did not ask for \(attribute)") }
        return column
    }

    subscript(field: Field) -> StoredColumn { self[.field(field)] }

    func times() -> [Int] { self[.time].numbers(at: rows) }
    func codes(of field: Field) -> [UInt32] { self[field].codes(at: rows) }

    /// Leaves the events whose value has the flag.
    mutating func keep(_ flags: ValueFlags) {
        if !rows.isEmpty { rows = flags[self].rows(among: rows) }
    }

    func keeping(_ flags: ValueFlags) -> Batch {
        var kept = self
        kept.keep(flags)
        return kept
    }

    /// The same events a few at a time, so that what is worked out for each stays in a core's cache. A column with values
    /// of its own would have them judged for each part, and so stays whole.
    func parts(of size: Int) -> [Batch] {
        guard columns.values.allSatisfy({ $0.values.isShared || $0.values.count == 0 }) else { return [self] }
        return rows.pages(of: size).map { Batch(origin: origin, columns: columns, rows: $0, weights: weights) }
    }

    mutating func keep(where attribute: Attribute, isIn range: Range<Int>) {
        rows = self[attribute].rows(among: rows, within: range)
    }
}

extension Field {
    static let type = Field(root: .type)
    static let stream = Field(root: .stream)
    static let tags = Field(root: .tags)
}
