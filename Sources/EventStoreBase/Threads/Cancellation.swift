/// Carries a task's cancellation to the thread that does its blocking work.
///
/// Long loops call `check` wherever stopping is safe. On a thread that works for no task, it never throws.
package final class Cancellation {
    private static let ofThread = ThreadLocal { Cancellation() }

    /// It is suspended until the thread has finished, and any thread may ask whether it is cancelled.
    @exclusivity(unchecked) private var task: UnsafeCurrentTask?

    package static func check() throws {
        if ofThread.value.task?.isCancelled == true { throw CancellationError() }
    }

    /// Runs work that must end once it has begun.
    package static func ignoring<Result>(_ work: () throws -> Result) rethrows -> Result { try working(for: nil, work) }

    static func working<Result>(for task: UnsafeCurrentTask?, _ work: () throws -> Result) rethrows -> Result {
        let thread = ofThread.value
        let earlier = exchange(&thread.task, with: task)
        defer { thread.task = earlier }
        return try work()
    }
}
