/// Reads the events that match a query, a block at a time, in bounded memory.
///
/// A short scan runs on the caller's thread alone. A long one has its next blocks unpacked on another core.
/// An error comes after every event that precedes it.
package struct Scan: Sendable {
    /// Work to do on each run by whichever thread unpacks it. The result arrives as the run's `prepared`.
    package typealias Preparation = @Sendable (EventRun) -> any Sendable

    struct Request {
        let query: Query
        let payloads: Bool
        let prepare: Preparation?
    }

    private static var largestJobBytes: Int { 512 << 10 }
    private static var jobsAhead: Int { 4 }

    private let view: LogView
    private let request: Request
    private var cursor: FrameCursor
    /// The positions still to read, with the next at the end. Nil until the index has been asked.
    private var ranges: [Range<Int>]?
    private var jobs: [UnpackJob] = []
    private var jobBytes: Int
    private var ready: ArraySlice<EventRun> = []
    private var failure: (any Error)?
    private var remaining: Int

    /// A caller that keeps every core busy itself turns this off, and each block then stays in one core's cache.
    package var readsAhead = true

    /// How many events the blocks read so far hold, whether or not they match.
    private(set) var examinedCount = 0

    init(_ view: LogView, _ query: Query, payloads: Bool, prepare: Preparation?) {
        self.view = view
        request = Request(query: query.through(view.position), payloads: payloads, prepare: prepare)
        cursor = view.cursor()
        remaining = query.maximumCount
        jobBytes = query.maximumCount < 256 ? 1024 : 64 << 10
    }

    package mutating func next() throws -> EventRun? {
        while remaining > 0 {
            if let run = nextIfReady() { return run }
            if let failure { throw failure }
            if ranges == nil {
                let candidates = try view.candidates(for: request.query)
                ranges = request.query.isBackward ? candidates : candidates.reversed()
            }
            readAhead()
            guard !jobs.isEmpty else { break }
            let outcome = jobs.removeFirst().outcome(helpingWith: jobs)
            (ready, failure) = (outcome.runs[...], outcome.failure)
        }
        return nil
    }

    /// Whether `next` is known to return nil.
    var isFinished: Bool {
        remaining == 0 || ranges?.isEmpty == true && jobs.isEmpty && ready.isEmpty && failure == nil
    }

    /// The next run, if that takes no reading and no waiting.
    mutating func nextIfReady() -> EventRun? {
        guard remaining > 0, var run = ready.popFirst() else { return nil }
        run.keepFirst(remaining)
        remaining -= run.count
        return run
    }

    private mutating func readAhead() {
        let isLong = jobBytes >= Self.largestJobBytes
        while ranges?.isEmpty == false, jobs.count < (isLong ? Self.jobsAhead : 1),
            jobs.reduce(0, { $0 + $1.rawBytes }) < 2 * Self.jobsAhead * Self.largestJobBytes
        {
            let job = nextJob()
            if isLong { job.startInBackground() }
            jobs.append(job)
        }
        if !isLong && readsAhead { jobBytes *= 2 }
    }

    private mutating func nextJob() -> UnpackJob {
        var (frames, rawBytes, failure) = ([(frame: Frame, segment: Segment)](), 0, (any Error)?.none)
        do {
            while rawBytes < jobBytes, let range = ranges?.last {
                let position = request.query.isBackward ? range.upperBound - 1 : range.lowerBound
                let found = try cursor.frame(holding: position, withPayload: request.payloads)
                let header = found.frame.header
                pass(header)
                guard header.kind == .events else { continue }
                frames.append(found)
                examinedCount += header.count
                // Small frames cost more in bookkeeping than in bytes.
                rawBytes += 512 + header.envelope.rawCount + (request.payloads ? header.payload.rawCount : 0)
            }
        } catch {
            (failure, ranges) = (error, [])
        }
        return UnpackJob(frames, rawBytes: rawBytes, request: request, then: failure)
    }

    /// Takes a frame's positions out of what is still to read.
    private mutating func pass(_ header: FrameHeader) {
        let unread = request.query.isBackward ? 0..<header.first : header.last + 1..<Int.max
        while let range = ranges?.popLast() {
            let rest = range.clamped(to: unread)
            if !rest.isEmpty { return ranges?.append(rest) ?? () }
        }
    }
}
