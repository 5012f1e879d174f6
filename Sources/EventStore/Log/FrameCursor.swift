/// Finds frames by position, across segments. It is quickest when asked in order.
///
/// Damage elsewhere does not stop it, and damage to what it was asked for is always thrown.
struct FrameCursor {
    private struct Place {
        let span: SealedSegments.Span
        /// Those that are to be read from it.
        let positions: Range<Int>
        var window: FrameWindow
        /// The next frame's offset, and the position that it should start with if that is known.
        var offset: Int
        var expected: Int?
        var lastRemembered = 0
    }

    private let segments: SealedSegments
    private let active: ActiveSegment
    private let prologue: Result<Prologue?, any Error>
    private let tail: WaitingTail?
    private var place: Place?
    /// Positions that are known to be in the segment of `place`, and not pruned.
    private var placed = 0..<0

    /// `prologue` says which positions its reader knows to be pruned. To meet any other such position is an error.
    init(
        _ segments: SealedSegments, active: ActiveSegment, prologue: Result<Prologue?, any Error> = .success(nil),
        tail: WaitingTail? = nil
    ) {
        self.tail = tail
        self.segments = segments
        self.active = active
        self.prologue = prologue
    }

    /// The frame of events, or the gap, that holds `position`; and its segment.
    ///
    /// A caller that will go on up to some position passes it as `aim`, so that one read can fetch all and no more.
    mutating func frame(holding position: Int, aim: Int? = nil, withPayload: Bool) throws -> (
        frame: Frame, segment: Segment
    ) {
        let (stored, segment) = try storedFrame(holding: position, aim: aim, withPayload: withPayload)
        guard stored.header.kind != .pruned else { return (stored, segment) }
        return (segment.access.open(stored, at: offset - stored.header.frameSize), segment)
    }

    /// The same before it is decrypted, for a reader that leaves that to another core.
    mutating func storedFrame(holding position: Int, aim: Int?, withPayload: Bool) throws -> (
        frame: Frame, segment: Segment
    ) {
        precondition((1...(tail?.log.position ?? active.end.position)).contains(position))
        try Cancellation.check()
        if case .success(let prologue?) = prologue, position <= prologue.cut.point.position {
            return (Frame(.pruned, first: 1, count: prologue.cut.point.position), prologue.segment)
        }
        var here = try place(for: position)
        defer { place = here }
        if here.expected != position {
            let stretch = try here.span.segment.search(for: position, through: here.span.last, in: &here.window)
            let end = aim.flatMap(here.span.segment.knownEnd(ofFrameHolding:)) ?? 0
            here.offset = stretch.lowerBound
            here.expected = nil
            here.window.expect(max(stretch.upperBound, end) - stretch.lowerBound)
        }
        while true {
            let (header, offset) = try nextHeader(&here, seeking: position)
            guard header.last >= position else { continue }
            guard header.kind != .pruned else {
                _ = try prologue.get()
                throw EventStoreError(prunedWhileReading: position)
            }
            if let aim {
                // The next frames are probably much like this one.
                let count = min((max(aim - header.last, 1) + header.count - 1) / header.count, 1 << 12)
                here.window.expect(count * header.frameSize * 17 / 16)
            }
            let segment = here.span.segment
            // A gap is believed without a look at its body, so a forged one would hide events.
            if header.kind.isGap, segment.header.isEncrypted || segment.access.isRefused,
                try here.window.frame(at: offset)?.isIntact != true
            {
                throw segment.damage(in: header)
            }
            return (try here.window.storedFrame(header, at: offset, withPayload: withPayload), segment)
        }
    }

    /// Nil if the position is lost, pruned or retracted, along with all up to the one that it passes to `lost`.
    mutating func block(holding position: Int, withPayload: Bool, orLostThrough lost: (Int) -> Void = { _ in }) throws
        -> Block?
    {
        let (frame, segment) = try frame(holding: position, withPayload: withPayload)
        guard frame.header.kind == .events else {
            lost(frame.header.last)
            return nil
        }
        do {
            return withPayload ? try Block(whole: frame) : try Block(envelopeOf: frame)
        } catch {
            throw segment.damage(in: frame.header)
        }
    }

    /// The offset after the frame that was found last.
    var offset: Int { place?.offset ?? SegmentHeader.size }

    /// Sets `segment` to the one that holds `position`, without reading from it. False if the position may be pruned.
    mutating func move(to position: Int, noting segment: inout Segment?) throws -> Bool {
        if placed.contains(position), segment === place?.span.segment { return true }
        guard case .success(let prologue) = prologue, case let cut = prologue?.cut.point.position ?? 0, position > cut
        else { return false }
        let here = try place(for: position)
        place = here
        segment = here.span.segment
        placed = here.positions.clamped(to: cut + 1..<Int.max)
        return true
    }

    private mutating func place(for position: Int) throws -> Place {
        if let place = place.take(), place.positions.contains(position) { return place }
        placed = 0..<0
        let (span, side) = try span(holding: position)
        return Place(
            span: span, positions: (span.segment.first..<span.last + 1).clamped(to: side),
            window: span.segment.window(limit: span.limit), offset: span.segment.header.end,
            expected: span.segment.first)
    }

    /// `side` is the confirmed positions, or the waiting ones.
    private func span(holding position: Int) throws -> (span: SealedSegments.Span, side: Range<Int>) {
        guard let tail else { return (try segments.span(holding: position, before: active), 1..<Int.max) }
        guard position <= tail.base else { return (try tail.log.span(holding: position), tail.base + 1..<Int.max) }
        let span = try segments.span(holding: position, before: active)
        // A sync has gone on meanwhile, and a repack may have made one block of events on both sides of the base.
        guard span.last <= tail.base || span.segment === active.segment else { throw EventStoreError.overtaken }
        return (span, 1..<tail.base + 1)
    }

    private func nextHeader(_ here: inout Place, seeking position: Int) throws -> (FrameHeader, Int) {
        let span = here.span
        var found = try here.window.header(at: here.offset).map { (header: $0, offset: here.offset) }
        if found == nil { found = try here.window.nextHeader(in: min(here.offset, span.limit)..<span.limit) }
        guard let (header, offset) = found, header.first <= position else {
            let first = min(here.expected ?? position, position)
            let last = found.map { $0.header.first - 1 } ?? span.last
            let cause = found == nil ? "is cut short or overwritten" : "has a bad frame header"
            throw EventStoreError(Damage(file: span.segment.name, from: first, through: last, cause))
        }
        guard header.kind != .seal else {
            throw EventStoreError(
                Damage(file: Segment.name(first: header.first), from: header.first, through: span.last, "is missing"))
        }
        if abs(offset - here.lastRemembered) >= Segment.Landmark.spacing / 4 {
            here.lastRemembered = span.segment.remember(header, at: offset).offset
        }
        here.offset = offset + header.frameSize
        here.expected = header.last + 1
        return (header, offset)
    }
}

extension Segment {
    func damage(in header: FrameHeader) -> EventStoreError {
        let cause = access.isRefused ? "was not written with this store's key" : "fails a checksum"
        return EventStoreError(Damage(file: name, from: header.first, through: header.last, cause))
    }
}
