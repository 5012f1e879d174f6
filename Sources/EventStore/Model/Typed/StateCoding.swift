/// Turns the state of a projection or a server into JSON and back, and makes sure that nothing is lost on the way.
package enum StateCoding {
    /// As `JSON(encoding:)`, but a state may hold infinities and NaN.
    package static func encode(_ state: some Encodable) throws -> JSON {
        try JSON { try ByteEncoder.encode(state, allowingNonFinite: true, to: &$0) }
    }

    package static func decode<State: Decodable>(_ type: State.Type, from bytes: Bytes) throws -> State {
        try ByteDecoder.decode(type, fromValidated: bytes, allowingNonFinite: true)
    }

    /// Encodes a state, and throws unless it decodes as it is. A snapshot of such a state would give a wrong answer.
    @discardableResult package static func encodeFaithfully<State: Codable>(_ state: State) throws -> JSON {
        let json = try encode(state)
        let copy = try json.bytes.withUnsafeBytes { try decode(State.self, from: $0) }
        var comparison = ValueComparison()
        guard let path = comparison.difference(state, copy) else { return json }
        throw EventStoreError(
            .invalidInput, "\(State.self)\(path) does not survive Codable: it decodes as another value.")
    }
}
