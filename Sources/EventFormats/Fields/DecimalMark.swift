import EventStore

/// How numbers that are stored as strings are written. The other mark, blanks and apostrophes separate thousands.
///
/// Three digits must follow the last separator, and two or three each of the others. So with ``comma``, `19.99` is no
/// number, where it would otherwise be read as 1,999.
///
/// With either mark, an amount may also be written as people do: `(19.99)`, `19.99-` and `−19.99` are negative, digits
/// may be of any script or width, and one currency sign may stand before or after them.
public struct DecimalMark: Hashable, Sendable, CustomStringConvertible {
    private let mark: UInt8
    private let separator: UInt8

    /// As in `12,500.75`.
    public static let point = DecimalMark(mark: UInt8(ascii: "."), separator: UInt8(ascii: ","))
    /// As in `12.500,75`.
    public static let comma = DecimalMark(mark: UInt8(ascii: ","), separator: UInt8(ascii: "."))

    /// `.` or `,`.
    public var description: String { String(Unicode.Scalar(mark)) }

    private static let otherSeparators = [" ", "\u{A0}", "\u{2009}", "\u{202F}", "'", "’"].map { Array($0.utf8) }

    /// The number that the text spells, if it spells one.
    package func number(in text: Bytes) -> JSONNumber? {
        plainNumber(in: text) ?? TypedAmount(text)?.plain.withBytes(plainNumber)
    }

    private func plainNumber(in text: Bytes) -> JSONNumber? {
        var rest = text.trimmingBlanks[...]
        var plain = Array(rest.prefix(1).filter { $0 == UInt8(ascii: "-") || $0 == UInt8(ascii: "+") })
        rest.removeFirst(plain.count)
        var groups: [Int] = []
        repeat {
            let digits = rest.prefix { $0 &- UInt8(ascii: "0") < 10 }
            plain += digits
            groups.append(digits.count)
            rest.removeFirst(digits.count)
        } while takeSeparator(from: &rest)

        if groups.count > 1 {
            let startsWell = (1...3).contains(groups[0]) && plain.first { $0 >= UInt8(ascii: "0") } != UInt8(ascii: "0")
            guard startsWell, groups.last == 3, groups.dropFirst().allSatisfy((2...3).contains) else { return nil }
        }
        plain += rest.first == mark ? [UInt8(ascii: ".")] + rest.dropFirst() : Array(rest)
        return plain.withUnsafeBytes { JSONNumber($0) }
    }

    private func takeSeparator(from text: inout Slice<Bytes>) -> Bool {
        let length = text.first == separator ? 1 : Self.otherSeparators.first { text.starts(with: $0) }?.count ?? 0
        text.removeFirst(length)
        return length > 0
    }
}

extension Field.Value {
    /// The value as a number, if it is one or is a string that spells one.
    package func number(with mark: DecimalMark?) -> JSONNumber? {
        guard let mark, kind == .string else {
            return kind == .number ? JSONNumber(saturating: text) : JSONNumber(text)
        }
        return mark.number(in: text)
    }
}
