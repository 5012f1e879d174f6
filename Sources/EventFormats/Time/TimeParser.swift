import EventStore

/// Reads times as people and programs spell them, and never guesses between two readings.
package struct TimeParser: Sendable {
    /// What a time's spelling left to be worked out.
    enum Spelling { case plain, dayFirst, monthFirst }

    typealias Reading = (time: Timestamp, spelling: Spelling)

    /// The ways to count time that a pattern can name.
    private enum Count: String {
        case unix = "%s"
        /// As Unix time, but of what the zone's clocks show.
        case localUnix = "unix-local"
        /// Seconds since 2001, as Swift's `JSONEncoder` writes a `Date`.
        case apple
        /// Days since 30 December 1899 on the zone's clocks, as spreadsheets count.
        case excel
    }

    /// A smaller number is as likely to be a time of day, a spreadsheet's date or a count from 2001.
    private static let leastPlainUnixTime = Timestamp(microseconds: 1_000_000_000 * 1_000_000)
    private static let years1900To2100 =
        Timestamp(microseconds: -2_208_988_800_000_000)..<Timestamp(microseconds: 4_102_444_800_000_000)

    /// For times that name no zone of their own.
    package let zone: Zone
    private var format: TimeFormat?
    private var count: Count?
    /// When this was made. It spares most times a look at the clock.
    private let madeAt = Timestamp.now

    package static let utc = TimeParser(zone: .utc)

    package init(zone: Zone) { self.zone = zone }

    /// `pattern` is for strptime, or names a count. RFC 3339 is understood beside it.
    package init(zone: Zone, pattern: String?) throws {
        self.zone = zone
        count = pattern.flatMap(Count.init)
        format = try count == nil ? pattern.map(TimeFormat.init) : nil
    }

    var hasPattern: Bool { format != nil }

    package func parse(_ text: String) throws -> Timestamp { try text.withBytes(parse) }

    package func parse(_ text: Bytes) throws -> Timestamp { try read(text).time }

    /// A TIME on the command line: any time, a month, a year, `@` and Unix time, or one that `isRelative`.
    package func moment(_ text: String, now: Timestamp = .now) throws -> Timestamp {
        if text == "now" { return now }
        if let duration = try? Duration(parsing: text) { return max(now - duration, Timestamp.range.lowerBound) }
        if let days = Self.days[text] {
            return WallClock(date: CivilDate(daysSince1970: zone.localDay(at: now) + days)).timestamp(in: zone)
        }
        if text.hasPrefix("@") { return try TimeParser(zone: zone, pattern: "%s").parse(String(text.dropFirst())) }
        let start = ["-01", "-01-01"].map { text + $0 }.first { $0.utf8.count == 10 }
        guard let time = (try? parse(text)) ?? start.flatMap({ try? TimeParser(zone: zone).parse($0) }) else {
            throw EventStoreError.invalid(
                "'\(text)' is not a time such as 2026-03-01, 2026-03-01T14:00:00Z, 2026-03, yesterday or @1772359200, or a duration such as 15m"
            )
        }
        return time
    }

    private static let days = ["yesterday": -1, "today": 0, "tomorrow": 1]

    /// Whether it is `now`, the start of a day such as `yesterday`, or a duration, which means that long ago.
    package static func isRelative(_ text: String) -> Bool {
        text == "now" || days[text] != nil || (try? Duration(parsing: text)) != nil
    }

    func read(_ untrimmed: Bytes) throws -> Reading {
        if format == nil, let time = Timestamp(rfc3339: untrimmed) { return (time, .plain) }
        // Systems put a space that does not break before `PM`.
        if !untrimmed.isASCII, untrimmed.text.contains(where: { !$0.isASCII && $0.isWhitespace }) {
            return try String(untrimmed.text.map { $0.isWhitespace ? " " : $0 }).withBytes(read)
        }
        let text = untrimmed.trimmingBlanks
        let reading: Reading
        if let pattern = format?.pattern ?? count?.rawValue {
            guard let time = format?.parse(text)?.timestamp(in: zone) ?? counted(text) ?? Timestamp(rfc3339: text)
            else {
                throw InputProblem("the time \(text.excerpt) does not fit \(.timeFormat(pattern))")
            }
            reading = (time, .plain)
        } else if let clock = try WallClock(spelled: text) {
            reading = (clock.timestamp(in: zone), clock.spelling)
            if !Self.years1900To2100.contains(reading.time), text.allSatisfy(\.isDigit) { throw doubt(about: text) }
        } else if let time = Timestamp(unix: text) {
            guard isPlainly(time, spelled: text) else { throw doubt(about: text) }
            reading = (time, .plain)
        } else if text.count <= 11, text.first?.isDigit == true, text.prefix(3).contains(UInt8(ascii: ":")) {
            throw InputProblem("\(text.excerpt) is only a time of day; map the time to two columns, as in Date+Time")
        } else {
            throw InputProblem(
                "\(text.excerpt) is not a valid time such as 2026-03-01T14:00:00Z; \(.timeFormat(nil)) reads other spellings"
            )
        }
        guard Timestamp.range.contains(reading.time) else {
            throw EventStoreError.invalid("the time \(text.excerpt) is outside the years 0 to 9999")
        }
        return reading
    }

    /// Whether a number is surely Unix time. One with an exponent and few digits has been rounded, as spreadsheets do.
    private func isPlainly(_ time: Timestamp, spelled text: Bytes) -> Bool {
        let mantissa = text.prefix { $0.lowercased != UInt8(ascii: "e") }
        return time >= Self.leastPlainUnixTime && (time <= madeAt || time <= .now + .seconds(366 * 86_400))
            && (mantissa.count == text.count || mantissa.count(where: \.isDigit) >= 10)
    }

    private func doubt(about text: Bytes) -> InputProblem {
        InputProblem(
            """
            the number \(text.excerpt) is no sure time, since it is too small, too far ahead or rounded; say what it is with \
            \(.timeFormat("%s")) for Unix time, 'apple' for seconds since 2001, 'excel' for a spreadsheet's day number, or a \
            pattern such as '%Y%m%d%H%M'
            """)
    }

    private func counted(_ text: Bytes) -> Timestamp? {
        guard let count, let unix = Timestamp(unix: text) else { return nil }
        func local(_ microseconds: Int) -> Timestamp {
            WallClock(date: CivilDate(daysSince1970: 0), microsecondOfDay: microseconds).timestamp(in: zone)
        }
        switch count {
        case .unix: return unix
        case .localUnix: return local(Int(unix.microseconds))
        case .apple: return unix + .seconds(978_307_200)
        case .excel:
            return Double(text.text).flatMap {
                abs($0) < 1e7 ? local(Int((($0 - 25_569) * 86_400_000).rounded()) * 1000) : nil
            }
        }
    }
}

extension Timestamp {
    /// Reads Unix time: seconds below 10^11, milliseconds below 10^14, microseconds below 10^17, else nanoseconds.
    init?(unix text: Bytes) {
        if let microseconds = Self.microseconds(plain: text) ?? JSONNumber(text)?.text.withBytes(Self.microseconds) {
            self.init(microseconds: Int64(microseconds))
        } else {
            return nil
        }
    }

    private static func microseconds(plain text: Bytes) -> Int? {
        var cursor = TextCursor(text)
        let sign = cursor.sign() ?? 1
        guard let whole = cursor.number(digits: 1...18) else { return nil }
        // Nineteen digits may not fit an Int, and the last of them is below a microsecond anyway.
        let hasNineteenDigits = whole >= 100_000_000_000_000_000 && cursor.number(digits: 1...1) != nil
        guard let millionths = cursor.take(".") ? cursor.millionths() : 0, cursor.isAtEnd else { return nil }
        if whole >= 100_000_000_000_000_000 { return sign * whole / (hasNineteenDigits ? 100 : 1000) }
        let unit = whole < 100_000_000_000 ? 1_000_000 : whole < 100_000_000_000_000 ? 1000 : 1
        return sign * (whole * unit + millionths * unit / 1_000_000)
    }
}
