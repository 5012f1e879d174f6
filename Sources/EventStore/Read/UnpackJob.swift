/// Some blocks to check, unpack and filter, on whichever core gets to them first.
struct UnpackJob: Sendable {
    struct Outcome: Sendable {
        /// With the first at the end.
        var runs: [EventRun] = []
        /// What comes after those runs, in place of the next.
        var failure: (any Error)?
    }

    private var blocks: [Unpacker.Found] = []
    private var lastSegment: Segment?
    private(set) var segmentCount = 0
    /// What ended the reading after these blocks.
    var laterFailure: (any Error)?

    mutating func add(_ block: consuming Unpacker.Found) {
        if let segment = block.segment, segment !== lastSegment {
            lastSegment = segment
            segmentCount += 1
        }
        blocks.append(block)
    }

    func run(with unpacker: Unpacker) -> Outcome {
        var outcome = Outcome(failure: laterFailure)
        outcome.runs.reserveCapacity(blocks.count)
        do {
            for index in blocks.indices {
                // The next envelope comes in from memory while this block is read.
                if index + 1 < blocks.count { blocks[index + 1].searchedMemory?.prefetch() }
                guard var run = try unpacker.unpack(blocks[index]) else { continue }
                if let prepare = unpacker.prepare { run.prepared = prepare(run) }
                outcome.runs.append(run)
            }
        } catch {
            outcome.failure = error
        }
        outcome.runs.reverse()
        return outcome
    }
}
