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
    }

    package let owner: Owner
    /// A hash of the Swift type's properties.
    let shape: UInt64
    /// The only stream that it reads. Empty if there may be others.
    let stream: String
    /// The types of pruned events that matched its filter, and that it skipped since its Swift type lacked them.
    let skippedTypes: [String]
    var state: JSON

    var frame: Frame {
        Frame(.baseState, first: 1) { body in
            for text in [owner.name, owner.bus, owner.filter, owner.initial.description, stream] {
                body.append(counted: text)
            }
            body.append(list: owner.types)
            body.append(list: skippedTypes)
            body.append(littleEndian: Int64(owner.version))
            body.append(littleEndian: shape)
            state.bytes.withUnsafeBytes { body.append(packing: $0) }
        }
    }
}

extension BaseState.Owner {
    /// Whether that is this projection, in this or another version. Versions may have other properties, so only those
    /// that both initial states have are compared. They are its parameters.
    func isSameProjection(as other: Self) -> Bool {
        guard name == other.name, bus == other.bus else { return false }
        return (initial.object ?? [:]).allSatisfy { key, value in
            let old = other.initial[key] ?? value
            return old == value || [old, value].allSatisfy { $0.array?.isEmpty ?? $0.object?.isEmpty ?? false }
        }
    }

    /// Whether a base state of this owner takes the place of that one's.
    func inherits(_ other: Self) -> Bool {
        isSameProjection(as: other) && (other.version < version || other.version == version && other.initial == initial)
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
            let state = try reader.packedRest()
            return BaseState(
                owner: Owner(name: name, bus: bus, version: version, filter: filter, types: types, initial: initial),
                shape: shape, stream: stream, skippedTypes: skippedTypes,
                state: try JSON(parsing: withExtendedLifetime(state) { state.buffer.bytes.text }))
        }
        guard let parsed else { return nil }
        self = parsed
    }
}
