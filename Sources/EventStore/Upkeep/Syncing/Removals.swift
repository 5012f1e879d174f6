/// The erases and forgettings that an outbox has yet to take in.
///
/// An erase reaches the events that were written before it, by the clocks. An input would say the text again if it ran, so an erase
/// of whole events takes all of such a cascade. Of what was written later, it reaches only the servers' answers, which were made from
/// states that still had the text. A forgetting reaches everything, as it does on one machine.
struct Removals {
    /// What tells of erases that were pruned before this replica heard of them.
    struct Pruned {
        let prologue: Prologue
        /// It has heard of all that began earlier. Nil if that is unknown.
        let heardUntil: Timestamp?
    }

    let intents: [Alteration]
    /// Nil if the replica can have missed none.
    var pruned: Pruned?

    var isEmpty: Bool { intents.isEmpty && pruned == nil }

    /// Nil if they take nothing from these events, which are whole cascades.
    func applied(to records: [RecordedEvent]) throws -> [NewEvent]? {
        guard !isEmpty else { return nil }
        var events = records.map(NewEvent.init(copying:))
        var isChanged = false
        for cascade in records.cascades {
            let missed = try [false, true].flatMap { try prunedErases(of: records[cascade], ofFields: $0) }
            for intent in intents + missed {
                for index in concerned(by: intent, at: cascade, of: records) {
                    guard let left = events[index].left(by: intent) else { continue }
                    events[index] = left
                    isChanged = true
                }
            }
        }
        return isChanged ? events : nil
    }

    /// Why these events cannot be stored, or nil if they can.
    func objection(to records: [RecordedEvent]) throws -> String? {
        let isReached = try records.cascades.contains { cascade in
            try prunedErases(of: records[cascade], ofFields: true).contains {
                !$0.precedes(records[cascade.lowerBound])
            }
        }
        return isReached
            ? "An erase of fields came after it and has been pruned, so nothing says which of its fields must go." : nil
    }

    /// Each takes whole events, since no tombstone says which fields an erase took.
    private func prunedErases(of cascade: ArraySlice<RecordedEvent>, ofFields: Bool) throws -> [Alteration] {
        guard let pruned, let written = cascade.first?.recorded else { return [] }
        return try cascade.flatMap { [.stream($0.stream)] + $0.tags.map(EraseTarget.tag) }.compactMap { target in
            guard let time = try PrunedErase(target, ofFields: ofFields)?.time(in: pruned.prologue),
                time >= min(written, pruned.heardUntil ?? time)
            else { return nil }
            return Alteration(from: 1, through: 0, epoch: .first, job: .erase(target), time: time)
        }
    }

    private func concerned(by intent: Alteration, at cascade: Range<Int>, of records: [RecordedEvent]) -> [Int] {
        switch intent.job {
        case .forget:
            return Array(cascade)
        case .erase(.stream), .erase(.tag):
            let matching = cascade.filter { intent.target?.query.matches(records[$0]) == true }
            let reached = matching.isEmpty || intent.blanks && !intent.takesCascades ? matching : Array(cascade)
            return intent.precedes(records[cascade.lowerBound])
                ? reached.filter { records[$0].role.isFromServer } : reached
        default:
            return []
        }
    }
}

extension Alteration {
    fileprivate func precedes(_ record: RecordedEvent) -> Bool { time.map { $0 < record.recorded } ?? false }
}

extension NewEvent {
    var erased: NewEvent {
        var event = self
        event.isErased = true
        event.data = .null
        event.metadata = [:]
        return event
    }

    /// Nil if the removal, which concerns it, has nothing to take.
    fileprivate func left(by intent: Alteration) -> NewEvent? {
        guard !isErased else { return nil }
        guard intent.blanks else { return erased }
        var event = self
        event.data = intent.blanking(data, as: "data", ofType: type)
        event.metadata = intent.blanking(metadata, as: "metadata", ofType: type)
        return event.data != data || event.metadata != metadata ? event : nil
    }
}

extension PackedEvents {
    /// - Parameter events: What is to stand in the places of `records`. Nil for the same.
    init(_ records: [RecordedEvent], as events: [NewEvent]? = nil) throws {
        let commit = Commit(count: records.count, recorded: records[0].recorded, seed: 0)
        self.init(
            Placement(
                batch: try EventBatch(events ?? records.map(NewEvent.init(copying:))), first: records[0].position,
                versions: records.map(\.version), commits: [commit]))
    }

    /// Their bytes were checked when they were read.
    var events: [RecordedEvent] {
        ((try? blocks()) ?? []).flatMap { block in (0..<block.count).map { RecordedEvent(block, row: $0) } }
    }
}
