import EventStore
import EventStoreFuzzing
import EventStoreSimulation
import EventStoreTestSupport
import Foundation
import Testing

/// A few rounds of what tools/simulate and tools/fuzz do at length.
struct SimulationTests {
    @Test func everyPromiseHoldsAndEveryKindOfWorkGetsDone() throws {
        var total = Tally()
        for seed in 1...100 where seed <= 8 || !total.missingFeats.isEmpty { total.add(try Simulation.run(seed: seed)) }
        #expect(total.missingFeats == [])
        #expect(total.crashes > 0)
    }

    @Test(arguments: [9, 12]) func aSeedReplaysExactly(seed: Int) throws {
        var (first, second) = ([String](), [String]())
        _ = try Simulation.run(seed: seed) { first.append($0) }
        _ = try Simulation.run(seed: seed) { second.append($0) }
        let isSame = first == second
        #expect(first.count > 100 && isSame)
    }

    @Test(arguments: SimulatedDisk.Defect.allCases) func aBrokenPromiseOfTheMachineIsCaught(
        defect: SimulatedDisk.Defect
    ) {
        #expect(throws: Violation.self) {
            for seed in 1...10 { _ = try Simulation.run(seed: seed, defect: defect) }
        }
    }

    @Test func replicasConvergeAndKeepEveryPromise() throws {
        var total = Tally()
        for seed in 1...100 where seed <= 8 || !total.missingReplicaFeats.isEmpty {
            total.add(try ReplicaSimulation.run(seed: seed))
        }
        #expect(total.missingReplicaFeats == [])
    }

    @Test func aReplicaThatSyncsNoFileOrRerunsWronglyIsCaught() {
        #expect(throws: Violation.self) {
            for seed in 1...10 { _ = try ReplicaSimulation.run(seed: seed, defect: .ignoresFileSyncs) }
        }
        let wrong = #expect(throws: Violation.self) {
            for seed in 1...10 { _ = try ReplicaSimulation.run(seed: seed, rerunsWrongly: true) }
        }
        #expect(wrong?.description.contains("an answer that the servers would not give") == true)
    }

    @Test func aSealOfTheWrongSizeCanBeRepaired() throws {
        let rig = try Rig.filled()
        var sealed = rig.bytes(Rig.segment(1))
        sealed[sealed.count - 88 + 36] += 1
        rig.disk[Rig.segment(1)] = Restamping.segments(in: sealed + [0])[0].bytes
        #expect(try !rig.open().verify().isIntact)
        #expect(try rig.open().repair() == [])
        try rig.expectUsable(holding: 1...200)
    }

    @Test func aGapWithAPayloadCanBeRepaired() throws {
        let (rig, path) = (try Rig.filled(), Rig.segment(51))
        try rig.open().retract(91...100)
        let frames = rig.frames(of: path)
        var segment = rig.bytes(path)
        segment[frames[frames.count - 2] + 48] = 1
        segment.insert(7, at: frames[frames.count - 1])
        rig.disk[path] = Restamping.segments(in: segment)[0].bytes
        #expect(try rig.open().repair() == [91..<101])
        try rig.expectUsable(holding: Array(1...90) + Array(101...200))
    }

    @Test func anOddEpochWithoutAnIntentCanBeRepaired() throws {
        let rig = Rig()
        try rig.open().add(1...3)
        var segment = rig.bytes(Rig.segment(1))
        segment[72] = 1
        rig.disk[Rig.segment(1)] = Restamping.segments(in: segment)[0].bytes
        #expect(failure { try rig.open().add(4...4) }?.kind == .damaged)
        #expect(try rig.open().repair() == [])
        try rig.expectUsable(holding: 1...3)
    }

    @Test func anIntentThatClaimsToBePartOfACommitCanBeRepaired() throws {
        let (rig, path) = (Rig(), Rig.segment(4))
        try rig.open().add(1...3)
        try rig.open().erase(.stream("s"))
        var segment = rig.bytes(path)
        segment[108 + 5] = 1
        rig.disk[path] = Restamping.segments(in: segment)[0].bytes
        rig.disk["/store/durable"] = nil
        #expect(try rig.open().repair() == [])
        try rig.expectUsable(holding: [0, 0, 0])
    }

    @Test func aBlockThatNamesAStreamTwiceIsDamage() throws {
        let (rig, path) = (Rig(), Rig.segment(1))
        try rig.open().add(1...3)
        _ = try rig.open().append(EventBatch([NewEvent(type: "t", stream: "QX"), NewEvent(type: "t", stream: "QY")]))
        var segment = rig.bytes(path)
        segment.replaceSubrange(try #require(segment.firstRange(of: "QY".utf8)), with: "QX".utf8)
        rig.disk[path] = Restamping.segments(in: segment)[0].bytes
        #expect(try !rig.open().verify().isIntact)
        #expect(try rig.open().repair() == [4..<6])
        try rig.expectUsable(holding: 1...3)
    }

    @Test func anEpochThatCannotBeRaisedIsRefusedBeforeAnythingIsWritten() throws {
        let (rig, path) = (Rig(), Rig.segment(1))
        try rig.open().add(1...3)
        var segment = rig.bytes(path)
        segment[72..<79] = [0xFE, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF]
        rig.disk[path] = Restamping.segments(in: segment)[0].bytes
        #expect(failure { try rig.open().erase(.stream("s")) }?.kind == .unsupportedFormat)
        try rig.expectUsable(holding: 1...3)
    }

    @Test(arguments: [1, 2], 1...4) func segmentsWithForgedChecksumsCanBeRepaired(format: Int, seed: Int) throws {
        let segments = try Self.fuzzerSeed(format: format)
        var dice = Dice(seed: seed)
        for _ in 0..<15 {
            var input = segments
            let frames = Self.frames(in: input)
            // Half of the changes go to the start of a frame, since the small kinds have few bytes.
            let offset = dice.oneIn(2) ? dice.below(input.count) : dice.pick(frames) + dice.below(90)
            input[min(offset, input.count - 1)] = dice.oneIn(2) ? UInt8(dice.below(256)) : UInt8(dice.below(13))
            #expect(throws: Never.self, "at \(offset)") { try fuzzSegments(input) }
        }
    }

    @Test(arguments: 1...4) func encryptedSegmentsWithForgedTagsCanBeRepaired(seed: Int) {
        var dice = Dice(seed: seed)
        for _ in 0..<15 {
            let edits = dice.bytes(3)
            #expect(throws: Never.self, "\(edits)") { try edits.withUnsafeBytes(fuzzEncryptedSegments) }
        }
    }

    @Test func aDamagedSlotOfTheLastSegmentIsRepairedDuringAChangeOfKey() throws {
        // One edit takes away the end of the rekey, and the other changes a slot.
        let edits: [UInt8] = [0xC2, 0x00, 0xC2, 0x08, 0x00, 0x00]
        try edits.withUnsafeBytes(fuzzEncryptedSegments)
    }

    @Test func aWrongSlotDoesNotReplaceTheRightOneWhenAChangeOfKeyIsFinished() throws {
        // One edit takes away the end of the rekey, and the other changes the first segment's first slot.
        let edits: [UInt8] = [0xEF, 0xEF, 0x04, 0x00, 0xFF, 0x79]
        try edits.withUnsafeBytes(fuzzEncryptedSegments)
    }

    /// The first edit leaves the rekey unfinished. The second changes one slot's contents, and the third the other's recipe.
    @Test(arguments: [
        [0x67, 0x43, 0x75, 0x00, 0xFF, 0xFF, 0x2E, 0x7C, 0x6F], [0x0D, 0x19, 0x04, 0x01, 0x9A, 0x5C, 0x00, 0x73, 0x21],
    ])
    func aWrongSlotIsNotKeptForBeingTheOnlyOneWithTheNewRecipe(edits: [UInt8]) throws {
        try edits.withUnsafeBytes(fuzzEncryptedSegments)
    }

    @Test func aRepairChangesNoSegmentIfEveryCopyOfTheKeysIsGone() throws {
        // One edit takes away the first segment, and the others spoil both slots of the last.
        let edits: [UInt8] = [0x00, 0x3C, 0xDA, 0x34, 0xC5, 0x34, 0x61, 0x74, 0x20]
        try edits.withUnsafeBytes(fuzzEncryptedSegments)
    }

    @Test func aChangeOfKeyIsFinishedAfterARepairHasTakenAnotherRecipe() throws {
        // One edit takes away the end of the rekey, and the other changes the salt in a slot of the last segment.
        let edits: [UInt8] = [0x0D, 0x0D, 0x07, 0x61, 0x86, 0x9F]
        try edits.withUnsafeBytes(fuzzEncryptedSegments)
    }

    @Test func theFuzzerStartsFromEveryKindOfFrameOfPruningAndRetracting() throws {
        let segments = try Self.fuzzerSeed(format: 2)
        #expect(Set(Self.frames(in: segments).map { segments[$0 + 4] }).isSuperset(of: 7...12))
        try fuzzSegments(segments)
    }

    @Test func aCutThatLiesPastItsFrameIsDamage() throws {
        var segments = try Self.fuzzerSeed(format: 2)
        let pruned = try #require(Self.frames(in: segments).first { segments[$0 + 4] == 9 })
        // The body follows the 64 bytes of the header, and starts with the cut's position.
        segments[pruned + 65] += 10
        try fuzzSegments(segments)
    }

    @Test func aLastSegmentThatKnowsNothingOfTheCutIsDamage() throws {
        let segments = try Self.fuzzerSeed(format: 2)
        let last = try #require(segments.indices.last { segments[$0...].starts(with: "EVSTLOG\n".utf8) })
        // Its header ends after its first position, so that its epoch and its features are zeros.
        try fuzzSegments(segments[..<(last + 64)] + [UInt8](repeating: 0, count: 60))
    }

    @Test func anEpochThatNoTombstoneHoldsIsRefused() throws {
        var segments = try Self.fuzzerSeed(format: 2)
        let events = try #require(Self.frames(in: segments).first { segments[$0 + 4] == 1 })
        segments.removeSubrange(events...)
        // The header's epoch starts at 72.
        segments[77] = 4
        try fuzzSegments(segments)
    }

    /// The same bytes as tools/fuzz takes, less the spare room at their end.
    private static func fuzzerSeed(format: Int) throws -> [UInt8] {
        let store = URL(fileURLWithPath: #filePath + "/../../../Fixtures/format-\(format).store").standardized
        let names = try FileManager.default.contentsOfDirectory(atPath: store.path).filter { $0.hasSuffix(".log") }
        let bytes = try names.sorted().flatMap { try Data(contentsOf: store.appendingPathComponent($0)) }.prefix(6000)
        return Array(bytes.prefix((bytes.lastIndex { $0 != 0 } ?? 0) + 16))
    }

    private static func frames(in bytes: [UInt8]) -> [Int] {
        bytes.indices.filter { bytes[$0] == 0xF7 && bytes[$0...].starts(with: [0xF7, 0x45, 0x56, 0x54]) }
    }
}
