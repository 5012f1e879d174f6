import EventFormats
import EventStore

/// The numbers that one field holds in one batch. Each distinct value is parsed once.
struct BatchAmounts {
    private enum Amount {
        case none
        case everyday(MeasureTotals.Everyday)
        /// The index among `others`.
        case other(Int)
    }

    /// Beyond these powers of ten a value is skipped. The range holds every `Double`, and bounds a sum's length.
    private static var places: ClosedRange<Int> { -400...309 }

    private let codes: [UInt32]
    /// By code.
    private var amounts: [Amount] = []
    private var others: [JSONNumber] = []

    init(_ field: Field, in batch: Batch, decimalMark: DecimalMark?) {
        codes = batch.codes(of: field)
        var others: [JSONNumber] = []
        amounts = batch[field].map { value in
            guard let value else { return .none }
            let isPlain = decimalMark == nil || value.kind != .string
            if isPlain, let everyday = MeasureTotals.Everyday(value.text) { return .everyday(everyday) }
            guard let number = value.number(with: decimalMark), Self.places.contains(number.exponent),
                Self.places.contains(number.exponent + number.digits.count)
            else { return .none }
            if let everyday = number.text.withBytes({ MeasureTotals.Everyday($0) }) { return .everyday(everyday) }
            others.append(number)
            return .other(others.count - 1)
        }
        self.others = others
    }

    /// The totals of each of the groups' codes.
    func totals(by groups: BatchKeys) -> [MeasureTotals] {
        var totals = [MeasureTotals](repeating: MeasureTotals(), count: groups.numbers.count)
        for (code, group) in zip(codes, groups.codes) {
            switch amounts[Int(code)] {
            case .none: break
            case .everyday(let number): totals[Int(group)].add(number)
            case .other(let index): totals[Int(group)].add(others[index])
            }
        }
        return totals
    }

    /// How often each group has each number.
    func histogram(by groups: BatchKeys) -> Distribution.Histogram {
        var pairs = PairTable()
        var counts = [Int]()
        for event in codes.indices where groups[event] != BatchKeys.none {
            let pair = pairs.number(groups[event], codes[event])
            if pair == counts.count { counts.append(0) }
            counts[pair] += 1
        }
        var histogram = Distribution.Histogram()
        for (pair, count) in counts.enumerated() {
            let group = pairs[pair].first
            switch amounts[Int(pairs[pair].second)] {
            case .none: break
            case .everyday(let number): histogram.add(number, times: count, to: group)
            case .other(let index): histogram.add(others[index], times: count, to: group)
            }
        }
        return histogram
    }
}
