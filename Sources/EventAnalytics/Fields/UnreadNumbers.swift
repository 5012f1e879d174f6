import EventFormats
import EventStore

/// Refuses strings such as `19,99` that a person would read as numbers and the question does not, and `$5` beside `€5`.
final class UnreadNumbers: Sendable {
    private let field: Field
    private let mark: DecimalMark?
    private let doubts: [NumberDoubt]
    /// Has a flag for each of those.
    private let doubted: ValueFlags
    private let signs: PerValue<Unicode.Scalar?>?
    private let earliest = Guarded<[NumberDoubt: (order: Int, text: String)]>([:])
    private let currencies = Guarded<Set<Unicode.Scalar>>([])

    private init(
        of field: Field, mark: DecimalMark?, doubts: [NumberDoubt],
        doubtAbout: @escaping @Sendable (Field.Value) -> NumberDoubt?
    ) {
        self.field = field
        self.mark = mark
        self.doubts = doubts
        doubted = ValueFlags(
            of: field, flags: { $0.flatMap(doubtAbout).flatMap(doubts.firstIndex).map { 1 << $0 } ?? 0 })
        signs = mark.map { mark in PerValue { $0?.currency(with: mark) } }
    }

    convenience init(measuring field: Field, _ analysis: Analysis) {
        let mark = analysis.decimalMark
        self.init(of: field, mark: mark, doubts: NumberDoubt.ofStrings) { $0.doubt(with: mark) }
    }

    /// Nil if the test is not of numbers.
    convenience init?(comparedBy test: FieldTest, _ analysis: Analysis) {
        guard !test.doubts.isEmpty else { return nil }
        self.init(of: test.field, mark: analysis.decimalMark, doubts: test.doubts) { test.doubt(about: $0) }
    }

    func see(_ batch: Batch) {
        guard field.needsPayload, batch.count > 0 else { return }
        let column = batch[field]
        let found = doubted[batch]
        for (index, doubt) in doubts.enumerated() {
            guard let row = found.firstRow(among: batch.rows, with: 1 << index),
                let value = column.values[column.number(at: row)]
            else { continue }
            let example = (order: batch.origin + row, text: withExtendedLifetime(column) { value.text.text })
            earliest.withLock { if example.order < $0[doubt]?.order ?? .max { $0[doubt] = example } }
        }
        guard let signs = signs?.results(for: column.values) else { return }
        var last: Unicode.Scalar?
        for code in batch.codes(of: field) {
            guard let sign = signs[Int(code)], exchange(&last, with: sign) != sign else { continue }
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
