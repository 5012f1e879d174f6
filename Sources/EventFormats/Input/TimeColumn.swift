import EventStore

/// Reads the times of one file, and holds each spelling against the others.
struct TimeColumn {
    private let parser: TimeParser
    private let hasPattern, isUTC: Bool
    /// The first date that could only be read day first, or only month first.
    private var order: (spelling: TimeParser.Spelling, example: String)?

    init(_ parser: TimeParser) {
        self.parser = parser
        hasPattern = parser.hasPattern
        isUTC = parser.zone.name == Zone.utc.name
    }

    @inline(__always)
    mutating func read(_ value: JSONSlice) throws -> Timestamp {
        if !hasPattern, value.kind == .string, let time = Timestamp(rfc3339: value.contents, assumingUTC: isUTC) {
            return time
        }
        return try readOtherSpelling(value)
    }

    @inline(never)
    private mutating func readOtherSpelling(_ value: JSONSlice) throws -> Timestamp {
        guard value.kind == .string || value.kind == .number else { throw value.misfit(.time, "a string or a number") }
        return try value.kind == .string ? value.withText { try read(text: $0) } : read(text: value.bytes)
    }

    private mutating func read(text: Bytes) throws -> Timestamp {
        let reading = try parser.read(text)
        guard reading.spelling == .dayFirst || reading.spelling == .monthFirst else { return reading.time }
        let first = order ?? (reading.spelling, text.excerpt)
        order = first
        guard first.spelling != reading.spelling else { return reading.time }
        let (day, month) = first.spelling == .dayFirst ? (first.example, text.excerpt) : (text.excerpt, first.example)
        throw InputProblem(
            "\(day) has the day first, and \(month) the month; mend one, and name the order with \(.timeFormat(nil))")
    }
}
