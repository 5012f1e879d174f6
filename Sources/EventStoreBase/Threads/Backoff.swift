/// How long to wait before trying again: twice as long after each failure, up to a limit.
package struct Backoff: Sendable {
    private let first: Duration
    private let longest: Duration

    package init(from first: Duration, upTo longest: Duration) {
        self.first = first
        self.longest = longest
    }

    /// `failures` counts from 1.
    package func wait(afterFailures failures: Int) -> Duration {
        var wait = first
        for _ in 1..<max(min(failures, 64), 1) where wait < longest { wait = wait > longest / 2 ? longest : wait * 2 }
        return min(wait, longest)
    }
}
