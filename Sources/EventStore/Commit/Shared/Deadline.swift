/// When to stop trying. The first attempt is made whatever the time.
struct Deadline {
    let patience: Duration
    private let clock: any FileSystem
    private var end: ContinuousClock.Instant

    init(after patience: Duration, on clock: any FileSystem) {
        self.clock = clock
        self.patience = min(patience, .seconds(Int32.max))
        end = clock.instant() + self.patience
    }

    var remaining: Duration { max(end - clock.instant(), .zero) }
    var hasPassed: Bool { remaining == .zero }

    /// How long to wait for one answer: enough for a busy server, and little enough to try another in time.
    var attemptLimit: Duration { min(max(remaining, .milliseconds(500)), .seconds(2)) }

    /// Progress earns more time, so that a long catch-up does not count as an outage.
    mutating func renew() { end = clock.instant() + patience }
}

extension Duration {
    package var wholeMicroseconds: Int { Int(self / .microseconds(1)) }
}
