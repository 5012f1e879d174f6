import EventFormats
import EventStore

/// The byte that stands before a value's text, in columns and in keys. Keys sort in this order.
enum ValueTag: UInt8 {
    case null, bool, number, string, array, object

    @inline(__always) init(_ kind: JSONSlice.Kind) {
        self =
            switch kind {
            case .null: .null
            case .bool: .bool
            case .number: .number
            case .string: .string
            case .array: .array
            case .object: .object
            }
    }

    @inline(__always) var kind: JSONSlice.Kind {
        switch self {
        case .null: .null
        case .bool: .bool
        case .number: .number
        case .string: .string
        case .array: .array
        case .object: .object
        }
    }
}

extension Field.Value {
    /// Nil for no bytes, which stand for the lack of a value.
    @inline(__always) init?(tagged bytes: Bytes) {
        guard let tag = bytes.first.flatMap(ValueTag.init(rawValue:)) else { return nil }
        self.init(kind: tag.kind, text: Bytes(rebasing: bytes[1...]))
    }

    @inline(__always) func writeTagged(to output: inout ByteBuffer) {
        output.append(ValueTag(kind).rawValue)
        output.append(text)
    }

    /// Null, `""`, `[]` and `{}` identify nobody.
    @inline(__always) var isEmpty: Bool {
        switch kind {
        case .null: true
        case .string: text.isEmpty
        case .array, .object: text.count == 2
        case .bool, .number: false
        }
    }

    func json(scratch: inout ByteBuffer) -> JSON {
        guard kind == .string else { return JSON(validated: text) }
        scratch.truncate()
        JSONString.write(text, to: &scratch)
        return JSON(validated: scratch.bytes)
    }
}

/// Some values as bytes that are equal exactly when the values are: for each its tag, its one spelling and a terminator.
enum ValueKey {
    /// UTF-8 never holds this byte.
    static var terminator: UInt8 { 0xFF }

    /// A missing value is written as null.
    @inline(__always) static func write(_ value: Field.Value?, asName: Bool = false, to key: inout ByteBuffer) {
        if let value {
            key.append(ValueTag(asName && value.kind == .number ? .string : value.kind).rawValue)
            if hasOneSpelling(value) {
                key.append(value.text)
            } else {
                JSONSlice(validated: value.text).writeCanonical(to: &key)
            }
        } else {
            key.append(ValueTag.null.rawValue)
            key.append(literal: "null")
        }
        key.append(terminator)
    }

    static func write(_ number: Int, to key: inout ByteBuffer) {
        key.append(ValueTag.number.rawValue)
        key.append(decimal: number)
        key.append(terminator)
    }

    /// The values of a key. They are valid while it is.
    static func values(in key: Bytes) -> [Field.Value] {
        var values: [Field.Value] = []
        forEachValue(in: key) { values.append($0) }
        return values
    }

    @inline(__always) static func forEachValue(in key: Bytes, _ body: (Field.Value) -> Void) {
        var start = 0
        for end in key.indices where key[end] == terminator {
            if let value = Field.Value(tagged: Bytes(rebasing: key[start..<end])) { body(value) }
            start = end + 1
        }
    }

    /// Recognises the usual spellings, which saves taking them apart.
    @inline(__always) static func hasOneSpelling(_ value: Field.Value) -> Bool {
        guard value.kind == .number else { return value.kind != .array && value.kind != .object }
        let text = value.text
        guard text.count <= 20, !text.contains(where: { $0 | 0x20 == UInt8(ascii: "e") }) else { return false }
        guard text.last == UInt8(ascii: "0") else { return true }
        return !text.contains(UInt8(ascii: ".")) && !text.elementsEqual("-0".utf8)
    }
}
