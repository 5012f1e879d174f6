import EventStore

/// A date and a time of day, with an offset from UTC only if the text gave one.
struct WallClock {
    var date: CivilDate
    var microsecondOfDay = 0
    var offsetSeconds: Int?
    var spelling = TimeParser.Spelling.plain

    func timestamp(in zone: Zone) -> Timestamp {
        let local = date.daysSince1970 * 86_400 + microsecondOfDay / 1_000_000
        let seconds = offsetSeconds.map { local - $0 } ?? zone.seconds(atLocal: local)
        return Timestamp(microseconds: Int64(seconds * 1_000_000 + microsecondOfDay % 1_000_000))
    }
}

extension WallClock {
    /// Reads ISO 8601 and its loose variants, and dates with English month names. Returns nil for other text.
    ///
    /// It is written by hand for speed: it runs for each row, where strptime would have to try pattern after pattern.
    ///
    /// - Throws: If the day and the month could be swapped.
    init?(spelled text: Bytes) throws {
        var cursor = TextCursor(text)
        cursor.skipWeekday()
        if let clock = cursor.attempt({ $0.compactDateAndTime() }) ?? cursor.attempt({ $0.timeBeforeYear() }) {
            self = clock
        } else {
            let named = cursor.attempt { $0.yearFirstDate() } ?? cursor.attempt { $0.dateWithMonthName() }
            guard let day = try named.map({ WallClock(date: $0) }) ?? cursor.yearLastDate(of: text) else { return nil }
            self = day
            cursor.take { $0.isBlank || $0.lowercased == UInt8(ascii: "t") || ",:_".utf8.contains($0) }
            if !cursor.isAtEnd {
                guard let time = cursor.timeOfDay() else { return nil }
                microsecondOfDay = time
            }
        }
        cursor.skipBlanks()
        offsetSeconds = offsetSeconds ?? cursor.zoneOffset()
        if offsetSeconds != nil { cursor.skipZoneName() }
        guard cursor.isAtEnd else { return nil }
    }
}

private let months = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
    "december",
]
private let weekdays = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]

extension TextCursor {
    /// `Z`, `UTC`, `GMT`, `+01`, `-0500`, `+05:30` or `UTC+1`, in seconds.
    mutating func zoneOffset() -> Int? {
        let isNamed = word(among: ["z", "utc", "gmt"]) != nil
        let offset: Int? = attempt { cursor in
            guard let sign = cursor.sign(), let hours = cursor.number(digits: 1...2), hours < 24,
                let minutes = cursor.take(":") ? cursor.number(digits: 2...2) : cursor.number(digits: 2...2) ?? 0,
                minutes < 60
            else { return nil }
            return sign * (hours * 3600 + minutes * 60)
        }
        return offset ?? (isNamed ? 0 : nil)
    }

    /// What Go, Java and JavaScript print after the offset: ` CET`, `[Europe/Paris]`, ` (Central European Time)`.
    fileprivate mutating func skipZoneName() {
        skipBlanks()
        if take(anyOf: "[(".utf8) {
            take { !"])".utf8.contains($0) }
            _ = take(anyOf: "])".utf8)
        } else {
            _ = attempt { $0.take(while: \.isLetter).count >= 3 ? () : nil }
        }
    }

    fileprivate mutating func skipWeekday() {
        if word(among: weekdays, abbreviates: true) != nil { skipSeparators() }
    }

    private mutating func skipSeparators() { take { $0.isBlank || ",-./".utf8.contains($0) } }

    /// `20260301`, `20260301T100000` or `20260301100000`.
    fileprivate mutating func compactDateAndTime() -> WallClock? {
        guard let year = number(digits: 4...4), let month = number(digits: 2...2), let day = number(digits: 2...2),
            let date = CivilDate(year: year, month: month, day: day)
        else { return nil }
        if isAtEnd { return WallClock(date: date) }
        if !take(anyOf: "Tt _".utf8) {
            // Unix milliseconds of the same length lie past the year 2500.
            var ahead = self
            guard (1900..<2100).contains(year), ahead.take(while: \.isDigit).count == 6 else { return nil }
        }
        return timeOfDay().map { WallClock(date: date, microsecondOfDay: $0) }
    }

    /// `Mar 1 10:00:00 2026` or `Mar 1 10:00:00 UTC 2026`, as git and date print them.
    fileprivate mutating func timeBeforeYear() -> WallClock? {
        guard let month = monthName(), let day = dayBesideName(), let time = timeOfDay() else { return nil }
        skipBlanks()
        let offset = zoneOffset()
        skipBlanks()
        guard let year = number(digits: 4...4), let date = CivilDate(year: year, month: month, day: day) else {
            return nil
        }
        return WallClock(date: date, microsecondOfDay: time, offsetSeconds: offset)
    }

    /// `2026-03-01` or `2026/3/1`.
    fileprivate mutating func yearFirstDate() -> CivilDate? {
        guard let year = number(digits: 4...4), take(anyOf: "-/.".utf8), let month = number(digits: 1...2),
            take(anyOf: "-/.".utf8), let day = number(digits: 1...2), next?.isDigit != true
        else { return nil }
        return CivilDate(year: year, month: month, day: day)
    }

    /// `1 March 2026`, `01-Mar-2026` or `March 1st, 2026`.
    fileprivate mutating func dateWithMonthName() -> CivilDate? {
        let leadingMonth = monthName()
        guard let day = dayBesideName(), let month = leadingMonth ?? monthName(), let year = number(digits: 4...4)
        else { return nil }
        return CivilDate(year: year, month: month, day: day)
    }

    /// `31/03/2026` or `03/31/2026`, where only one reading is a date.
    fileprivate mutating func yearLastDate(of text: Bytes) throws -> WallClock? {
        guard let first = number(digits: 1...2), let separator = next, take(anyOf: "-/.".utf8),
            let second = number(digits: 1...2), take(anyOf: [separator]), let year = number(digits: 4...4)
        else { return nil }
        let dayFirst = CivilDate(year: year, month: second, day: first)
        let monthFirst = CivilDate(year: year, month: first, day: second)
        guard dayFirst != nil, monthFirst != nil, first != second else {
            let spelling: TimeParser.Spelling = first == second ? .plain : dayFirst != nil ? .dayFirst : .monthFirst
            return (dayFirst ?? monthFirst).map { WallClock(date: $0, spelling: spelling) }
        }
        let mark = String(Unicode.Scalar(separator))
        let colons = take { _ in true }.count { $0 == UInt8(ascii: ":") }
        let rest = mark + "%Y" + ["", " %H:%M", " %H:%M:%S"][min(colons, 2)]
        throw InputProblem(
            """
            the day and the month in \(text.excerpt) could be swapped; settle it with \
            \(.timeFormat("%d\(mark)%m\(rest)")) or '%m\(mark)%d\(rest)'
            """)
    }

    /// `10:00`, `9:30:15.25 pm` or `100000`, in microseconds.
    fileprivate mutating func timeOfDay() -> Int? {
        guard var hour = number(digits: 1...2) else { return nil }
        let hasColons = take(":")
        guard let minute = number(digits: 2...2) ?? (hasColons ? nil : 0) else { return nil }
        let second = attempt { $0.take(":") == hasColons ? $0.number(digits: 2...2) : nil }
        guard let fraction = second != nil && take(anyOf: ".,".utf8) ? millionths() : 0 else { return nil }
        skipBlanks()
        if let half = word(among: ["am", "pm"]) {
            guard (1...12).contains(hour) else { return nil }
            hour = hour % 12 + 12 * half
        }
        let seconds = hour * 3600 + minute * 60 + (second ?? 0)
        guard minute < 60, second ?? 0 <= 60, hour < 24 || (seconds, fraction) == (86_400, 0) else { return nil }
        return seconds * 1_000_000 + fraction
    }

    private mutating func monthName() -> Int? {
        guard let index = word(among: months, abbreviates: true) else { return nil }
        skipSeparators()
        return index + 1
    }

    private mutating func dayBesideName() -> Int? {
        guard let day = number(digits: 1...2), next?.isDigit != true else { return nil }
        _ = word(among: ["st", "nd", "rd", "th"])
        skipSeparators()
        return day
    }
}
