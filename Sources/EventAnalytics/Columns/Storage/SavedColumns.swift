import EventStore

/// One question's use of the columns that earlier ones have saved.
///
/// A column's row `n` belongs to the position `first + n`.
typealias SavedColumns = LentCache

extension SavedColumns {
    /// The column that starts at this position. It may end before the view does, or after it.
    func load(_ name: String, from first: Int) -> StoredColumn? {
        load(name, number: first) { try StoredColumn($0, in: $1) }
    }

    /// Saves a column that was made from this view.
    func save(_ column: StoredColumn, as name: String, from first: Int) {
        withExtendedLifetime(column) { save(column.content, as: name, number: first) }
    }
}
