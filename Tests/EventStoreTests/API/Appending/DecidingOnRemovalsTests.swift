import EventStoreBase
import EventStoreTestSupport
import Testing

@testable import EventStore

/// Nothing is committed on the strength of events that have since been removed.
struct DecidingOnRemovalsTests {
    enum Removal: CaseIterable {
        case erase, retraction

        func removeTheDeposit(from store: Store) throws {
            if self == .erase { try store.erase(.stream("account")) } else { try store.retract(1...1) }
        }
    }

    private let files = MemoryFileSystem()

    @Test(arguments: Removal.allCases) func aDecisionThatARemovalOvertakesIsMadeAgain(removal: Removal) async throws {
        let log = try TestLog.open(in: files)
        let other = try TestLog.open(in: files).store
        try await log.append(Posting.deposited(cents: 100), to: "account")
        let seen = Guarded<[Int]>([])
        let receipt = try await log.decide(on: Balances()) { balances in
            let cents = balances.cents["account"] ?? 0
            seen.withLock { $0.append(cents) }
            guard cents > 0 else { return [] }
            try removal.removeTheDeposit(from: other)
            return [try NewEvent(Posting.withdrew(cents: cents), stream: "account")]
        }
        #expect(seen.withLock { $0 } == [100, 0])
        #expect(receipt.appended == 0)
    }

    @Test(arguments: Removal.allCases) func aCheckpointInAConditionNoticesARemoval(removal: Removal) async throws {
        let log = try TestLog.open(in: files)
        try await log.append(Posting.deposited(cents: 100), to: "account")
        let unchanged = Condition.noChanges(
            matching: .stream("account"), since: try await log.withView { try $0.checkpoint })
        try await log.append(NewEvent.ticks(0..<1), if: [unchanged])
        try await log.prune(.through(0))
        try await log.append(NewEvent.ticks(0..<1), if: [unchanged])
        try removal.removeTheDeposit(from: log.store)
        #expect(await storeError { try await log.append(NewEvent.ticks(0..<1), if: [unchanged]) }?.kind == .conflict)
    }
}
