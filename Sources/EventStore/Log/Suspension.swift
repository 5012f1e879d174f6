/// Keeps one handle from locking any file while its app is suspended.
///
/// iOS ends an app that is suspended while it holds a lock in a shared container. So all work that takes one passes through
/// here, and a suspension waits for the work that is under way.
package final class Suspension: Sendable {
    private final class Depth { var count = 0 }

    /// How many holds the thread is within. Work that has begun must be able to end, so an inner one never waits.
    private static let depth = ThreadLocal { Depth() }
    /// How often a waiter looks whether its task has been cancelled, in microseconds.
    private static var pause: Int { 20_000 }

    private let state = Guarded((isSuspended: false, holders: 0))
    private let changes = Signal()

    /// Runs work that locks a file. While the handle is suspended, it waits first, unless `check` throws meanwhile.
    package func holding<Result>(checking check: () throws -> Void = {}, _ body: () throws -> Result) throws -> Result {
        while true {
            if let result = try unlessSuspended(body) { return result }
            try Cancellation.check()
            try check()
            System.sleep(microseconds: Self.pause)
        }
    }

    /// Nil, at once, while the handle is suspended.
    package func unlessSuspended<Result>(_ body: () throws -> Result) rethrows -> Result? {
        let depth = Self.depth.value
        let isAdmitted = state.withLock { state in
            guard !state.isSuspended || depth.count > 0 else { return false }
            state.holders += 1
            return true
        }
        guard isAdmitted else { return nil }
        depth.count += 1
        defer {
            depth.count -= 1
            let isAwaited = state.withLock { state in
                state.holders -= 1
                return state.isSuspended
            }
            if isAwaited { changes.fire() }
        }
        return try body()
    }

    /// Returns once no lock is held, or the handle has resumed.
    func suspend() async {
        state.withLock { $0.isSuspended = true }
        // The app is about to be frozen whether or not this task is cancelled.
        await Task {
            while case let seen = changes.count, state.withLock({ $0.isSuspended && $0.holders > 0 }) {
                await changes.wait(beyond: seen)
            }
        }.value
    }

    func resume() {
        state.withLock { $0.isSuspended = false }
        changes.fire()
    }
}
