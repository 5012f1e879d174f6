import EventStore
import EventStoreSimulation
import EventStoreTestSupport
import Testing

/// Backups that are interrupted, and backups that are brought up to date.
struct BackupTests {
    /// A store with a cursor, and its backup in `/copy`.
    private func backedUp(seed: Int = 1) throws -> Rig {
        let rig = try Rig.filled(seed: seed)
        try rig.open().add(201...203, stream: "private")
        try rig.open().save(Cursor(position: 120, filter: ""), named: "mailer")
        try rig.open().backup(to: "/copy")
        rig.disk.writeBack()
        return rig
    }

    @discardableResult private func update(_ rig: Rig) throws -> BackupUpdate {
        try rig.open().backup(to: "/copy", mayUpdate: true)
    }

    private func expectRefusal(_ rig: Rig, saying reason: String, sourceLocation: SourceLocation = #_sourceLocation) {
        let (before, error) = (rig.files(under: "/copy"), failure { try update(rig) })
        #expect(error?.kind == .invalidInput, sourceLocation: sourceLocation)
        #expect(error?.message.contains(reason) == true, sourceLocation: sourceLocation)
        #expect(rig.files(under: "/copy") == before, sourceLocation: sourceLocation)
    }

    @Test(arguments: [false, true]) func aLogThatPrunesAllTheTimeCannotStarveABackup(isUpdate: Bool) throws {
        let rig = try Rig.filled()
        if isUpdate { try rig.open().backup(to: "/copy") }
        var (cut, end, readsUnderLock) = (0, 200, 0)
        func commitAndPrune(_ call: Call) throws {
            let isLocked = rig.disk.isLocked("/store")
            if isLocked, call.kind == .open, call.path.hasPrefix(Rig.segment(101, in: "/copy")) { readsUnderLock += 1 }
            guard !isLocked, call.kind == .rename, call.path.hasPrefix("/copy/durable.new") else { return }
            rig.disk.beforeCall = nil
            defer { rig.disk.beforeCall = commitAndPrune }
            (cut, end) = (cut + 20, end + 1)
            try rig.open().add(end...end)
            try rig.open().prune(PruneRequest(.through(cut), keeping: [KeptState(Memory())]))
        }
        rig.disk.beforeCall = commitAndPrune
        #expect(try update(rig).position == 203)
        rig.disk.beforeCall = nil
        #expect(readsUnderLock == 0)
        let copy = try rig.open("/copy")
        #expect(try copy.verify().isIntact && copy.numbers() == Array(61...203))
        #expect(try copy.view().state(of: Memory()).secrets == (1...203).map(secret))
    }

    @Test func anInterruptedBackupGoesOnFromWhatItHasCopied() throws {
        let rig = try Rig.filled()
        rig.before(.rename, of: Rig.segment(151, in: "/copy") + ".new.tmp") { $0.process.kill() }
        #expect(throws: Death.self) { try rig.open().backup(to: "/copy") }
        #expect(failure { try rig.open("/copy") }?.kind == .notAStore)

        let done = try rig.open().backup(to: "/copy", mayUpdate: false)
        #expect(done.copiedBytes == rig.bytes(Rig.segment(151, in: "/copy")).count)
        #expect(
            rig.disk.paths(under: "/copy") == [1, 51, 101, 151].map { Rig.segment($0, in: "/copy") } + ["/copy/durable"]
        )
        #expect(try rig.open("/copy").numbers() == Array(1...200))
    }

    @Test func anUpdateCopiesOnlyWhatChanged() throws {
        let rig = try backedUp()
        #expect(try update(rig).copiedBytes == 0)
        try rig.open().add(204...210)
        let done = try update(rig)
        #expect(done.position == 210)
        #expect(done.copiedBytes == rig.bytes(Rig.segment(151, in: "/copy")).count)
        #expect(try rig.open("/copy").numbers() == Array(1...210))
    }

    @Test func anUpdateTakesAnEraseIntoEveryFileOfTheBackup() throws {
        let rig = try backedUp()
        _ = try rig.open("/copy").view().state(of: Memory())
        try rig.open().erase(.stream("private"))
        try update(rig)
        rig.disk.cutPower()
        #expect(!rig.holds(secret(202), under: "/copy"))
        #expect(try rig.open("/copy").numbers() == Array(1...200) + [0, 0, 0])
    }

    @Test func anUpdateFollowsTheCursors() throws {
        let rig = try backedUp()
        rig.disk[rig.disk.paths(under: "/store/cursors")[0]] = nil
        try rig.open().save(Cursor(position: 7, filter: ""), named: "auditor")
        try update(rig)
        #expect(try rig.open("/copy").cursor(named: "mailer") == nil)
        #expect(try rig.open("/copy").cursor(named: "auditor")?.position == 7)
    }

    @Test(arguments: [1, 151]) func anUpdateMendsABackupThatHasRotted(segment: Int) throws {
        let rig = try backedUp()
        rig.disk.flipBit(at: 300, of: Rig.segment(segment, in: "/copy"))
        rig.disk[Rig.segment(51, in: "/copy")] = nil
        try update(rig)
        #expect(try rig.open("/copy").verify().isIntact)
        #expect(try rig.open("/copy").numbers() == Array(1...203))
    }

    @Test func aPowerCutAtAnyCallLeavesTheOldBackupOrTheNew() throws {
        let start = try backedUp()
        try start.open().erase(.stream("private"))
        try start.open().add(204...210)
        start.disk[start.disk.paths(under: "/store/cursors")[0]] = nil
        start.disk.writeBack()
        let (old, new) = (Array(1...203), Array(1...200) + [0, 0, 0] + Array(204...210))
        var seen: Set<[Int]> = []
        try start.cuttingPowerEverywhere {
            try update($0)
        } check: { rig, _ in
            let restored = try Rig(copying: rig).open("/copy")
            let numbers = try restored.numbers()
            seen.insert(numbers)
            #expect(try restored.verify().isIntact)
            #expect(try (restored.cursor(named: "mailer") != nil) == (numbers == old))
            try update(rig)
            #expect(try rig.open("/copy").numbers() == new)
            #expect(!rig.holds(secret(202), under: "/copy"))
        }
        #expect(seen == [old, new])
    }

    @Test func aReaderThatCannotFinishAnInterruptedUpdateIsToldHowTo() throws {
        let rig = try backedUp()
        try rig.open().add(204...210)
        rig.before(.rename, of: Rig.segment(151, in: "/copy")) { $0.process.kill() }
        #expect(throws: Death.self) { try update(rig) }
        var options = Store.Options()
        (options.files, options.isReadOnly) = (SimulatedProcess(on: rig.disk), true)
        #expect(failure { try Store.open(at: "/copy", options: options) }?.message.contains("right to write") == true)
        #expect(try rig.open().backup(to: "/copy") == 210)
    }

    @Test func aBackupOfAnotherStoreIsNotUpdated() throws {
        let rig = try Rig.filled()
        try rig.open("/copy").add(1...3)
        expectRefusal(rig, saying: "another store")
    }

    @Test func aBackupThatWasWrittenToIsNotUpdated() throws {
        let rig = try backedUp()
        try rig.open("/copy").add(301...302)
        expectRefusal(rig, saying: "reaches position 205")
        try rig.open().add(204...210)
        expectRefusal(rig, saying: "other events")
    }

    @Test func anArchiveIsNotUpdated() throws {
        let rig = try Rig.filled()
        var request = PruneRequest(.through(50), keeping: [])
        request.archive = "/copy"
        try rig.open().prune(request)
        expectRefusal(rig, saying: "archive")
    }

    @Test func aCopyOfAnArchiveFollowsOnlyThatArchive() throws {
        let rig = try Rig.filled()
        var request = PruneRequest(.through(50), keeping: [])
        request.archive = "/archive"
        try rig.open().prune(request)
        try rig.open("/archive").backup(to: "/copy")
        expectRefusal(rig, saying: "archive")
        request.limit = .through(70)
        try rig.open().prune(request)
        #expect(try rig.open("/archive").backup(to: "/copy", mayUpdate: true).position == 70)
        #expect(try rig.open("/copy").numbers() == Array(1...70))
    }

    @Test func aBackupCannotServeAsAnArchive() throws {
        let rig = try backedUp()
        var request = PruneRequest(.through(50), keeping: [])
        request.archive = "/copy"
        #expect(failure { try rig.open().prune(request) }?.message.contains("is a backup") == true)
        #expect(try rig.open().numbers() == Array(1...203))
        #expect(try update(rig).position == 203)
    }

    @Test func anUpdateDoesNotUndoAnErase() throws {
        let rig = try backedUp()
        try rig.open("/copy").erase(.stream("private"))
        expectRefusal(rig, saying: "has had an erase")
    }

    @Test func aBackupKeepsWhatTheStoreHasLostToDamage() throws {
        let rig = try backedUp()
        rig.disk.flipBit(at: 300, of: Rig.segment(51))
        #expect(failure { try update(rig) }?.kind == .damaged)
        try rig.open().repair()
        expectRefusal(rig, saying: "from position 51")
        #expect(try rig.open("/copy").numbers() == Array(1...203))
    }

    @Test func neitherOtherFilesNorTheStoreItselfAreUpdated() throws {
        let rig = try Rig.filled()
        try SimulatedProcess(on: rig.disk).makeDirectory("/copy")
        rig.disk["/copy/thesis.tmp"] = [1]
        expectRefusal(rig, saying: "no backup")
        #expect(failure { try rig.open().backup(to: "/store/", mayUpdate: true) }?.message.contains("itself") == true)
    }
}
