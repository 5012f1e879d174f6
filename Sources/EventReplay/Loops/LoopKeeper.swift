import EventBus
import EventStore

/// Keeps a recorded loop's uncommitted events aside, so that one which traps the reducer leaves a trace.
///
/// The loop's thread tells it of each reduction, and the recorder's writer of each commit, both under one lock.
struct LoopKeeper {
    private let file: PendingInputs
    private let diagnostics: Diagnostics
    private var heading: PendingInputs.Heading

    /// The events that have been reduced and are not known to be committed.
    private var survived: [PendingInputs.Entry] = []
    private var running: PendingInputs.Entry?

    /// Whether the file holds the heading and the survived events as they are now.
    private var isCurrent = false

    init(in store: Store, stream: String, since: Int) {
        file = PendingInputs(in: store)
        diagnostics = store.diagnostics
        heading = .init(stream: stream, since: since, after: since)
    }

    /// Notes an event that no reducer has to run.
    mutating func add(_ event: NewEvent, at time: Timestamp) {
        survived.append(.init(event, recorded: time))
        isCurrent = false
    }

    mutating func willReduce(_ event: NewEvent, at time: Timestamp) {
        let entry = PendingInputs.Entry(event, recorded: time)
        running = entry
        do {
            if !isCurrent || !file.regain() {
                try file.begin(heading)
                for earlier in survived { file.add(survived: earlier) }
            }
            try file.write(running: entry)
            isCurrent = true
        } catch {
            // A full disk must not stop the loop. This event goes without, and the next one tries again.
            isCurrent = false
            diagnostics.attempt("Keeping the events of \(heading.stream) aside in case of a crash") { throw error }
        }
    }

    mutating func didReduce() {
        guard let entry = running.take() else { return }
        survived.append(entry)
        if (try? file.writeSurvived()) == nil { isCurrent = false }
    }

    /// The oldest `count` events are in the log, which ends at `position`. They leave the file with the next event.
    mutating func didCommit(_ count: Int, through position: Int) {
        survived.removeFirst(count)
        heading.after = position
        isCurrent = false
    }
}
