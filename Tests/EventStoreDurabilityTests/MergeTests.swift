import EventStoreSimulation
import EventStoreTestSupport
import Testing

@testable import EventStore

/// Small sealed segments become one, whatever else happens meanwhile.
struct MergeTests {
    /// Events 1 to 36, three to a segment. Events 4 to 6 are of the stream "private".
    private func scattered() throws -> Rig {
        var rig = Rig()
        rig.segmentBytes = 1
        let store = try rig.open()
        for first in stride(from: 1, through: 36, by: 3) {
            try store.add(first...first + 2, stream: first == 4 ? "private" : "s")
        }
        rig.segmentBytes = 1 << 20
        rig.disk.writeBack()
        return rig
    }

    private func segments(_ rig: Rig, in folder: String = "/store") -> [Int] {
        rig.disk.paths(under: folder).filter { $0.hasSuffix(".log") }.compactMap { Int($0.dropLast(4).suffix(16)) }
    }

    /// Leaves the merged segment in place, and all that it stands in for.
    private func killBeforeRemoving(_ rig: Rig) {
        rig.before(.remove, of: ".log") { $0.process.kill() }
        #expect(throws: Death.self) { try rig.open().compact() }
    }

    @Test(arguments: [Query.all, .all.backward()]) func aScanThatAMergeOvertakesGivesEachEventOnce(query: Query) throws
    {
        let rig = try scattered()
        var positions: [Int] = []
        try rig.open().view().forEach(query) { event in
            positions.append(event.position)
            if positions.count == 9 { try rig.open().compact() }
        }
        #expect(positions == (query.isBackward ? Array((1...36).reversed()) : Array(1...36)))
    }

    @Test func aMergeChangesNoEventAndLeavesNoOtherFile() throws {
        let rig = try scattered()
        let store = try rig.open()
        let (view, ids) = (try store.view(), try rig.open().view().events(.all).map { "\($0.id) \($0.recorded)" })
        try store.save(Cursor(position: 20, filter: ""), named: "mailer")
        #expect(try store.summary().segmentsToRepack == 11)
        try rig.open().compact()
        #expect(segments(rig) == [1, 37])
        #expect(!rig.disk.paths(under: "/store").contains { $0.hasSuffix(".merging") })
        #expect(try view.events(.all).map { "\($0.id) \($0.recorded)" } == ids)
        #expect(try store.cursor(named: "mailer")?.position == 20)
        #expect(try store.summary().segmentsToRepack == 0)
        try rig.expectUsable(holding: 1...36)
    }

    @Test func aRepairFinishesAMergeWhoseMarkWasDeleted() throws {
        let rig = try scattered()
        killBeforeRemoving(rig)
        for path in [Rig.segment(1) + ".merging", Rig.segment(10)] { rig.disk[path] = nil }
        #expect(try rig.open().repair() == [])
        #expect(segments(rig) == [1, 37])
        try rig.expectUsable(holding: 1...36)
    }

    @Test func aPowerCutAtAnyCallLosesNothingAndHidesNothingFromAnErase() throws {
        try scattered().cuttingPowerEverywhere {
            try $0.open().compact()
        } check: { rig, _ in
            #expect(try rig.open().verify().damage == [])
            #expect(try rig.open().backup(to: "/copy") == 36)
            #expect(try rig.open("/copy").numbers() == Array(1...36))
            try rig.open().erase(.stream("private"))
            #expect(!rig.holds(secret(5)))
            try rig.expectUsable(holding: [1, 2, 3, 0, 0, 0] + Array(7...36))
        }
    }

    @Test func theNextCompactionClearsWhatAnInterruptedMergeLeft() throws {
        let rig = try scattered()
        killBeforeRemoving(rig)
        #expect(try rig.open().summary().segments.map(\.positions.lowerBound) == [1, 37])
        try rig.open().compact()
        #expect(segments(rig) == [1, 37])
    }

    @Test func anEraseStaysFindable() throws {
        var rig = try scattered()
        try rig.open().erase(.stream("private"))
        rig.segmentBytes = 1
        for number in 37...46 { try rig.open().add(number...number) }
        try rig.open().compact()
        #expect(segments(rig) == [1, 47])
        #expect(try rig.open().view().log.alterations().map(\.from) == [4])
    }

    @Test func aReaderThatAMergeOvertakesListsEachEraseOnce() throws {
        var rig = try scattered()
        try rig.open().compact()
        for stream in ["private", "s"] { try rig.open().erase(.stream(stream)) }
        rig.segmentBytes = 1
        for number in 37...46 { try rig.open().add(number...number) }
        // It has the segment with both intents open, and not the next.
        let view = try rig.open().view()
        #expect(try view.events(.all.after(36).through(37)).count == 1)
        #expect(segments(rig) == [1] + Array(37...46))
        try rig.open().compact()
        #expect(segments(rig) == [1, 47])
        #expect(try view.log.alterations().map(\.from) == [4, 1])
    }

    @Test func aReaderThatAMergeAndThenAPruneOvertakeFindsNoDamage() throws {
        var rig = try scattered()
        try rig.open().compact()
        try rig.open().erase(.stream("private"))
        rig.segmentBytes = 1
        for number in 37...46 { try rig.open().add(number...number) }
        let view = try rig.open().view()
        #expect(try view.events(.all.through(1)).count == 1)
        try rig.open().compact()
        #expect(segments(rig) == [1, 47])
        // The reader misses the event's old segment, lists the folder, and then misses the merged one.
        rig.before(.open, of: Rig.segment(1)) { [rig] _ in try rig.open().prune(PruneRequest(.through(39), keeping: []))
        }
        #expect(try view.events(.all.after(43).through(44)).map(\.position) == [44])
        #expect(segments(rig) == [1, 47])
    }

    @Test func aPrunedStoreKeepsItsCutAndItsVersions() throws {
        let rig = try scattered()
        _ = try rig.open().prune(PruneRequest(.through(7), keeping: []))
        try rig.open().compact()
        #expect(segments(rig) == [1, 37])
        #expect(try rig.open().summary().first == 8)
        #expect(try rig.open().view().version(of: "private") == 3)
        try rig.expectUsable(holding: 8...36)
    }

    @Test(arguments: [false, true]) func aHandleThatMissedAMergePrunesAndRetractsRightly(isCutShort: Bool) throws {
        var rig = try scattered()
        // With larger segments, the work that follows a retraction would merge them at once.
        rig.segmentBytes = 1
        try rig.open().retract(36...36)
        rig.segmentBytes = 1 << 20
        #expect(segments(rig).count == 13)
        let (pruner, retractor) = (try rig.open(), try rig.open())
        for store in [pruner, retractor] { #expect(try store.numbers() == Array(1...35)) }
        if isCutShort { killBeforeRemoving(rig) } else { try rig.open().compact() }
        _ = try pruner.prune(PruneRequest(.through(10), keeping: []))
        try retractor.retract(20...22)
        try rig.expectUsable(holding: Array(11...19) + Array(23...35))
        #expect(!rig.holds(secret(5)) && !rig.holds(secret(21)))
    }

    @Test func aMergeThatAnEraseOvertakesIsDropped() throws {
        let rig = try scattered()
        let eraser = try rig.open()
        rig.disk.beforeCall = { [unowned disk = rig.disk] call in
            guard call.kind == .sync, call.path.hasPrefix(Rig.segment(1) + ".") else { return }
            disk.beforeCall = nil
            try eraser.erase(.stream("private"))
        }
        try rig.open().compact()
        #expect(!rig.holds(secret(5)))
        try rig.expectUsable(holding: [1, 2, 3, 0, 0, 0] + Array(7...36))
    }

    @Test func aVerifyOrABackupThatAMergeOvertakesFindsNoDamage() throws {
        for backsUp in [false, true] {
            let (rig, once) = (try scattered(), Guarded(true))
            func merge(_: Double) {
                if once.withLock({ exchange(&$0, with: false) }) {
                    #expect(throws: Never.self) { try rig.open().compact() }
                }
            }
            if backsUp {
                try rig.open().backup(to: "/copy", progress: merge)
                #expect(try rig.open("/copy").verify().events == 36)
                #expect(segments(rig, in: "/copy") == [1, 37])
            } else {
                #expect(try rig.open().verify(progress: merge).damage == [])
            }
        }
    }

    @Test func anUpdatedBackupFollowsAMergeAPruneAndARetraction() throws {
        let rig = try scattered()
        try rig.open().backup(to: "/copy")
        let steps: [(Store) throws -> Void] = [
            { try $0.compact() }, { try $0.retract(34...36) }, { try $0.add(37...40) },
            { _ = try $0.prune(PruneRequest(.through(10), keeping: [])) },
            {
                try $0.add(41...50)
                _ = try $0.prune(PruneRequest(.through(45), keeping: []))
            },
        ]
        for step in steps {
            try step(rig.open())
            _ = try rig.open().backup(to: "/copy", mayUpdate: true)
            #expect(segments(rig, in: "/copy") == segments(rig))
            #expect(try rig.open("/copy").numbers() == rig.open().numbers())
            #expect(try rig.open("/copy").verify().isIntact)
        }
        #expect(!rig.holds(secret(35), under: "/copy") && !rig.holds(secret(5), under: "/copy"))
    }

    @Test func aBadOldHeaderIsReportedAndTheOtherSegmentsAreRepacked() throws {
        let (rig, heard) = (try Rig.filled(), Guarded<[Diagnostic]>([]))
        try rig.open().add(201...2300, stream: "large")
        try rig.open().compact()
        for number in 2301...2305 { try rig.open().add(number...number, stream: "large") }
        try rig.open().rebuild()
        rig.disk.flipBit(at: 50, of: Rig.segment(1))
        var options = Store.Options(segmentBytes: 1)
        (options.files, options.worksInBackground) = (SimulatedProcess(on: rig.disk), false)
        options.onDiagnostic = { diagnostic in heard.withLock { $0.append(diagnostic) } }
        _ = try Store.open(at: "/store", options: options).append(EventBatch([NewEvent(type: "t", stream: "large")]))
        #expect(
            heard.withLock { $0.contains { $0.message.contains("Repacking") && $0.message.contains("bad header") } })
        #expect(rig.frames(of: Rig.segment(2301)).count == 2)
    }
}
