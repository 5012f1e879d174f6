/// A decimal number of any length, exactly: `digits` times ten to the `exponent`.
///
/// Every spelling of a number gives the same value, so `1.0`, `1` and `10e-1` are equal.
package struct JSONNumber: Hashable, Comparable, Sendable {
    package private(set) var isNegative = false
    /// ASCII digits with no zero at either end. Zero has none.
    package private(set) var digits: [UInt8] = []
    package private(set) var exponent = 0

    /// Reads a JSON number, or one as people write it: `+1`, `007`, `.5` or `5.`.
    ///
    /// Returns nil for other text, and for an exponent beyond 32 bits.
    package init?(_ text: Bytes) {
        var rest = text[...]
        isNegative = rest.first == .minus
        if isNegative || rest.first == .plus { rest.removeFirst() }
        var sawDigit = false
        var sawPoint = false
        while let byte = rest.popFirst() {
            if byte.isDecimalDigit {
                sawDigit = true
                if byte != .digitZero || !digits.isEmpty { digits.append(byte) }
                if sawPoint { exponent -= 1 }
            } else if byte == .point, !sawPoint {
                sawPoint = true
            } else if byte.isExponentMark, let power = Int32(String(decoding: rest, as: UTF8.self)) {
                exponent += Int(power)
                break
            } else {
                return nil
            }
        }
        guard sawDigit else { return nil }
        while digits.last == .digitZero {
            digits.removeLast()
            exponent += 1
        }
        if digits.isEmpty {
            isNegative = false
            exponent = 0
        }
    }

    /// Reads a valid JSON number. An exponent beyond 32 bits becomes one that is still beyond any other, which keeps its order.
    package init?(saturating text: Bytes) {
        if let exact = JSONNumber(text) {
            self = exact
            return
        }
        guard let mark = text.firstIndex(where: \.isExponentMark),
            let mantissa = JSONNumber(Bytes(rebasing: text[..<mark]))
        else { return nil }
        self = mantissa
        if !digits.isEmpty { exponent += (text[mark...].contains(.minus) ? -1 : 1) << 36 }
    }

    package static func < (left: JSONNumber, right: JSONNumber) -> Bool {
        if left.isNegative != right.isNegative { return left.isNegative }
        let (small, large) = left.isNegative ? (right, left) : (left, right)
        if small.digits.isEmpty || large.digits.isEmpty { return !large.digits.isEmpty }
        if small.wholeDigits != large.wholeDigits { return small.wholeDigits < large.wholeDigits }
        return small.digits.lexicographicallyPrecedes(large.digits)
    }

    /// How many digits stand before the point. Zeros right after the point count as negative.
    private var wholeDigits: Int { digits.count + exponent }

    /// The number's one spelling as JSON, with an exponent only where it would take a long run of zeros.
    package var text: String {
        guard !digits.isEmpty else { return "0" }
        let sign = isNegative ? "-" : ""
        let all = String(decoding: digits, as: UTF8.self)
        if exponent > 40 || wholeDigits < -20 { return "\(sign)\(all)e\(exponent)" }
        if exponent >= 0 { return sign + all + String(repeating: "0", count: exponent) }
        if wholeDigits <= 0 { return sign + "0." + String(repeating: "0", count: -wholeDigits) + all }
        return "\(sign)\(all.prefix(wholeDigits)).\(all.dropFirst(wholeDigits))"
    }

    /// The value of a valid number that is whole and fits the type.
    @inline(__always)
    package static func integer<Integer: FixedWidthInteger>(_: Integer.Type, from text: Bytes) -> Integer? {
        if let short = shortInteger(text) { return Integer(exactly: short) }
        return JSONNumber(text).flatMap { Integer($0.text) }
    }

    /// The nearest `Double` to a valid number, or nil if it is too large for one.
    package static func double(from text: Bytes) -> Double? {
        if let short = shortInteger(text), short != 0 { return Double(short) }
        return Double(String(decoding: text, as: UTF8.self)).flatMap { $0.isFinite ? $0 : nil }
    }

    /// Up to 18 characters cannot overflow.
    private static func shortInteger(_ text: Bytes) -> Int64? {
        guard !text.isEmpty, text.count <= 18 else { return nil }
        let isNegative = text[0] == .minus
        var value: Int64 = 0
        for index in (isNegative ? 1 : 0)..<text.count {
            guard text[index].isDecimalDigit else { return nil }
            value = value &* 10 &+ Int64(text[index] &- .digitZero)
        }
        return isNegative ? -value : value
    }
}
