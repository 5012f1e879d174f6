import EventStore

/// The exact sum, least and greatest of some decimal numbers.
struct MeasureTotals: Sendable {
    /// A number of at most 18 digits on each side of the point. It is handled as integers, without allocating.
    struct Everyday: Comparable, Sendable {
        /// Both parts carry the sign, and the fraction is in units of 10^-18.
        let whole, fraction: Int

        @inline(__always) static func < (left: Everyday, right: Everyday) -> Bool {
            left.whole != right.whole ? left.whole < right.whole : left.fraction < right.fraction
        }
    }

    private var count = 0
    /// The everyday numbers' parts before and after the point. Neither sum can overflow in 2^63 additions.
    private var wholes: Int128 = 0
    private var fractions: Int128 = 0
    /// They are crossed until an everyday number comes.
    private var least = Everyday(whole: .max, fraction: 0)
    private var greatest = Everyday(whole: .min, fraction: 0)

    private var otherSum = DecimalSum()
    /// The least and greatest of the other numbers.
    private var otherExtremes: [JSONNumber] = []

    @inline(__always) mutating func add(_ number: Everyday) {
        wholes &+= Int128(number.whole)
        if number.fraction != 0 { fractions &+= Int128(number.fraction) }
        count &+= 1
        guard number.whole <= least.whole || number.whole >= greatest.whole else { return }
        if number < least { least = number }
        if greatest < number { greatest = number }
    }

    @inline(never) mutating func add(_ number: JSONNumber) {
        otherSum.add(number)
        widenOtherExtremes(to: [number])
        count += 1
    }

    mutating func merge(_ other: MeasureTotals) {
        count += other.count
        wholes += other.wholes
        fractions += other.fractions
        least = min(least, other.least)
        greatest = max(greatest, other.greatest)
        guard !other.otherExtremes.isEmpty else { return }
        otherSum.add(other.otherSum)
        widenOtherExtremes(to: other.otherExtremes)
    }

    /// - Parameter unique: What the sum is also divided by, unless it is 0.
    func measure(ofEvents events: Int, unique: Int) -> Measure {
        let everyday = everydaySum
        func sum(dividedBy divisor: Int) -> Double? {
            guard divisor > 0 else { return nil }
            return everyday?.divided(by: divisor) ?? JSON(exactSum.divided(by: divisor)).double
        }
        let extremes = (least > greatest ? [] : [least.number, greatest.number]) + otherExtremes
        return Measure(
            sum: JSON(everyday?.number ?? exactSum.divided(by: 1)), min: extremes.min().map { JSON($0) },
            max: extremes.max().map { JSON($0) }, mean: sum(dividedBy: count), skipped: events - count,
            sumPerUnique: sum(dividedBy: unique))
    }

    private var exactSum: DecimalSum {
        var sum = otherSum
        sum.add(wholes, atLimb: 0)
        sum.add(fractions, atLimb: -1)
        return sum
    }

    /// Nil unless the sum is an everyday number too.
    private var everydaySum: Everyday? {
        guard otherExtremes.isEmpty, wholes.magnitude < Everyday.exactLimit else { return nil }
        let total = wholes * Int128(DecimalSum.base) + fractions
        let parts = total.quotientAndRemainder(dividingBy: Int128(DecimalSum.base))
        guard parts.quotient.magnitude < Everyday.exactLimit else { return nil }
        return Everyday(whole: Int(parts.quotient), fraction: Int(parts.remainder))
    }

    /// Bounds that hold the sum or the mean. A mean that does not exist is below all others.
    func estimate(ofMean: Bool) -> ClosedRange<Double> {
        if ofMean, count == 0 { return -Double.infinity ... -Double.infinity }
        guard otherExtremes.isEmpty else { return -Double.infinity ... .infinity }
        let divisor = Double(ofMean ? count : 1)
        let whole = wholes.roughly / divisor
        let fraction = fractions.roughly / 1e18 / divisor
        let slack = (abs(whole) + abs(fraction)) * 1e-12
        return whole + fraction - slack...whole + fraction + slack
    }

    private mutating func widenOtherExtremes(to numbers: [JSONNumber]) {
        let all = otherExtremes + numbers
        otherExtremes = [all.min(), all.max()].compactMap { $0 }
    }
}

extension MeasureTotals.Everyday {
    /// Nil for text that is no everyday number, or has an exponent.
    init?(_ text: Bytes) {
        let sign = text.first == UInt8(ascii: "-") ? -1 : 1
        var whole = 0
        var fraction = 0
        var unit = DecimalSum.base
        var sawDigit = false
        var sawPoint = false
        for byte in text.dropFirst(sign < 0 ? 1 : 0) {
            let digit = Int(byte &- UInt8(ascii: "0"))
            if byte == UInt8(ascii: "."), !sawPoint {
                sawPoint = true
                continue
            }
            guard digit < 10, sawPoint ? unit > 1 : whole < DecimalSum.base / 10 else { return nil }
            if sawPoint {
                unit /= 10
                fraction &+= digit &* unit
            } else {
                whole = whole &* 10 &+ digit
            }
            sawDigit = true
        }
        guard sawDigit else { return nil }
        self.init(whole: sign * whole, fraction: sign * fraction)
    }

    /// Cuts off the decimals that do not fit. All numbers that are too large become one, beyond every everyday number.
    init(near number: JSONNumber) {
        let sign = number.isNegative ? -1 : 1
        let wholeDigits = number.digits.count + number.exponent
        func part(_ places: Range<Int>) -> Int {
            places.reduce(0) { $0 * 10 + (number.digits.indices.contains($1) ? Int(number.digits[$1] & 0xF) : 0) }
        }
        guard wholeDigits <= 18 else {
            self.init(whole: sign * DecimalSum.base, fraction: 0)
            return
        }
        self.init(
            whole: sign * part(wholeDigits - 18..<wholeDigits), fraction: sign * part(wholeDigits..<wholeDigits + 18))
    }

    /// A double holds every whole number below this.
    fileprivate static var exactLimit: Int { 1 << 53 }

    /// Nil unless it has so few digits that a division of two doubles rounds the quotient once.
    fileprivate func divided(by divisor: Int) -> Double? {
        var digits = fraction
        var scale = digits == 0 ? 1 : DecimalSum.base
        while scale > 1, digits.isMultiple(of: 10) {
            digits /= 10
            scale /= 10
        }
        let numerator = Int128(whole) * Int128(scale) + Int128(digits)
        let denominator = Int128(divisor) * Int128(scale)
        guard numerator.magnitude < Self.exactLimit, denominator < Self.exactLimit else { return nil }
        return Double(Int(numerator)) / Double(Int(denominator))
    }

    var number: JSONNumber {
        var text = ByteBuffer(capacity: 48)
        if whole < 0 || fraction < 0 { text.append(literal: "-") }
        text.append(decimal: abs(whole))
        text.append(literal: ".")
        text.append(digits: fraction.magnitude, width: 18)
        guard let number = JSONNumber(text.bytes) else { preconditionFailure("digits around a point are a number") }
        return number
    }
}

extension Int128 {
    /// Within two units of the last place. The standard library's exact conversion takes a hundred times as long.
    fileprivate var roughly: Double {
        let size =
            Double(UInt64(truncatingIfNeeded: magnitude >> 64)) * 0x1p64 + Double(UInt64(truncatingIfNeeded: magnitude))
        return self < 0 ? -size : size
    }
}

extension JSON {
    init(_ number: JSONNumber) { self.init(validated: Array(number.text.utf8)) }
}
