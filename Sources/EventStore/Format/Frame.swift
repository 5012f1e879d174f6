/// Bytes that several values point into, and that live as long as any of them.
///
/// Sendable because it is filled once, before it is shared.
package final class SharedBytes: @unchecked Sendable {
    /// Nobody may fill this one. It is never uniquely referenced.
    static let empty = SharedBytes(capacity: 0)

    @exclusivity(unchecked) package var buffer: ByteBuffer

    package init(capacity: Int) { buffer = ByteBuffer(capacity: capacity) }
}

/// A frame as it is stored, with its checksums not yet compared.
///
/// Sendable because `envelope` and `payload` point into `owners`.
struct Frame: @unchecked Sendable {
    var header: FrameHeader
    let envelope: Bytes
    /// Empty if it was not asked for.
    let payload: Bytes
    let owners: (SharedBytes, SharedBytes)
    /// That of its payload's pages, if it has been decrypted.
    var nonce = Nonce.zero
    /// Saves unpacking a new block's envelope again, when the frame is encrypted.
    var blockOutline: BlockOutline?

    var isIntact: Bool {
        withExtendedLifetime(owners) { header.envelope.matches(envelope) && header.payload.matches(payload) }
    }

    /// Appends the frame as it will stand at `offset` of its file. Afterwards only its header is of use.
    ///
    /// - Parameter key: That of the file, if it is encrypted.
    mutating func write(at offset: Int, under key: FrameKey? = nil, to output: inout ByteBuffer) {
        precondition(header.protection == .none || header.protection == .decrypted, "its bytes are not its content")
        if let key { return key.write(&self, at: offset, to: &output) }
        if header.protection == .decrypted {
            header.protection = .none
            header.addedBytes = 0
            header.envelope = FrameHeader.Part(stored: envelope, rawCount: header.envelope.rawCount)
            header.payload = FrameHeader.Part(stored: payload, rawCount: header.payload.rawCount)
        }
        header.write(at: offset, to: &output)
        withExtendedLifetime(owners) {
            output.append(envelope)
            output.append(payload)
        }
    }
}

extension Frame {
    /// A frame whose envelope and payload are `body`, or as much of them as it holds.
    init(header: FrameHeader, body: Bytes, owner: SharedBytes) {
        let split = min(header.envelope.storedCount, body.count)
        self.init(
            header: header, envelope: body.part(from: 0, count: split), payload: body.part(from: split),
            owners: (owner, owner))
    }

    /// A frame that holds no events.
    init(_ kind: FrameHeader.Kind, first: Int, count: Int = 0, body fill: (inout ByteBuffer) -> Void = { _ in }) {
        let body = SharedBytes(capacity: 64)
        fill(&body.buffer)
        let envelope = FrameHeader.Part(stored: body.buffer.bytes, rawCount: body.buffer.count)
        self.init(
            header: FrameHeader(kind: kind, first: first, count: count, envelope: envelope), body: body.buffer.bytes,
            owner: body)
    }

    /// Reads what `writeUnplaced` wrote, which lies within `owner`.
    init(unplaced reader: inout ByteReader, in owner: SharedBytes) throws(Malformed) {
        guard let header = FrameHeader(try reader.bytes(FrameHeader.size), at: 0), header.protection == .none else {
            throw Malformed()
        }
        self.init(header: header, body: try reader.bytes(header.frameSize - FrameHeader.size), owner: owner)
    }

    /// Appends it bound to no segment and no offset.
    func writeUnplaced(to output: inout ByteBuffer) {
        var frame = self
        frame.header.segmentChecksum = 0
        frame.header.previousChecksum = 0
        frame.header.durable = 0
        frame.write(at: 0, to: &output)
    }

    /// The same gap, for only some of its positions.
    func narrowed(to positions: Range<Int>) -> Frame {
        var part = self
        part.header.first = positions.lowerBound
        part.header.count = positions.count
        return part
    }

    /// Parses the body of a frame that holds no events. Nil if it is not intact.
    func parseBody<Body>(_ parse: (inout ByteReader) throws -> Body) -> Body? {
        guard header.protection != .encrypted, isIntact, header.envelope.codec == .plain else { return nil }
        var reader = ByteReader(envelope)
        return withExtendedLifetime(owners) { try? parse(&reader) }
    }
}
