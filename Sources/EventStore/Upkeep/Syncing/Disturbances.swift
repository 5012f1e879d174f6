/// All that has come to stand before some waiting commits and that their writers did not see. A condition still holds unless one of
/// these matches it.
struct Disturbances {
    /// The confirmed positions that hold the replica's own events, just as its later commits saw them.
    var own = RangeSet<Int>()

    private let base: Int
    private let removals: [Alteration]
    /// The names of its own events that have been refused or changed, in both forms. Only the last batch grows.
    private var changed: [EventBatch] = []
    /// How many of the batches before the last each query is known not to match.
    private var passed: [Query: Int] = [:]
    private var taken: [ClosedRange<Int>]?

    init(after base: Int, removals: [Alteration]) {
        self.base = base
        self.removals = removals
    }

    /// Whatever is added from now on is not shared with earlier copies of this value.
    mutating func beginBatch() {
        if changed.last?.count != 0 { changed.append(EventBatch()) } else { changed[changed.count - 1] = EventBatch() }
    }

    func add(changed events: some Sequence<RecordedEvent>) throws {
        for event in events {
            try changed.last?.append(
                NewEvent(type: event.type, stream: event.stream, time: event.time, tags: event.tags))
        }
    }

    /// Why the ground no longer holds, or nil if it does.
    mutating func objection(to ground: Ground, in transaction: Transaction) throws -> String? {
        let view = transaction.view.confirmed
        if ground.kind == .exists {
            let stream = String(decoding: ground.query.streams[0], as: UTF8.self)
            return try transaction.version(of: stream) > 0
                ? nil : "The stream \(stream.debugDescription) no longer has any event."
        }
        let query = try transaction.view.includingRenames(ground.query)
        for range in RangeSet(base + 1..<view.position + 1).subtracting(own).ranges {
            if let event = try view.first(query, at: range) {
                return
                    "Its condition no longer holds: another machine's \(Self.describe(event.type, event.stream)) came first, "
                    + "at position \(event.position)."
            }
            if try view.mayHavePruned(query.after(range.lowerBound - 1).through(range.upperBound - 1)) {
                return "Its condition cannot be checked, since events that came first have been pruned."
            }
        }
        if let event = try firstChanged(matching: query) {
            return
                "It rests on this replica's \(Self.describe(event.type, event.stream)), which has been refused or changed."
        }
        guard ground.kind == .noChanges, try isReachedByRemoval(query, in: view) else { return nil }
        return "It rests on events that have been erased, forgotten or retracted since."
    }

    private static func describe(_ type: String, _ stream: String) -> String {
        "\(type.debugDescription) event in the stream \(stream.debugDescription)"
    }

    private mutating func firstChanged(matching query: Query) throws -> NewEvent? {
        for batch in changed.dropFirst(passed[query] ?? 0) {
            for (index, row) in batch.rows.enumerated() where query.mayMatch(row, of: batch) {
                if query.matches(try RecordedEvent(batch[index])) { return batch[index] }
            }
        }
        if changed.count > 1 { passed[query] = changed.count - 1 }
        return nil
    }

    private mutating func isReachedByRemoval(_ query: Query, in view: LogView) throws -> Bool {
        let earlier = removals.filter { $0.from <= base }
        guard !earlier.isEmpty else { return false }
        // Nothing shows what a retraction took, or what a removal did to a base state.
        let first = try view.firstPosition
        if earlier.contains(where: { $0.retracted != nil }) { return true }
        if try earlier.contains(where: { $0.from < first }) && view.mayHavePruned(query) { return true }
        taken = try taken ?? view.positions(takenBy: earlier, through: base)
        return try taken?.contains { try view.first(query, at: Range($0)) != nil } == true
    }
}

extension LogView {
    fileprivate func first(_ query: Query, at positions: Range<Int>) throws -> RecordedEvent? {
        var scan = scan(
            query.after(positions.lowerBound - 1).through(positions.upperBound - 1).limit(1), payloads: false)
        return try scan.next()?.first
    }
}
