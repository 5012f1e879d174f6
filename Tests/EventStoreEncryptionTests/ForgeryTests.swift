import EventStoreEncryption
import EventStoreFuzzing
import EventStoreSimulation
import Testing

@testable import EventStore

/// What somebody can do who has the files and no key, and who knows how to make checksums right.
struct ForgeryTests {
    let disk = SimulatedDisk()
    let suite = try! WatchedSuite(seed: 1)
    let key: EncryptionKey
    let first = "/store/0000000000000001.log"

    init() { key = suite.makeKey() }

    @Test func aChangedByteIsNeverReadAsAnEvent() throws {
        let store = try open(key)
        try add(1...3, to: store)
        try store.compact()
        let original = try #require(disk[first])
        for offset in 16..<original.count {
            var changed = original
            changed[offset] ^= 2
            let forged = Restamping.segments(in: changed)[0].bytes
            guard forged != original else { continue }
            disk[first] = forged
            let read = try? numbers(in: open(key))
            #expect(read == nil || read == [1, 2, 3], "at \(offset)")
            #expect((try? open(key).verify().isIntact) != true, "at \(offset)")
        }
    }

    @Test(arguments: [true, false]) func aFrameOfAnotherStoreIsDamage(isEncrypted: Bool) throws {
        try add(1...1, to: open(key))
        try add(7...7, to: open(isEncrypted ? key : nil, at: "/other"))
        let foreign = try #require(disk["/other/0000000000000001.log"]).dropFirst(isEncrypted ? 452 : 108)
        disk[first] = Restamping.segments(in: Array(try #require(disk[first])[..<452]) + foreign)[0].bytes
        #expect(kind { try numbers(in: open(key)) } == .damaged)
    }

    /// The offsets lie in the header and in each slot.
    @Test(arguments: [60, 231, 400]) func aBackupCopiesNoRotThatCameAfterItsHandleOpened(offset: Int) throws {
        let store = try open(key)
        try add(1...3, to: store)
        disk[first]?[offset] ^= 1
        #expect(kind { try store.backup(to: "/backup") } == .damaged)
    }

    @Test func framesThatSwapPlacesAreDamage() throws {
        for number in 1...2 { try add(number...number, to: open(key)) }
        var bytes = try #require(disk[first])
        let starts = bytes.indices.filter { bytes[$0...].starts(with: [0xF7, 0x45, 0x56, 0x54]) }
        for offset in 64..<starts[1] - starts[0] { bytes.swapAt(starts[0] + offset, starts[1] + offset) }
        disk[first] = Restamping.segments(in: bytes)[0].bytes
        #expect(kind { try numbers(in: open(key)) } == .damaged)
    }

    @Test func aPlainSegmentIsDamage() throws {
        try add(1...3, to: open(nil))
        try open(nil).compact()
        let plain = disk[first]
        try convert(toEncrypted: true)
        disk[first] = plain
        #expect(kind { try numbers(in: open(key)) } == .damaged)
    }

    @Test(arguments: [true, false]) func aConversionThatLooksInterruptedIsFinishedOnlyOnRequest(toEncrypted: Bool)
        throws
    {
        try add(1...3, to: open(toEncrypted ? nil : key))
        disk.beforeCall = { [first] in if $0.kind == .rename && $0.path == first { $0.process.kill() } }
        #expect(throws: Death.self) { try convert(toEncrypted: toEncrypted) }
        disk.beforeCall = nil
        let before = disk[first]
        #expect(kind { try numbers(in: open(key)) } == .invalidInput)
        #expect(kind { try add(4...4, to: open(key)) } == .invalidInput)
        #expect(disk[first] == before)
        try convert(toEncrypted: true)
        #expect(try numbers(in: open(key)) == [1, 2, 3])
    }

    @Test func aHandleThatAConversionHasOvertakenSavesNoCursor() throws {
        let store = try open(key)
        try add(1...3, to: store)
        func save() throws {
            try [UInt8]().withUnsafeBytes { try FolderShelf(store: store.folder).replace("late.cursor", with: $0) }
        }

        // The decryption dies as it rewrites the last segment, after the cursors.
        var hasConvertedFirst = false
        disk.beforeCall = { [first] call in
            guard call.kind == .rename, call.path.hasSuffix(".log") else { return }
            if exchange(&hasConvertedFirst, with: call.path == first) { call.process.kill() }
        }
        #expect(throws: Death.self) { try convert(toEncrypted: false) }
        disk.beforeCall = nil
        #expect(kind(of: save) == .invalidInput)

        try convert(toEncrypted: false)
        disk["/store/durable"] = nil
        #expect(kind(of: save) == .notEncrypted)
        try convert(toEncrypted: true)
        #expect(kind(of: save) == .wrongKey)
        #expect(try open(key).verify().damagedCursors == [])
    }

    @Test func aRecordFromBeforeAPowerCutDoesNotPassForAConversionAtWork() throws {
        try add(1...3, to: open(nil))
        var unfinished: [UInt8]?
        disk.beforeCall = { [unowned disk] in
            if $0.kind == .write, $0.path == "/store/durable" { unfinished = disk[$0.path] }
        }
        try convert(toEncrypted: true)
        disk["/store/durable"] = unfinished
        disk.writeBack()
        disk.cutPower()

        // No reader can bring the record up to date.
        disk.beforeCall = { if $0.kind == .write { throw $0.inputOutputError } }
        #expect(try open(key).cursor(named: "new") == nil)
    }

    @Test func anEncryptionThatADecryptionOvertakesCanBeKilledAndFinished() throws {
        try add(1...3, to: open(key))
        var isOvertaken = false
        disk.beforeCall = { [self] call in
            guard call.kind == .lock, !exchange(&isOvertaken, with: true) else { return }
            try convert(toEncrypted: false)
            try add(4...4, to: open(nil))
            // It then dies as it writes its intent, in a segment that it has just begun.
            var hasRolled = false
            disk.beforeCall = { call in
                hasRolled = hasRolled || call.kind == .rename && call.path.hasSuffix(".log")
                if hasRolled, call.kind == .write, call.path.hasSuffix(".log") { call.process.kill() }
            }
        }
        #expect(throws: Death.self) { try convert(toEncrypted: true) }
        disk.beforeCall = nil
        try convert(toEncrypted: true)
        #expect(try numbers(in: open(key)) == [1, 2, 3, 4])
    }

    @Test func aViewThatADecryptionOvertakesMeetsNoDamage() throws {
        let store = try open(key)
        for number in 1...4 {
            try add(number...number, to: store)
            try store.compact()
        }
        try store.prune(PruneRequest(.through(1), keeping: []))
        let view = try open(key).view()
        disk.beforeCall = { if $0.kind == .rename && $0.path.hasSuffix("03.log") { $0.process.kill() } }
        #expect(throws: Death.self) { try convert(toEncrypted: false) }
        disk.beforeCall = nil
        #expect(kind { try view.events(.all) } == .overtaken)
    }

    @Test func aSegmentThatLosesItsKeysTakesThoseOfAnother() throws {
        let store = try open(key)
        try add(1...3, to: store)
        try store.compact()
        try add(4...4, to: store)
        disk[first]?.replaceSubrange(0..<452, with: repeatElement(0, count: 452))
        #expect(try open(key).repair() == [])
        #expect(try numbers(in: open(key)) == [1, 2, 3, 4])
    }

    /// Otherwise the old key, with an old backup, would open all that follows.
    @Test func aRepairThatHasLostTheNewestDataKeyDoesNotGoBackToAnOldOne() throws {
        let (store, newKey, last) = (try open(key), suite.makeKey(), "/store/0000000000000004.log")
        try add(1...3, to: store)
        let leaked = try #require(disk[first])
        try store.rekey(to: newKey)
        disk[last]?.replaceSubrange(0..<452, with: repeatElement(0, count: 452))
        try open(newKey).repair()
        try add(4...4, to: open(newKey))
        #expect(try numbers(in: open(newKey)) == [1, 2, 3, 4])

        // With the old slots in the store, a repair reads whatever is under the old data key.
        disk[first] = leaked
        disk[last]?.replaceSubrange(0..<452, with: repeatElement(0, count: 452))
        try open(key).repair()
        #expect(try numbers(in: open(key)) == [1, 2, 3])
    }

    private func open(_ key: EncryptionKey?, at path: String = "/store") throws -> Store {
        try SimulatedProcess(on: disk).openStore(at: path, key: key)
    }

    private func convert(toEncrypted: Bool) throws {
        var options = SimulatedProcess(on: disk).options()
        options.key = key
        _ = try Store.convert(at: "/store", toEncrypted: toEncrypted, options: options)
    }

    private func add(_ numbers: ClosedRange<Int>, to store: Store) throws {
        _ = try store.append(EventBatch(numbers.map { NewEvent(type: "t", stream: "s", data: ["n": JSON($0)]) }))
    }

    private func numbers(in store: Store) throws -> [Int] {
        try store.view().events(.all).map { $0.data["n"]?.int ?? 0 }
    }

    private func kind<Result>(of body: () throws -> Result) -> EventStoreError.Kind? {
        do {
            _ = try body()
            return nil
        } catch {
            return (error as? EventStoreError)?.kind
        }
    }
}
