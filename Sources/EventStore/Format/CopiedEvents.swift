/// How a ``StreamCopy`` spells its events. Each needs nothing from the others, so they can be put in any order.
///
/// An event is a byte of flags, its numbers, its input's id, whatever only some events have, and then its stream, its type
/// and its data. So all that differs from one event to the next comes first, and the rest compresses as one piece.
struct CopiedEvents {
    private enum Flag {
        static var roleBits: UInt8 { 0b11 }
        static var isErased: UInt8 { 1 << 2 }
        /// It has tags, metadata, a later schema version or a part in a cascade.
        static var hasExtras: UInt8 { 1 << 3 }
        static var idFormShift: UInt8 { 4 }
    }

    private enum IDForm: UInt8 {
        case generated, text, lowerCaseUUID, upperCaseUUID
    }

    // Events are spelled by their distances from these, which take fewer bytes.
    private let position: Int
    private let time: Timestamp
    private let recorded: Timestamp

    init(near block: Block) {
        position = block.first
        time = block.time(at: 0)
        recorded = block.commit(at: 0).recorded
    }

    init(_ reader: inout ByteReader) throws(Malformed) {
        position = try reader.u64()
        time = try reader.timestamp()
        recorded = try reader.timestamp()
    }

    func write(to output: inout ByteBuffer) {
        output.append(u64: position)
        output.append(littleEndian: time.microseconds)
        output.append(littleEndian: recorded.microseconds)
    }

    // MARK: Writing

    func write(_ row: Int, of block: Block, to output: inout ByteBuffer) {
        let commit = block.commit(at: row)
        let hasExtras =
            block.role(at: row) != .plain || block.tagCount(at: row) > 0 || block.schemaVersion(at: row) > 1
            || !block.metadata(at: row).isEmpty
        let input = row - block.ordinal(at: row)
        let form = Self.form(ofIDAt: input, in: block.envelope)

        var flags = block.role(at: row).rawValue | form.rawValue << Flag.idFormShift
        if block.isErased(at: row) { flags |= Flag.isErased }
        if hasExtras { flags |= Flag.hasExtras }
        output.append(flags)
        output.append(varint: UInt64(block.first + row - position))
        output.append(varint: UInt64(block.version(at: row)))
        output.append(varint: (block.time(at: row).microseconds - time.microseconds).zigzag)
        output.append(varint: (commit.recorded.microseconds - recorded.microseconds).zigzag)
        output.append(varint: UInt64(block.data(at: row).count))
        switch form {
        case .generated: output.append(varint: UInt64(commit.seed))
        case .text: block.envelope.withGivenID(at: input) { output.append(short: $0) }
        case .lowerCaseUUID, .upperCaseUUID: output.append(block.envelope.storedUUID(at: input))
        }
        if hasExtras { writeExtras(row, of: block, to: &output) }
        output.append(short: block.stream(at: row))
        output.append(short: block.type(at: row))
        output.append(block.data(at: row))
    }

    private static func form(ofIDAt row: Int, in envelope: Envelope) -> IDForm {
        switch envelope.uuidLetters(at: row) {
        case .lower: .lowerCaseUUID
        case .upper: .upperCaseUUID
        case nil: envelope.hasGivenID(at: row) ? .text : .generated
        }
    }

    private func writeExtras(_ row: Int, of block: Block, to output: inout ByteBuffer) {
        output.append(varint: UInt64(block.schemaVersion(at: row)))
        output.append(varint: UInt64(block.ordinal(at: row)))
        output.append(varint: UInt64(block.cause(at: row)))
        output.append(varint: UInt64(block.cascadeCount(at: row)))
        output.append(varint: UInt64(block.tagCount(at: row)))
        for index in 0..<block.tagCount(at: row) {
            let tag = block.tag(index, at: row)
            output.append(u32: tag.count)
            output.append(tag)
        }
        output.append(short: block.sender(at: row))
        output.append(short: block.metadata(at: row))
    }

    // MARK: Reading

    /// The `count` events that fill the memory from `start` on.
    func read(_ count: Int, in memory: consuming ByteBuffer, from start: Int) throws(Malformed) -> LooseEvents {
        var reader = PlaceReader(memory.bytes, from: start)
        var rows: [LooseEvents.Row] = []
        rows.reserveCapacity(count)
        for _ in 0..<count { rows.append(try readRow(&reader)) }
        guard reader.fields.rest.isEmpty else { throw Malformed() }
        return LooseEvents(rows, in: memory)
    }

    @inline(__always) private func readRow(_ reader: inout PlaceReader) throws(Malformed) -> LooseEvents.Row {
        let flags: UInt8 = try reader.fields.read()
        var row = LooseEvents.Row(
            position: position + (try reader.number()), version: try reader.number(),
            time: try reader.time(near: time), recorded: try reader.time(near: recorded),
            role: Role(rawValue: flags & Flag.roleBits) ?? .plain, isErased: flags & Flag.isErased != 0)
        let dataCount = try reader.number()
        switch IDForm(rawValue: flags >> Flag.idFormShift) {
        case .generated: row.input = .generated(seed: try reader.number())
        case .text: row.input = .text(try reader.short())
        case .lowerCaseUUID: row.input = .uuid(try reader.place(CanonicalUUID.storedSize), .lower)
        case .upperCaseUUID: row.input = .uuid(try reader.place(CanonicalUUID.storedSize), .upper)
        case nil: throw Malformed()
        }
        if flags & Flag.hasExtras != 0 { try readExtras(&reader, into: &row) }
        row.stream = try reader.short()
        row.type = try reader.short()
        row.data = try reader.place(dataCount)
        return row
    }

    private func readExtras(_ reader: inout PlaceReader, into row: inout LooseEvents.Row) throws(Malformed) {
        row.schemaVersion = try reader.number()
        row.ordinal = try reader.fields.count(atMost: row.position)
        row.cause = try reader.number()
        row.cascadeCount = try reader.number()
        row.tagCount = try reader.fields.count(atMost: Limits.tags)
        row.tags.start = reader.offset
        for _ in 0..<row.tagCount { _ = try reader.place(reader.fields.u32()) }
        row.tags.count = reader.offset - row.tags.start
        row.sender = try reader.short()
        row.metadata = try reader.short()
    }
}

/// Reads fields, and tells where in the memory each run of bytes lies.
private struct PlaceReader {
    var fields: ByteReader
    private let end: Int

    init(_ memory: Bytes, from start: Int) {
        fields = ByteReader(memory.part(from: start))
        end = memory.count
    }

    var offset: UInt32 { UInt32(truncatingIfNeeded: end &- fields.rest.count) }

    @inline(__always) mutating func number() throws(Malformed) -> Int {
        try fields.count(atMost: Int(ByteReader.numberLimit))
    }

    @inline(__always) mutating func time(near origin: Timestamp) throws(Malformed) -> Timestamp {
        let time = Timestamp(microseconds: origin.microseconds &+ Int64(zigzag: try fields.varint()))
        guard Timestamp.range.contains(time) else { throw Malformed() }
        return time
    }

    @inline(__always) mutating func place(_ count: Int) throws(Malformed) -> LooseEvents.Place {
        LooseEvents.Place(start: offset, count: UInt32(truncatingIfNeeded: try fields.bytes(count).count))
    }

    @inline(__always) mutating func short() throws(Malformed) -> LooseEvents.Place { try place(number()) }
}

extension ByteBuffer {
    /// The length as a varint, and the bytes.
    @inline(__always) fileprivate mutating func append(short bytes: Bytes) {
        append(varint: UInt64(bytes.count))
        append(bytes)
    }
}
