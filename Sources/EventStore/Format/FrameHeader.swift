/// The 64 bytes before each frame's envelope and payload. docs/format.md has the layout.
struct FrameHeader {
    enum Kind: UInt8 {
        case events = 1
        /// The last frame of a segment, which names the next one.
        case seal = 2
        /// Stands in for positions that a repair could not save.
        case lost = 3
        /// The intent to erase.
        case erase = 4
        /// The intent to repair.
        case repair = 5
        /// The work of the latest intent is done.
        case finished = 6
        /// The intent to prune.
        case prune = 7
        /// The intent to retract.
        case retract = 8
        /// Stands in for the positions that were pruned.
        case pruned = 9
        /// Stands in for positions that were retracted.
        case retracted = 10
        case tombstones = 11
        case baseState = 12
        /// Names a file of tombstones.
        case tombstoneFile = 13
        /// The intent to erase some fields, or some positions.
        case erasePart = 14
        /// The intent to forget a subject.
        case forget = 15
        /// A forgotten subject has returned.
        case readmit = 16
        /// The families of events that have been written.
        case eventNames = 17
        /// The base states of one type of projection, one for each entity.
        case entityBase = 18
        /// These two stand only in a file of entities' states.
        case entityPage = 19
        case entityDirectory = 20
        /// The intent to encrypt or decrypt the store, or to change its key.
        case conversion = 21
        /// Ends a write to an outbox, and says what its commits rest on.
        case tickets = 22
        /// Stands only in an outbox's file of rulings.
        case ruling = 23
        /// Stands only in a message of a shared log, and names the commits of a replica that it holds.
        case commitIDs = 24

        var isIntent: Bool {
            [.erase, .repair, .prune, .retract, .erasePart, .forget, .readmit, .conversion].contains(self)
        }
        /// Whether it has positions, but no events.
        var isGap: Bool { self == .lost || self == .pruned || self == .retracted }
        var isInPrologue: Bool {
            self == .tombstones || self == .tombstoneFile || self == .baseState || self == .entityBase
                || self == .pruned
        }
        /// What a store that holds such a frame must have.
        var features: Features {
            switch self {
            case .events, .seal, .lost, .erase, .repair, .finished: []
            case .prune, .retract, .pruned, .retracted, .tombstones, .baseState: [.format2, .removals]
            case .tombstoneFile: [.format2, .removals, .tombstoneFiles]
            case .erasePart, .forget, .readmit: [.format2, .blanking]
            case .conversion: [.format2, .conversions]
            case .eventNames: [.format2, .eventNames]
            case .tickets, .ruling, .commitIDs: [.format2, .replica]
            case .entityBase, .entityPage, .entityDirectory: [.format2, .removals, .entityStates]
            }
        }
    }

    /// One of a frame's two parts. Each has its own checksum, so that counting and filtering skip the payload.
    struct Part {
        var codec = Codec.plain
        var storedCount = 0
        var rawCount = 0
        var checksum = XXHash.checksum(.none)

        /// Set once it has been decrypted or outlined. The checksum is then of other bytes, and has been dealt with.
        var isChecked = false

        func matches(_ stored: Bytes) -> Bool {
            stored.count == storedCount && (isChecked || XXHash.checksum(stored) == checksum)
        }

        var hasSoundSizes: Bool { codec.allows(stored: storedCount, raw: rawCount) }
    }

    /// What the bytes of its frame are.
    enum Protection: UInt8 {
        case none
        /// As an encrypted segment stores them.
        case encrypted
        /// Those, decrypted. The parts' sizes are then what a plain segment would store.
        case decrypted
        /// Those, as a reader without the key sees them: the envelope is the frame's outline.
        case outline
    }

    static var size: Int { 64 }
    /// Its first byte never occurs in UTF-8, which keeps the search for it short.
    static var marker: UInt32 { 0x5456_45F7 }

    var kind: Kind
    /// Its first commit began in the frame before.
    var continuesCommit = false
    /// Its last commit goes on in the next frame.
    var leavesCommitOpen = false
    var layout = BlockLayout.plain
    /// The checksum of its segment's header, which binds it to one store, segment and generation.
    var segmentChecksum: UInt32 = 0
    /// The checksum of the frame header before it, so that a leftover of a dropped write cannot join a later one.
    var previousChecksum: UInt32 = 0
    /// Its first position, or the next free one if it has none.
    var first: Int
    /// The last position that was durable when it was written.
    var durable = 0
    var count = 0
    var envelope = Part()
    var payload = Part()
    var checksum: UInt32 = 0
    var protection = Protection.none
    /// What the frame takes in its file beyond its header and its parts, once those are decrypted.
    var addedBytes = 0

    var last: Int { first + count - 1 }
    /// Whether it is the first frame of a write. A writer starts one only once all before it is durable.
    var startsWrite: Bool { durable == first - 1 }
    var frameSize: Int { Self.size + envelope.storedCount + payload.storedCount + addedBytes }

    /// The header for the parts that an encrypted frame has given.
    func opened(_ protection: Protection, envelopeCount: Int, payloadCount: Int) -> FrameHeader {
        var opened = self
        opened.protection = protection
        opened.envelope.storedCount = envelopeCount
        opened.payload.storedCount = payloadCount
        opened.envelope.isChecked = true
        opened.payload.isChecked = true
        opened.addedBytes += frameSize - opened.frameSize
        return opened
    }

    /// The header for a frame that is to count as damaged: it claims a byte of envelope, and is given none.
    var unreadable: FrameHeader { opened(.decrypted, envelopeCount: 1, payloadCount: 0) }
}

extension FrameHeader {
    /// The header at `offset` of its file, if there is a valid one.
    init?(_ bytes: Bytes, at offset: Int) {
        guard bytes.count >= Self.size else { return nil }
        var reader = ByteReader(bytes)
        do {
            guard try reader.read() == Self.marker, let kind = Kind(rawValue: try reader.read()) else { return nil }
            let flags: UInt8 = try reader.read()
            guard let envelopeCodec = Codec(rawValue: try reader.read()),
                let payloadCodec = Codec(rawValue: try reader.read())
            else { return nil }
            self.init(
                kind: kind, continuesCommit: flags & 1 != 0, leavesCommitOpen: flags & 2 != 0,
                layout: flags & 4 != 0 ? .compact : .plain,
                segmentChecksum: try reader.read(), previousChecksum: try reader.read(),
                first: try reader.u64(), durable: try reader.u64(), count: try reader.u32(),
                envelope: try Part(envelopeCodec, &reader), payload: try Part(payloadCodec, &reader),
                checksum: try reader.read(), protection: flags & 8 != 0 ? .encrypted : .none)
        } catch {
            return nil
        }
        guard checksum == XXHash.checksum(bytes.part(from: 0, count: Self.size - 4), seed: UInt64(offset)),
            protection == .encrypted || envelope.hasSoundSizes && payload.hasSoundSizes,
            first >= 1, last <= Limits.position, durable < first, (count > 0) == (kind == .events || kind.isGap)
        else { return nil }
    }

    /// Appends the header as it will stand at `offset` of its file, and sets `checksum`.
    mutating func write(at offset: Int, to output: inout ByteBuffer) {
        let start = output.count
        writeFields(to: &output)
        checksum = XXHash.checksum(output[start..<output.count], seed: UInt64(offset))
        output.append(littleEndian: checksum)
    }

    /// All but its own checksum.
    func writeFields(to output: inout ByteBuffer) {
        let commitFlags: UInt8 = (continuesCommit ? 1 : 0) | (leavesCommitOpen ? 2 : 0)
        output.append(littleEndian: Self.marker)
        output.append(kind.rawValue)
        output.append(commitFlags | (layout == .compact ? 4 : 0) | (protection == .encrypted ? 8 : 0))
        output.append(envelope.codec.rawValue)
        output.append(payload.codec.rawValue)
        output.append(littleEndian: segmentChecksum)
        output.append(littleEndian: previousChecksum)
        output.append(u64: first)
        output.append(u64: durable)
        output.append(u32: count)
        envelope.write(to: &output)
        payload.write(to: &output)
    }
}

extension FrameHeader.Part {
    init(stored: Bytes, rawCount: Int) {
        let codec = Codec(stored: stored.count, raw: rawCount)
        self.init(codec: codec, storedCount: stored.count, rawCount: rawCount, checksum: XXHash.checksum(stored))
    }

    fileprivate init(_ codec: Codec, _ reader: inout ByteReader) throws(Malformed) {
        self.init(codec: codec, storedCount: try reader.u32(), rawCount: try reader.u32(), checksum: try reader.read())
    }

    fileprivate func write(to output: inout ByteBuffer) {
        output.append(u32: storedCount)
        output.append(u32: rawCount)
        output.append(littleEndian: checksum)
    }
}
