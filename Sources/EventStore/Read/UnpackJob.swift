import Dispatch
import EventStoreJSON

/// Checks, unpacks and filters some frames, once, on whichever thread gets to them first.
final class UnpackJob: Sendable {
    /// Blocks of one segment.
    struct Stretch {
        let segment: Segment
        var blocks: [Unpacker.Found] = []

        init(_ segment: Segment) {
            self.segment = segment
            blocks.reserveCapacity(32)
        }
    }

    /// The runs have the first at the end.
    typealias Outcome = (runs: [EventRun], failure: (any Error)?, ranInBackground: Bool)

    let rawBytes: Int
    private let unpacker: Unpacker
    private let laterFailure: (any Error)?
    private let unclaimed: Guarded<[Stretch]?>
    private let finished = Guarded<Outcome?>(nil)
    private let finishing = DispatchSemaphore(value: 0)

    /// Starts it in the background. `failure` is what ended the reading after these frames.
    init(_ stretches: [Stretch], rawBytes: Int, unpacker: Unpacker, then failure: (any Error)?) {
        unclaimed = Guarded(stretches)
        self.rawBytes = rawBytes
        self.unpacker = unpacker
        laterFailure = failure
        DispatchQueue.global().async { self.runUnlessClaimed(inBackground: true) }
    }

    /// Rather than wait for another thread to finish this job, the caller gets on with later ones.
    func outcome(helpingWith later: [UnpackJob]) -> Outcome {
        runUnlessClaimed()
        for job in later where finished.withLock({ $0 == nil }) { job.runUnlessClaimed() }
        finishing.wait()
        guard let outcome = finished.withLock({ $0.take() }) else { preconditionFailure("taken twice") }
        return outcome
    }

    private func runUnlessClaimed(inBackground: Bool = false) {
        guard let stretches = unclaimed.withLock({ $0.take() }) else { return }
        var outcome: Outcome = ([], laterFailure, inBackground)
        do {
            for stretch in stretches { try unpack(stretch, into: &outcome.runs) }
        } catch {
            outcome.failure = error
        }
        outcome.runs.reverse()
        finished.withLock { [outcome] in $0 = outcome }
        finishing.signal()
    }

    private func unpack(_ stretch: Stretch, into runs: inout [EventRun]) throws {
        runs.reserveCapacity(runs.count + stretch.blocks.count)
        try stretch.blocks.withUnsafeBufferPointer { blocks in
            for index in blocks.indices {
                // The next envelope comes in from memory while this block is read.
                if index + 1 < blocks.count { blocks[index + 1].searchedMemory?.prefetch() }
                guard var run = try unpacker.unpack(blocks[index], of: stretch.segment) else {
                    continue
                }
                if let prepare = unpacker.prepare { run.prepared = prepare(run) }
                runs.append(run)
            }
        }
    }
}
