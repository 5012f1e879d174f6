/// The erases and forgettings that an outbox has yet to take in.
///
/// An erase reaches the events that were written before it, by the clocks. An input would say the text again if it ran, so an erase
/// of whole events takes all of such a cascade. Of what was written later, it reaches only the servers' answers, which were made from
/// states that still had the text. A forgetting reaches everything, as it does on one machine.
struct Removals {
    let intents: [Alteration]
    /// Tells of erases that were pruned before this replica heard of them. Nil if there can be none.
    var prologue: Prologue?

    /// Nil if they take nothing from these events, which are whole cascades.
    func applied(to records: [RecordedEvent]) throws -> [NewEvent]? {
        let missed = try cascades(of: records, beforePrunedEraseOfFields: false).joined()
        guard !intents.isEmpty || !missed.isEmpty else { return nil }
        var events = records.map(NewEvent.init(copying:))
        var isChanged = false
        for index in missed where !events[index].isErased {
            events[index].isErased = true
            events[index].data = .null
            events[index].metadata = [:]
            isChanged = true
        }
        for intent in intents {
            for index in records.cascades.flatMap({ concerned(by: intent, at: $0, of: records) })
            where !events[index].isErased {
                let old = events[index]
                events[index].isErased = !intent.blanks
                events[index].data = intent.blanks ? intent.blanking(old.data, as: "data", ofType: old.type) : .null
                events[index].metadata =
                    intent.blanks ? intent.blanking(old.metadata, as: "metadata", ofType: old.type) : [:]
                isChanged =
                    isChanged || !intent.blanks || events[index].data != old.data
                    || events[index].metadata != old.metadata
            }
        }
        return isChanged ? events : nil
    }

    /// Why these events cannot be stored, or nil if they can.
    func objection(to records: [RecordedEvent]) throws -> String? {
        try cascades(of: records, beforePrunedEraseOfFields: true).isEmpty
            ? nil : "An erase of fields came after it and has been pruned, so nothing says which of its fields must go."
    }

    private func cascades(of records: [RecordedEvent], beforePrunedEraseOfFields ofFields: Bool) throws -> [Range<Int>]
    {
        guard let prologue else { return [] }
        func precedesErase(_ record: RecordedEvent) throws -> Bool {
            try ([.stream(record.stream)] + record.tags.map(EraseTarget.tag)).contains { target in
                try PrunedErase(target, ofFields: ofFields)?.time(in: prologue).map { record.recorded < $0 } == true
            }
        }
        return try records.cascades.filter { try records[$0].contains(where: precedesErase) }
    }

    private func concerned(by intent: Alteration, at cascade: Range<Int>, of records: [RecordedEvent]) -> [Int] {
        switch intent.job {
        case .forget:
            return Array(cascade)
        case .erase(.stream), .erase(.tag):
            let matching = cascade.filter { intent.target?.query.matches(records[$0]) == true }
            let reached = matching.isEmpty || intent.blanks && !intent.takesCascades ? matching : Array(cascade)
            guard let time = intent.time, records[cascade.lowerBound].recorded > time else { return reached }
            return reached.filter { records[$0].role.isFromServer }
        default:
            return []
        }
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
