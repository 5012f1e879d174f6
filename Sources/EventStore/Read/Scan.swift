import Dispatch
import EventStoreJSON

/// Reads the events that match a query, a block at a time, in bounded memory.
///
/// A short scan runs on the caller's thread alone. A long one has its next blocks unpacked on another core.
/// An error comes after every event that precedes it.
package struct Scan: Sendable {
    /// Work to do on each run by whichever thread unpacks it. The result arrives as the run's `prepared`.
    package typealias Preparation = @Sendable (EventRun) -> any Sendable

    struct Request {
        var query: Query
        let payloads: Bool
        let prepare: Preparation?
        /// Nil unless the query names a stream or tags, and so wants little of each block.
        let cache: BlockCache.Client?
        var retracting: [Range<Int>] = []
    }

    /// A block that may hold a match.
    struct Found {
        enum Content {
            case stored(Frame, payloadOffset: Int)
            case kept(KeptBlock)
        }

        let content: Content
        let segment: Segment
        /// Set if the block reaches back into what the scan has already read: the query for the rest of it.
        var narrowed: Query?

        var keptEnvelope: Envelope? { if case .kept(let kept) = content { kept.envelope } else { nil } }
    }

    private static var jobBytes: Int { 520 << 10 }
    /// A job keeps the files of its frames open.
    private static var jobSegments: Int { 8 }
    private static var jobsAhead: Int { 4 }

    private let view: LogView
    private var request: Request
    private var cursor: FrameCursor
    /// The positions still to read, with the next at the end. Nil until the index has been asked.
    private var ranges: [Range<Int>]?
    /// The positions that it has not come by yet.
    private var unread = 0..<Int.max
    private var jobs: [UnpackJob] = []
    /// With the next at the end, so that a run is let go of as soon as it is taken.
    private var ready: [EventRun] = []
    /// The runs now being read, if another thread prepared them.
    private var borrowed: [EventRun]?
    private var failure: (any Error)?
    private var remaining: Int
    /// The memory that the frames read so far have taken.
    private var bytesRead = 0
    private var scratch = SharedBytes(capacity: 0)

    /// A caller that keeps every core busy itself turns this off, and each block then stays in one core's cache.
    package var readsAhead = true

    /// How many events the blocks read so far hold, whether or not they match.
    private(set) var examinedCount = 0

    init(_ view: LogView, _ query: Query, payloads: Bool, prepare: Preparation?) {
        self.view = view
        // While a prune is under way, an old file may still show events from before the cut.
        let cut = (try? view.log.prunedThrough()) ?? 0
        request = Request(
            query: query.after(cut).through(view.position), payloads: payloads, prepare: prepare,
            cache: view.context.blocks.client(for: query, at: view.epoch))
        cursor = view.log.cursor()
        remaining = query.maximumCount
        do { request.retracting = try view.log.retracting() } catch { failure = error }
    }

    package mutating func next() throws -> EventRun? {
        while remaining > 0 {
            if let run = nextIfReady() { return run }
            if let failure { throw failure }
            if isLong {
                startJobs()
                guard !jobs.isEmpty else { break }
                readyOneJob()
            } else if !readyOneFrame() {
                break
            }
        }
        return nil
    }

    /// Readies the rest of a short scan, for a caller that pays to come back.
    mutating func readyMore() {
        let stop = bytesRead + Self.jobBytes
        while !isLong, failure == nil, bytesRead < stop, ready.count < 64 {
            guard ready.reduce(0, { $0 + $1.count }) < remaining, readyOneFrame() else { return }
        }
    }

    /// Prepared runs are freed where they were made. Freeing their many small values here would contend with that
    /// thread for its allocator's lock.
    private mutating func readyOneJob() {
        if let spent = borrowed.take() { DispatchQueue.global().async { withExtendedLifetime(spent) {} } }
        let outcome = jobs.removeFirst().outcome(helpingWith: jobs)
        (ready, failure) = (outcome.runs.reversed(), outcome.failure)
        if outcome.ranInBackground, request.prepare != nil { borrowed = outcome.runs }
    }

    /// False at the end. A failure is kept, so that asking again cannot pass over it.
    private mutating func readyOneFrame() -> Bool {
        do {
            guard let found = try nextFrame() else { return false }
            if !isKnownUniquelyReferenced(&scratch) { scratch = SharedBytes(capacity: 0) }
            if let run = try request.unpack(found, scratch: &scratch.buffer) { ready.insert(run, at: 0) }
        } catch {
            failure = error
        }
        return true
    }

    /// Whether `next` is known to return nil.
    var isFinished: Bool {
        remaining == 0 || ranges?.isEmpty == true && jobs.isEmpty && ready.isEmpty && failure == nil
    }

    /// The next run, if that takes no reading and no waiting.
    mutating func nextIfReady() -> EventRun? {
        guard remaining > 0, var run = ready.popLast() else { return nil }
        run.keepFirst(remaining)
        remaining -= run.count
        return run
    }

    private var isLong: Bool { readsAhead && bytesRead >= Self.jobBytes }

    private mutating func startJobs() {
        while ranges?.isEmpty == false, jobs.count < Self.jobsAhead,
            jobs.reduce(0, { $0 + $1.rawBytes }) < 2 * Self.jobsAhead * Self.jobBytes
        {
            var (frames, failure) = (UnpackJob.Frames(), (any Error)?.none)
            let start = bytesRead
            var segments = 0
            do {
                while bytesRead - start < Self.jobBytes, segments < Self.jobSegments, let found = try nextFrame() {
                    if found.segment !== frames.last?.segment { segments += 1 }
                    frames.append(found)
                }
            } catch {
                (failure, ranges) = (error, [])
            }
            jobs.append(UnpackJob(frames, rawBytes: bytesRead - start, request: request, then: failure))
        }
    }

    /// The next frame of events that may hold a match.
    private mutating func nextFrame() throws -> Found? {
        let isBackward = request.query.isBackward
        if ranges == nil {
            ranges = try view.candidates(for: request.query)
            if !isBackward { ranges?.reverse() }
        }
        while let range = ranges?.last {
            let position = isBackward ? range.upperBound - 1 : range.lowerBound
            let before = unread
            if let cache = request.cache, let segment = try cursor.segment(holding: position),
                let finding = cache.find(position, through: isBackward ? position : range.upperBound - 1, of: segment)
            {
                guard let kept = try pass(finding) else { continue }
                return Found(content: .kept(kept), segment: segment, narrowed: narrowed(kept.header, to: before))
            }
            let (frame, segment) = try cursor.frame(
                holding: position, aim: isBackward ? nil : aim(from: range), withPayload: request.payloads)
            let header = frame.header
            pass(header.first..<header.last + 1)
            guard header.kind == .events else { continue }
            examinedCount += header.count
            // Small frames cost more in bookkeeping than in bytes. A skipped payload may still have been read.
            let payloadBytes = request.payloads ? header.payload.rawCount : header.payload.storedCount
            bytesRead += 512 + header.envelope.rawCount + payloadBytes
            return Found(
                content: .stored(frame, payloadOffset: cursor.offset - header.payload.storedCount), segment: segment,
                narrowed: narrowed(header, to: before))
        }
        return nil
    }

    /// Segments may have been merged since the last block was read, so the next may hold that one's events again.
    private func narrowed(_ header: FrameHeader, to unread: Range<Int>) -> Query? {
        guard header.first < unread.lowerBound || header.last >= unread.upperBound else { return nil }
        return request.query.after(unread.lowerBound - 1).through(unread.upperBound - 1)
    }

    private mutating func pass(_ finding: BlockCache.Finding) throws -> KeptBlock? {
        switch finding {
        case .noMatch(let positions):
            pass(positions)
            return nil
        case .block(let kept):
            try Cancellation.check()
            pass(kept.first..<kept.last + 1)
            examinedCount += kept.last + 1 - kept.first
            // Counting a slice as this much makes a job of them long enough to be worth waking another core.
            bytesRead += kept.whole == nil ? 20 << 10 : 512
            return kept
        }
    }

    /// The last position that is sure to be wanted, with gaps too small to be worth a separate read.
    private func aim(from first: Range<Int>) -> Int? {
        guard request.query.maximumCount == .max, let ranges else { return nil }
        var end = first.upperBound
        for range in ranges.reversed().dropFirst().prefix(8) where range.lowerBound - end <= 192 {
            end = range.upperBound
        }
        return end - 1
    }

    /// Takes these positions, and all that the scan has come by, out of what is still to read.
    private mutating func pass(_ positions: Range<Int>) {
        unread = request.query.isBackward ? 0..<positions.lowerBound : positions.upperBound..<Int.max
        while let range = ranges?.popLast() {
            let rest = range.clamped(to: unread)
            guard !rest.isEmpty else { continue }
            ranges?.append(rest)
            return
        }
    }
}

extension Scan.Request {
    /// Checks, filters and unpacks one block. Nil if none of its events match.
    func unpack(_ found: Scan.Found, scratch: inout ByteBuffer) throws -> EventRun? {
        if let narrowed = found.narrowed {
            var rest = self
            rest.query = narrowed
            return try rest.unpack(Scan.Found(content: found.content, segment: found.segment), scratch: &scratch)
        }
        var run: EventRun?
        switch found.content {
        case .stored(let frame, let offset): run = try unpack(frame, payloadOffset: offset, of: found.segment)
        case .kept(let kept): run = try unpack(kept, of: found.segment, scratch: &scratch)
        }
        if !retracting.isEmpty {
            run?.keep { event in !retracting.contains { $0.contains(event.position) } }
            if run?.isEmpty == true { return nil }
        }
        if let prepare, let made = run { run?.prepared = prepare(made) }
        return run
    }

    private func unpack(_ frame: Frame, payloadOffset: Int, of segment: Segment) throws -> EventRun? {
        let kept = payloads ? cache?.keepIfSeenBefore(frame, payloadOffset: payloadOffset) : nil
        if let whole = kept?.whole { return EventRun(whole, matching: query) }
        do {
            let run = EventRun(Block(try kept?.envelope ?? Envelope(frame)), matching: query)
            if payloads { try run?.unpackPayloads(of: frame) }
            return run
        } catch {
            throw segment.damage(in: frame.header)
        }
    }

    private func unpack(_ kept: KeptBlock, of segment: Segment, scratch: inout ByteBuffer) throws -> EventRun? {
        if let whole = kept.whole { return EventRun(whole, matching: query) }
        kept.envelope.prefetchForSearch()
        let run = EventRun(Block(kept.envelope), matching: query)
        do {
            if payloads { try run?.unpackPayloads(from: segment.file, at: kept.payloadOffset, scratch: &scratch) }
        } catch is Malformed {
            throw segment.damage(in: kept.header)
        }
        return run
    }
}
