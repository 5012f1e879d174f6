/// Turns the state of a projection or a server into JSON and back, and makes sure that nothing is lost on the way.
package enum StateCoding {
    private static let identities = Guarded<[ObjectIdentifier: Identity]>([:])

    /// What tells one Swift type's snapshots from another's.
    package struct Identity: Sendable {
        /// With its module and enclosing types.
        package let name: String
        /// Changes with any property or case of the state or of its events, however deep.
        package let shape: UInt64
    }

    package static func identity<Event>(of state: Any.Type, reading schema: EventSchema<Event>) -> Identity {
        if let known = identities.withLock({ $0[ObjectIdentifier(state)] }) { return known }
        let type = RuntimeType(state)
        let identity = Identity(
            name: type.fullName, shape: (type.shape + schema.fingerprint).withBytes { XXHash.hash($0) })
        identities.withLock { $0[ObjectIdentifier(state)] = identity }
        return identity
    }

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
        var budget = 10_000
        guard let path = difference(state, copy, budget: &budget) else { return json }
        throw EventStoreError(
            .invalidInput, "\(State.self)\(path) does not survive Codable: it decodes as another value.")
    }

    /// The path to the first property that differs. Whatever loses one element of a collection tends to lose all, so
    /// it looks at a few of each, and at no more than `budget` values in all.
    private static func difference(_ left: Any, _ right: Any, budget: inout Int) -> String? {
        budget -= 1
        let isEqual = (left as? any Equatable)?.equals(right)
        guard budget > 0, isEqual != true, (left as? any FloatingPoint)?.isNaN != true else { return nil }
        let (ours, theirs) = (Mirror(reflecting: left), Mirror(reflecting: right))
        guard ours.children.count == theirs.children.count else { return "" }
        if ours.children.isEmpty {
            let isOtherCase = ours.displayStyle == .enum && "\(left)" != "\(right)"
            return isEqual == false || isOtherCase ? "" : nil
        }
        if let dictionary = left as? any KeyedValues {
            guard let pairs = dictionary.samplesPaired(with: right) else { return "" }
            for (one, other) in pairs {
                if let path = difference(one, other, budget: &budget) { return "[…]" + path }
            }
            return nil
        }
        guard ours.displayStyle != .set else { return "" }
        for (one, other) in zip(ours.children, theirs.children).prefix(ours.displayStyle == .collection ? 16 : .max) {
            guard one.label == other.label else { return "" }
            guard let path = difference(one.value, other.value, budget: &budget) else { continue }
            return (ours.displayStyle == .optional ? "" : one.label.map { ".\($0)" } ?? "[…]") + path
        }
        return nil
    }
}

extension Equatable {
    fileprivate func equals(_ other: Any) -> Bool { (other as? Self).map { $0 == self } ?? false }
}

private protocol KeyedValues {
    /// Some values, each with the other dictionary's for its key. Nil if that lacks one of the keys.
    func samplesPaired(with other: Any) -> [(Any, Any)]?
}

extension Dictionary: KeyedValues {
    fileprivate func samplesPaired(with other: Any) -> [(Any, Any)]? {
        guard let other = other as? Self else { return nil }
        let pairs = prefix(16).compactMap { key, value in other[key].map { (value as Any, $0 as Any) } }
        return pairs.count == Swift.min(count, 16) ? pairs : nil
    }
}
