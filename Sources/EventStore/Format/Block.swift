/// The events of one frame, unpacked and checked. Its accessors point into its memory.
///
/// Sendable because its payload is unpacked, and its rows are replaced, before it is shared.
final class Block: @unchecked Sendable {
    /// Gives a part of the stored payload, and may put it in the room that it is lent.
    typealias Fetch = (Range<Int>, UnsafeMutableRawBufferPointer) throws -> Bytes

    /// What stands in for an event's stored data and metadata.
    final class Replacement {
        /// It has no data, which is how an erased event is stored.
        static var erased: Replacement { Replacement(data: .null, metadata: .null, isErased: true) }

        fileprivate let bytes: ByteBuffer
        fileprivate let dataCount: Int

        init(data: JSON, metadata: JSON, isErased: Bool = false) {
            var bytes = ByteBuffer()
            if !isErased { bytes.append(contentsOf: data.bytes) }
            dataCount = bytes.count
            if !isErased, metadata.bytes.count > 2 { bytes.append(contentsOf: metadata.bytes) }
            self.bytes = bytes
        }

        var byteCount: Int { bytes.count }
    }

    let first: Int
    let count: Int
    let envelope: Envelope
    /// The payload, after a copy of the names if they served as its dictionary there.
    @exclusivity(unchecked) private var memory = UnsafeMutableRawBufferPointer(start: nil, count: 0)
    @exclusivity(unchecked) private var payload: UnsafeRawPointer?
    /// Where each event's data starts in the payload. Empty if it holds that of one event alone.
    @exclusivity(unchecked) private var payloadStarts = Offsets()
    /// For the rows that an alteration has yet to change in the file. They read as changed already.
    @exclusivity(unchecked) var replacements: [Int: Replacement]?

    /// Its events have no data until their payload is unpacked.
    init(_ envelope: Envelope) {
        self.envelope = envelope
        first = envelope.first
        count = envelope.count
    }

    convenience init(envelopeOf frame: Frame) throws(Malformed) { self.init(try Envelope(frame)) }

    convenience init(whole frame: Frame) throws(Malformed) {
        guard frame.header.payload.matches(frame.payload) else { throw Malformed() }
        try self.init(envelopeOf: frame)
        try unpackInPlace(envelope.slices.order(for: Picks(0..<count), of: count), of: frame)
    }

    deinit { memory.deallocate() }

    /// Only the picked rows have a payload afterwards.
    func unpackPayload(of frame: borrowing Frame, picks: Picks) throws {
        let order = envelope.slices.order(for: picks, of: count)
        guard order.slices.nonzeroBitCount <= 3, envelope.slices.areSeveral(addingUpTo: frame.header.payload) else {
            return try unpackInPlace(order, of: frame)
        }
        let payload = frame.payload
        try unpackAside(order, picks: picks, storedLead: payload) { range, _ in
            try payload.checkedPart(range)
        }
    }

    /// The same for an envelope that has kept its dictionary.
    @inline(__always) func unpackPayload(picks: Picks, fetch: Fetch) throws {
        guard let dictionary = envelope.dictionary else { preconditionFailure("the envelope was not made to be kept") }
        System.prefetch(dictionary)
        let order = envelope.slices.order(for: picks, of: count)
        try unpackAside(order, picks: picks, storedLead: nil, fetch: fetch)
    }

    private func unpackInPlace(_ order: Slices.Order, of frame: borrowing Frame) throws(Malformed) {
        let target = allocatePayload(frame.header.payload.rawCount, after: envelope.names)
        let data = envelope.dataCounts
        let metadata = envelope.metadataCounts
        payloadStarts = try envelope.slices.unpack(order, of: frame, into: target, namesCount: envelope.names.count) {
            data[$0] &+ metadata[$0]
        }
    }

    /// The slices are unpacked in scratch memory, and the block keeps only the picked events' bytes.
    private func unpackAside(
        _ order: Slices.Order, picks: Picks, storedLead: Bytes?, fetch: Fetch
    ) throws {
        let data = envelope.dataCounts
        let metadata = envelope.metadataCounts
        func size(_ row: Int) -> Int { data[row] &+ metadata[row] }
        let extent = envelope.slices.extent(of: order)
        let total = picks.reduce(0) { $0 + size($1) }
        guard total <= extent.rawCount else { throw Malformed() }
        let dictionaryCount = envelope.names.count + envelope.slices.leadCount
        try Scratch.with(dictionaryCount + extent.rawCount + extent.stored.count) { room in
            let spare = room.part(from: dictionaryCount + extent.rawCount, count: extent.stored.count)
            let stored = extent.stored.isEmpty ? .none : try fetch(extent.stored, spare)
            room.copyMemory(from: envelope.dictionary ?? envelope.names)
            if let storedLead {
                try envelope.slices.unpackLead(from: storedLead, into: room, after: envelope.names.count)
            }
            let starts = try envelope.slices.unpack(
                order, picks: picks, from: (stored, extent.stored.lowerBound), through: room,
                dictionaryCount: dictionaryCount,
                into: allocatePayload(total, after: .none), size: size)
            if picks.count > 1 { payloadStarts = starts }
        }
    }

    private func allocatePayload(_ size: Int, after prefix: Bytes) -> UnsafeMutableRawBufferPointer {
        precondition(payload == nil, "a payload is unpacked once")
        memory = .allocate(byteCount: prefix.count + size + Column.padding, alignment: 16)
        memory.copyMemory(from: prefix)
        let target = UnsafeMutableRawBufferPointer(rebasing: memory[prefix.count..<prefix.count + size])
        payload = UnsafeRawPointer(target.baseAddress)
        return target
    }

    /// Roughly the memory that it takes.
    var byteCount: Int { 128 + envelope.byteCount + memory.count + payloadStarts.byteCount }

    var last: Int { first + count - 1 }
    var hasPayload: Bool { payload != nil }

    func stream(at row: Int) -> Bytes { envelope.stream(numbered: envelope.streams[row]) }
    func type(at row: Int) -> Bytes { envelope.label(numbered: envelope.types[row]) }
    func version(at row: Int) -> Int { envelope.versions[row] }
    func time(at row: Int) -> Timestamp { Timestamp(microseconds: Int64(envelope.times[row])) }
    func role(at row: Int) -> Role { Role(rawValue: UInt8(envelope.flags[row] & 3)) ?? .plain }
    func isErased(at row: Int) -> Bool { envelope.flags[row] & 4 != 0 || replacements?[row]?.dataCount == 0 }
    func schemaVersion(at row: Int) -> Int { envelope.schemaVersions[row] }
    func ordinal(at row: Int) -> Int { envelope.ordinals[row] }
    func cause(at row: Int) -> Int { envelope.causes[row] }
    func tagCount(at row: Int) -> Int { envelope.tagCounts[row] }

    func sender(at row: Int) -> Bytes {
        ordinal(at: row) == 0 ? .none : envelope.label(numbered: envelope.senders[row])
    }

    func tag(_ index: Int, at row: Int) -> Bytes {
        precondition(index < tagCount(at: row))
        return envelope.tag(numbered: envelope.tags[envelope.tagStarts[row] + index])
    }

    func writeID(at row: Int, to output: inout ByteBuffer) {
        let input = row - ordinal(at: row)
        if envelope.hasGivenID(at: input) {
            envelope.withGivenID(at: input) { output.append($0) }
        } else {
            EventID.writeGenerated(position: first + input, commit: commit(at: input), to: &output)
        }
        if input < row { EventID.write(suffixOf: row - input, to: &output) }
    }

    /// How many events of its cascade follow the event.
    func cascadeCount(at row: Int) -> Int {
        var next = row + 1
        while next < count, ordinal(at: next) > 0 { next += 1 }
        return next - row - 1
    }

    func commit(at row: Int) -> Commit { envelope.commit(numbered: envelope.commitNumber(at: row)) }

    func historyPoint(at row: Int) -> HistoryPoint {
        HistoryPoint(position: first + row, fingerprint: commit(at: row).fingerprint(at: first + row))
    }

    /// Empty for an erased event.
    @inline(__always) func data(at row: Int) -> Bytes {
        if _slowPath(replacements != nil), let other = replacements?[row] { return other.bytes[0..<other.dataCount] }
        return Bytes(start: start(ofPayloadAt: row), count: envelope.dataCounts[row])
    }

    /// Empty for `{}`.
    func metadata(at row: Int) -> Bytes {
        if let other = replacements?[row] { return other.bytes[other.dataCount..<other.bytes.count] }
        return Bytes(start: start(ofPayloadAt: row) + envelope.dataCounts[row], count: envelope.metadataCounts[row])
    }

    @inline(__always) private func start(ofPayloadAt row: Int) -> UnsafeRawPointer {
        guard let payload else { preconditionFailure("the event was read without its payload") }
        return payloadStarts.isEmpty ? payload : payload + payloadStarts[row]
    }
}
