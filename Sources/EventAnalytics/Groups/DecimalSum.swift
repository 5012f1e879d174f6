import EventStoreBase

/// A sum of decimal numbers of any length, in limbs of 18 digits. Carries wait until it is read.
struct DecimalSum: Sendable {
    static var base: Int { 1_000_000_000_000_000_000 }
    private static var limbDigits: Int { 18 }

    /// Limb `n` counts in units of `base` to the power `n`.
    private var limbs: [Int: Int128] = [:]

    mutating func add(_ value: Int128, atLimb limb: Int) { limbs[limb, default: 0] += value }

    mutating func add(_ other: DecimalSum) { limbs.merge(other.limbs, uniquingKeysWith: +) }

    mutating func add(_ number: JSONNumber) {
        var limb = number.exponent.dividedRoundingDown(by: Self.limbDigits)
        let padding = repeatElement(UInt8(ascii: "0"), count: number.exponent - limb * Self.limbDigits)
        var digits = (number.digits + padding)[...]
        while !digits.isEmpty {
            let value = digits.suffix(Self.limbDigits).reduce(0) { $0 * 10 + Int($1 - UInt8(ascii: "0")) }
            add(Int128(number.isNegative ? -value : value), atLimb: limb)
            digits = digits.dropLast(Self.limbDigits)
            limb += 1
        }
    }

    /// The quotient, to 54 digits past the sum's last one. Dividing by 1 gives the sum itself.
    func divided(by divisor: Int) -> JSONNumber {
        // The limbs to spare at the top take the carries, and those at the bottom take the quotient's decimals.
        let range = (limbs.keys.min() ?? 0) - 3...(limbs.keys.max() ?? 0) + 3
        let positive = carried(over: range, sign: 1)
        var text = ByteBuffer()
        if positive == nil { text.append(literal: "-") }
        var remainder: Int128 = 0
        for limb in (positive ?? carried(over: range, sign: -1) ?? []).reversed() {
            let step = (remainder * Int128(Self.base) + limb).quotientAndRemainder(dividingBy: Int128(divisor))
            text.append(digits: UInt(step.quotient), width: Self.limbDigits)
            remainder = step.remainder
        }
        text.append(utf8: "e\(range.lowerBound * Self.limbDigits)")
        guard let number = JSONNumber(text.bytes) else { preconditionFailure("digits and an exponent are a number") }
        return number
    }

    /// The limbs of the sum times `sign`, lowest first and each below `base`, or nil if that is negative.
    private func carried(over range: ClosedRange<Int>, sign: Int128) -> [Int128]? {
        let base = Int128(Self.base)
        var carry: Int128 = 0
        let result = range.map { limb in
            let total = limbs[limb, default: 0] * sign + carry
            let digits = (total % base + base) % base
            carry = (total - digits) / base
            return digits
        }
        return carry < 0 ? nil : result
    }
}
