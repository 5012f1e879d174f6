/// A day in the Gregorian calendar, extended backwards. The conversions are Howard Hinnant's.
package struct CivilDate: Hashable, Sendable {
    package let year: Int
    package let month: Int
    package let day: Int

    /// Returns nil for a day that the month does not have.
    package init?(year: Int, month: Int, day: Int) {
        let isLeap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)
        let length = month == 2 ? (isLeap ? 29 : 28) : 30 + (month + month / 8) % 2
        guard month >= 1, month <= 12, day >= 1, day <= length else { return nil }
        self.year = year
        self.month = month
        self.day = day
    }

    package init(daysSince1970: Int) {
        // Years are counted from March, so that a leap day comes last, in eras of 400.
        let days = daysSince1970 + 719_468
        let era = days.dividedRoundingDown(by: 146_097)
        // Unsigned, since that divides quicker. Nothing here can wrap around.
        let dayOfEra = UInt32(truncatingIfNeeded: days &- era &* 146_097)
        let yearOfEra = (dayOfEra &- dayOfEra / 1460 &+ dayOfEra / 36_524 &- dayOfEra / 146_096) / 365
        let dayOfYear = dayOfEra &- (365 &* yearOfEra &+ yearOfEra / 4 &- yearOfEra / 100)
        let monthFromMarch = (5 &* dayOfYear &+ 2) / 153
        day = Int(dayOfYear &- (153 &* monthFromMarch &+ 2) / 5) + 1
        month = Int(monthFromMarch) + (monthFromMarch < 10 ? 3 : -9)
        year = Int(yearOfEra) + era * 400 + (month <= 2 ? 1 : 0)
    }

    package var daysSince1970: Int {
        let yearFromMarch = month <= 2 ? year - 1 : year
        let era = yearFromMarch.dividedRoundingDown(by: 400)
        let yearOfEra = yearFromMarch - era * 400
        let dayOfYear = (153 * (month > 2 ? month - 3 : month + 9) + 2) / 5 + day - 1
        return era * 146_097 + yearOfEra * 365 + yearOfEra / 4 - yearOfEra / 100 + dayOfYear - 719_468
    }

    /// Appends `YYYY-MM-DD`.
    package func write(to output: inout ByteBuffer) {
        if year >= 0 && year <= 9999 {
            output.append(digits: UInt(year), width: 4)
        } else {
            output.append(decimal: year)
        }
        output.append(.minus)
        output.append(digits: UInt(month), width: 2)
        output.append(.minus)
        output.append(digits: UInt(day), width: 2)
    }
}

extension Int {
    /// Division by a positive number that rounds towards the past, as times before 1970 need.
    @inlinable @inline(__always) package func dividedRoundingDown(by divisor: Int) -> Int {
        self >= 0 ? self / divisor : (self + 1) / divisor - 1
    }
}
