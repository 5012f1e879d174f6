import EventFormats
import EventStore

/// Refuses strings such as `19,99` that a person would read as numbers and the question does not, and `$5` beside `€5`.
final class UnreadNumbers: Sendable {
    private let field: Field
    private let mark: DecimalMark?
    private let doubts: [NumberDoubt]
    private let doubtAbout: @Sendable (Field.Value) -> NumberDoubt?
    private let earliest = Guarded<[NumberDoubt: (order: Int, text: String)]>([:])
    private let currencies = Guarded<Set<Unicode.Scalar>>([])

    init(measuring field: Field, _ analysis: Analysis) {
        self.field = field
        mark = analysis.decimalMark
        doubts = NumberDoubt.ofStrings
        doubtAbout = { [mark] in $0.doubt(with: mark) }
    }

    /// Nil if the test is not of numbers.
    init?(comparedBy test: FieldTest, _ analysis: Analysis) {
        guard !test.doubts.isEmpty else { return nil }
        field = test.field
        mark = analysis.decimalMark
        doubts = test.doubts
        doubtAbout = { test.doubt(about: $0) }
    }

    func see(_ batch: Batch) {
        guard field.needsPayload else { return }
        let column = batch[field]
        let found = column.map { $0.flatMap(doubtAbout) }
        for doubt in doubts where found.contains(doubt) {
            guard let row = column.firstRow(among: batch.rows, marked: found.map { $0 == doubt }) else { continue }
            let value = column.value(Int(column.codes(at: Rows(row..<row + 1))[0]))
            let example = (order: batch.origin + row, text: String(decoding: value.dropFirst(), as: UTF8.self))
            withExtendedLifetime(column) {
                earliest.withLock { if example.order < $0[doubt]?.order ?? .max { $0[doubt] = example } }
            }
        }
        guard let mark else { return }
        let signs = column.map { $0?.currency(with: mark) }
        for sign in Set(signs.compactMap { $0 })
        where column.firstRow(among: batch.rows, marked: signs.map { $0 == sign }) != nil {
            currencies.withLock { _ = $0.insert(sign) }
        }
    }

    /// Throws if it has seen any.
    func finish() throws {
        for doubt in doubts {
            if let example = earliest.withLock({ $0[doubt]?.text }) {
                throw doubt.refusal(field: field, example: example, mark: mark)
            }
        }
        let signs = currencies.withLock { $0 }.sorted().map(String.init)
        guard signs.count > 1 else { return }
        throw EventStoreError(
            .invalidInput,
            "\(field) has amounts in \(signs.joined(separator: " and ")); ask about each, with a test such as '\(field)~[\(signs[0])]'"
        )
    }
}
