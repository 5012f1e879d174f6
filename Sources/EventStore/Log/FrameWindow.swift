/// Reads the frames of one file through a buffer, which grows while the reading goes on in order.
struct FrameWindow {
    private static var largestRead: Int { 256 << 10 }

    /// Nothing at or past this offset is read.
    let limit: Int
    private let file: any File
    /// Nil accepts the frames of any segment.
    private let headerChecksum: UInt32?
    private let access: FrameAccess
    private var chunk = SharedBytes.empty
    private var chunkStart = 0
    private var readSize = 16 << 10

    init(_ file: any File, headerChecksum: UInt32?, access: FrameAccess = .plain, limit: Int) {
        self.access = access
        self.file = file
        self.headerChecksum = headerChecksum
        self.limit = limit
    }

    /// For a file whose header cannot be trusted. It accepts the frames of any segment that the handle can read.
    init(salvaging file: any File, with keyring: Keyring) throws {
        var search = FrameWindow(file, headerChecksum: nil, limit: try file.status().size)
        let access = keyring.access(toStray: try search.nextHeader(in: 0..<search.limit)?.header)
        self.init(file, headerChecksum: nil, access: access, limit: search.limit)
    }

    static func seal(of file: any File, headerChecksum: UInt32?, access: FrameAccess) throws -> Seal? {
        var window = FrameWindow(file, headerChecksum: headerChecksum, access: access, limit: try file.status().size)
        return try window.seal()
    }

    /// The seal that ends at the limit, if one does.
    mutating func seal() throws -> Seal? {
        let size =
            if case .plain = access { Seal.frameSize(isEncrypted: false) } else { Seal.frameSize(isEncrypted: true) }
        return limit < SegmentHeader.size + size ? nil : try frame(at: limit - size).flatMap(Seal.init)
    }

    /// Sets the size of the next read, after a jump.
    mutating func expect(_ count: Int) { readSize = min(count, Self.largestRead) }

    /// The `count` bytes at `offset`, or fewer at the end. They are valid until the next call.
    mutating func bytes(at offset: Int, count wanted: Int) throws -> Bytes {
        let count = min(wanted, limit - offset)
        guard count > 0 else { return .none }
        if offset < chunkStart || offset + count > chunkStart + chunk.buffer.count {
            let size = min(max(count, readSize), limit - offset)
            // Frames that were handed out still point into the old chunk.
            if !isKnownUniquelyReferenced(&chunk) { chunk = SharedBytes(capacity: size) }
            chunk.buffer.truncate()
            chunkStart = offset
            try file.read(size, at: offset, into: &chunk.buffer)
            expect(readSize * 2)
        }
        return chunk.buffer[offset - chunkStart..<min(offset - chunkStart + count, chunk.buffer.count)]
    }

    mutating func header(at offset: Int) throws -> FrameHeader? {
        let header = FrameHeader(try bytes(at: offset, count: FrameHeader.size), at: offset)
        return headerChecksum == nil || header?.segmentChecksum == headerChecksum ? header : nil
    }

    mutating func frame(at offset: Int) throws -> Frame? {
        try header(at: offset).map { try frame($0, at: offset, withPayload: true) }
    }

    /// If the file ends within the frame, the frame's checksums will not match.
    mutating func frame(_ header: FrameHeader, at offset: Int, withPayload: Bool) throws -> Frame {
        access.open(try storedFrame(header, at: offset, withPayload: withPayload), at: offset)
    }

    /// The same before it is decrypted, for a reader that leaves that to another core.
    mutating func storedFrame(_ header: FrameHeader, at offset: Int, withPayload: Bool) throws -> Frame {
        let count = header.envelope.storedCount + (withPayload ? header.payload.storedCount : 0)
        let body = try bytes(at: offset + FrameHeader.size, count: count)
        return Frame(header: header, body: body, owner: chunk)
    }

    /// The first valid header that starts within `range`.
    mutating func nextHeader(in range: Range<Int>) throws -> (header: FrameHeader, offset: Int)? {
        var offset = range.lowerBound
        while offset < range.upperBound {
            let stretch = try buffered(from: offset, before: range.upperBound)
            guard !stretch.isEmpty else { break }
            guard let marker = stretch.offset(of: UInt8(truncatingIfNeeded: FrameHeader.marker)) else {
                offset += stretch.count
                continue
            }
            if let header = try header(at: offset + marker) { return (header, offset + marker) }
            offset += marker + 1
        }
        return nil
    }

    /// Lends `body` the bytes of `range`, piece by piece, with each piece's offset.
    mutating func forEachPiece(of range: Range<Int>, _ body: (Bytes, Int) throws -> Void) throws {
        var offset = range.lowerBound
        while case let piece = try buffered(from: offset, before: range.upperBound), !piece.isEmpty {
            try body(piece, offset)
            offset += piece.count
        }
        withExtendedLifetime(chunk) {}
    }

    /// Whether only zeros lie between `offset` and the limit.
    mutating func isBlank(from offset: Int) throws -> Bool {
        var next = offset
        var isBlank = true
        while isBlank, next < limit {
            expect(32 << 10)
            let piece = try buffered(from: next, before: limit)
            if piece.isEmpty { break }
            next += piece.count
            isBlank = piece.isAllZeros
        }
        return isBlank
    }

    /// As many bytes from `offset` as one read gives.
    private mutating func buffered(from offset: Int, before end: Int) throws -> Bytes {
        guard offset < end, try !bytes(at: offset, count: 1).isEmpty else { return .none }
        return chunk.buffer[offset - chunkStart..<min(end - chunkStart, chunk.buffer.count)]
    }
}
