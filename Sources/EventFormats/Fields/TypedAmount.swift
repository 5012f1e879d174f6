import EventStore

/// An amount as accountants, spreadsheets and other keyboards write it, such as `($1,219.99)` or `１９.９９-`.
struct TypedAmount {
    /// The same with ASCII digits, any minus in front, and no currency sign. Marks and separators are as they were.
    let plain: String
    let currency: Unicode.Scalar?

    /// Nil if it has words or two signs. Whether the rest is a number depends on the decimal mark.
    init?(_ text: Bytes) {
        guard !text.contains(where: \.isLetter) else { return nil }
        var rest = text.text.unicodeScalars.map(Self.narrowed)[...]
        var signs = [Unicode.Scalar]()
        var currencies = [Unicode.Scalar]()
        func take(_ scalar: Unicode.Scalar) -> Bool {
            let isCurrency = scalar.properties.generalCategory == .currencySymbol
            if isCurrency { currencies.append(scalar) }
            if scalar == "-" || scalar == "+" { signs.append(scalar) }
            return isCurrency || scalar == "-" || scalar == "+" || scalar.properties.isWhitespace
        }
        func trim() {
            while let first = rest.first, take(first) { rest.removeFirst() }
            while let last = rest.last, take(last) { rest.removeLast() }
        }
        // `65+` means "or more".
        guard rest.last != "+" else { return nil }
        trim()
        if rest.first == "(", rest.last == ")" {
            signs.append("-")
            rest = rest.dropFirst().dropLast()
            trim()
        }
        guard signs.count <= 1, currencies.count <= 1 else { return nil }
        plain = String(String.UnicodeScalarView(signs + rest))
        currency = currencies.first
    }

    private static func narrowed(_ scalar: Unicode.Scalar) -> Unicode.Scalar {
        guard !scalar.isASCII else { return scalar }
        if scalar.properties.numericType == .decimal, let digit = scalar.properties.numericValue {
            return Unicode.Scalar(UInt8(ascii: "0") + UInt8(digit))
        }
        return switch scalar {
        case "−", "–": "-"
        case "￥": "¥"
        case "\u{FF01}"..."\u{FF5E}": Unicode.Scalar(UInt8(scalar.value - 0xFEE0))
        default: scalar
        }
    }
}

/// Why what a person would take for a number was not read as one.
package enum NumberDoubt: Sendable {
    /// A string is one with a decimal mark, or with the other one.
    case needsMark
    /// A string has digits, and is no number with either mark.
    case notNumber
    /// The value is a number, and what a test holds it against is none.
    case heldAgainstText

    package static let ofStrings = [needsMark, notNumber]

    package func refusal(field: Field, example: String, mark: DecimalMark?) -> EventStoreError {
        let reading = mark.map { " with the decimal mark '\($0)'" } ?? " without a decimal mark"
        let cause =
            switch self {
            case .needsMark: "which are not numbers\(reading)."
            case .notNumber:
                "which are not numbers; to leave those out, add the test '\(field)!~[[:alpha:]]', or another that they fail"
            case .heldAgainstText:
                "and its test compares them with text; write the test's number as in 1234.5, right after "
                    + "=, !=, <, <=, > or >=, or put double quotes around text"
            }
        return EventStoreError(
            .invalidInput, "\(field) has values such as '\(example.shortened(to: 40))', \(cause)",
            remedy: self == .needsMark ? .decimalMark : nil)
    }
}

extension Field.Value {
    /// Nil for a number, and for what nobody would take for one.
    package func doubt(with mark: DecimalMark?) -> NumberDoubt? {
        guard kind == .string, !isPlainNumber(with: mark), number(with: mark) == nil else { return nil }
        let hasDigits =
            text.contains(where: \.isDigit)
            || text.contains { $0 >= 0x80 }
                && text.text.unicodeScalars.contains { $0.properties.numericType == .decimal }
        // A spreadsheet's mark for a cell without a value.
        guard hasDigits, !text.spells("#DIV/0!") else { return nil }
        return [DecimalMark.point, .comma].contains { $0.number(in: text) != nil } ? .needsMark : .notNumber
    }

    /// The sign beside an amount that the mark reads.
    package func currency(with mark: DecimalMark) -> Unicode.Scalar? {
        guard kind == .string, text.contains(where: { $0 == UInt8(ascii: "$") || $0 >= 0x80 }) else { return nil }
        return mark.number(in: text) == nil ? nil : TypedAmount(text)?.currency
    }

    /// Spares the usual cell a parse.
    private func isPlainNumber(with mark: DecimalMark?) -> Bool {
        let others = text.count { !$0.isDigit }
        return others == 0 || others == 1 && mark != .comma && text.contains(UInt8(ascii: "."))
    }
}
