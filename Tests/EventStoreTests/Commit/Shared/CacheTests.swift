import Testing

@testable import EventStore

struct CacheTests {
    let cluster = FakeCluster()
    let files = MemoryFileSystem()

    var folder: Folder { Folder("/log", in: files) }

    func openWithoutCluster() throws -> EventLog { try TestLog.open(in: files) }

    @Test func anEmptyCacheCatchesUpOnCommitsOfAnySize() async throws {
        let writer = try cluster.open()
        for count in [1, 3000, 2] + Array(repeating: 1, count: 20) {
            try await writer.append(NewEvent.ticks(0..<count))
        }
        let newcomer = try cluster.open(segmentBytes: 1024)
        #expect(try newcomer.transcript() == writer.transcript())
        #expect(try await newcomer.verify().events == 3023)
    }

    @Test func aCheckpointHoldsInACacheThatIsMadeAgain() async throws {
        let first = try cluster.open()
        try first.tick(1)
        let checkpoint = try await first.change(after: nil).checkpoint
        try first.tick(2)
        let change = try await cluster.open().change(after: checkpoint)
        #expect(!change.startsOver && change.events.map(\.position) == [2])
    }

    @Test func handlesShareOneCache() throws {
        let (first, second, remote) = (try cluster.open(files), try cluster.open(files), try cluster.open())
        for (number, log) in [first, remote, second, first, remote].enumerated() { try log.tick(number) }
        #expect(try first.numbers() + second.numbers() == Array(0..<5) + Array(0..<5))
    }

    @Test(arguments: [false, true])
    func aFollowerHearsOtherMachinesEvenIfNoticesAreLost(losesNotices: Bool) async throws {
        let (writer, reader) = (try cluster.open(), try cluster.open())
        cluster[\.losesNotices] = losesNotices
        var states = reader.states(of: Balances()).makeAsyncIterator()
        #expect(try await states.next() == Balances())
        async let seen = reader.follow(.all.limit(9)).reduce(into: [Int]()) { $0.append($1.position) }
        for _ in 0..<9 { try await writer.append(Posting.deposited(cents: 1), to: "a") }
        #expect(try await seen == Array(1...9))
        #expect(try await states.next()?.cents == ["a": 9])
    }

    @Test func withoutItsClusterACacheReadsButRefusesToWrite() async throws {
        try cluster.open(files).tick(1)
        let alone = try openWithoutCluster()
        #expect(try alone.numbers() == [1])
        #expect(await storeError { try alone.tick(2) }?.kind == .invalidInput)
    }

    @Test func erasingIsRefused() async throws {
        let log = try cluster.open()
        try log.tick(1)
        #expect(await storeError { try await log.erase(stream: "s") }?.kind == .invalidInput)
        #expect(try log.numbers() == [1])
    }

    @Test func aLocalStoreDoesNotBecomeACache() async throws {
        try openWithoutCluster().tick(1)
        #expect(await storeError { try cluster.open(files).tick(2) }?.kind == .invalidInput)
        #expect(cluster[\.messages].isEmpty)
    }

    @Test(arguments: 0...2)
    func aCacheOfAnotherLogIsRefused(otherLength: Int) async throws {
        try cluster.open(files).tick(1)
        let other = FakeCluster()
        let writer = try other.open()
        for number in 0..<otherLength { try writer.tick(number) }
        #expect(await storeError { try other.open(files).tick(9) }?.message.contains("another shared log") == true)
        #expect(other[\.messages].count == otherLength + 1)
    }

    @Test(arguments: [(0, EventStoreError.Kind.unavailable), (1, .damaged), (2, .damaged)])
    func aClusterThatLostACommitIsNeverBuiltOn(commitsSince: Int, kind: EventStoreError.Kind) async throws {
        try cluster.open(files).tick(1)
        cluster[\.messages].removeLast()
        let newcomer = try cluster.open()
        for number in 0..<commitsSince { try newcomer.tick(number) }
        #expect(await storeError { try cluster.open(files, timeout: .zero).tick(9) }?.kind == kind)
        #expect(cluster[\.messages].count == commitsSince + 1)
        #expect(try openWithoutCluster().numbers() == [1])
    }

    @Test func anyChangedByteOfAMessageIsNoticed() async throws {
        try cluster.open().tick(1)
        let (intact, reader) = (cluster[\.messages][1], try cluster.open())
        for offset in intact.indices {
            cluster[\.messages][1] = intact
            cluster[\.messages][1][offset] ^= 0x10
            #expect(await storeError { _ = try reader.numbers() }?.kind == .damaged)
        }
    }

    @Test func aMessageOfANewerFormatIsRefusedByName() async throws {
        let reader = try cluster.open()
        let preamble = Array("EVSTMSG\n".utf8) + [7, 0, 0, 0]
        let checksum = preamble.withUnsafeBytes { XXHash.checksum($0) }
        cluster[\.messages].append(preamble + withUnsafeBytes(of: checksum.littleEndian, Array.init))
        #expect(await storeError { _ = try reader.numbers() }?.kind == .unsupportedFormat)
    }

    enum Harm: CaseIterable { case header, frame, missing }

    @Test(arguments: Harm.allCases, ["oldest", "active", "all"])
    func repairFetchesAgainAndLosesNothing(harm: Harm, segments: String) async throws {
        let writer = try cluster.open(files, segmentBytes: 1024)
        for number in 0..<20 { try writer.tick(number) }
        let (expected, firsts) = (try writer.transcript(), try Segment.list(in: folder))
        let harmed = segments == "all" ? firsts[...] : segments == "oldest" ? firsts.prefix(1) : firsts.suffix(1)
        for name in harmed.map(Segment.name(first:)) {
            guard harm != .missing else {
                try folder.remove(name)
                continue
            }
            let offset = harm == .header ? 30 : SegmentHeader.size + FrameHeader.size + 2
            try [UInt8](repeating: 0xEE, count: 4).withUnsafeBytes {
                try folder.open(name, for: .writing).write($0, at: offset)
            }
        }
        #expect(await storeError { try await openWithoutCluster().repair() }?.kind == .invalidInput)

        let log = try cluster.open(files)
        #expect(try await log.repair().isEmpty)
        #expect(try await log.verify().isIntact)
        #expect(try log.transcript() == expected)
        #expect(try log.tick(20).position == 21)
    }
}
