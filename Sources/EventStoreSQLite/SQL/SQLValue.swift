import EventStore

#if canImport(FoundationEssentials)
    import FoundationEssentials
#else
    import Foundation
#endif

/// One of the five kinds of value that SQLite holds.
public enum SQLValue: Hashable, Sendable {
    /// No value.
    case null
    /// A whole number.
    case integer(Int64)
    /// A floating-point number.
    case real(Double)
    /// Text.
    case text(String)
    /// Bytes.
    case blob([UInt8])
}

/// A value that can stand for a `?` in SQL. An enum with a raw value conforms with no further code.
public protocol SQLValueConvertible: Sendable {
    /// What is stored.
    var sqlValue: SQLValue { get }
}

extension SQLValueConvertible where Self: RawRepresentable, RawValue: SQLValueConvertible {
    /// The raw value.
    public var sqlValue: SQLValue { rawValue.sqlValue }
}

extension SQLValue: SQLValueConvertible {
    /// Itself.
    public var sqlValue: SQLValue { self }
}

extension Int: SQLValueConvertible {
    /// An integer.
    public var sqlValue: SQLValue { .integer(Int64(self)) }
}

extension Int64: SQLValueConvertible {
    /// An integer.
    public var sqlValue: SQLValue { .integer(self) }
}

extension Bool: SQLValueConvertible {
    /// 1 or 0.
    public var sqlValue: SQLValue { .integer(self ? 1 : 0) }
}

extension Double: SQLValueConvertible {
    /// A real number. Binding NaN is an error, since SQLite would store NULL.
    public var sqlValue: SQLValue { .real(self) }
}

extension String: SQLValueConvertible {
    /// Text.
    public var sqlValue: SQLValue { .text(self) }
}

extension Substring: SQLValueConvertible {
    /// Text.
    public var sqlValue: SQLValue { .text(String(self)) }
}

extension Data: SQLValueConvertible {
    /// A blob.
    public var sqlValue: SQLValue { .blob(Array(self)) }
}

extension UUID: SQLValueConvertible {
    /// Its text in capitals, as in an event's JSON.
    public var sqlValue: SQLValue { .text(uuidString) }
}

extension Personal: SQLValueConvertible where Value: SQLValueConvertible {
    /// Its value, or NULL once that has been forgotten.
    public var sqlValue: SQLValue { value?.sqlValue ?? .null }
}

extension JSON: SQLValueConvertible {
    /// Its text, which SQLite's JSON functions read.
    public var sqlValue: SQLValue { .text(description) }
}

extension Timestamp: SQLValueConvertible {
    /// RFC 3339 text, which SQLite's date functions read. It always has six decimals, so that it sorts by time.
    public var sqlValue: SQLValue {
        let zeros = microseconds % 1_000_000 == 0 ? ".000000" : microseconds % 1000 == 0 ? "000" : ""
        return .text(description.dropLast() + zeros + "Z")
    }
}

extension Date: SQLValueConvertible {
    /// The text of the nearest `Timestamp`.
    public var sqlValue: SQLValue { Timestamp(self).sqlValue }
}
