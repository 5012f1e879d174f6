import EventStore

extension Simulation {
    func verify(_ store: Store, as program: Program) throws {
        let damage = try program.surviving(store.verify()).damage
        try require(damage.isEmpty || isDamaged(for: program), "verify finds \(damage)")
    }

    func repair(_ store: Store, as program: Program) throws {
        let lost = try program.surviving(store.repair())
        for position in lost.joined() {
            try require(
                position <= model.readThrough && model.event(at: position).lost != .no,
                "repair lost position \(position), which was intact")
        }
        guard isDamaged(for: program) else { return }
        if isShared { tally.count(.cacheRepair) } else if !lost.isEmpty { tally.count(.repair) }
        hasRepaired = true
    }

    func backUp(_ store: Store, as program: Program) throws {
        if dice.oneIn(2), let path = program.lastBackup { return try updateBackup(at: path, store, as: program) }
        let (path, begun, failuresBefore) = ("/backup-\(dice.letters(8))", model.now, program.failureCount)
        var end: Int?
        defer { backupsToCheck.append((path, owed(begun, to: program, whoseFailuresWere: failuresBefore), end)) }
        end = try program.surviving(store.backup(to: path))
        program.lastBackup = path
    }

    /// An update that is cut short is not checked, but the next one must take it up.
    private func updateBackup(at path: String, _ store: Store, as program: Program) throws {
        let (begun, failuresBefore) = (model.now, program.failureCount)
        backupsToCheck.removeAll { $0.path == path }
        do {
            let end = try program.surviving(store.backup(to: path, mayUpdate: true)).position
            backupsToCheck.append((path, owed(begun, to: program, whoseFailuresWere: failuresBefore), end))
        } catch let error as EventStoreError where error.kind == .invalidInput && !error.isAboutKey {
            // After damage, or to a reader that could not recover, the backup may hold more than the store.
            let hasCause = tally.counts["harmed segments"] != nil || program.failureCount > failuresBefore
            try require(hasCause, "an update was refused: \(error)")
        }
    }
}
