/// Decodes an enum whose case name is stored apart from its values.
///
/// The enum sees the `{"name": values}` that it expects, though that text is never built. The values are not read
/// until it has accepted the name, so a name that it lacks costs little.
package final class CaseDecoder: Decoder {
    private enum Outcome: Error { case unknownCase, knownCase }

    private let name: String
    /// Nil when only the name is in question, and once decoding is over, since the bytes are borrowed.
    @exclusivity(unchecked) private var values: Bytes?
    @exclusivity(unchecked) private var readAsRawValue = false

    private init(name: String, values: Bytes?) {
        self.name = name
        self.values = values
    }

    /// Decodes the case from valid, compact JSON, or returns nil if the enum has no such case.
    package static func decode<Enum: Decodable>(_: Enum.Type, case name: String, values: Bytes?) throws -> Enum? {
        let decoder = CaseDecoder(name: name, values: values)
        defer { decoder.values = nil }
        do {
            return try Enum(from: decoder)
        } catch {
            if decoder.readAsRawValue || error as? Outcome == .unknownCase { return nil }
            throw error
        }
    }

    package static func enumeration(_ type: (some Decodable).Type, hasCase name: String) -> Bool {
        do { return try decode(type, case: name, values: nil) != nil } catch { return true }
    }

    package var codingPath: [any CodingKey] { [] }
    package var userInfo: [CodingUserInfoKey: Any] { [:] }

    package func container<Key: CodingKey>(keyedBy _: Key.Type) throws -> KeyedDecodingContainer<Key> {
        guard let key = Key(stringValue: name) else { throw Outcome.unknownCase }
        guard let values else { throw Outcome.knownCase }
        return KeyedDecodingContainer(Case(key: key, values: ByteDecoder(tape: try Tape(validated: values), node: 0)))
    }

    package func unkeyedContainer() throws -> any UnkeyedDecodingContainer { throw Outcome.unknownCase }

    /// An enum with strings as raw values reads just its name.
    package func singleValueContainer() throws -> any SingleValueDecodingContainer {
        readAsRawValue = true
        var text = ByteBuffer()
        JSONString.write(name, to: &text)
        return ByteDecoder(tape: try Tape(validated: text.bytes), node: 0)
    }

    private struct Case<Key: CodingKey>: KeyedDecodingContainerProtocol {
        let key: Key
        let values: ByteDecoder

        var codingPath: [any CodingKey] { [] }
        var allKeys: [Key] { [key] }

        func contains(_ other: Key) -> Bool { other.stringValue == key.stringValue }
        func decodeNil(forKey key: Key) throws -> Bool { try values(for: key).decodeNil() }

        func decode<Value: Decodable>(_ type: Value.Type, forKey key: Key) throws -> Value {
            try values(for: key).decode(type)
        }

        func nestedContainer<Nested>(keyedBy type: Nested.Type, forKey key: Key) throws
            -> KeyedDecodingContainer<Nested>
        {
            guard Nested.isSoleUnlabelledValue else { return try values(for: key).container(keyedBy: type) }
            return KeyedDecodingContainer(ObjectDecoder(object: try values(for: key), isTransparent: true))
        }

        func nestedUnkeyedContainer(forKey key: Key) throws -> any UnkeyedDecodingContainer {
            try values(for: key).unkeyedContainer()
        }

        func superDecoder() -> any Decoder { values }
        func superDecoder(forKey key: Key) throws -> any Decoder { try values(for: key) }

        private func values(for key: Key) throws -> ByteDecoder {
            guard contains(key) else {
                throw DecodingError.keyNotFound(key, .init(codingPath: [], debugDescription: "this is another case"))
            }
            return values
        }
    }
}
