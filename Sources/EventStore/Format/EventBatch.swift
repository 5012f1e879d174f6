/// New events in one arena, checked against `Limits` as they are added.
///
/// Sendable by hand-over: one thread fills a batch, then passes it on and leaves it alone.
package final class EventBatch: @unchecked Sendable {
    /// An event's fixed part. Its bytes lie in the arena in the order of the lengths here.
    struct Row {
        var start = 0
        var typeCount: UInt16 = 0
        var streamCount: UInt16 = 0
        /// 0 if the id is generated or derived.
        var idCount: UInt16 = 0
        var senderCount: UInt16 = 0
        /// Each tag is a 16-bit length and its bytes.
        var tagsCount: UInt32 = 0
        var dataCount: UInt32 = 0
        var metadataCount: UInt32 = 0
        var schemaVersion: UInt32 = 1
        var time: Timestamp?
        var ordinal: UInt16 = 0
        var cause: UInt16 = 0
        var role = Role.plain
        var isErased = false

        var streamStart: Int { start &+ Int(typeCount) }
        var idStart: Int { streamStart &+ Int(streamCount) }
        var senderStart: Int { idStart &+ Int(idCount) }
        var tagsStart: Int { senderStart &+ Int(senderCount) }
        var dataStart: Int { tagsStart &+ Int(tagsCount) }
        var metadataStart: Int { dataStart &+ Int(dataCount) }
        var end: Int { metadataStart &+ Int(metadataCount) }
    }

    @exclusivity(unchecked) private var arena: ByteBuffer
    @exclusivity(unchecked) private(set) var rows: [Row] = []
    @exclusivity(unchecked) private var packedBlocks: [PackedBlock] = []
    /// The layout that the log allowed last time, and so will probably allow for the events that reuse this batch.
    private var likelyLayout = BlockLayout.compact
    private(set) var hasIDs = false
    private(set) var hasCascades = false
    /// Those of the typed events, each once.
    package private(set) var schemas: [any AnyEventSchema] = []

    package init(capacity: Int = 256) { arena = ByteBuffer(capacity: capacity) }

    package convenience init(_ events: [NewEvent]) throws {
        self.init()
        for event in events { try append(event) }
    }

    package var count: Int { rows.count }
    package var byteCount: Int { arena.count }

    package func removeAll() {
        arena.truncate()
        rows.removeAll(keepingCapacity: true)
        packedBlocks.removeAll()
        hasIDs = false
        hasCascades = false
        schemas = []
    }

    /// Compresses the events now, on this thread, which leaves less to do under the lock.
    package func pack() { _ = blocks(effort: .fast, allowing: likelyLayout) }

    var isPacked: Bool { packedBlocks.last?.rows.upperBound ?? 0 == count }

    /// Blocks that were packed for a newer format than the log turns out to have are packed again.
    func blocks(effort: Compressor.Effort, allowing layout: BlockLayout) -> [PackedBlock] {
        if !isPacked || layout == .plain && packedBlocks.contains(where: { $0.layout != .plain }) {
            packedBlocks = BlockPacker.pack(self, effort: effort, allowing: layout)
        }
        likelyLayout = layout
        return packedBlocks
    }

    // MARK: Adding

    package func append(_ event: NewEvent) throws {
        var row = Row(time: event.time, role: event.lineage.role, isErased: event.isErased)
        try place(&row, cause: event.lineage.cause)
        guard let schemaVersion = UInt32(exactly: event.schemaVersion), schemaVersion > 0 else {
            throw EventStoreError(
                .invalidInput, "The schema version \(event.schemaVersion) is not from 1 to \(UInt32.max).")
        }
        row.schemaVersion = schemaVersion
        if let schema = event.schema, !schemas.contains(where: { $0 === schema }) { schemas.append(schema) }
        try add(row) { row in
            row.typeCount = try event.type.withBytes { try add(name: $0, "type") }
            row.streamCount = try event.stream.withBytes { try add(name: $0, "stream") }
            if row.role.isFromServer {
                row.senderCount = try event.lineage.sender.withBytes { try add(name: $0, "sender") }
            } else if let id = event.id {
                row.idCount = try id.withBytes { try add(name: $0, "id") }
            }
            row.tagsCount = try add(tags: event.tags)
            guard !event.isErased else { return }
            try event.data.bytes.withUnsafeBytes { data in
                try event.metadata.bytes.withUnsafeBytes { try add(data: data, metadata: $0, to: &row) }
            }
        }
    }

    /// Adds a plain event. The names must be UTF-8, and `data` and `metadata` valid, compact JSON.
    package func append(
        type: Bytes, stream: Bytes, id: Bytes?, time: Timestamp?, tags: [String], metadata: Bytes?, data: Bytes,
        schemaVersion: UInt32 = 1
    ) throws {
        try add(Row(schemaVersion: schemaVersion, time: time)) { row in
            row.typeCount = try add(name: type, "type")
            row.streamCount = try add(name: stream, "stream")
            if let id { row.idCount = try add(name: id, "id") }
            if !tags.isEmpty { row.tagsCount = try add(tags: tags) }
            try add(data: data, metadata: metadata ?? .none, to: &row)
        }
    }

    /// Copies whole cascades from another batch.
    func append(_ other: EventBatch, _ range: Range<Int>) {
        guard let first = other.rows[range].first, let last = other.rows[range].last else { return }
        precondition(first.ordinal == 0, "a cascade was split")
        let shift = arena.count - first.start
        arena.append(other.arena[first.start..<last.end])
        for var row in other.rows[range] {
            row.start += shift
            rows.append(row)
        }
        hasIDs = hasIDs || other.hasIDs
        hasCascades = hasCascades || other.hasCascades
    }

    /// Copies a stored event exactly. A generated id stays generated.
    func append(_ block: Block, row index: Int) {
        var row = Row(start: arena.count, time: block.time(at: index), role: block.role(at: index))
        row.isErased = block.isErased(at: index)
        row.schemaVersion = UInt32(block.schemaVersion(at: index))
        row.ordinal = UInt16(block.ordinal(at: index))
        row.cause = UInt16(block.cause(at: index))
        row.typeCount = UInt16(copy(block.type(at: index)))
        row.streamCount = UInt16(copy(block.stream(at: index)))
        row.idCount = UInt16(block.envelope.withGivenID(at: index) { copy($0) })
        row.senderCount = UInt16(copy(block.sender(at: index)))
        for tag in 0..<block.tagCount(at: index) { row.tagsCount += copy(tag: block.tag(tag, at: index)) }
        if !row.isErased {
            row.dataCount = copy(block.data(at: index))
            row.metadataCount = copy(block.metadata(at: index))
        }
        rows.append(row)
    }

    /// Adds a row with the bytes that `fill` adds, or leaves the batch as it was.
    @inline(__always) private func add(_ fixed: Row, _ fill: (inout Row) throws -> Void) throws {
        var row = fixed
        row.start = arena.count
        do {
            if let time = row.time, !Timestamp.range.contains(time) {
                throw EventStoreError(.invalidInput, "The time is outside the years 0 to 9999.")
            }
            try fill(&row)
            try checkCommitSize()
        } catch {
            arena.truncate(to: row.start)
            throw error
        }
        rows.append(row)
        if row.idCount > 0 { hasIDs = true }
    }

    func checkCommitSize() throws {
        guard arena.count <= Limits.commitBytes else {
            throw EventStoreError(
                .invalidInput, "One commit holds at most 1 GiB. Split it into several.", remedy: .smallerCommits)
        }
    }

    /// Gives an event that a server sent its place in the cascade that the batch ends with.
    private func place(_ row: inout Row, cause: Int) throws {
        guard row.role.isFromServer else { return }
        guard let previous = rows.last, previous.role != .plain, (0...Int(previous.ordinal)).contains(cause) else {
            throw EventStoreError(.invalidInput, "An event that a server sent must follow its input and its cause.")
        }
        guard previous.ordinal < Limits.cascadeEvents else {
            throw EventStoreError(.invalidInput, "One input sets off at most \(Limits.cascadeEvents) events.")
        }
        row.ordinal = previous.ordinal + 1
        row.cause = UInt16(cause)
        hasCascades = true
    }

    @inline(__always) private func add(name: Bytes, _ label: StaticString) throws -> UInt16 {
        try Self.check(name: name, label)
        return UInt16(copy(name))
    }

    @inline(__always) private static func check(name: Bytes, _ label: StaticString) throws {
        guard name.isEmpty || name.count > Limits.nameBytes else { return }
        let fault = name.isEmpty ? "is empty" : "has \(name.count) bytes, and a name has at most 1 KiB"
        throw EventStoreError(.invalidInput, "The \(label) \(fault).")
    }

    private func add(tags: [String]) throws -> UInt32 {
        let set = tags.sortedSetOfNames
        guard set.count <= Limits.tags else {
            throw EventStoreError(.invalidInput, "The event has \(set.count) tags, and the limit is \(Limits.tags).")
        }
        return try set.reduce(0) { total, tag in
            try tag.withBytes {
                try Self.check(name: $0, "tag")
                return total + copy(tag: $0)
            }
        }
    }

    @inline(__always) private func add(data: Bytes, metadata: Bytes, to row: inout Row) throws {
        guard metadata.isEmpty || metadata[0] == UInt8(ascii: "{") else {
            throw EventStoreError(.invalidInput, "The metadata is not a JSON object.")
        }
        let kept = metadata.count > 2 ? metadata : .none
        guard data.count + kept.count <= Limits.eventBytes else {
            throw EventStoreError(
                .invalidInput, "The event has \(data.count + kept.count) bytes, and the limit is 16 MiB.")
        }
        row.dataCount = copy(data)
        row.metadataCount = copy(kept)
    }

    @inline(__always) private func copy(_ bytes: Bytes) -> UInt32 {
        arena.append(bytes)
        return UInt32(truncatingIfNeeded: bytes.count)
    }

    private func copy(tag: Bytes) -> UInt32 {
        arena.append(littleEndian: UInt16(tag.count))
        return 2 + copy(tag)
    }

    // MARK: Looking

    /// False only if none of these events has a personal value.
    func mayHoldPersonalValues(in range: Range<Int>) -> Bool {
        !range.isEmpty
            && Blanking.mayHoldPersonalValues(arena[rows[range.lowerBound].start..<rows[range.upperBound - 1].end])
    }

    package func type(at index: Int) -> Bytes { type(of: rows[index]) }
    package func stream(at index: Int) -> Bytes { stream(of: rows[index]) }
    package func data(at index: Int) -> Bytes { data(of: rows[index]) }
    package func role(at index: Int) -> Role { rows[index].role }

    func type(of row: Row) -> Bytes { arena[row.start..<row.streamStart] }
    func stream(of row: Row) -> Bytes { arena[row.streamStart..<row.idStart] }
    func id(of row: Row) -> Bytes { arena[row.idStart..<row.senderStart] }
    func sender(of row: Row) -> Bytes { arena[row.senderStart..<row.tagsStart] }
    func data(of row: Row) -> Bytes { arena[row.dataStart..<row.metadataStart] }
    /// The data and the metadata, end to end.
    func payload(of row: Row) -> Bytes { arena[row.dataStart..<row.end] }

    func forEachTag(of row: Row, _ body: (Bytes) -> Void) {
        var offset = row.tagsStart
        while offset < row.dataStart {
            let count = Int(UInt16(littleEndian: arena[offset..<offset + 2].loadUnaligned(as: UInt16.self)))
            body(arena[offset + 2..<offset + 2 + count])
            offset += 2 + count
        }
    }

    package subscript(index: Int) -> NewEvent {
        let row = rows[index]
        var event = NewEvent(
            type: type(of: row).text, stream: stream(of: row).text,
            data: row.isErased ? .null : JSON(validated: data(of: row)),
            id: row.idCount > 0 ? id(of: row).text : nil, time: row.time)
        forEachTag(of: row) { event.tags.append($0.text) }
        if row.metadataCount > 0 { event.metadata = JSON(validated: arena[row.metadataStart..<row.end]) }
        event.schemaVersion = Int(row.schemaVersion)
        event.lineage = Lineage(role: row.role, cause: Int(row.cause), sender: sender(of: row).text)
        event.isErased = row.isErased
        return event
    }
}
