/// What has happened since a checkpoint, to someone who cares about the events of one query.
package enum News: Sendable {
    /// The first matching event after the checkpoint.
    case event(at: Int)
    /// The events from this position on may no longer be as they were seen, or new ones may have been pruned unseen.
    case alteration(from: Int)
}

extension LogView {
    /// Nil if whatever rests on the matching events up to the checkpoint is still up to date.
    package func news(matching query: Query, since checkpoint: Checkpoint) throws -> News? {
        switch try log.standing(of: checkpoint) {
        case .goesOn: break
        case .removed(let removals): return .alteration(from: removals.map(\.from).min() ?? 1)
        case .prunedPast: return .alteration(from: checkpoint.position + 1)
        case .anotherHistory, .unknown: return .alteration(from: 1)
        }
        var scan = scan(query.unordered.after(checkpoint.position).limit(1), payloads: false)
        return try scan.next()?.first.map { .event(at: $0.position) }
    }

    package func event(withID id: String, in stream: String) throws -> RecordedEvent? {
        var finder = EventFinder(self)
        return try id.withBytes { id in try stream.withBytes { try finder.event(withID: id, in: $0) } }
    }

    package func hasEvent(matching query: Query) throws -> Bool {
        var scan = scan(query.limit(1), payloads: false)
        return try scan.next() != nil
    }

    /// The stretches of positions that an erase, a retraction or a repair may have changed: from the first that it touched
    /// to the end of the log at the time. A forgetting is none of those, since its events still apply.
    package func alteredPositions() throws -> [ClosedRange<Int>] {
        try log.alterations().filter { !$0.changesNoEvent && $0.forgotten == nil && $0.from <= $0.through }.map {
            $0.from...$0.through
        }
    }

    /// Opens its files now, for a reader that will hand out events and so cannot start again.
    package func holdFiles() throws { try log.holdFiles() }

    /// Whether every event that was ever committed is still there, be it erased.
    package var hasEveryEvent: Bool {
        get throws { try firstPosition == 1 && log.alterations().allSatisfy { !$0.isRepair && $0.retracted == nil } }
    }
}
