/// Decodes the members of an object.
struct ObjectDecoder<Key: CodingKey>: KeyedDecodingContainerProtocol {
    let object: ByteDecoder

    var codingPath: [any CodingKey] { object.codingPath }

    var allKeys: [Key] {
        object.tape.children(of: object.node).compactMap { object.tape.key(of: $0).string.flatMap(Key.init) }
    }

    func contains(_ key: Key) -> Bool { find(key) != nil }
    func decodeNil(forKey key: Key) throws -> Bool { try member(key).decodeNil() }

    // The commonest types skip the generic path.
    func decode(_ type: Bool.Type, forKey key: Key) throws -> Bool { try member(key).decode(type) }
    func decode(_ type: String.Type, forKey key: Key) throws -> String { try member(key).decode(type) }
    func decode(_ type: Int.Type, forKey key: Key) throws -> Int { try member(key).decode(type) }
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
        name.withBytes { object.tape.member($0, of: object.node) }.map { ByteDecoder(tape: object.tape, node: $0) }
    }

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
