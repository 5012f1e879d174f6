import EventFormats
import EventStore
import EventStoreToolPlatform

/// Runs an app's servers in a copy of this process, so that a trap ends only the copy.
///
/// The copy has one thread and no open files, so the work may only compute. Nothing that it changes comes back, except
/// a result that it sends. Servers are pure, so once the child has shown how far they get, the parent can safely go that far itself.
enum ChildProcess {
    enum Ending {
        case returned(Bool)
        /// The parent gets the error by doing the same work.
        case threw
        case trapped(message: String)
    }

    /// How the work tells its parent where it is.
    struct Notes {
        fileprivate let shared: UnsafeMutablePointer<replay_notes>

        /// Call it before each input.
        func beginStep(at place: Int) {
            shared.pointee.place = place
            shared.pointee.steps &+= 1
        }

        /// Call it once, as the last thing.
        func send(result: Bytes) throws {
            shared.pointee.result_size = result.count
            try Descriptor.standardOutput.write(result)
        }
    }

    private enum Answer: Int { case none, no, yes, threw }

    static var isAvailable: Bool {
        #if os(Linux) || os(macOS)
            true
        #else
            false
        #endif
    }

    /// How long one step may take, in each attempt.
    ///
    /// If another thread held a lock of the Swift runtime at the fork, the child waits for it for ever. That is rare,
    /// so a child that is stuck is replaced. One that is stuck every time has met an endless loop.
    private static let patienceSeconds = [2, 5, 60]

    /// Returns how the work ended, and the last place that it noted.
    static func run(_ work: (Notes) throws -> Bool) throws -> (ending: Ending, place: Int) {
        let (ending, place, _) = try runForResult(work)
        return (ending, place)
    }

    static func runForResult(_ work: (Notes) throws -> Bool) throws -> (
        ending: Ending, place: Int, result: ArraySlice<UInt8>
    ) {
        for seconds in patienceSeconds {
            let child = try start(work)
            let output = listen(to: child, patienceSeconds: seconds)
            var notes = replay_notes()
            let signal = withUnsafePointer(to: child) { replay_child_end($0, output == nil, &notes) }
            guard let output else { continue }
            let ending = try ending(Answer(rawValue: notes.answer) ?? .none, signal: signal, output: output)
            return (ending, notes.place, output.suffix(notes.result_size))
        }
        let limit = patienceSeconds[patienceSeconds.count - 1]
        throw EventStoreError(.invalidInput, "The servers spent over \(limit) seconds on one input, and were stopped.")
    }

    private static func start(_ work: (Notes) throws -> Bool) throws -> replay_child {
        var child = replay_child()
        let code = replay_child_start(&child)
        guard code == 0, let shared = child.notes else {
            throw EventStoreError(.io, "No child process could be started for the servers (errno \(code)).")
        }
        guard child.pid == 0 else { return child }
        let answer: Answer = (try? work(Notes(shared: shared))).map { $0 ? .yes : .no } ?? .threw
        shared.pointee.answer = answer.rawValue
        replay_child_exit()
    }

    /// Returns the end of what the child printed, or nil if it got stuck.
    private static func listen(to child: replay_child, patienceSeconds: Int) -> [UInt8]? {
        var child = child
        var output: [UInt8] = []
        var space = [UInt8](repeating: 0, count: 1 << 16)
        var progress = (steps: 0, time: ContinuousClock.now)
        while true {
            let count = replay_child_read(&child, &space, space.count, 250)
            if count == 0 { return output }
            if count > 0, let size = child.notes?.pointee.result_size, size > 0 {
                output.reserveCapacity(size + 2 * space.count)
                output += space.prefix(count)
                progress.time = .now
            } else if count > 0 {
                output = output.suffix(space.count) + space.prefix(count)
            }
            if let steps = child.notes?.pointee.steps, steps != progress.steps { progress = (steps, .now) }
            if progress.time.duration(to: .now) > .seconds(patienceSeconds) { return nil }
        }
    }

    private static func ending(_ answer: Answer, signal: Int32, output: [UInt8]) throws -> Ending {
        guard answer == .none else { return answer == .threw ? .threw : .returned(answer == .yes) }
        guard signal == 0 || replay_is_trap_signal(signal) else {
            throw EventStoreError(.io, "The process that ran the servers was stopped by signal \(signal).")
        }
        let marks = ["Fatal error", "Precondition failed", "Assertion failed"]
        let line = String(decoding: output, as: UTF8.self).split(separator: "\n").last { line in
            marks.contains { line.firstRange(of: $0) != nil }
        }
        // An optimised build traps without a word.
        let silence = signal == 0 ? "the process exited" : "signal \(signal), with no message"
        return .trapped(message: line.map(String.init) ?? silence)
    }
}
