#if canImport(FoundationEssentials)
    import FoundationEssentials
#else
    import Foundation
#endif

/// Decodes `Decodable` types straight from JSON bytes, as ``ByteEncoder`` writes them.
///
/// It throws the same `DecodingError` cases as Foundation's decoder. It is two words long, so that passing it as
/// `any Decoder` allocates nothing.
package struct ByteDecoder: Decoder {
    let tape: Tape
    let node: Int

    /// Decodes valid, compact JSON.
    package static func decode<Value: Decodable>(
        _ type: Value.Type, fromValidated bytes: Bytes, allowingNonFinite: Bool = false
    ) throws -> Value {
        let tape = try Tape(validated: bytes)
        if allowingNonFinite { tape.allowsNonFinite = true }
        return try ByteDecoder(tape: tape, node: 0).decode(type)
    }

    /// The text of the value being decoded.
    package func copyBytes() -> [UInt8] { Array(value.bytes) }

    package var codingPath: [any CodingKey] { tape.codingPath(of: node) }
    package var userInfo: [CodingUserInfoKey: Any] { [:] }

    package func container<Key: CodingKey>(keyedBy _: Key.Type) throws -> KeyedDecodingContainer<Key> {
        try expect(.object, for: [String: Any].self)
        return KeyedDecodingContainer(ObjectDecoder(object: self))
    }

    package func unkeyedContainer() throws -> any UnkeyedDecodingContainer {
        try expect(.array, for: [Any].self)
        return ArrayDecoder(array: self)
    }

    package func singleValueContainer() -> any SingleValueDecodingContainer { self }

    var value: JSONSlice { tape[node] }

    /// The member that holds a case's first unlabelled value, if this is an object that has one.
    var firstUnlabelledValue: ByteDecoder? {
        guard value.kind == .object else { return nil }
        return "_0".withBytes { tape.member($0, of: node) }.map { ByteDecoder(tape: tape, node: $0) }
    }

    @inline(__always)
    private func expect(_ kind: JSONSlice.Kind, for type: @autoclosure () -> Any.Type) throws {
        if value.kind != kind { throw mismatch(expected: kind, for: type()) }
    }

    // Errors are boxed out of line, or each caller would look up the size of `DecodingError` before it begins.
    @inline(never)
    private func mismatch(expected: JSONSlice.Kind, for type: Any.Type) -> any Error {
        let context = DecodingError.Context(
            codingPath: codingPath, debugDescription: "expected \(expected), found \(value.kind)")
        return value.kind == .null ? DecodingError.valueNotFound(type, context) : .typeMismatch(type, context)
    }

    @inline(never)
    private func invalid(_ expectation: String) -> any Error {
        let found = String(decoding: value.bytes.prefix(60), as: UTF8.self)
        return DecodingError.dataCorrupted(
            .init(codingPath: codingPath, debugDescription: "\(found) is not \(expectation)"))
    }
}

extension ByteDecoder: SingleValueDecodingContainer {
    package func decodeNil() -> Bool { value.kind == .null }

    package func decode(_ type: Bool.Type) throws -> Bool {
        guard let bool = value.bool else { throw mismatch(expected: .bool, for: type) }
        return bool
    }

    package func decode(_ type: String.Type) throws -> String {
        try expect(.string, for: type)
        let value = value
        guard value.mayHaveEscapes else { return String(decoding: value.contents, as: UTF8.self) }
        var text = ByteBuffer(capacity: value.bytes.count)
        guard JSONString.unescape(value.contents, to: &text) else { throw invalid("valid Unicode") }
        return text.copyString()
    }

    package func decode(_ type: Double.Type) throws -> Double {
        if value.kind == .string, let number = nonFinite { return number }
        try expect(.number, for: type)
        guard let number = JSONNumber.double(from: value.bytes) else { throw invalid("within the range of Double") }
        return number
    }

    package func decode(_ type: Float.Type) throws -> Float {
        if value.kind == .string, let number = nonFinite { return Float(number) }
        try expect(.number, for: type)
        guard let number = Float(String(decoding: value.bytes, as: UTF8.self)), number.isFinite else {
            throw invalid("within the range of Float")
        }
        return number
    }

    private var nonFinite: Double? {
        tape.allowsNonFinite ? value.string.flatMap(Double.init).flatMap { $0.isFinite ? nil : $0 } : nil
    }

    package func decode<Integer: FixedWidthInteger & Decodable>(_ type: Integer.Type) throws -> Integer {
        try integer(type)
    }

    // The protocol's own defaults for these two throw, and would be chosen over the generic method.
    package func decode(_ type: Int128.Type) throws -> Int128 { try integer(type) }
    package func decode(_ type: UInt128.Type) throws -> UInt128 { try integer(type) }

    @inline(__always)
    private func integer<Integer: FixedWidthInteger>(_ type: Integer.Type) throws -> Integer {
        try expect(.number, for: type)
        guard let number = JSONNumber.integer(type, from: value.bytes) else { throw invalid("a valid \(type)") }
        return number
    }

    package func decode<Value: Decodable>(_ type: Value.Type) throws -> Value {
        // Each cast is between equal types. `as!` would ask the runtime the same question again, slowly.
        if type == String.self { return unsafeBitCast(try decode(String.self), to: type) }
        if type == Int.self { return unsafeBitCast(try decode(Int.self), to: type) }
        return try Self.isFoundationValue(type) ? decodeFoundationValue(type) : Value(from: self)
    }

    private static func isFoundationValue(_ type: Any.Type) -> Bool {
        type == Date.self || type == Data.self || type == URL.self || type == Decimal.self
    }

    @inline(never)
    private func decodeFoundationValue<Value>(_ type: Value.Type) throws -> Value {
        if type == Date.self { return unsafeBitCast(try decodeDate(), to: type) }
        if type == Data.self { return unsafeBitCast(try decodeText("Base64") { Data(base64Encoded: $0) }, to: type) }
        if type == URL.self { return unsafeBitCast(try decodeText("a URL") { URL(string: $0) }, to: type) }
        return unsafeBitCast(try decodeDecimal(), to: type)
    }

    private func decodeText<Value>(_ expectation: String, parse: (String) -> Value?) throws -> Value {
        guard let parsed = parse(try decode(String.self)) else { throw invalid(expectation) }
        return parsed
    }

    private func decodeDate() throws -> Date {
        try expect(.string, for: Date.self)
        guard let time = value.withText({ RFC3339.parse($0) }) else { throw invalid("an RFC 3339 time") }
        return Date(unixSeconds: time.seconds, nanoseconds: time.nanoseconds)
    }

    private func decodeDecimal() throws -> Decimal {
        try expect(.number, for: Decimal.self)
        guard let number = Decimal(string: String(decoding: value.bytes, as: UTF8.self)), number.isFinite else {
            throw invalid("within the range of Decimal")
        }
        return number
    }
}

/// The bytes that `text` stands for, as `Data` decodes them. Nil if it is not Base64.
package func decodeBase64(_ text: String) -> [UInt8]? { Data(base64Encoded: text).map(Array.init) }
