/// Checks and repairs a replica's outbox. Its commits are nowhere else, so a repair keeps every one that it can read.
struct OutboxMender {
    let store: OpenLog
    let outbox: OutboxFiles

    private var folder: Folder { store.folder }

    func verify(after confirmed: Verification) throws -> Verification {
        let (events, damage) = try store.lock.holding(inspect)
        return Verification(
            events: confirmed.events + events, damage: confirmed.damage + damage,
            damagedCursors: confirmed.damagedCursors)
    }

    /// The caller holds the lock.
    private func inspect() throws -> (events: Int, damage: [Damage]) {
        var found = (events: 0, damage: [Damage]())
        do {
            let state = try outbox.state()
            if let log = state.log {
                let inspection = try Inspection(ExpectedLog(log.folder, under: store.lock)) { _ in }
                found = (
                    inspection.eventCount,
                    inspection.damage.map { damage in
                        Damage(
                            file: OutboxRecord.prefix(log.number) + damage.file, from: damage.positions.lowerBound,
                            through: damage.positions.upperBound - 1, damage.cause)
                    }
                )
            }
            try outbox.fileOfRulings(in: state.record)?.forEachFrame(through: 0) { _ in }
        } catch let error as EventStoreError {
            guard let damage = error.damage else { throw error }
            found.damage.append(damage)
        }
        return found
    }

    /// Returns the waiting positions that are lost.
    ///
    /// Damage may have taken a commit's conditions, or events that later commits rest on. So every commit that is left of a damaged
    /// outbox is refused, and stays listed for its owner to look at.
    func repair(through gate: WriteGate, _ context: ViewContext) throws -> [Range<Int>] {
        try gate.withWriter { writer in
            guard case let damage = try inspect().damage, !damage.isEmpty else { return [] }
            let view = gate.view(under: writer, context)
            var record = (try? outbox.state().record) ?? OutboxRecord()
            let names = try folder.list().filter { OutboxRecord.number(in: $0) != nil && !Folder.isTemporary($0) }
            record.lastNumber = names.compactMap(OutboxRecord.number).reduce(record.lastNumber, max)

            let hasSoundLog = record.log > 0 && !damage.contains { OutboxRecord.number(in: $0.file) == record.log }
            var rulings: [Ruling] = []
            for name in names where name.hasSuffix(OutboxFiles.rulingsName) || name.hasSuffix(".log") && !hasSoundLog {
                let file = try folder.open(name, for: .reading)
                try folder.setAside(0..<file.status().size, of: file, named: name)
                rulings += try salvage(file, named: name, of: view.storeID)
            }
            if !hasSoundLog { record.log = 0 }
            try outbox.draft(rulings, of: view.storeID, in: &record)
            try outbox.replace(with: record)
            return damage.filter { !hasSoundLog && $0.file.hasSuffix(".log") }.map(\.positions).filter { !$0.isEmpty }
        }
    }

    private func salvage(_ file: any File, named name: String, of storeID: LogID) throws -> [Ruling] {
        var rulings: [Ruling] = []
        let first = Segment.first(named: String(name.suffix(Segment.name(first: 1).count))) ?? 1
        let expected = SegmentInspection.Expectation(first: first, last: Limits.position, store: storeID)
        _ = try SegmentInspection(file, expected, with: folder.keyring) { frame, _ in
            if let ruling = try? Ruling(frame) { rulings.append(ruling) }
            guard frame.header.kind == .events, let block = try? Block(whole: frame) else { return }
            let events = (0..<block.count).map { RecordedEvent(block, row: $0) }
            rulings.append(
                Ruling(
                    commit: CommitID(seed: block.commit(at: 0).seed, positions: block.first..<block.last + 1),
                    id: events[0].id,
                    reason: "The outbox was damaged, so what it rested on is unknown.", before: try PackedEvents(events)
                ))
        }
        return rulings
    }
}
