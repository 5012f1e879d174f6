import EventStoreSimulation
import EventStoreTestSupport
import Testing

@testable import EventStore

/// Pruning and retracting, under power cuts, damage and full disks.
struct PruningTests {
    private static func request(through last: Int) -> PruneRequest {
        PruneRequest(.through(last), keeping: [KeptState(Memory())])
    }

    private static func remembers(_ numbers: some Sequence<Int>, _ store: Store) throws -> Bool {
        try store.view().state(of: Memory()).secrets == numbers.map(secret)
    }

    @Test(arguments: [3, 50, 175, 200]) func aPowerCutAtAnyCallPrunesAllOrNothing(last: Int) throws {
        try Rig.filled().cuttingPowerEverywhere {
            try $0.open().prune(Self.request(through: last))
        } check: { rig, isDone in
            let store = try rig.open()
            let first = try store.view().firstPosition
            #expect(first == last + 1 || first == 1 && !isDone)
            #expect(try store.verify().damage == [])
            #expect(try Self.remembers(1...200, store))
            #expect(try store.view().version(of: "s") == 200)
            try rig.expectUsable(holding: first..<201)
            #expect((rig.disk[Rig.segment(51)] == nil) == (first > 51))
        }
    }

    @Test(arguments: [1...3, 45...155, 193...200]) func aPowerCutAtAnyCallRetractsAllOrNothing(range: ClosedRange<Int>)
        throws
    {
        try Rig.filled().cuttingPowerEverywhere {
            try $0.open().retract(range)
        } check: { rig, isDone in
            let seen = try rig.open().numbers()
            #expect(try rig.open().numbers(.stream("s").backward()) == seen.reversed())
            // The next writer finishes what was begun.
            let receipt = try rig.open().add(201...201)
            let numbers = try rig.open().numbers()
            let isGone = numbers.count < 201
            #expect(isGone || !isDone)
            #expect(seen == numbers.dropLast())
            #expect(receipt.version == 201 && receipt.position == 201)
            #expect(range.contains { rig.holds(secret($0)) } != isGone)
            try rig.expectUsable(holding: (1...201).filter { !isGone || !range.contains($0) })
        }
    }

    @Test func baseStatesOutliveEveryKindOfUpkeep() throws {
        let rig = try Rig.filled()
        let store = try rig.open()
        try store.prune(Self.request(through: 15))
        try store.add(201...210, stream: "other")
        try store.prune(Self.request(through: 65))
        try store.retract(70...79)
        try store.erase(.stream("other"))
        try store.compact()
        try store.rebuild()
        #expect(try store.repair() == [])
        try store.backup(to: "/backup")
        for store in [store, try rig.open(), try rig.open("/backup")] {
            #expect(try Self.remembers(Array(1...69) + Array(80...200), store))
            #expect(try store.verify().isIntact && store.summary().events == 135 && store.summary().streams == 2)
        }
    }

    @Test func aDamagedBaseStateIsFoundAndNeverUsed() throws {
        let rig = try Rig.filled()
        try rig.open().prune(Self.request(through: 50))
        rig.disk.flipBit(0, at: rig.frames(of: Rig.segment(1))[1] + 200, of: Rig.segment(1))
        #expect(try !rig.open().verify().isIntact)
        #expect(failure { try rig.open().view().state(of: Memory()) }?.kind == .damaged)
        #expect(try rig.open().repair() == [])
        #expect(failure { try rig.open().view().state(of: Memory()) }?.kind == .pruned)
        try rig.expectUsable(holding: 51...200)
    }

    @Test func aScanThatPruningOvertakesFails() throws {
        let rig = try Rig.filled()
        let view = try rig.open().view()
        try rig.open().prune(Self.request(through: 120))
        #expect(failure { try view.events(.all) }?.kind == .pruned)
    }

    @Test(arguments: ["compact", "rebuild", "verify", "backup"]) func upkeepThatPruningOvertakesSucceeds(job: String)
        throws
    {
        let rig = try Rig.filled()
        let store = try rig.open()
        // The prune comes as the job opens a segment that it has listed.
        rig.disk.beforeCall = { [unowned disk = rig.disk] call in
            guard call.kind == .open, call.path == Rig.segment(101), !disk.isLocked("/store") else { return }
            disk.beforeCall = nil
            try rig.open().prune(Self.request(through: 160))
        }
        switch job {
        case "compact": try store.compact()
        case "rebuild": try store.rebuild()
        case "verify": #expect(try store.verify().damage == [])
        default:
            try store.backup(to: "/backup")
            #expect(try Self.remembers(1...200, rig.open("/backup")))
        }
        try rig.expectUsable(holding: 161...200)
    }

    @Test func aViewThatARetractionOvertakesNeverGivesAnEarlierVersion() throws {
        let rig = try Rig.filled()
        try rig.open().compact()
        let view = try rig.open().view()
        try rig.open().retract(191...200)
        #expect(failure { try view.version(of: "s") }?.kind == .overtaken)
        #expect(try rig.open().view().version(of: "s") == 200)
    }

    @Test func aViewLearnsThatItIsOvertakenEvenIfTheActiveSegmentDoesNotOpen() throws {
        let rig = try Rig.filled()
        try rig.open().compact()
        let view = try rig.open().view()
        try rig.open().retract(191...200)
        rig.disk.beforeCall = { if $0.kind == .open, $0.path == Rig.segment(201) { throw $0.inputOutputError } }
        #expect(failure { try view.version(of: "s") } != nil)
    }

    @Test func aCopyHearsOfARetractionThatARepairTookOver() throws {
        let rig = try Rig.filled()
        let copy = try rig.open().view().change(.all.after(150), after: nil)
        rig.before(.rename, of: Rig.segment(1)) { $0.process.kill() }
        #expect(throws: Death.self) { try rig.open().retract(160...161) }
        rig.disk.flipBit(at: rig.frames(of: Rig.segment(51))[0] + 70, of: Rig.segment(51))
        rig.before(.rename, of: Rig.segment(51)) { $0.process.kill() }
        #expect(throws: Death.self) { try rig.open().repair() }

        #expect(try rig.open().view().change(.all.after(150), after: nil).events.count == 48)
        #expect(try rig.open().view().change(.all.after(150), after: copy.checkpoint).removed.contains(160...161))
        try rig.open().repair()
        #expect(try rig.open().view().change(.all.after(150), after: copy.checkpoint).removed.contains(160...161))
    }

    /// The log goes back to a backup at position 200 and grows again, or does not. Then position 210 goes.
    @Test(arguments: [false, true], ["retracted", "retracted twice", "partly pruned", "lost"])
    func aRestoreIsNoticedThoughTheLastCommitSeenIsGone(isRestored: Bool, fate: String) throws {
        let rig = try Rig.filled()
        try rig.open().backup(to: "/restored")
        let path = isRestored ? "/restored" : "/store"
        for folder in ["/store", "/restored"] {
            try rig.open(folder).compact()
            for first in [201, 206, 211] { try rig.open(folder).add(first...first + 4) }
        }
        let checkpoint = try rig.open().view().upTo(210).change(after: nil).checkpoint
        try rig.open().save(Cursor(position: 210, filter: ""), named: "mailer")
        try rig.open("/restored").save(Cursor(position: 0, filter: ""), named: "mailer")
        for (name, bytes) in rig.files(under: "/store/cursors") { rig.disk["/restored" + name.dropFirst(6)] = bytes }

        let store = try rig.open(path)
        if fate == "lost" {
            let segment = Rig.segment(201, in: path)
            rig.disk.flipBit(at: rig.frames(of: segment)[1] + 70, of: segment)
            #expect(try store.repair() == [206..<211])
        } else {
            try store.retract(203...215)
        }
        if fate == "retracted twice" { try store.retract(202...215) }
        if fate == "partly pruned" { try store.prune(PruneRequest(.through(207), keeping: [])) }

        let change = try store.view().change(after: checkpoint)
        #expect(change.startsOver == (isRestored || fate == "lost"))
        #expect(change.startsOver || change.removed == [(fate == "retracted twice" ? 202 : 203)...210])
        #expect(try store.view().change(after: change.checkpoint).isEmpty)

        let heard = Guarded<[Diagnostic.Kind]>([])
        let consumer = try SimulatedProcess(on: rig.disk).openStore(at: path) { diagnostic in
            heard.withLock { $0.append(diagnostic.kind) }
        }
        #expect(try consumer.cursor(named: "mailer")?.position == (isRestored && fate != "lost" ? 0 : 210))
        #expect(heard.withLock { $0 } == (fate == "lost" ? [.warning] : isRestored ? [.rewoundCursor] : []))
    }

    @Test(arguments: [[0], [1], [0, 1]]) func aCopyHearsOfARetractionWhoseRecordARepairHasLost(frames: [Int]) throws {
        let rig = try Rig.filled()
        let checkpoint = try rig.open().view().change(after: nil).checkpoint
        try rig.open().retract(61...70)
        for first in [201, 206] { try rig.open().add(first...first + 4) }
        let segment = Rig.segment(201)
        for offset in frames.map({ rig.frames(of: segment)[$0] }) { rig.disk.flipBit(at: offset + 66, of: segment) }
        rig.disk["/store/durable"] = nil

        #expect(try rig.open().repair() == [])
        #expect(try rig.open().view().change(after: checkpoint).startsOver)
    }

    @Test(arguments: [false, true]) func aPruneOutlivesDamageToTheSegmentAfterItsCut(isMissing: Bool) throws {
        let rig = try Rig.filled()
        rig.before(.remove, of: ".log") { $0.process.kill() }
        #expect(throws: Death.self) { try rig.open().prune(Self.request(through: 70)) }
        if isMissing { rig.disk[Rig.segment(101)] = nil } else { rig.disk.flipBit(at: 20, of: Rig.segment(101)) }

        #expect(try rig.open().repair() == (isMissing ? [101..<151] : []))
        let later = Array(isMissing ? 151...200 : 101...200)
        #expect(try Self.remembers(Array(1...100) + later, rig.open()))
        try rig.expectUsable(holding: Array(71...100) + later)
    }

    @Test func aCopyHearsOfErasedEventsThatARepairUnderWayHasLost() throws {
        let rig = try Rig.filled()
        let checkpoint = try rig.open().view().change(after: nil).checkpoint
        try rig.open().erase(.stream("s"))
        let segment = Rig.segment(51)
        rig.disk.flipBit(at: rig.frames(of: segment)[0] + 70, of: segment)
        rig.before(.list, of: "/index") { $0.process.kill() }
        #expect(throws: Death.self) { try rig.open().repair() }

        let view = try rig.open().view()
        #expect(view.log.epoch.isUnfinished)
        #expect(try view.change(after: checkpoint).removed == [1...200])
    }

    @Test func aRetractionOfManyCommitsRemembersEach() throws {
        let store = Store.inMemory()
        _ = store.append(
            group: try (1...9000).map { AppendRequest(batch: try EventBatch([.numbered($0)]), conditions: []) })
        let positions = [1, 4096, 4097, 5000, 9000]
        let checkpoints = try positions.map { try store.view().upTo($0).change(after: nil).checkpoint }
        try store.retract(1...9000)
        #expect(try checkpoints.map { try store.view().change(after: $0).removed } == positions.map { [1...$0] })
    }

    @Test func aViewThatIsTakenDuringAPruneShowsNothingBeforeItsCut() throws {
        let rig = try Rig.filled()
        let reader = try rig.open()
        var seen: [Int] = []
        rig.before(.rename, of: Rig.segment(1)) { _ in
            seen = try reader.numbers()
            rig.before(.remove, of: ".log") { _ in seen = try reader.numbers() }
        }
        try rig.open().prune(Self.request(through: 75))
        #expect(seen == Array(76...200))
    }

    @Test func aBaseStateWhoseCutIsLostDoesNotOutliveAnErase() throws {
        let rig = try Rig.filled()
        try rig.open().prune(Self.request(through: 50))
        rig.disk.flipBit(at: rig.frames(of: Rig.segment(1))[2] + 66, of: Rig.segment(1))
        #expect(try rig.open().repair() == [1..<51])
        #expect(rig.holds(secret(7), under: "/store/set-aside"))
        try rig.open().erase(.stream("s"))
        #expect(!rig.holds(secret(7)))
    }

    @Test func aViewNeverHasTheTombstonesOfLaterEvents() throws {
        let rig = try Rig.filled()
        try rig.open().retract(1...3)
        let store = try rig.open()
        rig.before(.open, of: Rig.segment(1)) { _ in
            try rig.open().add(201...205)
            try rig.open().retract(201...205)
        }
        let view = try store.view()
        #expect(try view.version(of: "s") == view.position)
    }

    @Test func retractingEventsThatARepairGaveUpRemovesTheirBytes() throws {
        let rig = try Rig.filled()
        rig.disk.flipBit(at: rig.frames(of: Rig.segment(151))[1] + 70, of: Rig.segment(151))
        #expect(try rig.open().repair() == [161..<171])
        #expect(rig.holds(secret(165)))
        #expect(try rig.open().retract(161...170) == 0)
        #expect(!rig.holds(secret(165)))
    }

    @Test func anOldSegmentThatIsPutBackAfterARetractionIsFoundAndMended() throws {
        let rig = try Rig.filled()
        let old = rig.bytes(Rig.segment(51))
        try rig.open().retract(60...69)
        rig.disk[Rig.segment(51)] = old
        #expect(try !rig.open().verify().isIntact)
        try rig.open().repair()
        try rig.expectUsable(holding: Array(1...59) + Array(70...200))
    }

    @Test func pruningWorksOnAFullDisk() throws {
        var rig = Rig()
        rig.segmentBytes = 100_000
        let store = try rig.open()
        for first in stride(from: 1, through: 9000, by: 500) { try store.add(first...first + 499) }
        store.finishBackgroundWork()
        let used = { [rig] in rig.files().values.reduce(0) { $0 + $1.count } }
        let capacity = used()
        rig.disk.beforeCall = { [unowned disk = rig.disk] in if $0.changesDisk { disk.room = capacity - used() } }
        defer { rig.disk.beforeCall = nil }
        #expect(failure { try rig.open().add(9001...9500) }?.kind == .io)
        #expect(try rig.open().prune(PruneRequest(.through(4600), keeping: [])).pruned == 4600)
        try rig.expectUsable(holding: 4601...9000)
    }

    @Test(arguments: ["erase", "retraction"]) func onAFullDiskAPruneMakesRoomForAnInterrupted(job: String) throws {
        var rig = Rig()
        rig.segmentBytes = 100_000
        let store = try rig.open()
        for first in stride(from: 1, through: 9000, by: 500) {
            try store.add(first...first + 499, stream: first == 7001 ? "private" : "s")
        }
        try store.save(Cursor(position: 1, filter: ""), named: "mailer")
        rig.before(.create, of: ".tmp") { _ in
            rig.before(.sync, of: ".log") { _ in rig.before(.create, of: ".tmp") { $0.process.kill() } }
        }
        #expect(throws: Death.self) {
            if job == "erase" { try rig.open().erase(.stream("private")) } else { try rig.open().retract(7001...7500) }
        }
        try #require(try rig.open().summary().unfinished == job)
        rig.disk["/store/reserve"]?.removeSubrange(8192...)
        let used = { [rig] in rig.files().values.reduce(0) { $0 + $1.count } }
        let capacity = used()
        rig.disk.beforeCall = { [unowned disk = rig.disk] in if $0.changesDisk { disk.room = capacity - used() } }
        defer { rig.disk.beforeCall = nil }

        try rig.open().save(Cursor(position: 9000, filter: ""), named: "mailer")
        #expect(try rig.open().prune(PruneRequest(.through(6000), keeping: [])).pruned == 6000)
        #expect(try rig.open().summary().unfinished == nil && !rig.holds(secret(7001)))
        try rig.expectUsable(
            holding: (6001...9000).compactMap { !(7001...7500).contains($0) ? $0 : job == "erase" ? 0 : nil })
    }

    @Test func anEraseThatMatchesNothingLeavesWhatARepairSetAside() throws {
        let rig = try Rig.filled()
        rig.disk.flipBit(at: rig.frames(of: Rig.segment(51))[0] + 70, of: Rig.segment(51))
        try rig.open().repair()
        let before = rig.files()
        try #require(before.keys.contains { $0.contains("set-aside") })
        #expect(try rig.open().erase(.stream("mistyped")).erased == 0)
        #expect(rig.files() == before)
    }

    /// Each event has a stream of its own, so the tombstones take a good part of the room.
    @Test(arguments: [("prune", 300), ("prune", 3000), ("prune", 6000), ("retract", 6000)])
    func withoutRoomInItsOnlySegmentAJobNamesRoomThatIsEnough(job: String, last: Int) throws {
        let rig = Rig()
        _ = try rig.open().append(EventBatch((1...6000).map { NewEvent.numbered($0, stream: "s\($0)") }))
        let used = { rig.files().values.reduce(0) { $0 + $1.count } }
        var capacity = used()
        rig.disk.beforeCall = { [unowned disk = rig.disk] _ in disk.room = capacity - used() }
        defer { rig.disk.beforeCall = nil }
        func run() throws {
            let store = try rig.open()
            _ =
                job == "prune"
                ? try store.prune(PruneRequest(.through(last), keeping: [])).pruned : try store.retract(1...last)
        }
        let message = try #require(failure(of: run)).message
        #expect(try rig.open().numbers() == Array(1...6000))
        let needed = try #require(
            message.split(separator: " needs ").last?.split(separator: " ").first.flatMap { Int($0) })
        capacity = used() + needed * 1000
        try run()
        try rig.expectUsable(holding: last + 1..<6001)
    }

    @Test(arguments: 1...3) func aPruneThatTriesAgainCountsOnceForACopy(failingWrite: Int) throws {
        let rig = try Rig.filled()
        let store = try rig.open()
        let checkpoint = try store.view().change(after: nil).checkpoint
        var writes = 0
        rig.disk.beforeCall = { call in
            guard call.kind == .write, call.path.hasSuffix("durable") else { return }
            writes += 1
            if writes == failingWrite { throw call.noSpace }
        }
        #expect(try store.prune(Self.request(through: 60)).pruned == 60)
        #expect(try store.view().change(after: checkpoint).isEmpty)
    }

    @Test func aRetractionUnderWayHidesNoEraseFromACopy() throws {
        let rig = try Rig.filled()
        let checkpoint = try rig.open().view().change(after: nil).checkpoint
        try rig.open().erase(.stream("s"))
        rig.before(.rename, of: Rig.segment(101)) { $0.process.kill() }
        #expect(throws: Death.self) { try rig.open().retract(1...120) }
        #expect(try rig.open().view().change(after: checkpoint).removed == [1...200])
    }

    @Test func anInterruptedArchiveGoesOnAndTakesLaterPrunes() throws {
        func archive(through last: Int, _ store: Store) throws {
            var request = Self.request(through: last)
            request.archive = "/archive"
            try store.prune(request)
        }
        let original = try Rig.filled()
        let ids = try original.open().view().events(.all).map { "\($0.position) \($0.version) \($0.id) \($0.recorded)" }
        try original.cuttingPowerEverywhere {
            try archive(through: 55, $0.open())
        } check: { rig, _ in
            try archive(through: 123, rig.open())
            let both = try rig.open("/archive").view().events(.all) + rig.open().view().events(.all)
            #expect(both.map { "\($0.position) \($0.version) \($0.id) \($0.recorded)" } == ids)
            #expect(try rig.open("/archive").verify().isIntact)
        }
    }

    @Test(arguments: [false, true]) func anArchiveThatIsAheadOfTheCutMissesNoRemoval(isErase: Bool) throws {
        let rig = try Rig.filled()
        try rig.open().add(201...203, stream: "private")
        var request = Self.request(through: 203)
        request.archive = "/archive"
        rig.before(.rename, of: Rig.segment(1)) { $0.process.kill() }
        #expect(throws: Death.self) { try rig.open().prune(request) }
        func remove(from store: Store) throws {
            if isErase { try store.erase(.stream("private")) } else { try store.retract(201...203) }
        }
        try remove(from: rig.open())
        #expect(failure { try rig.open().prune(request) }?.message.contains("already holds event 201") == true)
        try remove(from: rig.open("/archive"))
        #expect(try rig.open().prune(request).first == 204)
        #expect(rig.holds(secret(200), under: "/archive") && !rig.holds(secret(201), under: "/archive"))
    }

    private static let forgetting = [Amendment(Memory.self) { $0.secrets = [] }]

    @Test func aRefusedEraseAmendsNothing() throws {
        let rig = try Rig.filled()
        _ = try rig.open().append(EventBatch((201...3000).map { NewEvent.numbered($0) }))
        try rig.open().prune(Self.request(through: 50))
        let before = rig.files()
        #expect(throws: CancellationError.self) {
            try rig.open().erase(.stream("s"), amending: Self.forgetting, check: { _ in throw CancellationError() })
        }
        rig.disk.room = 60_000
        let error = failure { try rig.open().erase(.stream("s"), amending: Self.forgetting) }
        #expect(error?.message.contains("Nothing was changed") == true)
        #expect(rig.files() == before)
    }

    @Test func anAmendingEraseThatIsCutShortCanBeDoneAgain() throws {
        let original = try Rig.filled()
        try original.open().prune(Self.request(through: 50))
        try original.cuttingPowerEverywhere {
            try $0.open().erase(.stream("s"), amending: Self.forgetting)
        } check: { rig, _ in
            if try rig.open().numbers().contains(0) {
                #expect(try !rig.open().view().state(of: Memory()).secrets.contains(secret(1)))
            }
            try rig.open().erase(.stream("s"), amending: Self.forgetting)
            #expect(try Set(rig.open().view().state(of: Memory()).secrets).isSubset(of: [""]))
        }
    }
}
