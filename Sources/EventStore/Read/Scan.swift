/// Reads the events that match a query, a block at a time, in bounded memory.
///
/// A short scan runs on the caller's thread alone. A long one has its next blocks unpacked on another core.
/// An error comes after every event that precedes it. `next` tells the whole story, and so does docs/engine.md.
package struct Scan: Sendable {
    /// Work to do on each run of a long scan, by whichever thread unpacks it. The result arrives as the run's `prepared`.
    package typealias Preparation = @Sendable (EventRun) -> any AnyObject & Sendable

    /// A job keeps the files of its frames open.
    private static var jobSegments: Int { 8 }
    /// Enough to keep another core busy while the caller is slow with one job, and few enough to stay in the caches.
    private static var jobsAhead: Int { 4 }
    /// What a frame costs in bookkeeping, as bytes. For a small one that is more than its own.
    private static var frameOverhead: Int { 512 }
    /// Counting a slice of a kept block as this much makes a job of them long enough to be worth waking another core.
    private static var sliceCost: Int { 20 << 10 }
    /// A caller that pays to come back is given up to this many runs at once.
    private static var readyLimit: Int { 64 }
    /// And up to this many jobs. Each visit costs it two changes of thread, which take a good part of one job's time.
    private static var jobsAtOnce: Int { jobsAhead }

    private let view: LogView
    private let unpacker: Unpacker
    private var cursor: FrameCursor
    /// Nil until the index has been asked.
    private var plan: ScanPlan?
    /// Where the last block was found.
    private var segment: Segment?
    /// Nil while the scan is short.
    private var jobs: WorkAhead<UnpackJob.Outcome>?
    /// The memory that each job which has not been taken will need, oldest first.
    private var jobSizes: [Int] = []
    /// With the next at the end, so that a run is let go of as soon as it is taken.
    private var ready: [EventRun] = []
    /// Prepared runs that have been handed out, or are about to be. Another core made most of their many small values.
    /// Freeing those here would contend with it for its allocator's lock, so a later job does that.
    private var spent: [EventRun] = []
    private var current: [EventRun] = []
    private var failure: (any Error)?
    private var remaining: Int
    private let hasLimit: Bool
    private let isBackward: Bool
    /// The memory that the frames read so far have taken.
    private var bytesRead = 0

    /// A caller that keeps every core busy itself turns this off, and each block then stays in one core's cache.
    package var readsAhead = true

    /// At this size, the jobs that are ahead fit a core's cache together. A caller that pays to come back raises it.
    var jobBytes = 260 << 10

    /// How many events the blocks read so far hold, whether or not they match.
    private(set) var examinedCount = 0
    /// How many events of those blocks it has handed out.
    private var matchedCount = 0

    init(_ view: LogView, _ query: Query, payloads: Bool, prepare: Preparation?) {
        // While a prune is under way, an old file may still show events from before the cut.
        let cut = (try? view.log.prunedThrough()) ?? 0
        var unfinished: [Alteration] = []
        do { unfinished = try view.log.unfinishedAlterations().filter(\.destroysContent) } catch { failure = error }
        // Kept blocks are shared, so none may have rows hidden in it.
        let cache =
            view.log.epoch.isUnfinished ? nil : view.context.caches.blocks.client(for: query, at: view.log.epoch)
        unpacker = Unpacker(
            BlockFilter(query, after: cut, through: view.position), payloads: payloads, prepare: prepare, cache: cache,
            hiding: unfinished)
        self.view = view
        cursor = view.log.cursor()
        remaining = query.maximumCount
        hasLimit = remaining < .max
        isBackward = query.isBackward
    }

    /// How many positions it has yet to look at, as far as the index tells.
    mutating func reach() throws -> Int {
        try makePlan()
        return plan?.reach ?? 0
    }

    package mutating func next() throws -> EventRun? {
        while remaining > 0 {
            // 1. Hand out whatever has been unpacked already. A failure comes only after the events before it.
            if let run = nextIfReady() { return run }
            if let failure { throw failure }

            // 2. Ask the copies by stream and the index, once, where a match may be.
            try makePlan()

            // 3. Read the next of those chunks and frames, and have the unpacker check, filter and decompress them.
            if isLong {
                // This thread reads a few jobs ahead. Other cores unpack them, and their results are taken in order.
                startJobs()
                guard readyOneJob() else { break }
            } else {
                // Most scans end before another core would have woken, so at first it does one frame at a time itself.
                guard readyOneFrame() else { break }
            }
        }
        return nil
    }

    /// Readies more runs, for a caller that pays to come back: the rest of the scan's short part, and then a few jobs.
    mutating func readyMore() {
        var wantsMore: Bool { failure == nil && ready.reduce(0) { $0 + $1.count } < remaining }
        while !isLong {
            guard ready.count < Self.readyLimit, wantsMore, readyOneFrame() else { return }
        }
        var readied = 0
        while readied < Self.jobsAtOnce * jobBytes, wantsMore {
            startJobs()
            readied += jobSizes.first ?? 0
            guard readyOneJob() else { break }
        }
        // Other cores go on with the next ones while the caller is away.
        startJobs()
    }

    /// False at the end.
    private mutating func readyOneJob() -> Bool {
        // A job keeps its failure in its outcome, and so never throws.
        guard let outcome = try? jobs?.next() else { return false }
        jobSizes.removeFirst()
        for run in outcome.runs { noteIfDetour(run) }
        ready = outcome.runs + ready
        failure = outcome.failure
        if unpacker.prepare != nil { spent += exchange(&current, with: outcome.runs) }
        return true
    }

    /// False at the end. A failure is kept, so that asking again cannot pass over it.
    private mutating func readyOneFrame() -> Bool {
        do {
            guard let found = try nextFound() else { return false }
            found.searchedMemory?.prefetch()
            guard let run = try unpacker.unpack(found) else { return true }
            noteIfDetour(run)
            ready.insert(run, at: 0)
        } catch {
            failure = error
        }
        return true
    }

    /// Whether `next` is known to return nil.
    var isFinished: Bool {
        let hasHandedOutAll = jobSizes.isEmpty && ready.isEmpty && failure == nil
        return remaining == 0 || plan?.isFinished == true && hasHandedOutAll
    }

    /// The next run, if that takes no reading and no waiting.
    mutating func nextIfReady() -> EventRun? {
        guard remaining > 0, var run = ready.popLast() else { return nil }
        run.keepFirst(remaining)
        remaining -= run.count
        return run
    }

    /// Tells the copies about a block that was unpacked for a few events of one stream.
    private mutating func noteIfDetour(_ run: EventRun) {
        guard !unpacker.filter.query.streams.isEmpty, !run.isCopied else { return }
        matchedCount += run.count
        let copies = view.context.caches.copies
        guard matchedCount * copies.settings.scatteredShare <= examinedCount else { return }
        guard run[0].position <= view.confirmedPosition else { return }
        copies.countDetour(at: run[0].position, in: view.log.confirmed, maySave: view.maySaveCaches)
    }

    private var isLong: Bool { readsAhead && bytesRead >= jobBytes }

    private mutating func startJobs() {
        let jobs = jobs ?? WorkAhead()
        self.jobs = jobs
        while plan?.isFinished == false, jobSizes.count < Self.jobsAhead {
            // One huge event can make a job far larger than it is meant to be.
            guard jobSizes.reduce(0, +) < 2 * Self.jobsAhead * jobBytes else { break }
            let start = bytesRead
            let job = gatherJob()
            jobSizes.append(bytesRead - start)
            jobs.add { [unpacker, spent = exchange(&spent, with: [])] in
                withExtendedLifetime(spent) { job.run(with: unpacker) }
            }
        }
    }

    /// Reads the frames of the next job.
    private mutating func gatherJob() -> UnpackJob {
        var job = UnpackJob()
        let stop = bytesRead + jobBytes
        do {
            try Cancellation.check()
            while bytesRead < stop, job.segmentCount < Self.jobSegments, let found = try nextFound() {
                job.add(found)
            }
        } catch {
            job.laterFailure = error
            plan?.abandon()
        }
        return job
    }

    private mutating func makePlan() throws {
        guard plan == nil else { return }
        try Cancellation.check()
        plan = try ScanPlan(for: unpacker.filter.query, in: view)
    }

    /// The next chunk or block that may hold a match.
    private mutating func nextFound() throws -> Unpacker.Found? {
        try makePlan()
        while let unread = plan?.unread, let step = plan?.nextStep() {
            let content: Unpacker.Found.Content? =
                switch step {
                case .chunk(let chunk): read(chunk)
                case .log(let range): try readFrame(in: range)
                }
            if let content { return Unpacker.Found(content, unread: unread) }
        }
        return nil
    }

    /// A copy is only a cache. If it is damaged or has gone, the log has the events.
    private mutating func read(_ chunk: StreamCopy.Chunk) -> Unpacker.Found.Content? {
        guard let events = try? chunk.copy.events(in: chunk, for: view.log) else {
            view.context.caches.copies.drop(chunk.copy)
            plan?.readFromLog(chunk.positions.clamped(to: 1..<view.position + 1))
            return nil
        }
        plan?.pass(chunk.positions)
        bytesRead += events.byteCount
        return .copied(events)
    }

    /// Reads the next frame of a range. Nil if that cannot hold a match.
    private mutating func readFrame(in range: Range<Int>) throws -> Unpacker.Found.Content? {
        let position = isBackward ? range.upperBound - 1 : range.lowerBound
        // The handle may have kept the block in memory, or know that some blocks hold no match.
        if let cache = unpacker.cache, try cursor.move(to: position, noting: &segment), let segment {
            var last = isBackward ? position : range.upperBound - 1
            if position <= view.confirmedPosition { last = min(last, view.confirmedPosition) }
            switch cache.find(position, through: last, inSegment: segment.headerChecksum) {
            case .noMatch(let positions):
                plan?.pass(positions)
                return nil
            case .block(let kept):
                plan?.pass(kept.first..<kept.last + 1)
                examinedCount += kept.last + 1 - kept.first
                bytesRead += kept.whole == nil ? Self.sliceCost : Self.frameOverhead
                return .kept(kept, of: segment)
            case nil:
                break
            }
        }
        // Otherwise it comes from its segment, by one read with the wanted frames that follow it.
        let aim = isBackward || hasLimit ? nil : plan?.aim
        let (frame, segment) = try cursor.storedFrame(holding: position, aim: aim, withPayload: unpacker.payloads)
        self.segment = segment
        let header = frame.header
        plan?.pass(header.first..<header.last + 1)
        guard header.kind == .events else { return nil }
        examinedCount += header.count
        // A skipped payload may still have been read.
        let payloadBytes = unpacker.payloads ? header.payload.rawCount : header.payload.storedCount
        bytesRead += Self.frameOverhead + header.envelope.rawCount + payloadBytes
        return .stored(frame, payloadOffset: cursor.offset - header.payload.storedCount, of: segment)
    }
}
