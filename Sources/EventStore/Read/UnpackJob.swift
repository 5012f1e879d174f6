/// Some blocks to check, unpack and filter, on whichever core gets to them first.
struct UnpackJob: Sendable {
    /// Blocks of one segment.
    private struct Stretch {
        let segment: Segment
        var blocks: [Unpacker.Found] = []
    }

    struct Outcome: Sendable {
        /// With the first at the end.
        var runs: [EventRun] = []
        /// What comes after those runs, in place of the next.
        var failure: (any Error)?
    }

    /// About how many blocks a job has, unless they are small.
    private static var usualBlockCount: Int { 32 }

    private var stretches: [Stretch] = []
    /// What ended the reading after these blocks.
    var laterFailure: (any Error)?

    var segmentCount: Int { stretches.count }

    mutating func add(_ block: consuming Unpacker.Found, of segment: Segment) {
        if segment !== stretches.last?.segment {
            stretches.append(Stretch(segment: segment))
            stretches[stretches.count - 1].blocks.reserveCapacity(Self.usualBlockCount)
        }
        stretches[stretches.count - 1].blocks.append(block)
    }

    func run(with unpacker: Unpacker) -> Outcome {
        var outcome = Outcome(failure: laterFailure)
        do {
            for stretch in stretches { try unpack(stretch, with: unpacker, into: &outcome.runs) }
        } catch {
            outcome.failure = error
        }
        outcome.runs.reverse()
        return outcome
    }

    private func unpack(_ stretch: Stretch, with unpacker: Unpacker, into runs: inout [EventRun]) throws {
        runs.reserveCapacity(runs.count + stretch.blocks.count)
        try stretch.blocks.withUnsafeBufferPointer { blocks in
            for index in blocks.indices {
                // The next envelope comes in from memory while this block is read.
                if index + 1 < blocks.count { blocks[index + 1].searchedMemory?.prefetch() }
                guard var run = try unpacker.unpack(blocks[index], of: stretch.segment) else { continue }
                if let prepare = unpacker.prepare { run.prepared = prepare(run) }
                runs.append(run)
            }
        }
    }
}
