import EventStore
import EventStoreSimulation
import EventStoreTestSupport
import Testing

/// Finding the end of the log when the note does not tell it.
struct RecoveryTests {
    enum Note: CaseIterable {
        case lost, empty, flipped, stale, ofAnEarlierSegment
    }

    private static let note = "/store/durable"

    /// Events 1 to 220, after a power cut that did this to the note.
    private func rig(with state: Note) throws -> Rig {
        let rig = try Rig.filled()
        let ofAnEarlierSegment = rig.bytes(Self.note)
        try rig.open().compact()
        try rig.open().add(201...205)
        let stale = rig.bytes(Self.note)
        try rig.open().add(206...210)
        try rig.open().add(211...220)
        rig.disk.cutPower()
        switch state {
        case .lost: rig.disk[Self.note] = nil
        case .empty: rig.disk[Self.note] = []
        case .flipped: rig.disk.flipBit(at: 64, of: Self.note)
        case .stale: rig.disk[Self.note] = stale
        case .ofAnEarlierSegment: rig.disk[Self.note] = ofAnEarlierSegment
        }
        return rig
    }

    @Test(arguments: 1...12, 1...2) func aStoreWhoseMakerDiedSurvivesAPowerCut(seed: Int, syncs: Int) throws {
        let rig = Rig(seed: seed)
        rig.before(.sync, of: "/store") { $0.process.kill() }
        #expect(throws: Death.self) { try rig.open() }
        var count = 0
        rig.disk.beforeCall = { [unowned disk = rig.disk] call in
            if call.kind == .sync { count += 1 }
            if call.kind == .sync && count == syncs { disk.cutPower() }
        }
        #expect(throws: Death.self) { try rig.open().add(1...1) }
        rig.disk.beforeCall = nil
        try rig.expectUsable(holding: [])
    }

    @Test func twoRebuildsAtOnceBothSucceed() throws {
        let rig = Rig()
        try rig.open().add(1...3000)
        var wasInterrupted = false
        rig.before(.rename, of: ".run") { _ in
            try rig.open().rebuild()
            wasInterrupted = true
        }
        try rig.open().rebuild()
        #expect(wasInterrupted)
        try rig.expectUsable(holding: 1...3000)
    }

    /// While a writer holds the lock, other readers stop at the note, so none may have seen more.
    @Test func aReaderThatCannotMoveTheNoteStopsAtIt() throws {
        let rig = Rig()
        try rig.open().add(1...1)
        try rig.killBeforeSync(of: 2...2)
        let reader = try rig.open()
        var hasFailedToOpen = false
        rig.disk.beforeCall = { call in
            let isFirstOpen = call.kind == .open && call.path.hasSuffix(".log") && !hasFailedToOpen
            if isFirstOpen { hasFailedToOpen = true }
            if isFirstOpen || call.kind == .write && call.path.hasSuffix("durable") { throw call.inputOutputError }
        }
        #expect(try reader.view().position == 1 && hasFailedToOpen)
        rig.disk.beforeCall = nil
        try rig.expectUsable(holding: 1...2)
    }

    @Test(arguments: Note.allCases) func noToolMissesCommitsPastTheNote(state: Note) throws {
        let original = try rig(with: state)
        let open = { try Rig(copying: original).open() }
        #expect(try open().verify().events == 220)
        #expect(try open().repair() == [])
        #expect(try open().backup(to: "/copy") == 220)
        #expect(try open().erase(.stream("s")).erased == 220)
        #expect(try open().add(221...221).position == 221)
        try original.open().compact()
        try original.open().rebuild()
        try original.expectUsable(holding: 1...220)
    }

    @Test(arguments: Note.allCases) func aLaterFrameVouchesWhereTheNoteDoesNot(state: Note) throws {
        let (rig, path) = (try rig(with: state), Rig.segment(201))
        rig.disk.flipBit(at: rig.frames(of: path)[1] + 80, of: path)
        let before = rig.bytes(path)
        #expect(failure { try rig.open().add(221...221) }?.damage?.positions == 206..<211)
        #expect(rig.bytes(path) == before)
        #expect(try rig.open().repair() == [206..<211])
        try rig.expectUsable(holding: Array(1...205) + Array(211...220))
    }

    @Test func aKilledWritersWholeCommitIsSyncedBeforeAnyoneSeesIt() throws {
        let rig = try Rig.filled()
        try rig.killBeforeSync(of: 201...260)
        #expect(try rig.open().numbers() == Array(1...260))
        rig.disk.cutPower()
        try rig.expectUsable(holding: 1...260)
    }

    @Test(arguments: [false, true]) func aReaderThatCannotSyncShowsNothingUnsynced(afterRestart: Bool) throws {
        let rig = try Rig.filled()
        if afterRestart { rig.disk.cutPower() }
        try rig.killBeforeSync(of: 201...260)
        #expect(try rig.failing(.sync) { try rig.open().numbers() } == Array(1...200))
    }

    @Test func aReaderWithoutWriteAccessShowsNothingUnsynced() throws {
        let rig = try Rig.filled()
        try rig.killBeforeSync(of: 201...260)
        rig.disk.beforeCall = { if $0.changesDisk && $0.kind != .sync { throw $0.notPermitted } }
        let seen = try rig.open().numbers()
        rig.disk.beforeCall = nil
        rig.disk.cutPower()
        try rig.expectUsable(holding: seen)
    }

    @Test func aReaderDoesNotWaitForTheFirstWriterAfterARestart() throws {
        let rig = try Rig.filled()
        rig.disk.cutPower()
        let writer = try rig.open()
        _ = try writer.append(EventBatch())
        var seen: [Int] = []
        rig.before(.sync, of: ".log") { _ in seen = try rig.open().numbers() }
        try writer.add(201...210)
        #expect(seen == Array(1...200))
    }

    @Test func aWriterThatMissedTheDamageLosesNothingToAnInterruptedRepair() throws {
        let rig = try Rig.filled()
        let writer = try rig.open()
        try writer.add(201...201)
        rig.disk.flipBit(at: 200, of: Rig.segment(151))
        rig.before(.open, of: Rig.segment(202)) { _ in rig.before(.create, of: "durable") { $0.process.kill() } }
        #expect(throws: Death.self) { try rig.open().repair() }
        _ = try writer.append(EventBatch([NewEvent(type: "t", stream: "other", data: ["n": 202])]))
        try rig.open().repair()
        try rig.expectUsable(holding: Array(1...150) + Array(161...202))
    }

    @Test func aHandleDoesNotWriteIntoAFolderThatHasTakenItsStoresPlace() throws {
        let rig = try Rig.filled()
        let (writer, idle, files) = (try rig.open(), try rig.open(), SimulatedProcess(on: rig.disk))
        try writer.backup(to: "/copy")
        try writer.add(201...210)
        try files.rename("/store", to: "/old")
        try files.rename("/copy", to: "/store")
        rig.disk.writeBack()
        #expect(failure { try writer.compact() }?.kind == .notAStore)
        #expect(failure { try idle.add(500...500) }?.kind == .notAStore)
        try rig.expectUsable(holding: 1...200)
    }

    @Test func aFollowerGoesOnAfterTheNoteIsDeletedAndItsSegmentRepaired() throws {
        let rig = try Rig.filled()
        let follower = try rig.open()
        _ = try follower.numbers()
        rig.disk[Self.note] = nil
        rig.disk.flipBit(at: 200, of: Rig.segment(151))
        try rig.open().repair()
        try rig.open().add(201...202)
        #expect(try follower.numbers(.all.after(200)) == [201, 202])
    }
}
