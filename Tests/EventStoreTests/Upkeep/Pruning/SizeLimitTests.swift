import Testing

@testable import EventStore

/// A size counts the tombstones that pruned events leave, which may take more room than the events did.
struct SizeLimitTests {
    private static func orders(_ numbers: Range<Int>) -> [NewEvent] {
        numbers.map { NewEvent(type: "paid", stream: "order-\($0)", data: ["cents": JSON($0 * 7919 % 9999)]) }
    }

    @Test(arguments: [false, true]) func aSizeThatNoCutMeetsIsRefusedBeforeTheFirst(dryRun: Bool) async throws {
        let log = EventLog.inMemory()
        try await log.append(Self.orders(0..<20_000))
        let refusal = await storeError { try await log.prune(.keepingBytes(100_000), dryRun: dryRun) }
        #expect(refusal?.kind == .cannotFit && refusal?.remedy == .forgetNames)
        #expect(try await log.firstPosition == 1)
    }

    @Test(arguments: [30_000, 60_000, 90_000]) func aSizeThatCanBeMetIsMetAsThePreviewSaid(limit: Int) async throws {
        let log = EventLog.inMemory()
        for first in stride(from: 0, to: 30_000, by: 500) { try await log.append(NewEvent.ticks(first..<first + 500)) }
        let preview = try await log.prune(.keepingBytes(limit), dryRun: true)
        let done = try await log.prune(.keepingBytes(limit))
        #expect(try await (limit - 5000...limit).contains(log.byteCount))
        #expect(preview.pruned > 0 && abs(done.pruned - preview.pruned) <= 1024)
    }

    @Test func aReserveThatTheSizeHasNoRoomForCountsInNoPreview() async throws {
        let log = try TestLog.open(in: MemoryFileSystem(), segmentBytes: 30_000)
        for first in stride(from: 0, to: 30_000, by: 500) { try await log.append(NewEvent.ticks(first..<first + 500)) }
        await log.finishBackgroundWork()
        try #require(try log.store.folder.size(of: ReservedSpace.fileName) > 100_000)
        let preview = try await log.prune(.keepingBytes(100_000), dryRun: true)
        #expect(try await log.prune(.keepingBytes(100_000)) == preview)
        #expect(try await log.byteCount <= 100_000)
    }

    @Test func aRetentionThatCannotBeMetPrunesNothingAndSaysSo() async throws {
        let heard = try await HeardLog { $0.retention = Retention(bytes: 1_000_000) }
        for first in stride(from: 0, to: 100_000, by: 10_000) {
            try await heard.log.append(Self.orders(first..<first + 10_000))
        }
        #expect(try await heard.log.firstPosition == 1)
        #expect(heard.messages(.backgroundFailure).contains { $0.contains("Nothing was pruned") })
    }

    @Test func withoutNamesTheSizeIsMetAndWhateverNeedsThemIsRefused() async throws {
        let log = EventLog.inMemory()
        try await log.append(Self.orders(0..<20_000))
        let first = try await log.prune(.keepingBytes(100_000), forgettingNames: true).first
        #expect(first > 1 && first < 20_000)
        #expect(try await log.byteCount <= 100_000)

        let again = Self.orders(0..<1)
        let reaching: [Condition] = [.version(0, of: "order-0"), .noEvents(matching: .tags("never used"))]
        for condition in reaching {
            #expect(await storeError { try await log.append(again, if: [condition]) }?.kind == .pruned)
        }
        #expect(await storeError { _ = try await log.state(of: Balances()) }?.kind == .pruned)
        try await log.append(again, if: [.noEvents(matching: .stream("order-0"), after: first - 1)])
        try await log.append(Self.orders(19_999..<20_000), if: [.version(1, of: "order-19999")])
    }
}
