import EventFormats
import EventStore

/// Some events, as columns. A question cannot tell whether these were loaded from the cache or made from the log.
struct Batch: Sendable {
    /// With a row added, this puts the events of all batches in the order of the log.
    let origin: Int
    let columns: [Attribute: StoredColumn]
    /// The events that count. Whatever a batch returns has one element for each, in this order.
    var rows: Rows

    var count: Int { rows.count }

    subscript(attribute: Attribute) -> StoredColumn {
        guard let column = columns[attribute] else { preconditionFailure("the question did not ask for \(attribute)") }
        return column
    }

    subscript(field: Field) -> StoredColumn { self[.field(field)] }

    func times() -> [Int] { self[.time].numbers(at: rows) }
    func codes(of field: Field) -> [UInt32] { self[field].codes(at: rows) }

    mutating func keep(where field: Field, _ passes: (Field.Value?) -> Bool) {
        guard !rows.isEmpty else { return }
        rows = self[field].rows(among: rows, where: self[field].map(values: passes))
    }

    mutating func keep(where attribute: Attribute, isIn range: Range<Int>) {
        rows = self[attribute].rows(among: rows, within: range)
    }
}

extension Field {
    static let type = Field(root: .type)
    static let stream = Field(root: .stream)
}
