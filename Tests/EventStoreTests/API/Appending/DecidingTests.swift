import EventStoreTestSupport
import Testing

@testable import EventStore

struct DecidingTests {
    /// The sum of the deposits with one tag.
    private struct Total: Projection {
        let tag: String
        var cents = 0

        var filter: Query { .tags(tag) }

        mutating func apply(_ event: Posting, _ record: RecordedEvent) {
            if case .deposited(let amount) = event { cents += amount }
        }
    }

    /// Its JSON leaves out what tells one from another.
    private struct Scaled: Projection {
        var factor = 1
        var cents = 0

        enum CodingKeys: CodingKey { case cents }

        mutating func apply(_ event: Posting, _ record: RecordedEvent) { cents += factor }
    }

    private let log = EventLog.inMemory()

    private static func deposit(_ cents: Int, tag: String = "a") throws -> NewEvent {
        try NewEvent(Posting.deposited(cents: cents), stream: "s", tags: [tag])
    }

    private func seen<State: Projection>(by initial: State) async throws -> State? {
        let seen = Guarded<State?>(nil)
        try await log.decide(on: initial) { state in
            seen.withLock { $0 = state }
            return []
        }
        return seen.withLock { $0 }
    }

    @Test func contendingDecisionsEachSeeAllThatCameBefore() async throws {
        try await withThrowingDiscardingTaskGroup { [log] group in
            for task in 0..<16 {
                group.addTask {
                    for turn in 0..<10 {
                        // Every id is used by two tasks, and only one of them may append.
                        try await log.decide(on: Total(tag: "a"), id: "\(task / 2)-\(turn)") { total in
                            var event = try Self.deposit(1)
                            event.metadata = ["saw": JSON(total.cents)]
                            return [event]
                        }
                    }
                }
            }
        }
        #expect(try await log.all().map(\.metadata) == (0..<80).map { ["saw": JSON($0)] })
    }

    @Test func aLastTrySeesWhatItsWriteHasStagedAndFailsAlone() throws {
        struct Refusal: Error {}
        func request(orElse run: @escaping @Sendable (Transaction) throws -> LastTry.Outcome) throws -> AppendRequest {
            AppendRequest(
                batch: try EventBatch([Self.deposit(1)]), conditions: [.noEvents(matching: .tags("a"))],
                lastTry: LastTry(onlyInCompany: true, run: run))
        }
        let counting: @Sendable (Transaction) throws -> LastTry.Outcome = {
            .append(try EventBatch([Self.deposit(10 * $0.stagedEvents(matching: .tags("a")).count)]))
        }
        let results = log.store.append(
            group: try [request(orElse: counting), request { _ in throw Refusal() }, request(orElse: counting)])
        #expect(results.map { try? $0.get().position } == [1, nil, 2])
        #expect(try log.store.view().events(.all).map(\.data) == [["cents": 1], ["cents": 10]])
        #expect(throws: EventStoreError.self) { try log.store.append(group: [request(orElse: counting)])[0].get() }
    }

    @Test func aDecisionThatIsAlwaysOvertakenEndsWithItsFourthTry() async throws {
        let tries = Guarded(0)
        let receipt = try await log.decide(on: Total(tag: "a")) { [store = log.store] total in
            let count = tries.withLock { count in
                count += 1
                return count
            }
            if count < 4 { _ = try store.append(EventBatch([Self.deposit(1)])) }
            return [try Self.deposit(100 + total.cents)]
        }
        #expect([tries.withLock { $0 }, receipt.position] == [4, 4])
        #expect(try await log.all().last?.data == ["cents": 103])
    }

    @Test func aKeptStateFollowsAppendsAndErasesAndIsItsOwn() async throws {
        try await log.append((0..<100).map { _ in try Self.deposit(1) } + [Self.deposit(7, tag: "b")])
        #expect(try await seen(by: Total(tag: "a"))?.cents == 100)
        #expect(log.warmProjections.projector(for: Total(tag: "a"))?.position == 101)
        try await log.append([Self.deposit(5)])
        #expect(try await seen(by: Total(tag: "a"))?.cents == 105)
        #expect(try await seen(by: Total(tag: "a", cents: 1))?.cents == 106)
        #expect(try await seen(by: Total(tag: "b"))?.cents == 7)
        for factor in [1, 2, 1] { #expect(try await seen(by: Scaled(factor: factor))?.cents == 102 * factor) }
        try await log.erase(tag: "a")
        #expect(try await seen(by: Total(tag: "a"))?.cents == 0)
    }
}
