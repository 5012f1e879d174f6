/// The case that a ``CaseDecoder`` is for, and the values that it is decoding now.
final class CurrentCase {
    let name: String
    @exclusivity(unchecked) var values: ByteDecoder?
    /// Set once the case has asked for a first unlabelled value among others, and the data had none.
    @exclusivity(unchecked) var lacksFirstValue = false

    init(name: String) { self.name = name }
}

/// A container with one key, whose value is the current case's values.
///
/// It stands for `{"name": values}`, and for the `{"_0": value}` of a case with one unlabelled value. It is a class
/// because the standard library copies a container for each call.
final class CaseContainer<Key: CodingKey>: KeyedDecodingContainerProtocol {
    let allKeys: [Key]
    let current: CurrentCase
    /// Nil in the container for `_0`.
    let nested: NestedCaseContainer?

    init(allKeys: [Key], current: CurrentCase, nested: NestedCaseContainer?) {
        self.allKeys = allKeys
        self.current = current
        self.nested = nested
    }

    var codingPath: [any CodingKey] { [] }

    func contains(_ key: Key) -> Bool { nested == nil || key.stringValue == current.name }
    func decodeNil(forKey key: Key) throws -> Bool { try values(for: key).decodeNil() }

    // The protocol's own defaults for these two throw.
    func decode(_ type: Int128.Type, forKey key: Key) throws -> Int128 { try values(for: key).decode(type) }
    func decode(_ type: UInt128.Type, forKey key: Key) throws -> UInt128 { try values(for: key).decode(type) }

    func decode<Value: Decodable>(_ type: Value.Type, forKey key: Key) throws -> Value {
        let values = try values(for: key)
        // The case had more values when this was stored, unless `_0` is a key of the value itself.
        if nested == nil, let first = values.firstUnlabelledValue,
            KeyProbe.keys(of: type)?.init(stringValue: "_0") == nil
        {
            return try first.decode(type)
        }
        return try values.decode(type)
    }

    func nestedContainer<Inner>(keyedBy type: Inner.Type, forKey key: Key) throws -> KeyedDecodingContainer<Inner> {
        guard let nested, contains(key) else { return try values(for: key).container(keyedBy: type) }
        if nested.container.isKeyed(by: type) { return nested.container.get() }
        if nested.labelledKeys == ObjectIdentifier(type) { return try values(for: key).container(keyedBy: type) }
        return try nested.firstContainer(keyedBy: type, for: values(for: key), in: current)
    }

    func nestedUnkeyedContainer(forKey key: Key) throws -> any UnkeyedDecodingContainer {
        try values(for: key).unkeyedContainer()
    }

    func superDecoder() throws -> any Decoder { throw missing(AnyKey.superKey) }
    func superDecoder(forKey key: Key) throws -> any Decoder { try values(for: key) }

    @inline(__always)
    private func values(for key: Key) throws -> ByteDecoder {
        guard contains(key), let values = current.values else { throw missing(key) }
        return values
    }

    @inline(never)
    private func missing(_ key: any CodingKey) -> any Error {
        DecodingError.keyNotFound(key, .init(codingPath: [], debugDescription: "the case is \(current.name)"))
    }
}

/// Holds the container for `_0`, once a case has asked for one.
final class NestedCaseContainer {
    @exclusivity(unchecked) fileprivate var container = KeptContainer()

    /// The case's keys, once it is known that its first value has a label.
    @exclusivity(unchecked) fileprivate var labelledKeys: ObjectIdentifier?

    @inline(never)
    fileprivate func firstContainer<Key: CodingKey>(
        keyedBy type: Key.Type, for values: ByteDecoder, in current: CurrentCase
    )
        throws -> KeyedDecodingContainer<Key>
    {
        guard let first = Key(stringValue: "_0") else {
            labelledKeys = ObjectIdentifier(type)
            return try values.container(keyedBy: type)
        }
        if Key.isSoleUnlabelledValue {
            container.keep(CaseContainer(allKeys: [first], current: current, nested: nil))
            return container.get()
        }
        guard values.firstUnlabelledValue == nil else { return try values.container(keyedBy: type) }
        // Either the first value is nil, or it was the case's only one when this was stored, and so stands bare.
        current.lacksFirstValue = true
        let stored = try? values.container(keyedBy: AnyKey.self).allKeys
        guard stored?.allSatisfy({ Key(stringValue: $0.stringValue) != nil }) == true else {
            throw DecodingError.keyNotFound(first, .init(codingPath: [], debugDescription: "the first value is bare"))
        }
        return try values.container(keyedBy: type)
    }
}

/// A keyed container of any key type, which comes back out without a dynamic cast.
struct KeptContainer {
    /// Generic over the whole container, and not inlined, so that copying it out looks up no type. Each look-up writes
    /// to a table that all threads share.
    private final class Box<Container> {
        private let container: Container

        init(_ container: Container) { self.container = container }

        @inline(never) func get() -> Container { container }
    }

    private var kept: (keyType: ObjectIdentifier, box: AnyObject)?

    var isEmpty: Bool { kept == nil }

    func isKeyed<Key>(by type: Key.Type) -> Bool { kept?.keyType == ObjectIdentifier(type) }

    mutating func keep<Key>(_ container: CaseContainer<Key>) {
        kept = (ObjectIdentifier(Key.self), Box(KeyedDecodingContainer(container)))
    }

    func get<Key>() -> KeyedDecodingContainer<Key> {
        guard let kept, isKeyed(by: Key.self) else { preconditionFailure("no container is kept for these keys") }
        return unsafeDowncast(kept.box, to: Box<KeyedDecodingContainer<Key>>.self).get()
    }
}
