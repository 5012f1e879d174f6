import EventStoreBase
import Testing

@testable import EventStore

/// A state stands in for events only if all of it comes back from its JSON.
struct StateCodingTests {
    private struct Entry: Codable, Sendable {
        enum CodingKeys: CodingKey { case cents }

        var cents: Int
        var isFlagged = false
    }

    /// Three of its entries lose their flag.
    private struct Ledger: Projection {
        var entries: [Int: Entry] = [:]

        var flagged: Int { entries.values.count(where: \.isFlagged) }

        mutating func apply(_ event: Posting, _ record: RecordedEvent) {
            guard case .deposited(let cents) = event else { return }
            entries[record.position] = Entry(cents: cents, isFlagged: [577, 1013, 1499].contains(record.position))
        }
    }

    /// Its cache does not come back, and its `==` says that this does not matter.
    private struct Cached: Codable, Equatable {
        enum CodingKeys: CodingKey { case words }

        var words: Set<String>
        var longest: String?

        static func == (left: Self, right: Self) -> Bool { left.words == right.words }
    }

    @Test func aFewLossyElementsAmongThousandsStopAPruneAndASnapshot() async throws {
        let test = TestLog()
        let log = try TestLog.open(in: test.files)
        try await log.append((1...2000).map { try NewEvent(Posting.deposited(cents: $0), stream: "account") })
        #expect(try await log.state(of: Ledger()).flagged == 3)
        let refusal = await storeError { try await log.prune(.through(1900), keeping: [KeptState(Ledger())]) }
        #expect(refusal?.message.contains("Ledger.entries[…].isFlagged does not survive Codable") == true)
        #expect(try await log.firstPosition == 1)
        #expect(try await TestLog.open(in: test.files).state(of: Ledger()).flagged == 3)
    }

    @Test func aStateIsJudgedByItsMeaning() throws {
        let cached = Cached(words: Set((0..<100).map(String.init)), longest: "10")
        #expect(try StateCoding.encodeFaithfully(["a": cached])["a"]?["words"]?.array?.count == 100)
        #expect(try StateCoding.encodeFaithfully([Double.nan, .infinity]).array?.count == 2)
    }
}
