import EventStore
import EventStoreSimulation
import EventStoreTestSupport
import Testing

/// Each tool of upkeep against each kind of damage.
struct DamageTests {
    enum Harm: CaseIterable {
        case flippedBit, badHeader, badActiveHeader, badSeal, bytesAfterSeal, swapped, foreign, foreignActive, fromAFork
        case missing, missingFirst, missingActive, missingActiveAndNote, allMissing, cut, emptied, cutActive, oldActive

        /// Harms `Rig.filled()`, and returns the positions that this costs.
        func strike(_ rig: Rig) throws -> Range<Int> {
            let (disk, sealed, active) = (rig.disk, Rig.segment(51), Rig.segment(151))
            switch self {
            case .flippedBit: disk.flipBit(at: 400, of: sealed)
            case .badHeader: disk.flipBit(at: 60, of: sealed)
            case .badActiveHeader: disk.flipBit(at: 60, of: active)
            case .badSeal: disk.flipBit(at: rig.bytes(sealed).count - 1, of: sealed)
            case .bytesAfterSeal: disk[sealed] = rig.bytes(sealed) + [0]
            case .swapped:
                let (second, third) = (rig.bytes(sealed), rig.bytes(Rig.segment(101)))
                disk[sealed] = third
                disk[Rig.segment(101)] = second
            case .foreign: disk[sealed] = try Rig.filled(seed: 2).bytes(sealed)
            case .foreignActive: disk[active] = try Rig.filled(seed: 2).bytes(active)
            case .fromAFork: disk[sealed] = try Self.fork(of: rig).bytes(sealed)
            case .missing: disk[sealed] = nil
            case .missingFirst: disk[Rig.segment(1)] = nil
            case .missingActive: disk[active] = nil
            case .missingActiveAndNote: for path in [active, "/store/durable"] { disk[path] = nil }
            case .allMissing: for first in [1, 51, 101, 151] { disk[Rig.segment(first)] = nil }
            case .cut: disk[sealed] = Array(rig.bytes(sealed)[..<300])
            case .emptied: disk[sealed] = []
            case .cutActive: disk[active] = Array(rig.bytes(active)[..<(rig.frames(of: active)[3] + 70)])
            case .oldActive:
                let (bytes, start) = (rig.bytes(active), rig.frames(of: active)[3])
                disk[active] = bytes[..<start] + [UInt8](repeating: 0, count: bytes.count - start)
            }
            return cost
        }

        private var cost: Range<Int> {
            switch self {
            case .badHeader, .badActiveHeader, .badSeal, .bytesAfterSeal: 0..<0
            case .flippedBit, .foreign, .fromAFork, .missing, .cut, .emptied: 51..<101
            case .swapped: 51..<151
            case .missingFirst: 1..<51
            case .foreignActive, .missingActive, .missingActiveAndNote: 151..<201
            case .allMissing: 1..<201
            case .cutActive, .oldActive: 181..<201
            }
        }

        /// A copy of the store as it was at position 50, which then took other events.
        private static func fork(of original: Rig) throws -> Rig {
            let fork = Rig(seed: 3)
            try SimulatedProcess(on: fork.disk).makeDirectory("/store")
            fork.disk[Rig.segment(1)] = original.bytes(Rig.segment(1))
            fork.disk[Rig.segment(51)] = Array(original.bytes(Rig.segment(51))[..<108])
            try fork.open().add(1051...1100)
            try fork.open().compact()
            return fork
        }
    }

    @Test func aSegmentThatVanishesUnderAHandleEndsABackup() throws {
        let rig = try Rig.filled()
        let store = try rig.open()
        try store.add(201...201, stream: "other")
        try store.erase(.stream("other"))
        #expect(try store.numbers(.all.through(10)) == Array(1...10))
        try rig.open().add(202...202)
        try rig.open().compact()
        rig.disk[Rig.segment(51)] = nil
        var callCount = 0
        rig.disk.beforeCall = { call in
            callCount += 1
            if callCount > 10_000 { throw call.inputOutputError }
        }
        #expect(failure { try store.backup(to: "/copy") }?.kind == .damaged)
    }

    @Test func askingAgainDoesNotPassOverDamage() throws {
        let rig = Rig()
        for number in 1...3 { try rig.open().add(number...number) }
        var segment = rig.bytes(Rig.segment(1))
        segment[108 + 64] ^= 1
        rig.disk[Rig.segment(1)] = segment
        var scan = try rig.open().view().scan(.all)
        for _ in 1...3 { #expect(failure { _ = try scan.next() }?.damage?.positions == 1..<2) }
    }

    @Test(arguments: Harm.allCases) func verifyNamesThePositionsAndChangesNothing(harm: Harm) throws {
        let rig = try Rig.filled()
        let (cost, before) = (try harm.strike(rig), rig.files())
        let found = try rig.open().verify()
        #expect(!found.isIntact)
        // Without the note, nothing says how far a missing last segment reached.
        #expect(found.damage.flatMap(\.positions) == (harm == .missingActiveAndNote ? [] : Array(cost)))
        #expect(found.events == 200 - cost.count)
        #expect(rig.files() == before)
    }

    @Test(arguments: Harm.allCases) func aReadIsWholeOrSaysWhereItStopped(harm: Harm) throws {
        let rig = try Rig.filled()
        let cost = try harm.strike(rig)
        var seen: [Int] = []
        let error = failure { try rig.open().view().forEach(.all) { seen.append($0.data["n"]?.int ?? 0) } }
        #expect(seen == Array((1...200).prefix(seen.count)))
        #expect(error == nil ? seen.count == 200 && cost.isEmpty : error?.remedy == .repair)
    }

    @Test(arguments: Harm.allCases) func repairKeepsEveryIntactEventAtItsPosition(harm: Harm) throws {
        let rig = try Rig.filled()
        let cost = try harm.strike(rig)
        let lost = try rig.open().repair()
        #expect(lost == (cost.isEmpty || harm == .missingActiveAndNote ? [] : [cost]))
        let kept = (1...200).filter { !cost.contains($0) }
        #expect(try rig.open().view().events(.all).map(\.position) == kept)
        #expect(try rig.open().view().position == (harm == .missingActiveAndNote ? 150 : 200))
        try rig.expectUsable(holding: kept)
    }

    @Test(arguments: Harm.allCases) func aRepairThatIsCutShortIsFinishedByTheNext(harm: Harm) throws {
        let original = try Rig.filled()
        let cost = try harm.strike(original)
        for syncs in 0... {
            let rig = Rig(copying: original)
            var remaining = syncs
            rig.disk.beforeCall = { [unowned disk = rig.disk] call in
                if call.kind == .sync { remaining -= 1 }
                if remaining < 0 { disk.cutPower() }
            }
            if (try? rig.open().repair()) != nil { break }
            rig.disk.beforeCall = nil
            try rig.open().repair()
            #expect(try rig.open().numbers() == (1...200).filter { !cost.contains($0) })
            #expect(try rig.open().view().position == (harm == .missingActiveAndNote ? 150 : 200))
        }
    }

    @Test(arguments: Harm.allCases) func backupRefusesToCopyDamage(harm: Harm) throws {
        let rig = try Rig.filled()
        _ = try harm.strike(rig)
        #expect(failure { try rig.open().backup(to: "/copy") }?.kind == .damaged)
        #expect(rig.files(under: "/copy").isEmpty)
    }

    @Test(arguments: Harm.allCases) func eraseRefusesADamagedStoreAndWorksAfterRepair(harm: Harm) throws {
        let rig = try Rig.filled()
        _ = try harm.strike(rig)
        #expect(failure { try rig.open().erase(.stream("s")) }?.kind == .damaged)
        try rig.open().repair()
        try rig.open().erase(.stream("s"))
        #expect(!rig.files().values.contains { $0.firstRange(of: Array("secret".utf8)) != nil })
    }

    @Test(arguments: Harm.allCases) func compactAndRebuildNeitherHideDamageNorAddToIt(harm: Harm) throws {
        let rig = try Rig.filled()
        let cost = try harm.strike(rig)
        for error in [failure { try rig.open().compact() }, failure { try rig.open().rebuild() }] {
            #expect(error == nil || error?.kind == .damaged)
        }
        #expect(try !rig.open().verify().isIntact)
        try rig.open().repair()
        try rig.expectUsable(holding: (1...200).filter { !cost.contains($0) })
    }

    @Test func everyByteOfASealedSegmentIsCovered() throws {
        let (rig, path) = (Rig(), Rig.segment(1))
        try rig.open().add(1...3)
        try rig.open().erase(.stream("s"))
        try rig.open().add(4...4)
        try rig.open().compact()
        for path in [path, Rig.segment(4)] {
            for offset in rig.bytes(path).indices {
                rig.disk.flipBit(offset % 8, at: offset, of: path)
                #expect(try !rig.open().verify().isIntact, "byte \(offset) of \(path)")
                rig.disk.flipBit(offset % 8, at: offset, of: path)
            }
        }
    }

    @Test func repairSetsTheDamagedBytesAside() throws {
        let (rig, path) = (try Rig.filled(), Rig.segment(51))
        rig.disk.flipBit(at: 400, of: path)
        let frame = rig.bytes(path)[108..<rig.frames(of: path)[1]]
        try rig.open().repair()
        #expect(rig.files(under: "/store/set-aside").values.map { $0.dropFirst(16) } == [frame])
    }

    @Test(arguments: [Rig.segment(51), Rig.segment(151), "/store/durable"])
    func aNewerFormatIsRefusedByNameAndLeftAlone(path: String) throws {
        let rig = try Rig.filled()
        var bytes = rig.bytes(path)
        bytes[8] = 2
        let checksum = bytes[..<12].withUnsafeBytes { XXHash.hash($0) }
        for index in 0..<4 { bytes[12 + index] = UInt8(truncatingIfNeeded: checksum >> (8 * index)) }
        rig.disk[path] = bytes
        let (store, before) = (try rig.open(), rig.files())
        let errors: [EventStoreError?] = [
            failure { try store.numbers() }, failure { try store.verify() }, failure { try store.repair() },
            failure { try store.rebuild() }, failure { try store.backup(to: "/copy") },
            failure { try store.erase(.stream("s")) },
        ]
        for error in errors {
            #expect(error?.kind == .unsupportedFormat && error?.message.contains("format 2") == true)
        }
        #expect(rig.files() == before)
        #expect(failure { try store.compact() }?.kind == .unsupportedFormat)
        #expect(rig.bytes(path) == bytes)
    }
}
