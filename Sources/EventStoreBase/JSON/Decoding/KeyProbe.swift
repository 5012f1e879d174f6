/// Finds out which coding keys a type has, by letting it start to decode.
package struct KeyProbe: Decoder {
    private struct Answer: Error {
        let keys: (any CodingKey.Type)?
    }

    /// Nil if the type is not decoded from an object.
    package static func keys(of type: (some Decodable).Type) -> (any CodingKey.Type)? {
        do {
            _ = try type.init(from: KeyProbe())
            return nil
        } catch {
            return (error as? Answer)?.keys
        }
    }

    package var codingPath: [any CodingKey] { [] }
    package var userInfo: [CodingUserInfoKey: Any] { [:] }

    package func container<Key: CodingKey>(keyedBy type: Key.Type) throws -> KeyedDecodingContainer<Key> {
        throw Answer(keys: type)
    }

    package func unkeyedContainer() throws -> any UnkeyedDecodingContainer { throw Answer(keys: nil) }
    package func singleValueContainer() throws -> any SingleValueDecodingContainer { throw Answer(keys: nil) }
}
