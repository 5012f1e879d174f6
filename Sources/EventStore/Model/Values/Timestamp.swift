#if canImport(FoundationEssentials)
    import FoundationEssentials
#else
    import Foundation
#endif

/// A moment, to the microsecond. As text and in JSON it is RFC 3339 in UTC.
///
///     let launch = try Timestamp(parsing: "2026-03-01T15:00:00+01:00")
///     print(launch + .seconds(90))    // 2026-03-01T14:01:30Z
public struct Timestamp: Hashable, Comparable, Sendable, BitwiseCopyable {
    /// Microseconds since the start of 1970 in UTC, without leap seconds.
    public var microseconds: Int64

    /// Creates the moment that many microseconds after the start of 1970.
    @inlinable public init(microseconds: Int64) { self.microseconds = microseconds }

    /// Creates the moment nearest to a date.
    public init(_ date: Date) {
        let scaled = (date.timeIntervalSince1970 * 1e6).rounded()
        microseconds = Int64(exactly: scaled) ?? (scaled < 0 ? .min : .max)
    }

    /// Reads an RFC 3339 time. Digits past the microsecond are dropped.
    ///
    /// - Throws: `DecodingError.dataCorrupted` for any other text.
    public init(parsing text: String) throws { try self.init(parsing: text, codingPath: []) }

    /// The system clock's time.
    public static var now: Timestamp { Timestamp(Date()) }

    /// The same moment as a Foundation date.
    public var date: Date { Date(timeIntervalSince1970: Double(microseconds) / 1e6) }

    /// Whether `left` is the earlier moment.
    @inlinable public static func < (left: Timestamp, right: Timestamp) -> Bool {
        left.microseconds < right.microseconds
    }

    /// The moment a duration later. A duration that leads past all moments gives the last one.
    public static func + (time: Timestamp, duration: Duration) -> Timestamp {
        Timestamp(microseconds: Int64(clamping: Int128(time.microseconds) + duration.attoseconds / 1_000_000_000_000))
    }

    /// The moment a duration earlier.
    public static func - (time: Timestamp, duration: Duration) -> Timestamp { time + (.zero - duration) }

    /// How long after `earlier` the moment `later` is.
    public static func - (later: Timestamp, earlier: Timestamp) -> Duration {
        .microseconds(later.microseconds) - .microseconds(earlier.microseconds)
    }

    /// The years 0 to 9999, which are all that RFC 3339 can spell.
    package static let range: ClosedRange<Timestamp> =
        Timestamp(microseconds: -62_167_219_200_000_000)...Timestamp(microseconds: 253_402_300_799_999_999)

    package init?(rfc3339 text: Bytes) { self.init(rfc3339: text, assumingUTC: false) }

    /// With `assumingUTC`, the zone may be left out.
    package init?(rfc3339 text: Bytes, assumingUTC: Bool) {
        guard let (seconds, nanoseconds) = RFC3339.parse(text, assumingUTC: assumingUTC) else { return nil }
        microseconds = Int64(seconds * 1_000_000 + nanoseconds / 1000)
    }

    /// Appends the RFC 3339 text, without quotes.
    package func write(to output: inout ByteBuffer) {
        let seconds = Int(microseconds).dividedRoundingDown(by: 1_000_000)
        RFC3339.write(seconds: seconds, nanoseconds: (Int(microseconds) &- seconds &* 1_000_000) * 1000, to: &output)
    }

    private init(parsing text: String, codingPath: @autoclosure () -> [any CodingKey]) throws {
        guard let time = text.withBytes({ Timestamp(rfc3339: $0) }) else {
            let reason = "\(text.debugDescription) is not an RFC 3339 time such as 2026-03-01T14:00:00Z"
            throw DecodingError.dataCorrupted(.init(codingPath: codingPath(), debugDescription: reason))
        }
        self = time
    }
}

extension Timestamp: CustomStringConvertible {
    /// The RFC 3339 text in UTC, with 0, 3 or 6 decimals.
    public var description: String {
        var text = ByteBuffer(capacity: 32)
        write(to: &text)
        return text.copyString()
    }
}

extension Timestamp: Codable {
    /// Decodes an RFC 3339 string.
    public init(from decoder: any Decoder) throws {
        try self.init(parsing: decoder.singleValueContainer().decode(String.self), codingPath: decoder.codingPath)
    }

    /// Encodes an RFC 3339 string. A moment outside the years 0 to 9999 has none, and throws.
    public func encode(to encoder: any Encoder) throws {
        guard Self.range.contains(self) else {
            let reason = "a time must lie in the years 0 to 9999"
            throw EncodingError.invalidValue(self, .init(codingPath: encoder.codingPath, debugDescription: reason))
        }
        var container = encoder.singleValueContainer()
        try container.encode(description)
    }
}
