import EventStore
import EventStoreSimulation
import Foundation
import Testing

/// Ways in which other logs have lost data. Each comment names a public report, by its path on github.com.
struct KnownFaultTests {
    /// nats-io/nats-server#7564, etcd-io/etcd#14370
    @Test(arguments: 1...10) func theSyncPrecedesTheAnswer(seed: Int) throws {
        let rig = Rig(seed: seed)
        try rig.open().add(1...40)
        rig.disk.cutPower()
        try rig.expectUsable(holding: 1...40)
    }

    /// nats-io/nats-server#7549
    @Test func aFlippedBitIsReportedAndCostsOnlyItsBlock() throws {
        let rig = try Rig.filled()
        rig.disk.flipBit(at: rig.frames(of: Rig.segment(151))[1] + 100, of: Rig.segment(151))
        let store = try rig.open()
        #expect(failure { try store.numbers() }?.damage?.positions == 161..<171)
        #expect(try store.numbers(.all.after(170)) == Array(171...200))
        #expect(try store.repair() == [161..<171])
        try rig.expectUsable(holding: Array(1...160) + Array(171...200))
    }

    /// PostgreSQL's "fsyncgate". The truncation fails too, so the cache keeps bytes that the disk will never get.
    @Test(arguments: 1...20) func bytesOfAFailedSyncAreNeverBuiltOn(seed: Int) throws {
        let rig = Rig(seed: seed)
        let store = try rig.open()
        try store.add(1...1)
        #expect(rig.failing(.sync, .truncate) { failure { try store.add(2...60) } }?.kind == .io)
        try store.add(61...61)
        let seen = try store.numbers()
        #expect(seen == [1, 61] || seen == Array(1...61))
        rig.disk.cutPower()
        try rig.expectUsable(holding: seen)
    }

    /// redis/redis#5177
    @Test(arguments: [false, true]) func zerosOrGarbagePastTheDurableEndAreATornTail(isGarbage: Bool) throws {
        let rig = try Rig.filled()
        let junk = isGarbage ? rig.disk.dice.bytes(5000) : [UInt8](repeating: 0, count: 5000)
        rig.disk[Rig.segment(151)] = rig.bytes(Rig.segment(151)) + junk
        #expect(try rig.open().verify().isIntact)
        try rig.expectUsable(holding: 1...200)
        #expect(rig.files(under: "/store/set-aside").values.contains { $0.suffix(5000) == junk[...] } == isGarbage)
    }

    /// etcd-io/etcd#6378
    @Test(arguments: 0..<32) func anySubsetOfUnsyncedSectorsRecovers(subset: Int) throws {
        let (rig, path) = (Rig(), Rig.segment(1))
        try rig.open().add(1...1)
        var mixed = rig.bytes(path)
        let note = rig.bytes("/store/durable")
        try rig.open().add(2...55)
        let new = rig.bytes(path)
        let sectors = stride(from: 0, to: new.count, by: 512).map { $0..<min($0 + 512, new.count) }
        let changed = sectors.filter { new[$0] != mixed[$0] }
        try #require((4...5).contains(changed.count))
        for (bit, sector) in changed.enumerated() where subset >> bit & 1 == 1 { mixed[sector] = new[sector] }
        rig.disk[path] = mixed
        rig.disk["/store/durable"] = note
        rig.disk.cutPower()
        try rig.expectUsable(holding: mixed == new ? 1...55 : 1...1)
    }

    /// kurrent-io/KurrentDB#3642
    @Test func aFullDiskStillOpensAndReadsAndAppendsWhenThereIsRoom() throws {
        let rig = try Rig.filled()
        rig.disk[Rig.segment(151)] = rig.bytes(Rig.segment(151)) + [1, 2, 3]
        rig.disk.room = 0
        #expect(failure { try rig.open().add(201...900) }?.message.contains("No space left") == true)
        rig.disk.cutPower()
        #expect(try rig.open().numbers(.stream("s")) == Array(1...200))
        #expect(try rig.open().view().state(of: Memory()).secrets.count == 200)
        rig.disk.room = .max
        try rig.expectUsable(holding: 1...200)
    }

    /// HarperFast/rocksdb-js#751
    @Test func aShortWriteHidesNoLaterCommit() throws {
        let rig = Rig()
        let store = try rig.open()
        try store.add(1...1)
        rig.disk.room = 700
        #expect(rig.failing(.truncate) { failure { try store.add(1000...1900) } }?.kind == .io)
        (rig.disk.room, rig.disk.shortOdds) = (.max, 1)
        try store.add(2...30)
        try rig.expectUsable(holding: 1...30)
    }

    /// apache/kafka#10405
    @Test(arguments: 1...10) func aNewOrRenamedFileSurvivesAPowerCut(seed: Int) throws {
        var rig = Rig(seed: seed)
        rig.segmentBytes = 500
        let store = try rig.open("/new/folder/store")
        for number in 1...12 { try store.add(number...number) }
        try store.save(Cursor(position: 7, filter: ""), named: "mailer")
        rig.disk.cutPower()
        #expect(try rig.open("/new/folder/store").numbers() == Array(1...12))
        #expect(try rig.open("/new/folder/store").cursor(named: "mailer")?.position == 7)
    }

    /// facebook/rocksdb#12488. Each cut is at a frame's start, where nothing looks torn.
    @Test(arguments: [1, 51, 151]) func aCutOrMissingSegmentIsDamage(first: Int) throws {
        let (rig, path) = (try Rig.filled(), Rig.segment(first))
        let whole = rig.bytes(path)
        for cut in rig.frames(of: path).map({ Array(whole[..<$0]) }) + [nil] {
            rig.disk[path] = cut
            #expect(try rig.open().verify().damage.map { "/store/\($0.file)" } == [path])
        }
        #expect(failure { try rig.open().numbers() }?.kind == .damaged)
    }

    /// bitnami/bitnami-docker-kafka#34
    @Test(arguments: [0, 40, 100]) func aBadCacheIsRebuilt(offset: Int) throws {
        let rig = Rig()
        let store = try rig.open()
        try store.add(1...2100)
        _ = try store.view().state(of: Memory())
        store.finishBackgroundWork()
        let caches = rig.disk.paths(under: "/store/index") + rig.disk.paths(under: "/store/snapshots")
        try #require(caches.count == 2)
        for path in caches {
            for at in stride(from: offset, to: rig.bytes(path).count, by: 2000) { rig.disk.flipBit(at: at, of: path) }
        }
        #expect(try rig.open().add(7...7).duplicates == 1)
        #expect(try rig.open().view().version(of: "s") == 2100)
        #expect(try rig.open().view().state(of: Memory()).secrets == (1...2100).map(secret))
    }

    /// facebook/rocksdb#1780
    @Test func twoHandlesInOneProcessExcludeEachOtherWhateverElseCloses() throws {
        try withRealStore { open, _ in
            try open().transact { _ in
                _ = try open().view()
                #expect(failure { try open().add(1...1) }?.kind == .lockTimeout)
            }
        }
    }

    /// gastownhall/beads#2933
    @Test func noDeletedFileLetsInASecondWriter() throws {
        try withRealStore { open, path in
            try open().transact { _ in
                for name in try FileManager.default.contentsOfDirectory(atPath: path) where !name.hasSuffix(".log") {
                    try FileManager.default.removeItem(atPath: "\(path)/\(name)")
                }
                #expect(failure { try open().add(1...1) }?.kind == .lockTimeout)
            }
        }
    }

    /// commanded/eventstore#327, JasperFx/marten#4952
    @Test func aSlowFollowerSeesExactlyWhatALaterReadSees() throws {
        let rig = try Rig.filled()
        let (follower, writer) = (try rig.open(), try rig.open())
        var seen = try follower.numbers()
        rig.before(.sync, of: ".log") { call in
            seen += try follower.numbers(.all.after(seen.count))
            throw call.inputOutputError
        }
        #expect(failure { try writer.add(500...510) }?.kind == .io)
        try writer.add(201...210)
        try writer.compact()
        try writer.add(211...220)
        seen += try follower.numbers(.all.after(seen.count))
        #expect(seen == Array(1...220))
        try rig.expectUsable(holding: seen)
    }

    /// etcd-io/etcd#14025
    @Test func sizesAtEachLimitReadBack() throws {
        let name = { (number: Int) in String(repeating: "n", count: Limits.nameBytes - 3) + "\(100 + number)" }
        let largest = JSON(validated: [0x22] + [UInt8](repeating: 0x61, count: Limits.eventBytes - 2) + [0x22])
        let deepest =
            String(repeating: "[", count: JSONScanner.nestingLimit)
            + String(repeating: "]", count: JSONScanner.nestingLimit)
        let events = [
            NewEvent(
                type: name(0), stream: name(1), data: largest, id: name(2), time: Timestamp.range.lowerBound,
                tags: (0..<Limits.tags).map(name)),
            NewEvent(
                type: "t", stream: "s", data: try JSON(parsing: deepest), id: "1", time: Timestamp.range.upperBound),
        ]
        let rig = Rig()
        _ = try rig.open().append(EventBatch(events))
        rig.disk["/store/durable"] = nil
        let found = try rig.open().view().events(.all)
        try #require(found.count == 2)
        for (record, event) in zip(found, events) {
            #expect(
                [record.type, record.stream, record.id] + record.tags == [event.type, event.stream, event.id]
                    + event.tags)
            let hasItsData = record.data.bytes == event.data.bytes
            #expect(record.time == event.time && hasItsData)
        }
    }

    /// khonsulabs/okaywal#14
    @Test(arguments: [Call.Kind.write, .sync]) func aFailedFirstCommitLeavesAUsableSegment(kind: Call.Kind) throws {
        let rig = try Rig.filled()
        let store = try rig.open()
        try store.compact()
        #expect(rig.failing(kind) { failure { try store.add(500...510) } }?.kind == .io)
        try store.add(201...202)
        try rig.expectUsable(holding: 1...202)
    }

    /// groue/GRDB.swift#1626
    @Test func noLockIsHeldWhileIdle() throws {
        let rig = try Rig.filled()
        let store = try rig.open()
        try store.add(201...2300)
        try store.compact()
        let view = try store.view()
        _ = try view.state(of: Memory())
        withExtendedLifetime(view) { #expect(!rig.disk.holdsLocks) }
    }

    /// kurrent-io/KurrentDB#1898 and #1697
    @Test func aRepeatedIDIsADuplicateAndNewContentUnderItAConflict() throws {
        let rig = try Rig.filled()
        try rig.killBeforeSync(of: 201...205)
        #expect(try rig.open().add(201...205).duplicates == 5)
        rig.disk.cutPower()
        #expect(try rig.open().add(3...3).duplicates == 1)
        let changed = try EventBatch([NewEvent(type: "t", stream: "s", data: ["n": 0], id: "3")])
        #expect(failure { try rig.open().append(changed) }?.conflict == .id("3", stream: "s", found: 3))
        try rig.expectUsable(holding: 1...205)
    }

    /// Locks are the kernel's, so their tests use the real disk.
    private func withRealStore(_ body: (_ open: () throws -> Store, _ path: String) throws -> Void) throws {
        let path = FileManager.default.temporaryDirectory.appendingPathComponent("store-\(UUID())").path
        defer { try? FileManager.default.removeItem(atPath: path) }
        var options = Store.Options()
        options.lockTimeout = .zero
        try body({ try Store.open(at: path, options: options) }, path)
    }
}
