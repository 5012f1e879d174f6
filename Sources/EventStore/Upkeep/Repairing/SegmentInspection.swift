/// Reads every byte of one segment's file, trusting none, and tells the intact frames from the rest.
struct SegmentInspection {
    /// What the file should be.
    struct Expectation {
        let first: Int
        let last: Int
        let store: LogID
        /// Where to stop, if the segment may go on without a seal.
        var unsealedLimit: Int?
        /// The id of the segment after it, if that is known.
        var nextID: UInt64?
        /// It is the last segment and its end is not known, so whatever follows position `last` is a torn tail.
        var isOpenEnded = false
        /// The key is being changed, so one of the two slots may have been written in part.
        var mayHaveTornSlot = false
    }

    let expected: Expectation
    /// Nil if it is damaged or another segment's.
    private(set) var header: SegmentHeader?
    private(set) var seal: Seal?
    private(set) var damage: [Damage] = []
    /// The bytes that no intact frame of this log accounts for.
    private(set) var badBytes: [Range<Int>] = []
    private var headerChecksum: UInt32?
    private var access = FrameAccess.plain
    private var firstOffset = SegmentHeader.size
    private var isForeign = false

    var name: String { Segment.name(first: expected.first) }

    /// `file` is nil if it is missing. Calls `visit` with each intact frame but the seal, and with its block if it holds
    /// events that can be read.
    init(_ file: (any File)?, _ expected: Expectation, with keyring: Keyring, visit: (Frame, Block?) throws -> Void)
        throws
    {
        self.expected = expected
        guard let file else {
            report(from: expected.first, through: expected.last, "is missing")
            return
        }
        let size = try file.status().size
        try identify(file, size: size, with: keyring)
        guard !isForeign else {
            badBytes = [0..<size]
            report(from: expected.first, through: expected.last, "belongs to another log")
            return
        }
        try walk(
            FrameWindow(file, headerChecksum: headerChecksum, access: access, limit: expected.unsealedLimit ?? size),
            visit)
    }

    private mutating func identify(_ file: any File, size: Int, with keyring: Keyring) throws {
        let start = try SegmentStart(file, named: name)
        access = try start.map(keyring.access) ?? .refused
        guard let start, !access.isRefused else {
            // Each frame repeats the header's checksum, so the first intact one stands in for it.
            var window = FrameWindow(file, headerChecksum: nil, limit: size)
            let first = try window.nextHeader(in: 0..<size)?.header
            headerChecksum = first?.segmentChecksum
            access = keyring.access(toStray: first)
            if first?.protection == .encrypted { firstOffset = SegmentHeader.encryptedSize }
            badBytes.append(0..<min(size, firstOffset))
            return report(from: expected.first, through: 0, "has a bad header")
        }
        let found = start.header
        let seal = try FrameWindow.seal(of: file, headerChecksum: start.headerChecksum, access: access)
        let namesAnotherSuccessor = seal?.next == expected.last + 1 && expected.nextID ?? seal?.nextID != seal?.nextID
        isForeign = found.store != expected.store || found.first != expected.first || namesAnotherSuccessor
        header = isForeign ? nil : found
        headerChecksum = start.headerChecksum
        firstOffset = found.end
        if start.slots.first != start.slots.last, !expected.mayHaveTornSlot, !isForeign {
            report(from: expected.first, through: 0, Damage(unequalSlotsIn: expected.first).cause)
        }
    }

    private mutating func walk(_ start: FrameWindow, _ visit: (Frame, Block?) throws -> Void) throws {
        var window = start
        var next = expected.first
        var goodOffset = firstOffset
        var offset = firstOffset
        while seal == nil, offset < window.limit, let (header, at) = try window.nextHeader(in: offset..<window.limit) {
            try Cancellation.check()
            let frame = try window.frame(header, at: at, withPayload: true)
            var block = header.kind == .events ? try? Block(whole: frame) : nil
            if block?.envelope.namesEachStreamOnce == false { block = nil }
            offset = at + FrameHeader.size
            guard header.first >= next, header.last <= expected.last, block != nil || frame.isIntactWithoutBlock else {
                continue
            }
            if at > goodOffset || header.first > next {
                if at > goodOffset { badBytes.append(goodOffset..<at) }
                report(from: next, through: header.first - 1, "fails a checksum")
            }
            if header.kind == .seal { seal = Seal(frame) } else { try visit(frame, block) }
            next = header.last + 1
            goodOffset = at + header.frameSize
            offset = at + header.frameSize
        }

        if goodOffset < window.limit { badBytes.append(goodOffset..<window.limit) }
        if seal == nil {
            let endsWell = expected.isOpenEnded || goodOffset >= window.limit && expected.unsealedLimit != nil
            guard next <= expected.last || !endsWell else { return }
            return report(from: next, through: expected.last, "is cut short or overwritten")
        }
        if goodOffset < window.limit { report(from: next, through: 0, "has bytes after its seal") }
        if next <= expected.last {
            damage.append(Damage(file: Segment.name(first: next), from: next, through: expected.last, "is missing"))
        }
    }

    /// For damage to a file that the segment names.
    mutating func add(_ found: Damage?) { if let found { damage.append(found) } }

    mutating func report(from first: Int, through last: Int, _ cause: String) {
        damage.append(Damage(file: name, from: first, through: last, cause))
    }
}

extension Frame {
    /// For a frame that holds no events, or of which only the outline can be read.
    fileprivate var isIntactWithoutBlock: Bool {
        if header.protection == .outline, !header.kind.isPublic { return isIntact }
        guard header.payload.storedCount == 0,
            header.kind == .retracted || header.kind == .tickets || !header.continuesCommit && !header.leavesCommitOpen
        else { return false }
        return switch header.kind {
        case .events: false
        case .seal: Seal(self) != nil
        case .lost: isIntact
        case .retracted: RetractedCommits(self) != nil
        case .pruned: Cut(self) != nil
        case .tombstones: header.first == 1 && Tombstone.all(in: self) != nil
        case .tombstoneFile: header.first == 1 && TombstoneFile(self) != nil
        case .baseState, .entityBase: header.first == 1 && BaseState(self) != nil
        case .eventNames: NameCatalog(self) != nil
        case .tickets: Ticket.all(in: self) != nil
        case .ruling: (try? Ruling(self)) != nil
        case .entityPage, .entityDirectory, .commitIDs: false
        case .erase, .repair, .prune, .retract, .erasePart, .forget, .readmit, .conversion: Alteration(self) != nil
        case .finished: parseBody { try $0.epoch() } != nil
        }
    }
}
