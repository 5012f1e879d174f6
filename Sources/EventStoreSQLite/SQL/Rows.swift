import EventStore

#if canImport(FoundationEssentials)
    import FoundationEssentials
#else
    import Foundation
#endif

/// What a statement gave, and the way from there to Swift values.
struct Rows: Equatable, Sendable {
    let columns: [String]
    /// One row after another.
    let values: [SQLValue]

    func decode<Row: Decodable>() throws -> [Row] {
        guard !values.isEmpty else { return [] }
        let names = ColumnNames(columns)
        return try stride(from: 0, to: values.count, by: columns.count).map { start in
            do {
                return try RowDecoder(names: names, values: values[start..<start + columns.count]).decodeRow()
            } catch {
                let reason = (error as? DecodingError)?.reason ?? "\(error)"
                throw EventStoreError(
                    .undecodable, "Row \(start / columns.count + 1) does not decode as \(Row.self): \(reason)")
            }
        }
    }
}

private struct Mismatch: Error, CustomStringConvertible {
    let description: String
}

/// A type has asked one column for parts, so that column is to be read as JSON.
private struct NeedsJSON: Error {}

/// Finds the column of each property, once for all rows.
private final class ColumnNames {
    let all: [String]
    private var found: [String: Int] = [:]

    init(_ all: [String]) { self.all = all }

    func index(of property: String) throws -> Int {
        if let known = found[property] { return known }
        func plain(_ name: String) -> String { name.lowercased().filter { $0 != "_" } }
        var matches = all.indices.filter { all[$0] == property }
        if matches.isEmpty { matches = all.indices.filter { plain(all[$0]) == plain(property) } }
        guard matches.count == 1 else {
            let problem = matches.isEmpty ? "no column" : "more than one column"
            throw Mismatch(description: "\(problem) of \(all) is named \(property.debugDescription).")
        }
        found[property] = matches[0]
        return matches[0]
    }
}

private struct RowDecoder: Decoder {
    let names: ColumnNames
    let values: ArraySlice<SQLValue>

    var codingPath: [any CodingKey] { [] }
    var userInfo: [CodingUserInfoKey: Any] { [:] }

    func decodeRow<Row: Decodable>() throws -> Row {
        if ColumnDecoder.hasOwnForm(Row.self) { return try onlyColumn().decode(Row.self) }
        do {
            return try Row(from: self)
        } catch is NeedsJSON {
            return try onlyColumn().decode(Row.self)
        }
    }

    func container<Key: CodingKey>(keyedBy _: Key.Type) -> KeyedDecodingContainer<Key> { .init(Columns(row: self)) }
    func unkeyedContainer() throws -> any UnkeyedDecodingContainer { throw NeedsJSON() }
    func singleValueContainer() throws -> any SingleValueDecodingContainer { try onlyColumn() }

    func column(at index: Int) -> ColumnDecoder {
        ColumnDecoder(name: names.all[index], value: values[values.startIndex + index])
    }

    private func onlyColumn() throws -> ColumnDecoder {
        guard values.count == 1 else { throw Mismatch(description: "it takes one column, not \(names.all).") }
        return column(at: 0)
    }
}

private struct Columns<Key: CodingKey>: KeyedDecodingContainerProtocol {
    let row: RowDecoder

    var codingPath: [any CodingKey] { [] }
    var allKeys: [Key] { row.names.all.compactMap(Key.init(stringValue:)) }

    /// An optional property with no column is a mistake in the query, and must not pass for NULL.
    func contains(_ key: Key) -> Bool { true }

    func decodeNil(forKey key: Key) throws -> Bool { try column(key).decodeNil() }
    func decode<Value: Decodable>(_ type: Value.Type, forKey key: Key) throws -> Value { try column(key).decode(type) }

    func nestedContainer<Nested>(keyedBy _: Nested.Type, forKey key: Key) throws -> KeyedDecodingContainer<Nested> {
        throw NeedsJSON()
    }

    func nestedUnkeyedContainer(forKey key: Key) throws -> any UnkeyedDecodingContainer { throw NeedsJSON() }
    func superDecoder() -> any Decoder { row }
    func superDecoder(forKey key: Key) throws -> any Decoder { try column(key) }

    private func column(_ key: Key) throws -> ColumnDecoder { row.column(at: try row.names.index(of: key.stringValue)) }
}

/// Decodes one value. It converts only what loses nothing.
private struct ColumnDecoder: Decoder, SingleValueDecodingContainer {
    let name: String
    let value: SQLValue

    var codingPath: [any CodingKey] { [] }
    var userInfo: [CodingUserInfoKey: Any] { [:] }

    /// Whether a column holds the type in another form than its `init(from:)` asks for.
    static func hasOwnForm(_ type: Any.Type) -> Bool {
        type == Data.self || type == Date.self || type == JSON.self || type == URL.self || type == Decimal.self
    }

    func container<Key>(keyedBy _: Key.Type) throws -> KeyedDecodingContainer<Key> { throw NeedsJSON() }
    func unkeyedContainer() throws -> any UnkeyedDecodingContainer { throw NeedsJSON() }
    func singleValueContainer() -> any SingleValueDecodingContainer { self }

    func decodeNil() -> Bool { value == .null }

    func decode<Value: Decodable>(_ type: Value.Type) throws -> Value {
        do {
            guard let decoded = try attempt(type) as? Value else {
                throw Mismatch(description: "the column \(name.debugDescription) holds \(kind), which is no \(type).")
            }
            return decoded
        } catch let error as DecodingError {
            throw Mismatch(description: "in the column \(name.debugDescription), \(error.reason)")
        }
    }

    /// Gives a `Value`, or else `()`.
    private func attempt<Value: Decodable>(_ type: Value.Type) throws -> Any {
        func found(_ value: (some Any)?) -> Any { value.map { $0 } ?? () }
        if type == String.self { return found(text) }
        if type == Int.self { return found(whole(Int.self)) }
        if type == Double.self { return found(real) }
        if type == Float.self { return found(real.map(Float.init)) }
        if type == Bool.self { return found(value == .integer(1) ? true : value == .integer(0) ? false : nil) }
        if type == Data.self { return if case .blob(let bytes) = value { Data(bytes) } else { () } }
        if type == Date.self { return try decode(Timestamp.self).date }
        if type == URL.self { return found(text.flatMap(URL.init(string:))) }
        if type == JSON.self || type == Decimal.self { return found(try json?.decode(type)) }
        if let integer = type as? any FixedWidthInteger.Type { return found(whole(integer).map { $0 as Any }) }
        do {
            return try Value(from: self)
        } catch is NeedsJSON {
            return found(try json?.decode(type))
        }
    }

    private var text: String? { if case .text(let text) = value { text } else { nil } }

    private var real: Double? {
        switch value {
        case .real(let number): number
        case .integer(let number): Double(exactly: number)
        default: nil
        }
    }

    private func whole<Integer: FixedWidthInteger>(_: Integer.Type) -> Integer? {
        switch value {
        case .integer(let number): Integer(exactly: number)
        case .real(let number): Integer(exactly: number)
        default: nil
        }
    }

    private var json: JSON? {
        get throws {
            switch value {
            case .text(let text): try JSON(parsing: text)
            case .integer(let number): try JSON(encoding: number)
            case .real(let number): try JSON(encoding: number)
            case .null, .blob: nil
            }
        }
    }

    private var kind: String {
        switch value {
        case .null: "NULL"
        case .integer(let number): "\(number)"
        case .real(let number): "\(number)"
        case .text: "text"
        case .blob: "a blob"
        }
    }
}
