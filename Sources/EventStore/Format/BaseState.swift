/// The state of one projection or server after the last pruned event. It is truth: nothing can make it again.
package struct BaseState: Sendable {
    /// Whose state it is.
    package struct Owner: Hashable, Sendable {
        package let name: String
        /// The stream of a server's bus. Empty for a projection.
        package let bus: String
        package let version: Int
        /// The events that it took: a query's fingerprint with a list of types left out, and that list.
        package let filter: String
        package let types: [String]
        /// The state before any event, which holds a projection's parameters.
        package let initial: JSON
        /// Set if it has a state for each entity.
        var key: EntityKey?
    }

    package let owner: Owner
    /// A hash of the Swift type's properties.
    let shape: UInt64
    /// The only stream that it reads. Empty if there may be others.
    let stream: String
    /// The types of pruned events that matched its filter, and that it skipped since its Swift type lacked them.
    let skippedTypes: [String]
    /// Null if its owner has a key.
    var state: JSON
    /// Set if its owner has a key.
    var entities: EntityTable?

    /// Whether it knows no more than the initial state does.
    var isBlank: Bool { entities?.isEmpty ?? (state == owner.initial) }

    /// The same, with all its entities to be written anew.
    var purging: BaseState {
        var base = self
        base.entities?.purges = true
        return base
    }

    var frame: Frame {
        Frame(entities == nil ? .baseState : .entityBase, first: 1) { body in
            for text in [owner.name, owner.bus, owner.filter, owner.initial.description, stream] {
                body.append(counted: text)
            }
            body.append(list: owner.types)
            body.append(list: skippedTypes)
            body.append(littleEndian: Int64(owner.version))
            body.append(littleEndian: shape)
            if let key = owner.key, let entities {
                body.append(key.kind.rawValue)
                body.append(counted: key.prefix)
                entities.write(to: &body)
            } else {
                state.bytes.withUnsafeBytes { body.append(packing: $0) }
            }
        }
    }
}

extension BaseState.Owner {
    /// Whether that is this projection, in this or another version. Versions may have other properties, so only those
    /// that both initial states have are compared. They are its parameters.
    func isSameProjection(as other: Self) -> Bool {
        guard name == other.name, bus == other.bus, key == other.key else { return false }
        // Their initial states are only those of a sample.
        if key != nil { return true }
        return (initial.object ?? [:]).allSatisfy { key, value in
            let old = other.initial[key] ?? value
            return old == value || [old, value].allSatisfy { $0.array?.isEmpty ?? $0.object?.isEmpty ?? false }
        }
    }

    /// Whether a base state of this owner takes the place of that one's.
    func inherits(_ other: Self) -> Bool {
        guard isSameProjection(as: other) else { return false }
        return other.version < version || other.version == version && (key != nil || other.initial == initial)
    }
}

extension BaseState {
    /// Nil if the frame is not intact.
    init?(_ frame: Frame) {
        let parsed = frame.parseBody { reader in
            let name = try reader.countedText()
            let bus = try reader.countedText()
            let filter = try reader.countedText()
            let initial = try JSON(parsing: reader.countedText())
            let stream = try reader.countedText()
            let types = try reader.textList()
            let skippedTypes = try reader.textList()
            let version = Int(try reader.read() as Int64)
            let shape = try reader.read() as UInt64
            var owner = Owner(name: name, bus: bus, version: version, filter: filter, types: types, initial: initial)
            var state = JSON.null
            var entities: EntityTable?
            if frame.header.kind == .entityBase {
                guard let kind = EntityKey.Kind(rawValue: try reader.read()) else { throw Malformed() }
                owner.key = EntityKey(kind: kind, prefix: try reader.countedText())
                entities = try EntityTable(&reader)
            } else {
                let text = try reader.packedRest()
                state = try JSON(parsing: withExtendedLifetime(text) { text.buffer.bytes.text })
            }
            return BaseState(
                owner: owner, shape: shape, stream: stream, skippedTypes: skippedTypes, state: state, entities: entities
            )
        }
        guard let parsed else { return nil }
        self = parsed
    }
}
