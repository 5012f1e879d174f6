/// Turns the blocks that one scan finds into runs of events. It holds nothing that changes, so any thread may use it.
final class Unpacker: Sendable {
    /// A block, or a chunk of a copy, that may hold a match.
    struct Found {
        enum Content {
            case stored(Frame, payloadOffset: Int, of: Segment)
            case kept(KeptBlock, of: Segment)
            case copied(LooseEvents)
        }

        let content: Content
        /// The positions that the scan had not come by before it. Segments may have been merged since the last block
        /// was read, so this one may hold that one's events again.
        let unread: Range<Int>

        init(_ content: consuming Content, unread: Range<Int>) {
            self.content = content
            self.unread = unread
        }

        var segment: Segment? {
            switch content {
            case .stored(_, _, let segment), .kept(_, let segment): segment
            case .copied: nil
            }
        }

        /// Set for a kept block that is large.
        var searchedMemory: Envelope.SearchedMemory? {
            if case .kept(let kept, _) = content, kept.whole == nil { kept.searchedMemory } else { nil }
        }
    }

    let filter: BlockFilter
    let payloads: Bool
    let prepare: Scan.Preparation?
    /// Nil unless the query names a stream or tags, and so wants little of each block.
    let cache: BlockCache.Client?
    /// The erases and retractions that are under way. The files may still hold what they remove.
    private let unfinished: [Alteration]

    init(
        _ filter: consuming BlockFilter, payloads: Bool, prepare: Scan.Preparation?, cache: BlockCache.Client?,
        hiding unfinished: [Alteration]
    ) {
        self.filter = filter
        self.payloads = payloads
        self.prepare = prepare
        self.cache = cache
        self.unfinished = unfinished
    }

    /// Checks, filters and unpacks one block. Nil if none of its events match.
    func unpack(_ found: borrowing Found) throws -> EventRun? {
        var run: EventRun?
        switch found.content {
        case .copied(let events):
            run = EventRun(events, matching: filter, at: found.unread)
        case .stored(let stored, let offset, let segment):
            let frame = segment.access.open(stored, at: offset - stored.header.envelope.storedCount - FrameHeader.size)
            run = try unpack(frame, payloadOffset: offset, at: found.unread, of: segment)
        case .kept(let kept, let segment):
            run = try unpack(kept, at: found.unread, of: segment) { range, room in
                let isWhole =
                    if let key = segment.access.key {
                        try segment.file.decrypt(
                            range, of: kept.payloadCount, in: key.pages(of: kept.nonce), at: kept.payloadOffset,
                            into: room)
                    } else {
                        try segment.file.read(into: room, at: kept.payloadOffset + range.lowerBound) == room.count
                    }
                guard isWhole else { throw Malformed() }
                return Bytes(room)
            }
        }
        for alteration in unfinished { run?.hide(whatIsRemovedBy: alteration) }
        return run?.isEmpty == true ? nil : run
    }

    private func unpack(
        _ frame: borrowing Frame, payloadOffset: Int, at positions: Range<Int>, of segment: Segment
    ) throws -> EventRun? {
        if payloads, let kept = cache?.keepIfWanted(frame, payloadOffset: payloadOffset) {
            let payload = frame.payload
            return try unpack(kept, at: positions, of: segment) { range, _ in
                try payload.checkedPart(range)
            }
        }
        do {
            let run = EventRun(Block(try Envelope(frame)), matching: filter, at: positions)
            if payloads { try run?.unpackPayloads(of: frame) }
            return run
        } catch {
            throw segment.damage(in: frame.header)
        }
    }

    @inline(__always) private func unpack(
        _ kept: borrowing KeptBlock, at positions: Range<Int>, of segment: Segment,
        fetch: Block.Fetch
    ) throws -> EventRun? {
        if let whole = kept.whole { return EventRun(whole, matching: filter, at: positions) }
        guard let run = EventRun(Block(kept.envelope), matching: filter, at: positions) else { return nil }
        do {
            if payloads { try run.unpackPayloads(fetch: fetch) }
        } catch is Malformed {
            throw segment.damage(in: kept.header)
        }
        return run
    }
}
