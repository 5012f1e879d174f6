import EventStore

/// One question's use of the columns and the dictionaries that earlier ones have saved.
///
/// A column's row `n` belongs to the position `first + n`.
final class SavedColumns: Sendable {
    private let cache: LentCache
    private let tuning: Analysis.Tuning
    private let dictionaries = Guarded<[Attribute: FieldDictionary]>([:])

    init(of view: LogView, tuning: Analysis.Tuning) {
        cache = LentCache(of: view, leastAllowance: tuning.leastAllowance)
        self.tuning = tuning
    }

    var canSave: Bool { cache.canSave }

    /// Keeps these from being removed to make room for each other.
    func willNeed(_ attributes: Set<Attribute>) {
        for name in attributes.flatMap({ [$0.columnName, $0.dictionaryName] }) { cache.willNeed(name) }
    }

    /// Nil for an attribute that is a number, and for ids, which are all different.
    func dictionary(of attribute: Attribute) -> FieldDictionary? {
        if case .tally(let field) = attribute { return dictionary(of: .field(field)) }
        guard case .field(let field) = attribute, field.root != .id else { return nil }
        return dictionaries.withLock { known in
            if let dictionary = known[attribute] { return dictionary }
            known[attribute] = FieldDictionary(
                named: attribute.dictionaryName, in: cache, byteLimit: tuning.dictionaryBytes)
            return known[attribute]
        }
    }

    /// The column that starts at this position. It may end before the view does, or after it.
    func load(_ attribute: Attribute, from first: Int) -> StoredColumn? {
        cache.load(attribute.columnName, number: first) { content, owner in
            try StoredColumn(content, in: owner) { dictionary(of: attribute)?.values(since: $0) }
        }
    }

    /// Saves a column that was made from this view.
    func save(_ column: StoredColumn, of attribute: Attribute, from first: Int) {
        withExtendedLifetime(column) {
            cache.save(column.content, as: attribute.columnName, number: first, through: first + column.rowCount - 1)
        }
        if column.values.isShared { dictionary(of: attribute)?.noteSavedColumn() }
    }

    /// A dictionary is saved once, after all the columns that have added to it.
    func saveDictionaries() {
        for dictionary in dictionaries.withLock({ $0.values }) { dictionary.saveIfNeeded() }
    }
}
