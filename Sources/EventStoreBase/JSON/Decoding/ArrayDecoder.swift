/// Decodes the elements of an array in turn. An element that fails to decode is not consumed.
struct ArrayDecoder: UnkeyedDecodingContainer {
    private let tape: Tape
    // Node numbers are kept short so that `any UnkeyedDecodingContainer` holds this without allocating.
    private let array: UInt32
    private var element: UInt32
    private(set) var currentIndex = 0

    init(array: ByteDecoder) {
        tape = array.tape
        self.array = UInt32(array.node)
        element = UInt32(array.node + 1)
    }

    var codingPath: [any CodingKey] { tape.codingPath(of: Int(array)) }
    var count: Int? { tape.childCount(of: Int(array)) }
    var isAtEnd: Bool { currentIndex == count }

    mutating func decodeNil() throws -> Bool {
        guard try current(for: Never.self).decodeNil() else { return false }
        advance()
        return true
    }

    mutating func decode(_ type: Int128.Type) throws -> Int128 { try take { try $0.decode(type) } }
    mutating func decode(_ type: UInt128.Type) throws -> UInt128 { try take { try $0.decode(type) } }
    mutating func decode<Value: Decodable>(_ type: Value.Type) throws -> Value { try take { try $0.decode(type) } }

    mutating func nestedContainer<Key>(keyedBy type: Key.Type) throws -> KeyedDecodingContainer<Key> {
        try take { try $0.container(keyedBy: type) }
    }

    mutating func nestedUnkeyedContainer() throws -> any UnkeyedDecodingContainer {
        try take { try $0.unkeyedContainer() }
    }

    mutating func superDecoder() throws -> any Decoder { try take { $0 } }

    @inline(__always)
    private mutating func take<Value>(_ read: (ByteDecoder) throws -> Value) throws -> Value {
        let value = try read(current(for: Value.self))
        advance()
        return value
    }

    private func current(for type: Any.Type) throws -> ByteDecoder {
        guard !isAtEnd else {
            let path = codingPath + [AnyKey(intValue: currentIndex)]
            throw DecodingError.valueNotFound(type, .init(codingPath: path, debugDescription: "the array is too short"))
        }
        return ByteDecoder(tape: tape, node: Int(element))
    }

    private mutating func advance() {
        element = UInt32(tape.next(after: Int(element)))
        currentIndex += 1
    }
}
