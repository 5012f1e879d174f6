/// Decodes the members of an object.
struct ObjectDecoder<Key: CodingKey>: KeyedDecodingContainerProtocol {
    let object: ByteDecoder

    var codingPath: [any CodingKey] { object.codingPath }

    var allKeys: [Key] {
        object.tape.children(of: object.node).compactMap { object.tape.key(of: $0).string.flatMap(Key.init) }
    }

    func contains(_ key: Key) -> Bool { find(key) != nil }
    func decodeNil(forKey key: Key) throws -> Bool { try member(key).decodeNil() }

    // The commonest types skip the generic path. Their plain values also skip making a decoder, which retains the tape.
    func decode(_ type: Bool.Type, forKey key: Key) throws -> Bool { try slice(key)?.bool ?? member(key).decode(type) }

    func decode(_ type: String.Type, forKey key: Key) throws -> String {
        guard let text = slice(key), text.kind == .string else { return try member(key).decode(type) }
        return text.mayHaveEscapes ? try member(key).decode(type) : String(decoding: text.contents, as: UTF8.self)
    }

    func decode(_ type: Int.Type, forKey key: Key) throws -> Int {
        guard let number = slice(key), number.kind == .number else { return try member(key).decode(type) }
        return try JSONNumber.integer(type, from: number.bytes) ?? member(key).decode(type)
    }

    func decode(_ type: Double.Type, forKey key: Key) throws -> Double { try member(key).decode(type) }
    func decode(_ type: Int128.Type, forKey key: Key) throws -> Int128 { try member(key).decode(type) }
    func decode(_ type: UInt128.Type, forKey key: Key) throws -> UInt128 { try member(key).decode(type) }

    func decode<Value: Decodable>(_ type: Value.Type, forKey key: Key) throws -> Value { try member(key).decode(type) }

    // The default implementations look each key up three times.
    func decodeIfPresent(_ type: Bool.Type, forKey key: Key) throws -> Bool? { try present(key)?.decode(type) }
    func decodeIfPresent(_ type: String.Type, forKey key: Key) throws -> String? { try present(key)?.decode(type) }
    func decodeIfPresent(_ type: Int.Type, forKey key: Key) throws -> Int? { try present(key)?.decode(type) }

    func decodeIfPresent<Value: Decodable>(_ type: Value.Type, forKey key: Key) throws -> Value? {
        try present(key)?.decode(type)
    }

    func nestedContainer<Nested>(keyedBy type: Nested.Type, forKey key: Key) throws -> KeyedDecodingContainer<Nested> {
        try member(key).container(keyedBy: type)
    }

    func nestedUnkeyedContainer(forKey key: Key) throws -> any UnkeyedDecodingContainer {
        try member(key).unkeyedContainer()
    }

    func superDecoder() throws -> any Decoder { try find(name: AnyKey.superKey.stringValue) ?? null() }
    func superDecoder(forKey key: Key) throws -> any Decoder { try find(key) ?? null() }

    /// Foundation reads a missing superclass as null.
    private func null() throws -> ByteDecoder {
        try "null".withBytes { ByteDecoder(tape: try Tape(validated: $0), node: 0) }
    }

    @inline(__always)
    private func find(_ key: Key) -> ByteDecoder? { find(name: key.stringValue) }

    @inline(__always)
    private func find(name: String) -> ByteDecoder? {
        node(named: name).map { ByteDecoder(tape: object.tape, node: $0) }
    }

    /// Valid while this container lives.
    @inline(__always)
    private func slice(_ key: Key) -> JSONSlice? { node(named: key.stringValue).map { object.tape[$0] } }

    @inline(__always)
    private func node(named name: String) -> Int? { name.withBytes { object.tape.member($0, of: object.node) } }

    @inline(__always)
    private func present(_ key: Key) -> ByteDecoder? { find(key).flatMap { $0.decodeNil() ? nil : $0 } }

    @inline(__always)
    private func member(_ key: Key) throws -> ByteDecoder {
        guard let member = find(key) else { throw missing(key) }
        return member
    }

    @inline(never)
    private func missing(_ key: Key) -> any Error {
        DecodingError.keyNotFound(
            key, .init(codingPath: codingPath, debugDescription: "the key \"\(key.stringValue)\" is missing"))
    }
}
