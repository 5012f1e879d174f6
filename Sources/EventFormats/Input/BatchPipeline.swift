import Dispatch
import EventStore
import Synchronization

/// Reads batches on a thread of its own, while the caller's thread commits the ones before.
///
/// The two trade whole lists: the committer takes every waiting batch at once and brings back the ones it has
/// emptied. So one-event batches cost one wake-up for hundreds of commits, and no allocation.
package final class BatchPipeline: Sendable {
    private struct State {
        var waiting: [InputBatch] = []
        var waitingBytes = 0
        var emptied: [InputBatch] = []
        var outcome: Result<ImportReport, any Error>?
        var isAbandoned = false
        var readerSleeps = false
        var committerSleeps = false

        var isFull: Bool { waiting.count >= 256 || waitingBytes >= 4 << 20 }
    }

    private struct Abandoned: Error {}

    private let state = Mutex(State())
    private let hasRoom = DispatchSemaphore(value: 0)
    private let hasNews = DispatchSemaphore(value: 0)

    /// Passes each batch that `read` delivers to `commit`, in order, even if `read` fails later.
    ///
    /// If `commit` throws, so does this, at once: the reader may be waiting for input that never comes.
    package static func run(
        read: @escaping @Sendable (@escaping EventImporter.Delivery) throws -> ImportReport,
        commit: (InputBatch) throws -> Void
    ) throws -> ImportReport {
        let pipeline = BatchPipeline()
        DispatchQueue(label: "input").async { pipeline.end(with: Result { try read(pipeline.deliver) }) }
        defer { pipeline.abandon() }
        var batches: [InputBatch] = []
        while true {
            if let outcome = pipeline.trade(&batches) { return try outcome.get() }
            for batch in batches { try commit(batch) }
        }
    }

    private func deliver(_ batch: InputBatch) throws -> InputBatch {
        // Whichever thread is ahead does the compressing. The bus stages events anew, and would waste it.
        if batch.requests.isEmpty, state.withLock({ !$0.waiting.isEmpty }) { batch.events.pack() }
        let (mustWait, spare) = try state.withLock { state in
            guard !state.isAbandoned else { throw Abandoned() }
            state.waiting.append(batch)
            state.waitingBytes += batch.events.byteCount
            wake(&state.committerSleeps, hasNews)
            state.readerSleeps = state.isFull
            return (state.isFull, state.emptied.popLast())
        }
        if mustWait { hasRoom.wait() }
        spare?.removeAll()
        return spare ?? InputBatch()
    }

    private func end(with outcome: Result<ImportReport, any Error>) {
        state.withLock { state in
            state.outcome = outcome
            wake(&state.committerSleeps, hasNews)
        }
    }

    /// Swaps used batches for new ones. Once there will be no more, returns how the reader ended.
    private func trade(_ batches: inout [InputBatch]) -> Result<ImportReport, any Error>? {
        // A batch keeps its memory, so a large one is let go: in time every spare could have held one.
        var used = batches.filter { $0.events.byteCount < 1 << 20 }
        while true {
            let outcome = state.withLock { state in
                state.emptied += used.prefix(max(0, 16 + used.count - state.emptied.count))
                (batches, state.waiting, state.waitingBytes) = (state.waiting, [], 0)
                state.committerSleeps = batches.isEmpty && state.outcome == nil
                wake(&state.readerSleeps, hasRoom)
                return state.outcome
            }
            if !batches.isEmpty { return nil }
            if let outcome { return outcome }
            used = []
            hasNews.wait()
        }
    }

    private func abandon() {
        state.withLock { state in
            state.isAbandoned = true
            wake(&state.readerSleeps, hasRoom)
        }
    }

    private func wake(_ sleeps: inout Bool, _ semaphore: DispatchSemaphore) {
        if sleeps { semaphore.signal() }
        sleeps = false
    }
}
