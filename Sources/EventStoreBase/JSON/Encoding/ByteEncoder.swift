#if canImport(FoundationEssentials)
    import FoundationEssentials
#else
    import Foundation
#endif

/// Encodes `Encodable` types as compact JSON that is the same on every run.
///
/// Keys are sorted by their UTF-8 bytes, and the elements of a set by their JSON. A `Date` is RFC 3339, `Data` is
/// Base64, a `URL` is a string and a `Decimal` is a number.
package struct ByteEncoder: Encoder {
    let draft: Draft
    let node: Int

    package static func encode(_ value: some Encodable, allowingNonFinite: Bool = false, to output: inout ByteBuffer)
        throws
    {
        let draft = Draft(allowsNonFinite: allowingNonFinite)
        try ByteEncoder(draft: draft, node: 0).encode(value)
        try draft.write(0, to: &output)
    }

    /// Appends the values of an enum's case and returns its name. ``CaseDecoder`` is the way back.
    package static func encode(case value: some Encodable, to output: inout ByteBuffer) throws -> String {
        let draft = Draft()
        try value.encode(to: ByteEncoder(draft: draft, node: 0))
        let root = draft.nodes[0]
        if root.shape == .text, let rawValue = JSONSlice(validated: draft.texts[root.text]).string {
            output.append(literal: "{}")
            return rawValue
        }
        // One key with a text, for a case that has no value, is a tag such as {"kind":"closed"} and names no case.
        guard root.shape == .object, root.childCount == 1,
            !draft.isString(root.lastChild) || !Mirror(reflecting: value).children.isEmpty
                || "\(value)".withBytes(draft.key(of: root.lastChild).hasSameBytes)
        else {
            let reason =
                "\(type(of: value)) does not encode as one key that names the case, as Swift does by default. "
                + "Give it `eventTypes` and `eventType`, as a SelfNamingEvent has."
            throw EncodingError.invalidValue(value, .init(codingPath: [], debugDescription: reason))
        }
        let values = draft.nodes[root.lastChild]
        if !values.holdsSoleUnlabelledValue {
            try draft.write(root.lastChild, to: &output)
        } else if values.childCount == 0 {
            output.append(literal: "null")
        } else {
            try draft.write(values.lastChild, to: &output)
        }
        return String(decoding: draft.key(of: root.lastChild), as: UTF8.self)
    }

    /// Uses valid, compact JSON as the value, byte for byte.
    package func encode(validated json: Bytes) { draft.setText(of: node) { $0.append(json) } }

    package var codingPath: [any CodingKey] { draft.codingPath(of: node) }
    package var userInfo: [CodingUserInfoKey: Any] { [:] }

    package func container<Key: CodingKey>(keyedBy _: Key.Type) -> KeyedEncodingContainer<Key> {
        KeyedEncodingContainer(ObjectEncoder(object: self))
    }

    package func unkeyedContainer() -> any UnkeyedEncodingContainer {
        draft.nodes[node].shape = .array
        return ArrayEncoder(array: self)
    }

    package func singleValueContainer() -> any SingleValueEncodingContainer { self }

    @inline(__always)
    func addChild(key: String = "") -> ByteEncoder {
        ByteEncoder(draft: draft, node: draft.addChild(to: node, key: key))
    }

    private func invalid(_ value: Any, _ reason: String) -> EncodingError {
        .invalidValue(value, .init(codingPath: codingPath, debugDescription: reason))
    }
}

extension ByteEncoder: SingleValueEncodingContainer {
    package func encodeNil() { draft.setText(of: node) { $0.append(literal: "null") } }
    package func encode(_ value: Bool) { draft.setText(of: node) { $0.append(literal: value ? "true" : "false") } }
    package func encode(_ value: String) { draft.setText(of: node) { JSONString.write(value, to: &$0) } }
    package func encode(_ value: Int) { draft.setText(of: node) { $0.append(decimal: value) } }
    package func encode(_ value: Double) throws { try encode(fraction: value, isFinite: value.isFinite) }
    package func encode(_ value: Float) throws { try encode(fraction: value, isFinite: value.isFinite) }

    package func encode(_ value: some FixedWidthInteger & Encodable) { encode(digits: String(value)) }

    // The protocol's own defaults for these two throw, and would be chosen over the generic method.
    package func encode(_ value: Int128) { encode(digits: String(value)) }
    package func encode(_ value: UInt128) { encode(digits: String(value)) }

    package func encode<Value: Encodable>(_ value: Value) throws {
        // Each cast is between equal types. `as!` would ask the runtime the same question again, slowly.
        if Value.self == String.self { return encode(unsafeBitCast(value, to: String.self)) }
        if Value.self == Int.self { return encode(unsafeBitCast(value, to: Int.self)) }
        if Value.self == Date.self { return try encode(date: unsafeBitCast(value, to: Date.self)) }
        if Value.self == Data.self { return encode(unsafeBitCast(value, to: Data.self).base64EncodedString()) }
        if Value.self == URL.self { return encode(unsafeBitCast(value, to: URL.self).absoluteString) }
        if Value.self == Decimal.self {
            let decimal = unsafeBitCast(value, to: Decimal.self)
            return try encode(fraction: decimal, isFinite: decimal.isFinite)
        }
        try value.encode(to: self)
        if draft.nodes[node].shape == .array, draft.nodes[node].childCount > 1,
            let unordered = Value.self as? any UnorderedCollection.Type
        {
            draft.nodes[node].unorderedGroup = unordered.valuesPerElement
        }
    }

    private func encode(digits: String) { draft.setText(of: node) { $0.append(utf8: digits) } }

    private func encode(fraction value: some CustomStringConvertible, isFinite: Bool) throws {
        if !isFinite && draft.allowsNonFinite { return encode(value.description) }
        guard isFinite else { throw invalid(value, "JSON has no way to write \(value)") }
        value.description.withBytes { text in
            let isWhole = text.count > 2 && text[text.count - 2] == .point && text[text.count - 1] == .digitZero
            encode(validated: text.part(from: 0, to: isWhole ? text.count - 2 : text.count))
        }
    }

    private func encode(date: Date) throws {
        guard let time = date.unixParts else { throw invalid(date, "a date must lie in the years 0 to 9999") }
        draft.setText(of: node) {
            $0.append(.quote)
            RFC3339.write(seconds: time.seconds, nanoseconds: time.nanoseconds, to: &$0)
            $0.append(.quote)
        }
    }
}

/// A collection that encodes as an array in hash order, which changes from run to run.
private protocol UnorderedCollection {
    static var valuesPerElement: UInt8 { get }
}

extension Set: UnorderedCollection {
    fileprivate static var valuesPerElement: UInt8 { 1 }
}

/// With keys that are neither strings nor integers, a dictionary encodes as keys and values in turn.
extension Dictionary: UnorderedCollection {
    fileprivate static var valuesPerElement: UInt8 { 2 }
}
