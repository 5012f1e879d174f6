import EventStoreBase

/// Says when views may refresh. Conform to it to follow a display's own rhythm.
public protocol FrameClock: Sendable {
    /// Runs `work` once, on the next frame. It must not run before this call returns, as the caller is a setter.
    func onNextFrame(_ work: @escaping @MainActor @Sendable () -> Void)
}

/// Frames that are at least a fixed time apart. After a quiet spell the next comes at once, and idling costs nothing.
public final class TimedFrameClock: FrameClock {
    private struct Schedule {
        var work: [@MainActor @Sendable () -> Void] = []
        var earliest = ContinuousClock.now
    }

    private let interval: Duration
    private let schedule = Guarded(Schedule())

    /// Makes a clock, by default of 60 frames a second.
    public init(interval: Duration = .seconds(1) / 60) {
        self.interval = interval
    }

    /// Runs `work` on the main actor once the interval since the last frame has passed.
    public func onNextFrame(_ work: @escaping @MainActor @Sendable () -> Void) {
        let (isFirst, earliest) = schedule.withLock { schedule in
            schedule.work.append(work)
            return (schedule.work.count == 1, schedule.earliest)
        }
        guard isFirst else { return }
        Task { @MainActor in
            // Only cancellation makes the sleep throw, and nobody holds this task to cancel it.
            try? await Task.sleep(until: earliest)
            let due = schedule.withLock { schedule in
                defer { schedule = Schedule(earliest: .now + interval) }
                return schedule.work
            }
            for work in due { work() }
        }
    }
}

/// Frames that come only when a test asks for one.
public final class ManualFrameClock: FrameClock {
    private let waiting = Guarded<[@MainActor @Sendable () -> Void]>([])

    /// Makes a clock that stands still.
    public init() {}

    /// Keeps `work` for the next ``tick()``.
    public func onNextFrame(_ work: @escaping @MainActor @Sendable () -> Void) {
        waiting.withLock { $0.append(work) }
    }

    /// Runs one frame. Work that is asked for during it waits for the next.
    @MainActor
    public func tick() {
        let due = waiting.withLock { waiting in
            defer { waiting = [] }
            return waiting
        }
        for work in due { work() }
    }
}
