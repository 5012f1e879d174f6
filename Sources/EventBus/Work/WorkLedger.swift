import EventStore

/// The timers and effects of one bus that are pending, folded from its events beside the servers' states.
///
/// It holds keys, times and positions. The inputs and requests stay in the log, where an erase reaches them.
package struct WorkLedger: Sendable {
    package struct Entry: Sendable {
        package let id: WorkID
        package let queue: Queue

        /// The position of the event that asked for it.
        package let request: Int

        /// The position of the last event about it. Whoever acts on an entry checks that this has not moved.
        var revision: Int

        /// When it may be done. For an effect that nobody has tried yet, that is the earliest time there is.
        package var due: Timestamp
        var failures = 0
    }

    /// Work that waits in one line.
    package enum Queue: Hashable, Sendable {
        case timers
        case effects(type: String)
    }

    /// The tag of every event that concerns it.
    let tag: String

    private var entries: [WorkID: Entry] = [:]

    /// Each entry in the order of its time. An entry that ends or moves leaves its old place there, to be skipped.
    private var lines: [Queue: DueHeap] = [:]
    private var placeCount = 0

    package init(bus stream: String) { tag = WorkEvents.tag(ofBus: stream) }

    /// The work that is pending at the end of a view.
    init(bus stream: String, asOf view: LogView) throws {
        self.init(bus: stream)
        var scan = view.scan(.tags(tag))
        while let run = try scan.next() { try run.forEachEvent { try take($0) } }
    }

    package subscript(id: WorkID) -> Entry? { entries[id] }

    /// Every entry, in the order in which they are due.
    package var all: [Entry] { entries.values.sorted { ($0.due, $0.request) < ($1.due, $1.request) } }

    /// The first position that pending work still needs, so that pruning can stop short of it.
    package var oldestRequest: Int? { entries.values.lazy.map(\.request).min() }

    var queues: [Queue] { Array(lines.keys) }

    // MARK: Following the log

    package mutating func take(_ record: RecordedEvent) throws {
        defer { withExtendedLifetime(record) {} }
        let isOurs = tag.withBytes { tag in (0..<record.tagCount).contains { sameBytes(tag, record.tagBytes(at: $0)) } }
        guard isOurs, let id = WorkID(of: record) else { return }
        do {
            try take(record, about: id)
        } catch {
            throw EventStoreError(
                .undecodable, "The \(record.type) event at position \(record.position) is malformed: \(error)")
        }
    }

    private mutating func take(_ record: RecordedEvent, about id: WorkID) throws {
        let type = record.type
        let position = record.position
        if WorkEvents.isProgress(type) {
            guard var entry = entries[id], !record.isErased else { return }
            let progress = try record.data.decode(WorkEvents.Progress.self)
            entry.revision = position
            entry.due = progress.due
            entry.failures = progress.failures
            put(entry)
        } else if !record.role.isFromServer || record.isErased || type == WorkEvents.timerCancelled {
            // An input is the outcome. An erased request has nothing left to send, and still replaces an earlier one.
            entries[id] = nil
        } else if id.isTimer {
            let due = try record.data.decode(WorkEvents.Timer.self).due
            put(Entry(id: id, queue: .timers, request: position, revision: position, due: due))
        } else {
            let atOnce = Timestamp.range.lowerBound
            put(Entry(id: id, queue: .effects(type: type), request: position, revision: position, due: atOnce))
        }
    }

    private mutating func put(_ entry: Entry) {
        // Timers that are moved or cancelled long before their time would otherwise fill the lines with old places.
        if placeCount > 2 * entries.count + 64 {
            lines = [:]
            placeCount = 0
            for kept in entries.values { line(up: kept) }
        }
        entries[entry.id] = entry
        line(up: entry)
    }

    private mutating func line(up entry: Entry) {
        lines[entry.queue, default: DueHeap()].insert(.init(due: entry.due, revision: entry.revision, id: entry.id))
        placeCount += 1
    }

    // MARK: Finding what is due

    /// Up to `limit` entries of a queue that are due at `now`, earliest first, and the time of the first that is not.
    package mutating func due(
        in queue: Queue, at now: Timestamp, limit: Int, skipping isSkipped: (Entry) -> Bool = { _ in false }
    ) -> (entries: [Entry], next: Timestamp?) {
        guard var line = lines.removeValue(forKey: queue) else { return ([], nil) }
        var found = [Entry]()
        var passed = [DueHeap.Place]()
        var next = Timestamp?.none
        while found.count < limit, next == nil, let place = line.removeFirst() {
            guard let entry = entries[place.id], entry.revision == place.revision else {
                placeCount -= 1
                continue
            }
            passed.append(place)
            if isSkipped(entry) { continue }
            if entry.due <= now { found.append(entry) } else { next = entry.due }
        }
        for place in passed { line.insert(place) }
        if !line.isEmpty { lines[queue] = line }
        return (found, next)
    }

    // MARK: Snapshots

    /// Each entry is six 64-bit numbers, the last two being the lengths of the tag and the type that follow.
    func pack(into buffer: inout ByteBuffer) {
        for entry in entries.values {
            let type = if case .effects(let type) = entry.queue { type } else { "" }
            buffer.append(littleEndian: entry.due.microseconds)
            buffer.append(littleEndian: Int64(entry.request))
            buffer.append(littleEndian: Int64(entry.revision))
            buffer.append(littleEndian: Int64(entry.failures))
            buffer.append(littleEndian: Int64(entry.id.tagBytes.count))
            buffer.append(littleEndian: Int64(type.utf8.count))
            entry.id.tagBytes.withUnsafeBytes { buffer.append($0) }
            buffer.append(utf8: type)
        }
    }

    mutating func unpack(_ bytes: Bytes) throws {
        let malformed = EventStoreError(.undecodable, "The snapshot of the timers and effects is malformed.")
        var rest = bytes[...]
        func part(_ count: Int) throws -> Bytes {
            guard (0...rest.count).contains(count) else { throw malformed }
            defer { rest = rest.dropFirst(count) }
            return Bytes(rebasing: rest.prefix(count))
        }
        func number() throws -> Int64 { Int64(littleEndian: try part(8).loadUnaligned(as: Int64.self)) }
        func count() throws -> Int { Int(truncatingIfNeeded: try number()) }
        reset()
        while !rest.isEmpty {
            let due = Timestamp(microseconds: try number())
            let request = try count()
            let revision = try count()
            let failures = try count()
            let tagCount = try count()
            let typeCount = try count()
            guard let id = WorkID(tag: try part(tagCount)) else { throw malformed }
            let type = String(decoding: try part(typeCount), as: UTF8.self)
            let queue = id.isTimer ? Queue.timers : .effects(type: type)
            put(Entry(id: id, queue: queue, request: request, revision: revision, due: due, failures: failures))
        }
    }

    mutating func reset() {
        entries = [:]
        lines = [:]
        placeCount = 0
    }
}
