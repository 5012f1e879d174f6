import Dispatch
import EventStorePlatform

/// The threads behind the ``Executor``.
final class ThreadPool: Sendable {
    private final class Worker: Sendable {
        let pool: ThreadPool
        let nextJob: Guarded<Executor.Job?>
        let wakeUp = DispatchSemaphore(value: 0)

        init(of pool: ThreadPool, startingWith job: @escaping Executor.Job) {
            self.pool = pool
            nextJob = Guarded(job)
        }
    }

    private struct State {
        /// The last to become idle is the first to be woken, since its memory is still in a core's cache.
        var idle: [Worker] = []
        var threadCount = 0
        var waiting = Queue<Executor.Job>()
    }

    /// With this many threads busy, a task's call waits for one of them. Each may hold a view and its buffers, so a
    /// burst of ten thousand tasks must not get a thread each.
    private static var threadLimit: Int { 64 }
    private static var longestIdleTime: DispatchTimeInterval { .seconds(5) }
    /// Waking a core that has gone to sleep takes about this long. A task that makes one call after another is back sooner,
    /// so the last thread to run out of work stays awake for that time.
    private static var wakingTime: Duration { .microseconds(50) }

    /// It changes only in the child of a fork, which has one thread.
    nonisolated(unsafe) private(set) static var shared: ThreadPool = {
        es_after_fork { ThreadPool.shared = ThreadPool() }
        return ThreadPool()
    }()

    private let state = Guarded(State())

    func start(_ job: @escaping Executor.Job, mayWait: Bool) {
        enum Choice {
            case wake(Worker)
            case makeThread, wait
        }
        let choice: Choice = state.withLock { state in
            if let worker = state.idle.popLast() { return .wake(worker) }
            if mayWait, state.threadCount >= Self.threadLimit {
                state.waiting.append(job)
                return .wait
            }
            state.threadCount += 1
            return .makeThread
        }
        switch choice {
        case .wake(let worker):
            worker.nextJob.withLock { $0 = job }
            worker.wakeUp.signal()
        case .makeThread: makeThread(for: job)
        case .wait: break
        }
    }

    private func makeThread(for job: @escaping Executor.Job) {
        let worker = Unmanaged.passRetained(Worker(of: self, startingWith: job))
        let status = es_start_thread(
            { context in
                guard let context else { preconditionFailure("each thread is started with its worker") }
                let worker = Unmanaged<Worker>.fromOpaque(context).takeRetainedValue()
                worker.pool.work(as: worker)
                return nil
            }, worker.toOpaque())
        guard status != 0 else { return }
        // The system has no thread to spare. Dispatch runs the job once one of its own is free.
        worker.release()
        state.withLock { $0.threadCount -= 1 }
        DispatchQueue.global().async(execute: job)
    }

    private func work(as worker: Worker) {
        repeat {
            worker.nextJob.withLock { $0.take() }?()
        } while waitForJob(as: worker)
    }

    /// Returns false if the thread is to end.
    private func waitForJob(as worker: Worker) -> Bool {
        var isLastToRest = false
        let waiting: Executor.Job? = state.withLock { state in
            if let job = state.waiting.popFirst() { return job }
            state.idle.append(worker)
            isLastToRest = state.idle.count == state.threadCount
            return nil
        }
        if let waiting {
            worker.nextJob.withLock { $0 = waiting }
            return true
        }
        if isLastToRest, Executor.coreCount > 1 {
            let deadline = ContinuousClock.now + Self.wakingTime
            // It yields, since the task that it has just woken may be waiting for this very core.
            while worker.nextJob.withLock({ $0 == nil }), ContinuousClock.now < deadline { sched_yield() }
        }
        if worker.wakeUp.wait(timeout: .now() + Self.longestIdleTime) == .success { return true }
        let hasRetired = state.withLock { state in
            guard let index = state.idle.firstIndex(where: { $0 === worker }) else { return false }
            state.idle.remove(at: index)
            state.threadCount -= 1
            return true
        }
        // If it is no longer listed as idle, a job is on its way.
        if !hasRetired { worker.wakeUp.wait() }
        return !hasRetired
    }
}
