import EventStore

/// Reads times as people and programs spell them, and never guesses between two readings.
package struct TimeParser: Sendable {
    /// What a time's spelling left to be worked out.
    enum Spelling { case plain, unix, dayFirst, monthFirst }

    typealias Reading = (time: Timestamp, spelling: Spelling)

    private static let year1990 = Timestamp(microseconds: 631_152_000_000_000)
    private static let years1900To2100 =
        Timestamp(microseconds: -2_208_988_800_000_000)..<Timestamp(microseconds: 4_102_444_800_000_000)

    /// For times that name no zone of their own.
    package let zone: Zone
    private let format: TimeFormat?
    /// When this was made. It spares most times a look at the clock.
    private let madeAt = Timestamp.now

    package static let utc = TimeParser(zone: .utc, format: TimeFormat?.none)

    private init(zone: Zone, format: TimeFormat?) {
        self.zone = zone
        self.format = format
    }

    /// `pattern` is for strptime. RFC 3339 is understood beside it.
    package init(zone: Zone, pattern: String? = nil) throws {
        self.zone = zone
        self.format = try pattern.map(TimeFormat.init)
    }

    var hasPattern: Bool { format != nil }

    package func parse(_ text: String) throws -> Timestamp { try text.withBytes(parse) }

    package func parse(_ text: Bytes) throws -> Timestamp { try read(text).time }

    /// A warning if a number was probably not meant as it was read, as with `093015` or a spreadsheet's day number.
    func doubt(about reading: Reading, of text: Bytes) -> Wording? {
        let isOdd =
            reading.spelling == .unix
            ? reading.time < Self.year1990 || reading.time > madeAt && reading.time > .now + .seconds(366 * 86_400)
            : !Self.years1900To2100.contains(reading.time) && format?.pattern != "%s" && text.allSatisfy(\.isDigit)
        guard isOdd else { return nil }
        let how = reading.spelling == .unix ? "Unix time" : "a date"
        let sheet = (20_000_000_000..<80_000_000_000).contains(reading.time.microseconds)
        return """
            the number \(text.excerpt) was read as \(how), \(reading.time); \(.timeFormat(nil)) reads other spellings, \
            such as '%Y%m%d%H%M', or '%s' for Unix seconds\
            \(sheet ? ". If it is a spreadsheet's day number, format the column as dates and save it again" : "")
            """
    }

    /// A warning about a TIME on the command line.
    package func doubt(about text: String) -> InputProblem? {
        text.withBytes { text in (try? read(text)).flatMap { doubt(about: $0, of: text) } }.map { InputProblem($0) }
    }

    /// A TIME on the command line: any time, `now`, or a duration, which means that long ago.
    package func moment(_ text: String, now: Timestamp = .now) throws -> Timestamp {
        if text == "now" { return now }
        if let duration = try? Duration(parsing: text) { return max(now - duration, Timestamp.range.lowerBound) }
        guard let time = try? parse(text) else {
            throw EventStoreError.invalid(
                "'\(text)' is not a time such as 2026-03-01 or 2026-03-01T14:00:00Z, or a duration such as 15m")
        }
        return time
    }

    /// Whether ``moment(_:now:)`` counts it from the present.
    package static func isRelative(_ text: String) -> Bool { text == "now" || (try? Duration(parsing: text)) != nil }

    func read(_ untrimmed: Bytes) throws -> Reading {
        if format == nil, let time = Timestamp(rfc3339: untrimmed) { return (time, .plain) }
        let text = untrimmed.trimmingBlanks
        let time: Timestamp
        var spelling = Spelling.plain
        if let format {
            guard let parsed = format.parse(text)?.timestamp(in: zone) ?? Timestamp(rfc3339: text) else {
                throw InputProblem("the time \(text.excerpt) does not fit \(.timeFormat(format.pattern))")
            }
            time = parsed
        } else if let clock = try WallClock(spelled: text) {
            time = clock.timestamp(in: zone)
            spelling = clock.spelling
        } else if !Self.looksLikeCompactDate(text), let unix = Timestamp(unix: text) {
            time = unix
            spelling = .unix
        } else {
            throw InputProblem(
                "\(text.excerpt) is not a valid time such as 2026-03-01T14:00:00Z; \(.timeFormat(nil)) reads other spellings"
            )
        }
        guard Timestamp.range.contains(time) else {
            throw EventStoreError.invalid("the time \(text.excerpt) is outside the years 0 to 9999")
        }
        return (time, spelling)
    }

    /// Such as 20260231 or 01032026, which as Unix time would land in 1970 unnoticed.
    private static func looksLikeCompactDate(_ text: Bytes) -> Bool {
        guard text.count == 8, let number = Int(text.text), text[0].isDigit else { return false }
        let years = 1900..<2100
        return years.contains(number / 10_000) && number % 10_000 > 0 || years.contains(number % 10_000)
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
