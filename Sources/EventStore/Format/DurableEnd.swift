/// The state of the log after some frame of a segment: all that a writer needs to go on from there.
struct LogEnd {
    var offset: Int
    var position: Int
    var epoch: Epoch
    /// The time of the last commit.
    var recorded: Timestamp
    /// The number of the last commit's message in the shared log, or 0.
    var sequence: Int
    /// The checksum of the last frame's header, or else of the segment's.
    var lastChecksum: UInt32
    var blocks = 0
    var rawBytes = 0
}

extension LogEnd {
    init(startOf header: SegmentHeader, headerChecksum: UInt32) {
        self.init(
            offset: header.end, position: header.first - 1, epoch: header.epoch, recorded: header.recorded,
            sequence: header.sequence,
            lastChecksum: headerChecksum)
    }

    /// Binds a frame to this place, appends it to `output`, and moves past it.
    ///
    /// - Parameters:
    ///   - headerChecksum: That of the segment's header. The frame keeps it as `segmentChecksum`.
    ///   - key: The segment's, if it is encrypted.
    ///   - durable: The last position that is already synced.
    mutating func write(
        _ unplaced: Frame, headerChecksum: UInt32, key: FrameKey?, durable: Int, to output: inout ByteBuffer
    ) {
        var frame = unplaced
        precondition(frame.header.first == position + 1, "a frame is out of order")
        frame.header.segmentChecksum = headerChecksum
        frame.header.previousChecksum = lastChecksum
        frame.header.durable = durable
        frame.write(at: offset, under: key, to: &output)
        pass(frame.header)
    }

    /// Whether a frame was written directly after this end, and is no leftover of a write that was dropped.
    func isFollowed(by header: FrameHeader) -> Bool {
        header.previousChecksum == lastChecksum && header.first == position + 1
    }

    /// Moves past a frame. What only its contents tell is left to `learn`.
    mutating func pass(_ header: FrameHeader) {
        offset += header.frameSize
        position = header.last
        lastChecksum = header.checksum
        guard header.kind == .events else { return }
        blocks += 1
        rawBytes += header.envelope.rawCount + header.payload.rawCount
    }

    /// Takes the last commit's time and sequence, or the epoch, from a frame's contents. Throws unless the whole frame is intact.
    mutating func learn(from frame: Frame) throws(Malformed) {
        guard frame.isIntact else { throw Malformed() }
        switch frame.header.kind {
        case .events where frame.header.protection == .outline:
            guard let outline = BlockOutline(frame) else { throw Malformed() }
            recorded = outline.recorded.upperBound
            sequence = outline.sequence
        case .events:
            learn(from: try Block(envelopeOf: frame).commit(at: frame.header.count - 1))
        case .erase, .repair, .prune, .retract, .erasePart, .forget, .readmit, .conversion:
            guard let alteration = Alteration(frame) else { throw Malformed() }
            epoch = alteration.epoch
            sequence = max(sequence, alteration.sequence)
        case .finished:
            guard let finished = frame.parseBody({ try $0.epoch() }) else { throw Malformed() }
            epoch = finished
        case .retracted:
            sequence = max(sequence, RetractedCommits(frame)?.sequence ?? 0)
        case .seal, .lost, .pruned, .tombstones, .tombstoneFile, .baseState, .eventNames, .entityBase,
            .entityPage, .entityDirectory, .tickets, .ruling, .commitIDs:
            break
        }
    }

    mutating func learn(from commit: Commit) {
        recorded = commit.recorded
        sequence = max(sequence, commit.sequence)
    }
}

/// The record of where the durable log ends, in the file `durable`. It is written after each sync and before each
/// answer, and is never synced itself.
///
/// So it is never ahead of the log, and vouches for every byte up to its end. It lags only after a power cut or a kill.
struct DurableEnd {
    static var fileName: String { "durable" }
    static var size: Int { 116 }

    let store: LogID
    /// The first position of the active segment.
    let segment: Int
    let headerChecksum: UInt32
    let end: LogEnd
    /// While the machine has not restarted, the record covers every commit that was acknowledged.
    let bootID: UInt64
    /// A next segment may exist, so the active one must take no more commits until that is known.
    var isRolling = false
    /// Whether the active segment is. It lets a handle without a key be refused at once.
    var isEncrypted = false

    func encoded() -> ByteBuffer {
        FileKind.durableEnd.record { output in
            store.write(to: &output)
            output.append(littleEndian: bootID)
            output.append(u64: segment)
            output.append(littleEndian: headerChecksum)
            output.append(u32: (isRolling ? 1 : 0) | (isEncrypted ? 2 : 0))
            output.append(u64: end.offset)
            output.append(u64: end.position)
            output.append(u64: end.epoch.number)
            output.append(littleEndian: end.recorded.microseconds)
            output.append(u64: end.sequence)
            output.append(littleEndian: end.lastChecksum)
            output.append(u32: min(end.blocks, Int(UInt32.max)))
            output.append(u64: end.rawBytes)
        }
    }

    /// The `bootID` of a backup. The first writer replaces it, so it shows that no one has written to the backup.
    static var backupBootID: UInt64 { 0 }

    /// Stands in the file while a backup's segments are being replaced. It is a preamble with a format that will never
    /// exist, so that every version refuses a folder that is half old and half new.
    static func switchNotice() -> ByteBuffer {
        var output = ByteBuffer()
        output.append(utf8: FileKind.durableEnd.rawValue)
        output.append(u32: 0xFFFF)
        output.append(littleEndian: XXHash.checksum(output.bytes))
        return output
    }

    /// Nil if it is empty, torn or damaged.
    static func parse(_ bytes: Bytes) throws -> DurableEnd? {
        try FileKind.durableEnd.parse(bytes, from: fileName) { reader in
            let store = try LogID(&reader)
            let bootID = try reader.read() as UInt64
            let segment = try reader.u64()
            let headerChecksum = try reader.read() as UInt32
            let flags = try reader.u32()
            let end = LogEnd(
                offset: try reader.u64(), position: try reader.u64(), epoch: try reader.epoch(),
                recorded: try reader.timestamp(), sequence: try reader.u64(), lastChecksum: try reader.read(),
                blocks: try reader.u32(), rawBytes: try reader.u64())
            guard end.offset >= SegmentHeader.size, (1...end.position + 1).contains(segment),
                end.position <= Limits.position
            else { throw Malformed() }
            return DurableEnd(
                store: store, segment: segment, headerChecksum: headerChecksum, end: end, bootID: bootID,
                isRolling: flags & 1 != 0, isEncrypted: flags & 2 != 0)
        }
    }
}
