/// Decodes an enum whose case name is stored apart from its values.
///
/// The enum sees the `{"name": values}` that it expects, though that text is never built. Making the containers that
/// lead to the values costs more than decoding them, so each thread keeps a decoder for each case, containers and all.
package final class CaseDecoder: Decoder {
    private enum Outcome: Error { case unknownCase, knownCase }

    /// One thread's decoders, each within reach of the slot that its hash picks. A log can hold any number of types,
    /// so where all those slots are taken, a new decoder replaces an old one.
    private final class Shelf {
        static var homeCount: Int { 1024 }
        static var reach: Int { 8 }

        @exclusivity(unchecked) var slots = [CaseDecoder?](repeating: nil, count: homeCount + reach)
    }

    private static let shelves = ThreadLocal { Shelf() }

    private let type: ObjectIdentifier
    private let current: CurrentCase
    /// Borrowed for the length of one decoding. Nil when only the name is in question.
    @exclusivity(unchecked) private var text: Bytes?
    @exclusivity(unchecked) private var spareTape: Tape?
    @exclusivity(unchecked) private var container = KeptContainer()
    @exclusivity(unchecked) private var readAsRawValue = false
    @exclusivity(unchecked) private var isUnknown = false

    private init(type: ObjectIdentifier, name: String) {
        self.type = type
        current = CurrentCase(name: name)
    }

    /// Decodes the case from valid, compact JSON, or returns nil if the enum has no such case.
    package static func decode<Enum: Decodable>(_ type: Enum.Type, case name: String, values: Bytes?) throws -> Enum? {
        let decoder = decoder(for: ObjectIdentifier(type), name: name)
        if decoder.isUnknown { return nil }
        // An initialiser may decode another event of its own case.
        let outer = (decoder.text, decoder.current.values)
        defer { (decoder.text, decoder.current.values) = outer }
        decoder.text = values
        decoder.current.lacksFirstValue = false
        do {
            return try Enum(from: decoder)
        } catch {
            if let values, decoder.current.lacksFirstValue {
                return try decoder.decode(type, bare: values, after: error)
            }
            guard decoder.container.isEmpty, decoder.readAsRawValue || error as? Outcome == .unknownCase else {
                throw error
            }
            decoder.isUnknown = true
            return nil
        }
    }

    /// Decodes a case that has gained values since it was stored with only its unlabelled one.
    @inline(never)
    private func decode<Enum: Decodable>(_ type: Enum.Type, bare value: Bytes, after error: any Error) throws -> Enum {
        guard case DecodingError.keyNotFound(let key, _) = error, key.stringValue == "_0" else { throw error }
        return try (Array(#"{"_0":"#.utf8) + value + [.closeBrace]).withUnsafeBytes { wrapped in
            text = wrapped
            return try Enum(from: self)
        }
    }

    package static func enumeration(_ type: (some Decodable).Type, hasCase name: String) -> Bool {
        do { return try decode(type, case: name, values: nil) != nil } catch { return true }
    }

    private static func decoder(for type: ObjectIdentifier, name: String) -> CaseDecoder {
        let shelf = shelves.value
        let home = Int(name.withBytes { $0.quickHash(seed: UInt64(UInt(bitPattern: type))) }) % Shelf.homeCount
        var slot = home
        while slot < home + Shelf.reach, let kept = shelf.slots[slot] {
            if kept.type == type, kept.current.name == name { return kept }
            slot += 1
        }
        if slot == home + Shelf.reach { slot = home }
        let decoder = CaseDecoder(type: type, name: name)
        shelf.slots[slot] = decoder
        return decoder
    }

    package var codingPath: [any CodingKey] { [] }
    package var userInfo: [CodingUserInfoKey: Any] { [:] }

    package func container<Key: CodingKey>(keyedBy type: Key.Type) throws -> KeyedDecodingContainer<Key> {
        if !container.isKeyed(by: type) { try makeContainer(keyedBy: type) }
        guard let text else { throw Outcome.knownCase }
        current.values = ByteDecoder(tape: try .reusing(&spareTape, validated: text), node: 0)
        return container.get()
    }

    package func unkeyedContainer() throws -> any UnkeyedDecodingContainer { throw Outcome.unknownCase }

    /// An enum with strings as raw values reads just its name.
    package func singleValueContainer() throws -> any SingleValueDecodingContainer {
        readAsRawValue = true
        var text = ByteBuffer()
        JSONString.write(current.name, to: &text)
        return ByteDecoder(tape: try Tape(validated: text.bytes), node: 0)
    }

    @inline(never)
    private func makeContainer<Key: CodingKey>(keyedBy _: Key.Type) throws {
        guard let key = Key(stringValue: current.name) else { throw Outcome.unknownCase }
        container.keep(CaseContainer(allKeys: [key], current: current, nested: NestedCaseContainer()))
    }
}
