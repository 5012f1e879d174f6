import EventStore

/// The events for one commit, and what the reader noticed since the batch before.
///
/// Sendable because it has one owner at a time: the reader fills it, then hands it over for good.
package final class InputBatch: @unchecked Sendable {
    package init() {}

    package let events = EventBatch()
    /// The events that servers must answer, by index, in order, and where a file had them.
    package internal(set) var requests: [(index: Int, place: InputPlace?)] = []
    /// The inputs that were copied from another store with their cascades, by index, and their versions there.
    var copiedInputs: [(index: Int, version: Int)] = []
    /// How many events no server sent.
    @exclusivity(unchecked) var inputCount = 0
    /// Where the last event began.
    var end = InputPlace(file: "")
    var findings = Findings()
    /// The rows with ids, which the log may turn out to have already.
    @exclusivity(unchecked) var ids = IdentifiedRows()
    /// The times of the other rows.
    @exclusivity(unchecked) var times = TimeSpan()
    /// Each file's name, and the index of its first event here.
    var files: [(start: Int, name: String)] = []

    /// About how much memory it takes, with the cascades that its requests will set off.
    @inline(__always) var footprint: Int {
        events.byteCount + 56 * events.count + 64 * ids.rows.count + 1200 * requests.count
    }

    package func removeAll() {
        events.removeAll()
        requests.removeAll(keepingCapacity: true)
        copiedInputs.removeAll(keepingCapacity: true)
        files.removeAll(keepingCapacity: true)
        ids.removeAll()
        inputCount = 0
        times = TimeSpan()
    }

    /// Takes note of the event that was added last.
    @inline(__always)
    func noteRow(id: Bytes?, time: Timestamp?, line: Int) {
        if let id { ids.add(id, index: events.count - 1, time: time, line: line) } else { times.include(time) }
    }

    /// Where a file had an event with an id.
    func place(ofEvent index: Int) -> InputPlace? {
        files.last { $0.start <= index }.map {
            InputPlace(file: $0.name, line: ids.rows.first { $0.index == index }?.line)
        }
    }
}

/// What a reader noticed that its user may not expect.
struct Findings {
    var defaultTimes = 0
    var defaultStreams = 0
    /// Such as a skipped title.
    var notes: [String] = []
    /// Signs that the input was not read as its user meant.
    var warnings: [InputProblem] = []
}

/// The earliest and the latest of some times.
struct TimeSpan {
    private var earliest = Timestamp(microseconds: .max)
    private var latest = Timestamp(microseconds: .min)

    var range: ClosedRange<Timestamp>? { earliest <= latest ? earliest...latest : nil }

    @inline(__always)
    mutating func include(_ time: Timestamp?) {
        if let time {
            earliest = min(earliest, time)
            latest = max(latest, time)
        }
    }
}
