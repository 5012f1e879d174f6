/// Events with no block to point into: one that is staged or replayed, or some of one stream from a ``StreamCopy``.
///
/// Sendable because nothing changes once it is made.
final class LooseEvents: @unchecked Sendable {
    /// Where some bytes lie in the memory.
    struct Place {
        var start: UInt32 = 0
        var count: UInt32 = 0
    }

    /// The id of the input that began a cascade, in the form that takes least room.
    enum InputID {
        case unknown
        case text(Place)
        case uuid(Place, Hex.Letters)
        case generated(seed: Int)
    }

    struct Row {
        var position: Int
        var version: Int
        var time: Timestamp
        var recorded: Timestamp
        var role: Role
        var isErased: Bool
        /// An event that no server sent is its own input.
        var input = InputID.unknown
        /// Empty if the id follows from the input's.
        var ownID = Place()
        var stream = Place()
        var type = Place()
        var data = Place()
        var metadata = Place()
        var sender = Place()
        /// Each is a 32-bit length and its bytes.
        var tags = Place()
        var tagCount = 0
        var schemaVersion = 1
        var ordinal = 0
        var cause = 0
        var cascadeCount = 0
    }

    let rows: [Row]
    private let memory: ByteBuffer

    init(_ rows: [Row], in memory: consuming ByteBuffer) {
        self.rows = rows
        self.memory = memory
    }

    var byteCount: Int { memory.count }

    @inline(__always) subscript(place: Place) -> Bytes {
        memory[Int(place.start)..<Int(place.start) &+ Int(place.count)]
    }

    func tag(_ index: Int, at row: Int) -> Bytes {
        var reader = ByteReader(self[rows[row].tags])
        do {
            for _ in 0..<index { _ = try reader.bytes(reader.u32()) }
            return try reader.bytes(reader.u32())
        } catch {
            preconditionFailure("the event has no such tag")
        }
    }

    func writeID(at row: Int, to output: inout ByteBuffer) {
        guard rows[row].ownID.count == 0 else { return output.append(self[rows[row].ownID]) }
        guard writeInputID(at: row, to: &output), rows[row].ordinal > 0 else { return }
        EventID.write(suffixOf: rows[row].ordinal, to: &output)
    }

    /// Returns false if it is not known.
    func writeInputID(at row: Int, to output: inout ByteBuffer) -> Bool {
        switch rows[row].input {
        case .unknown:
            return false
        case .text(let place):
            output.append(self[place])
        case .uuid(let place, let letters):
            CanonicalUUID(stored: self[place], letters).write(textTo: &output)
        case .generated(let seed):
            let commit = Commit(count: 1, recorded: rows[row].recorded, seed: seed)
            EventID.writeGenerated(position: rows[row].position - rows[row].ordinal, commit: commit, to: &output)
        }
        return true
    }
}

extension LooseEvents {
    /// Room for most events' fields other than their data.
    private static var usualFieldBytes: Int { 192 }

    convenience init(
        _ event: NewEvent, position: Int, version: Int, recorded: Timestamp, request: String?, ordinal: Int,
        cascadeCount: Int
    ) {
        var memory = ByteBuffer(capacity: event.data.bytes.count + Self.usualFieldBytes)
        var row = Row(
            position: position, version: version, time: event.time ?? recorded, recorded: recorded,
            role: event.lineage.role, isErased: event.isErased)
        if let request { row.input = .text(memory.place { $0.append(utf8: request) }) }
        if let id = event.id { row.ownID = memory.place { $0.append(utf8: id) } }
        row.stream = memory.place { $0.append(utf8: event.stream) }
        row.type = memory.place { $0.append(utf8: event.type) }
        row.data = memory.place { $0.append(contentsOf: event.data.bytes) }
        if event.metadata.bytes.count > 2 {
            row.metadata = memory.place { $0.append(contentsOf: event.metadata.bytes) }
        }
        row.sender = memory.place { $0.append(utf8: event.lineage.sender) }
        let tags = event.tags.sortedSetOfNames
        row.tags = memory.place { for tag in tags { $0.append(counted: tag) } }
        row.tagCount = tags.count
        row.schemaVersion = event.schemaVersion
        row.ordinal = ordinal
        row.cause = event.lineage.cause
        row.cascadeCount = cascadeCount
        self.init([row], in: memory)
    }
}

extension ByteBuffer {
    /// Where that which `write` appends comes to lie.
    @inline(__always) fileprivate mutating func place(_ write: (inout ByteBuffer) -> Void) -> LooseEvents.Place {
        let start = count
        write(&self)
        return LooseEvents.Place(start: UInt32(start), count: UInt32(count - start))
    }
}
