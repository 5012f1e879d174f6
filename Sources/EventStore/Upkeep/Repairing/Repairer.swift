/// Sets damaged bytes aside, and keeps every intact event at its position.
///
/// It cannot use the write gate, which throws on a damaged end of the log.
struct Repairer {
    let log: OpenLog
    let alterer: Alterer

    private var folder: Folder { log.folder }

    /// Returns the positions that are lost.
    func repair(progress: ProgressHandler) throws -> [Range<Int>] {
        try log.withWriter { writer in
            try Leftovers(in: folder, trustsMarks: false).remove()
            let expected = try ExpectedLog(folder, under: log.lock)
            let inspection = try Inspection(expected) { progress($0 / 2) }
            if let plan = expected.recovery, inspection.damage.isEmpty {
                try writer.carryOut(plan)
                try alterer.finishPending(with: writer)
                return []
            }
            // A cache fetches its damaged parts again, so it loses nothing.
            let isCache = inspection.isOfCache
            let latest = isCache ? try alterer.salvager.refetcher.completed(inspection.latest) : inspection.latest
            let lost = isCache ? [] : inspection.lostPositions
            let soundEnd = expected.recovery.flatMap {
                inspection.damagedSegments.last?.expected.first == $0.active.segment.first ? nil : $0
            }
            var epoch = inspection.latest.epoch.nextBeginning
            // A damaged end may have held whole alterations, which only a record of this boot is sure to count. An epoch
            // is then passed over, so that a copy of the log sees that it has missed something.
            if soundEnd == nil, expected.record?.bootID != folder.files.bootID { epoch = epoch.nextBeginning }
            let intent = Alteration(
                from: lost.first?.lowerBound ?? expected.position + 1, through: expected.position, epoch: epoch,
                job: .repair)
            try Cancellation.ignoring {
                if let plan = soundEnd {
                    try writer.carryOut(plan)
                    try alterer.begin(intent, adding: latest.features, with: writer)
                } else {
                    try begin(intent, pastDamagedEndOf: expected, header: latest, names: inspection.names)
                    try writer.carryOut(RecoveryPlan(folder, under: log.lock))
                }
            }
            try alterer.finish(with: writer) { progress(0.5 + $0 / 2) }
            return lost
        }
    }

    /// Nothing can be appended to a damaged end, so the intent arrives in a new segment past it.
    private func begin(
        _ intent: Alteration, pastDamagedEndOf expected: ExpectedLog, header latest: SegmentHeader, names: NameCatalog
    ) throws {
        var header = latest
        header.id = try alterer.salvager.standInHeader(first: header.first, like: header).id
        // The header's checksum must differ from that of any file that has had this name.
        header.generation = intent.epoch.number
        let replaced = try unlessMissing { try folder.open(Segment.name(first: header.first), for: .reading) }
        // The newest data key may have gone with the end of the log, and an earlier one may have leaked.
        let hasSlots = try replaced.map(SegmentStart.slots)?.isEmpty == false
        let draft = try alterer.salvager.salvage(
            replaced, .init(first: header.first, last: expected.position, store: expected.store), as: header,
            under: hasSlots ? nil : folder.keyring.nextKeys(in: intent.epoch))
        if !names.families.isEmpty { try draft.append(names.frame(before: header.first)) }
        try draft.append(alterer.frame(stating: intent))
        try retireLastSegment(of: expected)
        try draft.publish()
    }

    /// Does what a roll does before a next segment appears: makes all of the last one durable, and warns other handles,
    /// which have not met the damage and would go on appending to it.
    private func retireLastSegment(of expected: ExpectedLog) throws {
        let first = expected.firsts[expected.firsts.count - 1]
        if let file = try unlessMissing({ try folder.open(Segment.name(first: first), for: .writing) }) {
            let size = try file.status().size
            let synced = expected.record.flatMap { $0.segment == first ? $0.end.offset : nil }
            try file.rewriteAndSync(min(synced ?? 0, size)..<size)
        }
        guard var record = expected.record else { return try folder.removeDurably { $0 == DurableEnd.fileName } }
        record.isRolling = true
        try record.write(to: folder.open(DurableEnd.fileName, for: .writing))
    }
}
