import EventFormats
import EventStore

/// Sorts events by their `time`, and keeps equal ones in the order in which they came.
///
/// It sorts a part at a time in memory, puts each full part aside in a nameless file, and merges the parts at the end.
final class TimeSorter {
    private final class Part {
        var spool = Spool()
        var head: (record: Bytes, key: Int)?
    }

    private static let partBytes = 48 << 20

    private let sign: Int
    private let limit: Int
    private var text = ByteBuffer()
    private var entries: [(time: Int, line: Range<Int>)] = []
    private var parts: [Part] = []

    /// - Parameter limit: How many of the first events are wanted.
    init(isBackward: Bool, keeping limit: Int) {
        sign = isBackward ? -1 : 1
        self.limit = limit
    }

    func add(_ event: RecordedEvent, isPending: Bool) throws {
        let start = text.count
        EventLine.write(event, to: &text)
        if isPending { EventLine.markPending(in: &text) }
        entries.append((sign * Int(event.time.microseconds), start..<text.count))
        if text.count >= Self.partBytes { try putAside() }
    }

    /// Gives each event as `read` prints it.
    func forEachLine(_ take: (Bytes) throws -> Void) throws {
        guard !parts.isEmpty else {
            for entry in sortedEntries() { try take(text[entry.line]) }
            return
        }
        try putAside()
        var times = try parts.map { part in
            part.head = try part.spool.next()
            return part.head?.key ?? .max
        }
        for _ in 0..<limit {
            let least = times.indices.reduce(0) { times[$1] < times[$0] ? $1 : $0 }
            guard let line = parts[least].head?.record else { return }
            try take(line)
            parts[least].head = try parts[least].spool.next()
            times[least] = parts[least].head?.key ?? .max
        }
    }

    private func sortedEntries() -> ArraySlice<(time: Int, line: Range<Int>)> {
        entries.sort { $0.time < $1.time }
        return entries.prefix(limit)
    }

    private func putAside() throws {
        let part = Part()
        for entry in sortedEntries() { try part.spool.add(text[entry.line], key: entry.time) }
        try part.spool.spill()
        parts.append(part)
        text.truncate()
        entries.removeAll(keepingCapacity: true)
    }
}
