import EventStore
import Foundation
import Testing

@testable import EventReplay

@Suite struct ShrinkingTests {
    @Test(arguments: [[], [0], [999], [3, 4, 5], [17, 480, 481, 902]])
    func exactlyTheNeededItemsStayAfterFewTrials(needed: [Int]) throws {
        var trials = 0
        var shrinker = Shrinker(Array(0..<1000)) { items in
            trials += 1
            return needed.allSatisfy(items.contains)
        }
        try shrinker.shrink()
        #expect(shrinker.items == needed && shrinker.isMinimal)
        #expect(trials <= 1 + 25 * needed.count)
    }

    @Test func itemsThatCanOnlyGoTogetherDo() throws {
        var shrinker = Shrinker([1, 2, 3]) { $0.contains(2) && $0.contains(1) == $0.contains(3) }
        try shrinker.shrink()
        #expect(shrinker.items == [2])
    }

    @Test func aSpentBudgetKeepsTheBestSoFarAndSaysSo() throws {
        var shrinker = Shrinker(Array(0..<1000), budget: 1200) { $0.contains(0) && $0.contains(999) }
        try shrinker.shrink()
        #expect(!shrinker.isMinimal && shrinker.items.count > 2)
        #expect(shrinker.items.contains(0) && shrinker.items.contains(999))
    }

    @Test func aShrunkDivergenceIsTheSameOneAndKeepsWhatItsCascadeNeeds() async throws {
        let noise = [Cash](repeating: .requestWithdrawal(cents: 1000), count: 5)
        let needed: [Cash] = [.requestDeposit(cents: 10), .requestWithdrawal(cents: 7)]
        let session = try await record(noise + [needed[0]] + noise + [needed[1]] + noise)
        let small = try session.shrunk(on: [Till<MiscountsSevens>()])

        #expect(try small.inputs().map { try $0.decode(Cash.self) } == needed)
        let expected = try session.replay(on: [Till<MiscountsSevens>()]).divergence
        #expect(try small.replay(on: [Till<MiscountsSevens>()]).divergence == expected)
        #expect(try small.replay(on: [Till<Usual>()]).isVerified)
    }

    @Test func aPredicateFindsAFaultThatLaterHeals() async throws {
        let session = try await record([
            .requestDeposit(cents: 1), .requestDeposit(cents: 60), .requestWithdrawal(cents: 2),
            .requestDeposit(cents: 50), .requestWithdrawal(cents: 100),
        ])
        let small = try session.shrunk(on: [Till<Usual>()]) { $0.state(of: Till<Usual>.self).cents > 100 }
        #expect(try small.inputs().map(\.position) == [3, 7])
        #expect(try small.replay(on: [Till<Usual>()]).isVerified)
    }

    @Test func aSessionThatDoesNotFailIsNotShrunk() async throws {
        let session = try await record([.requestDeposit(cents: 1)])
        #expect(complaint { try session.shrunk(on: [Till<Usual>()]) }.contains("does not diverge"))
        #expect(complaint { try session.shrunk(on: [Till<PaysInterest>()]) }.contains("final state"))
        #expect(complaint { try session.shrunk(on: [Till<Usual>()]) { _ in false } }.contains("never true"))
    }
}
