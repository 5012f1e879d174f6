/// Group commit: appends that arrive while the disk is syncing all share the next sync.
///
/// Each waiting append is a suspended task, so the queue is as long as its callers choose to make it.
final class CommitQueue: Sendable {
    private typealias Waiter = (request: AppendRequest, continuation: CheckedContinuation<Receipt, any Error>)

    private static var groupBytes: Int { 4 << 20 }

    private let pipeline: CommitPipeline
    private let lane = Lane()
    private let state = Guarded((waiting: [Waiter](), isDraining: false))

    init(_ pipeline: CommitPipeline) { self.pipeline = pipeline }

    func append(_ request: AppendRequest) async throws -> Receipt {
        try await withCheckedThrowingContinuation { continuation in
            state.withLock { state in
                state.waiting.append((request, continuation))
                if !exchange(&state.isDraining, with: true) { lane.add { self.drain() } }
            }
        }
    }

    /// Returns once every append that is waiting has its answer.
    func finish() async {
        await withCheckedContinuation { continuation in lane.add { continuation.resume() } }
    }

    private func drain() {
        while case let group = nextGroup(), !group.isEmpty {
            for (waiter, result) in zip(group, pipeline.commit(group: group.map(\.request))) {
                waiter.continuation.resume(with: result)
            }
        }
    }

    private func nextGroup() -> [Waiter] {
        state.withLock { state in
            var bytes = 0
            let fitting = state.waiting.prefix {
                bytes += $0.request.batch.byteCount
                return bytes <= Self.groupBytes
            }
            let group = Array(state.waiting.prefix(max(fitting.count, 1)))
            state.waiting.removeFirst(group.count)
            state.isDraining = !group.isEmpty
            return group
        }
    }
}
