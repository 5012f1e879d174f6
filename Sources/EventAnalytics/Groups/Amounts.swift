import EventFormats
import EventStore

/// The numbers that a measured field holds. Each distinct value is parsed once.
struct Amounts: Sendable {
    enum Amount: Sendable {
        case none
        case everyday(MeasureTotals.Everyday)
        /// It is rare, and is parsed again where it is needed.
        case other
    }

    /// Beyond these powers of ten a value is skipped. The range holds every `Double`, and bounds a sum's length.
    private static var places: ClosedRange<Int> { -400...309 }

    let field: Field
    private let decimalMark: DecimalMark?
    private let amounts: PerValue<Amount>

    init(of field: Field, decimalMark: DecimalMark?) {
        self.field = field
        self.decimalMark = decimalMark
        amounts = PerValue { value in
            guard let value else { return .none }
            let isPlain = decimalMark == nil || value.kind != .string
            if isPlain, let everyday = MeasureTotals.Everyday(value.text) { return .everyday(everyday) }
            guard let number = value.number(with: decimalMark), Self.places.contains(number.exponent),
                Self.places.contains(number.exponent + number.digits.count)
            else { return .none }
            return number.text.withBytes { MeasureTotals.Everyday($0) }.map(Amount.everyday) ?? .other
        }
    }

    /// By code.
    func amounts(in values: ValueList) -> [Amount] { amounts.results(for: values) }

    /// The number of a code whose amount is `other`.
    func number(_ code: UInt32, in values: ValueList) -> JSONNumber {
        guard let number = values[Int(code)]?.number(with: decimalMark) else { preconditionFailure("it was a number") }
        return number
    }
}
