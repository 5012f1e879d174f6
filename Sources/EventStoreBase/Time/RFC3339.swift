/// Reads and writes times such as `2026-03-01T14:00:00.250Z`.
package enum RFC3339 {
    /// The seconds since 1970 that fall in the years 0 to 9999.
    package static var seconds: ClosedRange<Int> { -62_167_219_200...253_402_300_799 }

    /// Digits past the nanosecond are dropped, and a leap second reads as the second after it.
    /// With `assumingUTC`, the zone may be left out.
    package static func parse(_ text: Bytes, assumingUTC: Bool = false) -> (seconds: Int, nanoseconds: Int)? {
        guard text.count >= 19, text[4] == .minus, text[7] == .minus, text[13] == .colon, text[16] == .colon,
            text[10] | 0x20 == UInt8(ascii: "t") || text[10] == UInt8(ascii: " "),
            let century = pair(text, at: 0), let year = pair(text, at: 2),
            let month = pair(text, at: 5), let day = pair(text, at: 8),
            let date = CivilDate(year: century * 100 + year, month: month, day: day),
            let hour = pair(text, at: 11), let minute = pair(text, at: 14), let second = pair(text, at: 17),
            hour < 24, minute < 60, second <= 60
        else { return nil }

        var index = 19
        var nanoseconds = 0
        if index < text.count, text[index] == .point {
            var unit = 100_000_000
            index += 1
            while index < text.count, text[index].isDecimalDigit {
                nanoseconds &+= Int(text[index] &- .digitZero) &* unit
                unit /= 10
                index &+= 1
            }
            guard index > 20 else { return nil }
        }
        let zone = text.part(from: index, to: text.count)
        guard let offset = zone.isEmpty && assumingUTC ? 0 : offsetSeconds(zone) else { return nil }
        let total = date.daysSince1970 * 86_400 + hour * 3600 + minute * 60 + second - offset
        return seconds.contains(total) ? (total, nanoseconds) : nil
    }

    /// Appends the time in UTC, with the fewest of 0, 3, 6 or 9 decimals that hold it.
    package static func write(seconds: Int, nanoseconds: Int, to output: inout ByteBuffer) {
        let days = seconds.dividedRoundingDown(by: 86_400)
        let secondOfDay = UInt32(seconds - days * 86_400)
        CivilDate(daysSince1970: days).write(to: &output)
        output.append(atMost: 9) { text in
            func put(_ separator: UInt8, _ pair: UInt32, at index: Int) {
                text[index] = separator
                text[index + 1] = .digitZero &+ UInt8(truncatingIfNeeded: pair / 10)
                text[index + 2] = .digitZero &+ UInt8(truncatingIfNeeded: pair % 10)
            }
            put(UInt8(ascii: "T"), secondOfDay / 3600, at: 0)
            put(.colon, secondOfDay / 60 % 60, at: 3)
            put(.colon, secondOfDay % 60, at: 6)
            return 9
        }
        if nanoseconds > 0 {
            var fraction = UInt(nanoseconds)
            var width = 9
            while fraction % 1000 == 0 {
                fraction /= 1000
                width -= 3
            }
            output.append(.point)
            output.append(digits: fraction, width: width)
        }
        output.append(UInt8(ascii: "Z"))
    }

    @inline(__always)
    private static func offsetSeconds(_ zone: Bytes) -> Int? {
        if zone.count == 1 { return zone[0] | 0x20 == UInt8(ascii: "z") ? 0 : nil }
        guard zone.count == 6, zone[0] == .plus || zone[0] == .minus, zone[3] == .colon,
            let hours = pair(zone, at: 1), let minutes = pair(zone, at: 4), hours < 24, minutes < 60
        else { return nil }
        return (zone[0] == .minus ? -60 : 60) * (hours * 60 + minutes)
    }

    @inline(__always)
    private static func pair(_ text: Bytes, at index: Int) -> Int? {
        let tens = text[index] &- .digitZero
        let ones = text[index &+ 1] &- .digitZero
        return tens < 10 && ones < 10 ? Int(tens &* 10 &+ ones) : nil
    }
}
