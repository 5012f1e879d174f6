import Dispatch
import EventStorePlatform

/// Runs whatever blocks, on threads of our own.
///
/// On Linux, Dispatch's global queues share their few threads with Swift's tasks. Two long reads there would stall every
/// task of an app on two cores. These threads are made as they are needed, and end when they have been idle for a while.
package enum Executor {
    package typealias Job = @Sendable () -> Void

    package static let coreCount = Int(es_core_count())

    /// Gives a job a thread at once, however many are busy. It is for work that other jobs wait for.
    package static func start(_ job: @escaping Job) { ThreadPool.shared.start(job, mayWait: false) }

    /// Starts a job later. Until then it takes no thread.
    package static func start(after delay: Duration, _ job: @escaping Job) {
        timers.asyncAfter(deadline: .now() + delay / .seconds(1)) { start(job) }
    }

    /// Runs blocking work to its end, while the calling task is suspended.
    package static func run<Value: Sendable>(on lane: Lane? = nil, _ work: @escaping @Sendable () throws -> Value)
        async throws -> Value
    {
        try await withCheckedThrowingContinuation { continuation in
            let job: Job = { continuation.resume(with: Result(catching: work)) }
            if let lane { lane.add(job) } else { ThreadPool.shared.start(job, mayWait: true) }
        }
    }

    /// The same, but ``Cancellation/check()`` throws within the work once the calling task is cancelled.
    package static func runCancellably<Value: Sendable>(
        on lane: Lane? = nil, _ work: @escaping @Sendable () throws -> Value
    ) async throws -> Value {
        try Task.checkCancellation()
        return try await withUnsafeCurrentTask { current in
            // The thread lets go of its job only after the task has gone on, and the task of an `async let` is freed when it
            // ends, whoever still refers to it. So the job gives the task up before it resumes it.
            nonisolated(unsafe) let task = current
            let lent = Guarded(task)
            return try await run(on: lane) { try Cancellation.working(for: lent.withLock { $0.take() }, work) }
        }
    }

    /// Blocks this thread until asynchronous work has ended. It is for the main thread of a command.
    package static func wait<Value: Sendable>(for work: @escaping @Sendable () async throws -> Value) throws -> Value {
        let outcome = Guarded<Result<Value, any Error>?>(nil)
        let done = DispatchSemaphore(value: 0)
        Task {
            let result: Result<Value, any Error>
            do { result = .success(try await work()) } catch { result = .failure(error) }
            outcome.withLock { $0 = result }
            done.signal()
        }
        done.wait()
        guard let result = outcome.withLock({ $0 }) else { preconditionFailure("the task has ended") }
        return try result.get()
    }

    private static let timers = DispatchQueue(label: "EventStore.timers")
}

/// Runs jobs one at a time, in the order in which they were added. It has a thread only while it has work.
package final class Lane: Sendable {
    private struct State {
        var jobs = Queue<Executor.Job>()
        var isRunning = false
    }

    private let state = Guarded(State())

    package init() {}

    package func add(_ job: @escaping Executor.Job) {
        let wasRunning = state.withLock { state in
            state.jobs.append(job)
            return exchange(&state.isRunning, with: true)
        }
        if !wasRunning { Executor.start { while let job = self.takeJob() { job() } } }
    }

    /// Blocks until every job that has been added so far has run.
    package func waitUntilDone() {
        guard state.withLock({ $0.isRunning }) else { return }
        let done = DispatchSemaphore(value: 0)
        add { done.signal() }
        done.wait()
    }

    private func takeJob() -> Executor.Job? {
        state.withLock { state in
            let job = state.jobs.popFirst()
            state.isRunning = job != nil
            return job
        }
    }
}
