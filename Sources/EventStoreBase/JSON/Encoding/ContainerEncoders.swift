/// Encodes the members of an object.
struct ObjectEncoder<Key: CodingKey>: KeyedEncodingContainerProtocol {
    let object: ByteEncoder

    var codingPath: [any CodingKey] { object.codingPath }

    func encodeNil(forKey key: Key) { member(key).encodeNil() }
    func encode(_ value: Bool, forKey key: Key) { member(key).encode(value) }
    func encode(_ value: String, forKey key: Key) { member(key).encode(value) }
    func encode(_ value: Int, forKey key: Key) { member(key).encode(value) }
    func encode(_ value: Int128, forKey key: Key) { member(key).encode(value) }
    func encode(_ value: UInt128, forKey key: Key) { member(key).encode(value) }
    func encode(_ value: some Encodable, forKey key: Key) throws { try member(key).encode(value) }

    func nestedContainer<Nested>(keyedBy type: Nested.Type, forKey key: Key) -> KeyedEncodingContainer<Nested> {
        let nested = container(at: key, shape: .object)
        if object.node == 0 { object.draft.nodes[nested.node].holdsSoleUnlabelledValue = Nested.isSoleUnlabelledValue }
        return nested.container(keyedBy: type)
    }

    func nestedUnkeyedContainer(forKey key: Key) -> any UnkeyedEncodingContainer {
        container(at: key, shape: .array).unkeyedContainer()
    }

    func superEncoder() -> any Encoder { object.addChild(key: AnyKey.superKey.stringValue) }
    func superEncoder(forKey key: Key) -> any Encoder { member(key) }

    @inline(__always)
    private func member(_ key: Key) -> ByteEncoder { object.addChild(key: key.stringValue) }

    /// Asking twice for the container at one key adds to it.
    private func container(at key: Key, shape: Draft.Shape) -> ByteEncoder {
        guard object.draft.nodes[object.node].childCount > 0,
            let node = object.draft.child(of: object.node, key: key.stringValue),
            object.draft.nodes[node].shape == shape
        else { return member(key) }
        return ByteEncoder(draft: object.draft, node: node)
    }
}

/// Encodes the elements of an array.
struct ArrayEncoder: UnkeyedEncodingContainer {
    let array: ByteEncoder

    var codingPath: [any CodingKey] { array.codingPath }
    var count: Int { array.draft.nodes[array.node].childCount }

    func encodeNil() { array.addChild().encodeNil() }
    func encode(_ value: Int128) { array.addChild().encode(value) }
    func encode(_ value: UInt128) { array.addChild().encode(value) }
    func encode(_ value: some Encodable) throws { try array.addChild().encode(value) }

    func nestedContainer<Key>(keyedBy type: Key.Type) -> KeyedEncodingContainer<Key> {
        array.addChild().container(keyedBy: type)
    }

    func nestedUnkeyedContainer() -> any UnkeyedEncodingContainer { array.addChild().unkeyedContainer() }
    func superEncoder() -> any Encoder { array.addChild() }
}
