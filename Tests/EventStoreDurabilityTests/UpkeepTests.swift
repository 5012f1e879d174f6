import EventStore
import EventStoreSimulation
import EventStoreTestSupport
import Testing

/// Erase, backup and repack, where they meet each other and crashes.
struct UpkeepTests {
    /// Events 1 to 200, and then 201 to 203 of the stream "private", in the active segment.
    private func rigWithSecrets(seed: Int = 1) throws -> Rig {
        let rig = try Rig.filled(seed: seed)
        try rig.open().add(201...203, stream: "private")
        return rig
    }

    private let erased = Array(1...200) + [0, 0, 0]

    @Test func eraseReachesSnapshotsDraftsAndSetAsideCopies() throws {
        let rig = try rigWithSecrets()
        _ = try rig.open().view().state(of: Memory())
        rig.disk[Rig.segment(151)] = rig.bytes(Rig.segment(151)) + Array(secret(202).utf8)
        rig.before(.rename, of: Rig.segment(151)) { $0.process.kill() }
        #expect(throws: Death.self) { try rig.open().compact() }
        #expect(rig.files().values.count { $0.firstRange(of: Array(secret(202).utf8)) != nil } == 4)

        #expect(try rig.open().erase(.stream("private")).erased == 3)
        rig.disk.cutPower()
        #expect(!rig.holds(secret(202)))
        #expect(try rig.open().add(202...202, stream: "private").duplicates == 1)
        try rig.expectUsable(holding: erased)
    }

    @Test func theNextWriterFinishesAnInterruptedErase() throws {
        let rig = try rigWithSecrets()
        rig.before(.rename, of: Rig.segment(151)) { _ in rig.disk.cutPower() }
        #expect(throws: Death.self) { try rig.open().erase(.stream("private")) }
        try rig.open().add(204...204)
        #expect(!rig.holds(secret(202)))
        try rig.expectUsable(holding: erased + [204])
    }

    @Test func anEraseWithoutRoomIsRefusedBeforeItBegins() throws {
        let rig = try rigWithSecrets()
        let before = rig.files()
        rig.disk.room = 3000
        let error = failure { try rig.open().erase(.stream("private")) }
        #expect(error?.kind == .io)
        #expect(error?.message.contains("kB of free room") == true)
        #expect(rig.files() == before)
        try rig.open().add(204...204)
        rig.disk.room = .max
        try rig.expectUsable(holding: 1...204)
    }

    @Test func aWriteThatAnUnfinishedEraseStopsSaysSo() throws {
        let rig = try rigWithSecrets()
        rig.before(.rename, of: Rig.segment(151)) { $0.process.kill() }
        #expect(throws: Death.self) { try rig.open().erase(.stream("private")) }
        rig.disk.room = 100
        #expect(try rig.open().summary().unfinished == "erase")
        #expect(failure { try rig.open().add(204...204) }?.message.hasPrefix("An interrupted erase") == true)
        rig.disk.room = .max
        try rig.open().add(204...204)
        try rig.expectUsable(holding: erased + [204])
    }

    @Test(arguments: [false, true]) func oneUndoneEraseIsFoundAmongMany(byTag: Bool) throws {
        let rig = Rig()
        let store = try rig.open()
        var events = (1...40).map { NewEvent.numbered($0, stream: "user-\($0 % 20)") }
        for index in events.indices { events[index].tags = ["all", events[index].stream] }
        _ = try store.append(EventBatch(events))
        func erase(_ user: Int) throws { try store.erase(byTag ? .tag("user-\(user)") : .stream("user-\(user)")) }
        for user in 0..<18 { try erase(user) }
        try store.add(41...41, stream: "user-3")
        #expect(try store.verify().isIntact)
        let old = rig.bytes(Rig.segment(1))
        try erase(18)
        rig.disk[Rig.segment(1)] = old
        #expect(try rig.open().verify().damage.map { "/store/\($0.file)" } == [Rig.segment(1)])
        try rig.open().repair()
        #expect(try rig.open().numbers().filter { $0 > 0 } == [19, 39, 41])
    }

    @Test func verifyNamesADamagedCursor() throws {
        let rig = try Rig.filled()
        for name in ["auditor", "mailer"] { try rig.open().save(Cursor(position: 120, filter: ""), named: name) }
        let path = rig.disk.paths(under: "/store/cursors")[1]
        rig.disk["/store/cursors/.DS_Store"] = [1]
        #expect(try rig.open().verify().damagedCursors == [])
        rig.disk.flipBit(at: 30, of: path)
        #expect(try rig.open().verify().damagedCursors.map { "/store/\($0)" } == [path])
    }

    @Test func aFolderOfClutterIsEmpty() throws {
        let rig = Rig()
        for folder in ["/store", "/copy"] {
            try SimulatedProcess(on: rig.disk).makeDirectory(folder)
            for name in [".DS_Store", "._durable", "Thumbs.db", ".gitkeep"] { rig.disk["\(folder)/\(name)"] = [1] }
        }
        try rig.open().add(1...3)
        #expect(try rig.open().backup(to: "/copy") == 3)
    }

    @Test func loadingEventsAgainInOrderHardlyReadsTheIndex() throws {
        let rig = Rig()
        try rig.open().add(1...12_000)
        try rig.open().rebuild()
        var reads = 0
        rig.disk.beforeCall = { if $0.kind == .read && $0.path.hasSuffix(".run") { reads += 1 } }
        #expect(try rig.open().add(1...12_000).duplicates == 12_000)
        let inOrder = reads
        #expect(try rig.open().append(EventBatch((1...12_000).reversed().map { .numbered($0) })).duplicates == 12_000)
        #expect(inOrder < reads - inOrder)
    }

    @Test(arguments: 1...10) func aFailedCommitDoesNotComeBackAfterItsStreamIsErased(seed: Int) throws {
        let rig = try Rig.filled(seed: seed)
        let store = try rig.open()
        _ = try store.append(EventBatch())
        rig.before(.sync, of: ".log") { call in
            rig.disk.writeBack()
            rig.before(.sync, of: ".log") { $0.process.kill() }
            throw call.inputOutputError
        }
        #expect(failure { try store.add(201...203, stream: "private") }?.kind == .io)
        #expect(try rig.open().erase(.stream("private")).erased == 0)
        rig.disk.cutPower()
        #expect(!rig.holds(secret(202)))
    }

    @Test func aSegmentFromBeforeAnEraseIsDamageAndRepairErasesItAgain() throws {
        let (rig, path) = (try rigWithSecrets(), Rig.segment(151))
        try rig.open().compact()
        let old = rig.bytes(path)
        try rig.open().erase(.stream("private"))
        rig.disk[path] = old
        #expect(try rig.open().verify().damage.map { "/store/\($0.file)" } == [path])
        #expect(failure { try rig.open().backup(to: "/copy") }?.kind == .damaged)
        _ = failure { try rig.open().compact() }
        _ = failure { try rig.open().rebuild() }
        #expect(try rig.open().repair() == [])
        #expect(!rig.holds(secret(202)))
        try rig.expectUsable(holding: erased)
    }

    @Test func aRepackThatAnEraseOvertakesIsDropped() throws {
        let rig = try rigWithSecrets()
        let (compactor, eraser) = (try rig.open(), try rig.open())
        rig.disk.beforeCall = { [unowned disk = rig.disk] call in
            guard call.kind == .sync, call.path.hasPrefix(Rig.segment(151) + ".") else { return }
            disk.beforeCall = nil
            try eraser.erase(.stream("private"))
        }
        try compactor.compact()
        #expect(!rig.holds(secret(202)))
        try rig.expectUsable(holding: erased)
    }

    @Test func aSnapshotThatAnEraseOvertakesIsDropped() throws {
        let rig = try rigWithSecrets()
        let store = try rig.open()
        var projector = Projector(ProjectionFold(Memory()))
        try projector.catchUp(to: store.view())
        rig.before(.lock) { _ in try rig.open().erase(.stream("private")) }
        projector.saveIfDue(in: store)
        #expect(try rig.open().numbers() == erased)
        #expect(!rig.holds(secret(202)))
    }

    @Test func aBackupThatAnEraseOvertakesStartsOver() throws {
        let rig = try rigWithSecrets()
        rig.before(.sync, of: ".tmp") { _ in try rig.open().erase(.stream("private")) }
        try rig.open().backup(to: "/copy")
        #expect(!rig.holds(secret(202), under: "/copy"))
        #expect(try rig.open("/copy").numbers() == erased)
    }

    @Test func aBackupKeepsCursorsAndANewerCursorSkipsNothingInIt() throws {
        let rig = try Rig.filled()
        let store = try rig.open()
        try store.save(Cursor(position: 120, filter: ""), named: "mailer")
        try store.backup(to: "/copy")
        rig.disk.cutPower()
        #expect(try rig.open("/copy").cursor(named: "mailer")?.position == 120)

        try rig.open().add(201...210)
        try rig.open().save(Cursor(position: 205, filter: ""), named: "mailer")
        try rig.open("/copy").add(301...310)
        let newer = rig.bytes(rig.disk.paths(under: "/store/cursors")[0])
        rig.disk[rig.disk.paths(under: "/copy/cursors")[0]] = newer
        #expect(try rig.open("/copy").cursor(named: "mailer")?.position == 0)
    }

    @Test func aBackupThatFailedCanBeTriedAgainInTheSameFolder() throws {
        let rig = try Rig.filled()
        try rig.open().save(Cursor(position: 120, filter: ""), named: "mailer")
        rig.disk.room = 1000
        #expect(failure { try rig.open().backup(to: "/copy") }?.kind == .io)
        rig.disk.room = .max
        #expect(try rig.open().backup(to: "/copy") == 200)
        #expect(failure { try rig.open().backup(to: "/copy") }?.kind == .invalidInput)
    }

    @Test func aBackupDoesNotTakeAnUnfinishedRollForDamage() throws {
        let rig = try Rig.filled()
        rig.before(.truncate) { _ in rig.disk.cutPower() }
        #expect(throws: Death.self) { try rig.open().compact() }
        #expect(rig.failing(.truncate) { failure { try rig.open().backup(to: "/copy") } }?.kind == .io)
        #expect(try rig.open().backup(to: "/copy") == 200)
    }

    @Test func aViewReadsOnAcrossARepack() throws {
        let rig = try Rig.filled()
        let (store, before) = (try rig.open(), rig.frames(of: Rig.segment(151)).count)
        let view = try store.view()
        let ids = try view.events(.all).map(\.id)
        try rig.open().compact()
        #expect(rig.frames(of: Rig.segment(151)).count < before)
        #expect(try view.events(.all).map(\.id) == ids)
        #expect(try store.view().events(.all).map(\.id) == ids)
    }

    @Test func sealedSegmentsOfSmallCommitsAreRepackedUnasked() throws {
        var rig = Rig()
        rig.segmentBytes = 4000
        let store = try rig.open()
        for number in 1...40 { try store.add(number...number) }
        #expect(rig.frames(of: Rig.segment(1)).count == 2)
        try rig.expectUsable(holding: 1...40)
    }
}
