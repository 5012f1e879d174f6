import Dispatch

/// Where a log gets the time: for its commits, and for the timers of a bus. See ``EventLog/Options/clock``.
public protocol LogClock: Sendable {
    /// The present.
    var now: Timestamp { get }

    /// Returns once `now` has reached `deadline`. Throws `CancellationError` if the task is cancelled first.
    func sleep(until deadline: Timestamp) async throws
}

/// The system's wall clock.
public struct SystemClock: LogClock {
    /// Makes the clock.
    public init() {}

    /// The system's time.
    public var now: Timestamp { .now }

    /// Sleeps for at most a minute at a time, since the wall clock can be set while it does.
    public func sleep(until deadline: Timestamp) async throws {
        try Task.checkCancellation()
        while case let now = now, now < deadline {
            // A cancelled `Task.sleep` keeps its memory and still wakes a thread at its time. A busy bus cancels a
            // sleep for every commit, so this uses a timer that can really be taken back.
            let timer = DispatchSource.makeTimerSource()
            let rung = Signal()
            let wait = min(deadline, now + .seconds(60)).microseconds - now.microseconds
            timer.setEventHandler { @Sendable in rung.fire() }
            timer.schedule(deadline: .now() + .microseconds(Int(wait)))
            timer.activate()
            await rung.wait(beyond: 0)
            timer.cancel()
            try Task.checkCancellation()
        }
    }
}

/// A clock for tests, which moves only when it is told to.
///
/// ```swift
/// let clock = ManualClock(try Timestamp(parsing: "2026-03-01T09:00:00Z"))
/// var options = EventLog.Options()
/// options.clock = clock
/// let log = EventLog.inMemory(options: options)
/// clock.advance(by: .seconds(15 * 60))
/// ```
public final class ManualClock: LogClock {
    private let time: Guarded<Timestamp>
    private let moves = Signal()

    /// Makes a clock that stands at `start`: by default, the start of 2026.
    public init(_ start: Timestamp = Timestamp(microseconds: 1_767_225_600_000_000)) { time = Guarded(start) }

    /// Where the clock stands. Setting it wakes the sleepers whose time has come.
    public var now: Timestamp {
        get { time.withLock { $0 } }
        set { move { _ in newValue } }
    }

    /// Moves the clock, and wakes the sleepers whose time has come.
    public func advance(by duration: Duration) { move { $0 + duration } }

    /// Returns once the clock has been moved to `deadline` or past it.
    public func sleep(until deadline: Timestamp) async throws {
        while true {
            try Task.checkCancellation()
            let seen = moves.count
            if now >= deadline { return }
            await moves.wait(beyond: seen)
        }
    }

    private func move(_ change: (Timestamp) -> Timestamp) {
        time.withLock { $0 = change($0) }
        moves.fire()
    }
}
