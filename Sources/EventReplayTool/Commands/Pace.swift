import Dispatch
import EventFormats
import EventStore
import EventStoreCommandLine

/// Holds inputs back, so that they are as far apart as when they happened.
struct Pace {
    static let speed = Option("speed", "FACTOR", help: "Play in recorded time, this many times as fast")
    static let maxGap = Option("max-gap", "DURATION", help: "With --speed, wait at most this long between inputs")
    static let options = [speed, maxGap]

    /// A longer silence would look like a hang.
    private static let announcedSeconds = 5.0

    private let factor: Double
    private let longestSeconds: Double

    /// The latest recorded time so far, and when it was due.
    private var last: (recorded: Timestamp, due: DispatchTime)?

    /// Nil without `--speed`.
    init?(_ arguments: Arguments) throws {
        try arguments.require(Self.speed, for: Self.maxGap)
        let factor = try arguments.value(Self.speed) { text in
            guard let factor = Double(text), factor > 0 else {
                throw Failure("expected a number above 0, not '\(text)'")
            }
            return factor
        }
        guard let factor else { return nil }
        self.factor = factor
        longestSeconds = min(
            try arguments.value(Self.maxGap, as: Duration.init(parsing:)).map { $0 / .seconds(1) } ?? 1e9, 1e9)
    }

    mutating func wait(until time: Timestamp) {
        let last = last ?? (time, .now())
        let seconds = min(max(0, (time - last.recorded) / .seconds(1) / factor), longestSeconds)
        self.last = (max(time, last.recorded), last.due + seconds)
        if seconds >= Self.announcedSeconds {
            let whole = Int(seconds)
            let minutes = Int(seconds) / 60
            let wait = minutes < 2 ? whole.counting("second") : minutes.counting("minute")
            Console.note("Waiting \(wait) for the next input. --max-gap shortens such pauses.")
        }
        // Nothing signals it, so this is a sleep that needs no platform call.
        _ = DispatchSemaphore(value: 0).wait(timeout: last.due + seconds)
    }
}
