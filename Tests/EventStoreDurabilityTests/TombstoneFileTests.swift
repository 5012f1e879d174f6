import EventStore
import EventStoreSimulation
import Testing

/// Tombstones that have outgrown the first segment lie in files of their own, which are as much truth as the segments.
struct TombstoneFileTests {
    /// Events 1 to 30, each in a stream of its own. The first 20 are pruned, and their tombstones are in a file.
    private static func pruned() throws -> Rig {
        var rig = Rig()
        rig.tombstonePages = 0
        for number in 1...30 { try rig.open().add(number...number, stream: "s\(number)") }
        try rig.open().prune(PruneRequest(.through(20), keeping: []))
        rig.disk.writeBack()
        return rig
    }

    private static func files(_ rig: Rig, in folder: String = "/store") -> [String] {
        rig.disk.paths(under: folder).filter { $0.hasSuffix(".tombstones") }
    }

    private static func knowsEveryStream(_ store: Store, through last: Int = 30) throws -> Bool {
        try (1...last).allSatisfy { try store.view().version(of: "s\($0)") == 1 }
    }

    @Test func aPowerCutAtAnyCallOfTheNextPruneLosesNoNameAndLeavesNoFile() throws {
        try Self.pruned().cuttingPowerEverywhere {
            try $0.open().prune(PruneRequest(.through(25), keeping: []))
        } check: { rig, _ in
            #expect(try Self.knowsEveryStream(rig.open()))
            try rig.expectUsable(holding: rig.open().view().firstPosition...30)
            #expect(Self.files(rig).count == 1)
        }
    }

    @Test func aViewWhoseFileALaterPruneHasMergedFindsNoDamage() throws {
        let rig = try Self.pruned()
        let view = try rig.open().view()
        try rig.open().prune(PruneRequest(.through(25), keeping: []))
        #expect(failure { try view.version(of: "s1") }?.kind == .pruned)
    }

    @Test func aBackupHasThemAndAnUpdateDropsTheOldOnes() throws {
        let rig = try Self.pruned()
        try rig.open().backup(to: "/backup")
        #expect(try Self.knowsEveryStream(rig.open("/backup")))
        try rig.open().prune(PruneRequest(.through(25), keeping: []))
        _ = try rig.open().backup(to: "/backup", mayUpdate: true)
        #expect(try Self.knowsEveryStream(rig.open("/backup")))
        #expect(Self.files(rig, in: "/backup").count == 1)
    }

    @Test func anArchiveThatBeginsAtTheCutKnowsTheEarlierNames() throws {
        let rig = try Self.pruned()
        var request = PruneRequest(.through(25), keeping: [])
        request.archive = "/archive"
        try rig.open().prune(request)
        #expect(try rig.open("/archive").numbers() == Array(21...25))
        #expect(try Self.knowsEveryStream(rig.open("/archive"), through: 25))
    }

    @Test(arguments: [false, true]) func damageIsFoundAndNeverPassesForNamesThatDidNotOccur(isDeleted: Bool) throws {
        let rig = try Self.pruned()
        let path = try #require(Self.files(rig).first)
        if isDeleted { rig.disk[path] = nil } else { rig.disk.flipBit(at: 200, of: path) }
        func createFirstStream() throws {
            let isNew = Condition.noEvents(matching: .stream("s1"))
            _ = try rig.open().append(EventBatch([.numbered(99, stream: "s1")]), conditions: [isNew])
        }
        #expect(try rig.open().verify().damage.map { "/store/\($0.file)" } == [path])
        #expect(failure(of: createFirstStream)?.kind == .damaged)
        #expect(try rig.open().repair() == [])
        #expect(failure(of: createFirstStream)?.kind == .pruned)
        try rig.expectUsable(holding: 21...30)
    }

    /// Each round adds as many names as the one before, so the bytes that its prune writes must not grow with its number.
    @Test func aPruneCostsByWhatGoesAndSegmentsStayFew() throws {
        let rig = Rig()
        let store = try rig.open()
        var written: [Int] = []
        for round in 0..<128 {
            let numbers = round * 200 + 1...round * 200 + 200
            _ = try store.append(EventBatch(numbers.map { NewEvent(type: "t", stream: "s\($0)") }))
            let before = rig.disk.bytesWritten
            try store.prune(PruneRequest(.through(numbers.upperBound / 2), keeping: []))
            written.append(rig.disk.bytesWritten - before)
        }
        let early = written[48..<80].reduce(0, +)
        let late = written[96...].reduce(0, +)
        #expect(late < early * 3 / 2)
        #expect(try store.summary().segments.count < 20 && Self.files(rig).count < 4)
        #expect(try Self.knowsEveryStream(store, through: 300))
    }
}
