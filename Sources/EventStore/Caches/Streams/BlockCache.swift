/// What is kept of a block, checked and unpacked: all of a small one, or the envelope and the lead of a sliced one.
struct KeptBlock: Sendable {
    /// A block with a payload up to this size is kept whole.
    private static var wholeLimit: Int { 8 << 10 }
    /// The memory that an entry takes beside its block.
    private static var entryBytes: Int { 128 }

    let envelope: Envelope
    let whole: Block?
    /// Where its stored payload is in its segment.
    let payloadOffset: Int
    /// What it takes to decrypt a part of that.
    let payloadCount: Int
    let nonce: Nonce
    /// The positions, the checksum and the signature are copies. With them here, a search reads nothing of the blocks
    /// that it passes over.
    let first: Int
    let last: Int
    fileprivate let segmentChecksum: UInt32
    fileprivate let signature: Signature
    let searchedMemory: Envelope.SearchedMemory

    /// Nil if it is damaged, which a plain read then reports; or if it is large and all in one piece.
    fileprivate init?(_ frame: Frame, payloadOffset: Int) {
        let isSmall = frame.header.payload.rawCount <= Self.wholeLimit
        whole = isSmall ? try? Block(whole: frame) : nil
        guard let envelope = isSmall ? whole?.envelope : try? Envelope(frame, isKept: true) else { return nil }
        self.envelope = envelope
        self.payloadOffset = payloadOffset
        payloadCount = frame.header.payload.storedCount
        nonce = frame.nonce
        signature = Signature(streamsAndTagsOf: envelope)
        searchedMemory = envelope.searchedMemory
        first = frame.header.first
        last = frame.header.last
        segmentChecksum = frame.header.segmentChecksum
    }

    /// Names its positions, and nothing else.
    var header: FrameHeader { FrameHeader(kind: .events, first: first, count: last - first + 1) }

    fileprivate var byteCount: Int { Self.entryBytes + (whole?.byteCount ?? envelope.byteCount) }
    fileprivate var pageNumbers: ClosedRange<Int> { Page.number(holding: first)...Page.number(holding: last) }
}

/// Keeps blocks that reads of streams and tags come back to, in bounded memory.
///
/// Such a read wants an event or two from each of many blocks. Without this, it would check and unpack a whole envelope
/// for each. A block is kept for one generation of one segment, and everything goes when the epoch changes.
final class BlockCache: Sendable {
    enum Finding {
        /// The first block in which an event may match.
        case block(KeptBlock)
        case noMatch(Range<Int>)
    }

    /// The cache as one scan sees it.
    struct Client: Sendable {
        fileprivate let cache: BlockCache
        fileprivate let epoch: Epoch
        /// An event can match only in a block whose signature includes one of these.
        fileprivate let wanted: [Signature]

        /// Looks from `position` on, up to the block that holds `last`. Nil if the first block is not kept.
        func find(_ position: Int, through last: Int, inSegment checksum: UInt32) -> Finding? {
            cache.state.withLock { state in
                guard state.isCurrent(at: epoch) else { return nil }
                let finding = state.pages[Page.number(holding: position)]?.find(
                    position, through: last, segmentChecksum: checksum, wanted: wanted)
                if finding != nil { state.countRead(isRepeat: true) }
                return finding
            }
        }

        /// Keeping a block costs less than one hit saves. So a block is kept when it is read again, or at once while the cache
        /// has room and a quarter of the reads are repeats. Reads all over a far larger log then do not churn it.
        func keepIfWanted(_ frame: Frame, payloadOffset: Int) -> KeptBlock? {
            guard cache.state.withLock({ $0.isCurrent(at: epoch) && $0.wants(frame.header) }),
                let kept = KeptBlock(frame, payloadOffset: payloadOffset)
            else { return nil }
            cache.state.withLock { if $0.isCurrent(at: epoch) { $0.insert(kept) } }
            return kept
        }
    }

    private let state: Guarded<KeptBlocks>
    let byteLimit: Int

    init(byteLimit: Int) {
        state = Guarded(KeptBlocks(byteLimit: byteLimit))
        self.byteLimit = byteLimit
    }

    var byteCount: Int { state.withLock { $0.byteCount } }

    /// Nil for a query that names neither a stream nor tags.
    func client(for query: Query, at epoch: Epoch) -> Client? {
        guard byteLimit > 0 else { return nil }
        if let stream = query.streams.first { return Client(cache: self, epoch: epoch, wanted: [Signature([stream])]) }
        guard let clauses = query.clausesWithTags else { return nil }
        return Client(cache: self, epoch: epoch, wanted: clauses.map { Signature($0.tags) })
    }

    /// Leaves this much of its memory to another cache.
    func leave(_ bytes: Int) { state.withLock { $0.resize(to: byteLimit - bytes) } }

    func removeAll() { state.withLock { $0.removeAll() } }
}

/// Two of 256 bits for each of some names. It rules most small blocks out without a look at them.
private struct Signature {
    /// More names than this would set so many bits that they ruled out little.
    private static var nameLimit: Int { 48 }

    private var bits = SIMD4<UInt64>.zero

    init(_ names: [[UInt8]]) { for name in names { name.withUnsafeBytes { add($0) } } }

    init(streamsAndTagsOf envelope: Envelope) {
        guard envelope.streamCount + envelope.tagNameCount <= Self.nameLimit else {
            bits = ~.zero
            return
        }
        for number in 0..<envelope.streamCount { add(envelope.stream(numbered: number)) }
        for number in 0..<envelope.tagNameCount { add(envelope.tag(numbered: number)) }
    }

    func includes(anyOf others: [Signature]) -> Bool { others.contains { $0.bits & ~bits == .zero } }

    private mutating func add(_ name: Bytes) {
        // Each of the hash's two lowest bytes numbers one bit: its top two bits pick the word, and the others the bit.
        let hash = Int(name.quickHash())
        bits[hash >> 6 & 3] |= 1 &<< UInt64(hash)
        bits[hash >> 14 & 3] |= 1 &<< UInt64(hash >> 8)
    }
}

/// The entries that overlap a stretch of positions, in order.
private struct Page {
    /// A page spans as many positions as a full block, so few blocks lie on more than two.
    private static var positionBits: Int { 10 }

    var entries: [KeptBlock] = []

    static func number(holding position: Int) -> Int { position >> positionBits }

    func find(_ position: Int, through last: Int, segmentChecksum: UInt32, wanted: [Signature]) -> BlockCache.Finding? {
        entries.withUnsafeBufferPointer { entries in
            let start = entries.indices.partitionPoint { entries[$0].last >= position }
            var index = start
            var next = position
            while next <= last, index < entries.count {
                // The next positions are not kept, or are kept from before their segment was rewritten.
                guard entries[index].first <= next, entries[index].segmentChecksum == segmentChecksum else { break }
                if entries[index].signature.includes(anyOf: wanted) { return .block(entries[index]) }
                next = entries[index].last + 1
                index += 1
            }
            return index > start ? .noMatch(entries[start].first..<next) : nil
        }
    }

    /// The entries that share a position with this one.
    func overlap(with entry: KeptBlock) -> Range<Int> {
        let start = entries.indices.partitionPoint { entries[$0].last >= entry.first }
        return start..<(start..<entries.count).partitionPoint { entries[$0].first > entry.last }
    }
}

private struct KeptBlocks {
    /// `repeatShare` is a moving average over about this many reads.
    private static var recentReads: Double { 128 }
    /// From this share of repeats on, a block is kept at its first read.
    private static var eagerShare: Double { 0.25 }
    /// The last part in this many of the room is only for blocks that have been read again.
    private static var reservedParts: Int { 8 }
    /// It remembers about as many frames as it could keep, if each took this many bytes.
    private static var bytesPerSighting: Int { 8 << 10 }
    private static var leastSightings: Int { 64 }

    private var byteLimit: Int
    private(set) var byteCount = 0
    private(set) var pages: [Int: Page] = [:]
    /// The blocks' first positions, oldest first.
    private var order: ArraySlice<Int> = []
    /// The header checksums of frames that were read lately.
    private var sighted: Set<UInt32> = []
    /// How many of the last few hundred blocks that were read had been read before, from 0 to 1.
    private var repeatShare = 0.0
    private var epoch = Epoch.first

    init(byteLimit: Int) { self.byteLimit = byteLimit }

    /// False for a view from before the latest alteration that any view has shown.
    mutating func isCurrent(at viewEpoch: Epoch) -> Bool {
        if viewEpoch > epoch {
            removeAll()
            epoch = viewEpoch
        }
        return viewEpoch == epoch
    }

    mutating func countRead(isRepeat: Bool) { repeatShare += ((isRepeat ? 1 : 0) - repeatShare) / Self.recentReads }

    mutating func wants(_ header: FrameHeader) -> Bool {
        let isReadAgain = sighted.remove(header.checksum) != nil
        countRead(isRepeat: isReadAgain)
        if isReadAgain { return true }

        let hasRoom = byteCount < byteLimit - byteLimit / Self.reservedParts
        if hasRoom, repeatShare >= Self.eagerShare { return true }

        // It is not kept yet, but will be if it is read again soon.
        if sighted.count > max(byteLimit / Self.bytesPerSighting, Self.leastSightings) {
            sighted.removeAll(keepingCapacity: true)
        }
        sighted.insert(header.checksum)
        return false
    }

    mutating func insert(_ entry: KeptBlock) {
        // What it overlaps was kept by another thread just now, or comes from before a repack.
        for number in entry.pageNumbers {
            guard let page = pages[number] else { continue }
            for old in page.entries[page.overlap(with: entry)] { remove(old) }
        }
        for number in entry.pageNumbers {
            let place = pages[number]?.overlap(with: entry).lowerBound ?? 0
            pages[number, default: Page()].entries.insert(entry, at: place)
        }
        order.append(entry.first)
        byteCount += entry.byteCount
        resize(to: byteLimit)
    }

    mutating func resize(to limit: Int) {
        byteLimit = limit
        while byteCount > byteLimit, let oldest = order.popFirst() {
            if let old = pages[Page.number(holding: oldest)]?.entries.first(where: { $0.first == oldest }) {
                remove(old)
            }
        }
    }

    mutating func removeAll() {
        pages = [:]
        order = []
        sighted = []
        byteCount = 0
        repeatShare = 0
    }

    private mutating func remove(_ entry: KeptBlock) {
        for number in entry.pageNumbers {
            if let overlap = pages[number]?.overlap(with: entry) { pages[number]?.entries.removeSubrange(overlap) }
            if pages[number]?.entries.isEmpty == true { pages[number] = nil }
        }
        byteCount -= entry.byteCount
    }
}
