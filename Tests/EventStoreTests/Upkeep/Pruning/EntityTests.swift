import EventStoreTestSupport
import Foundation
import Testing

@testable import EventStore

private struct Account: Projection {
    static let name = "accounts"
    static let entities = Entities(streamPrefix: "account-") { Account(id: $0) }

    let id: String
    var cents = 0
    var postings = 0

    var filter: Query { .stream("account-\(id)") }
    var isFinished: Bool { cents < 0 }

    mutating func apply(_ event: Posting, _ record: RecordedEvent) {
        postings += 1
        switch event {
        case .deposited(let amount): cents += amount
        case .withdrew(let amount): cents -= amount
        }
    }
}

private struct Branch: Projection {
    static let entities = Entities(tagPrefix: "branch:") { Branch(id: $0) }

    let id: String
    var postings = 0

    var filter: Query { .tags("branch:\(id)") }

    mutating func apply(_ event: Posting, _ record: RecordedEvent) { postings += 1 }
}

private struct Plain: Projection {
    let stream: String
    var postings = 0

    var filter: Query { .stream(stream) }

    mutating func apply(_ event: Posting, _ record: RecordedEvent) { postings += 1 }
}

private enum Second {
    struct Account: Projection {
        static let name = "accounts"
        static let entities = Entities(streamPrefix: "account-") { Account(id: $0) }
        static let version = 2

        let id: String
        var mills = 0

        var filter: Query { .stream("account-\(id)") }

        static func migrate(_ state: JSON, from version: Int) throws -> JSON {
            ["id": state["id"] ?? "", "mills": JSON((state["cents"]?.int ?? 0) * 10)]
        }

        mutating func apply(_ event: Posting, _ record: RecordedEvent) {
            if case .deposited(let amount) = event { mills += amount * 10 }
        }
    }
}

private enum Unmigrated {
    struct Account: Projection {
        static let name = "accounts"
        static let entities = Entities(streamPrefix: "account-") { Account(id: $0) }
        static let version = 2

        let id: String

        var filter: Query { .stream("account-\(id)") }

        mutating func apply(_ event: Posting, _ record: RecordedEvent) {}
    }
}

extension EventLog {
    fileprivate func deposit(_ cents: Int, to numbers: some Sequence<Int>) async throws {
        try await append(numbers.map { try NewEvent(Posting.deposited(cents: cents), stream: "account-\($0)") })
    }

    fileprivate func cents(_ number: Int) async throws -> Int { try await state(of: Account(id: "\(number)")).cents }
    fileprivate func pruneAll() async throws { try await prune(.through(.max), keeping: [KeptState(Account.self)]) }
}

/// Base states for each entity.
struct EntityTests {
    let log = EventLog.inMemory()

    @Test(arguments: 1...3) func eachEntityIsRightThroughPrunesAndErases(seed: UInt64) async throws {
        var random = SeededGenerator(seed: seed)
        var cents: [Int: Int] = [:]
        for round in 0..<12 {
            let touched = (0..<(round == 0 ? 4000 : random.below(600) + 1)).map { _ in random.below(5000 + round * 100)
            }
            try await log.deposit(round + 1, to: touched)
            for number in touched { cents[number, default: 0] += round + 1 }
            let end = try await log.withView(\.position)
            try await log.prune(.through(end - random.below(50)), keeping: [KeptState(Account.self)])
            if random.oneIn(4) {
                try await log.erase(stream: "account-\(touched[0])")
                cents[touched[0]] = nil
            }
            for number in touched.prefix(10) + (0..<30).map({ _ in random.below(7000) }) {
                #expect(try await log.cents(number) == cents[number, default: 0])
            }
        }
        #expect(try await log.verify().isIntact)
    }

    @Test func aPruneWritesOnlyTheStatesThatHaveChanged() async throws {
        try await log.deposit(1, to: 0..<3000)
        try await log.pruneAll()
        try await log.deposit(1, to: [5, 6, 9000])
        try await log.pruneAll()
        let files = try log.store.read { try $0.log.prologue()?.entityBases().flatMap(\.table.files) }
        #expect(files?.map(\.entryCount) == [3000, 3])
    }

    @Test func aFinishedEntityIsDroppedOnceItsLastEventHasGone() async throws {
        try await log.append([Posting.withdrew(cents: 5), .withdrew(cents: 1)], to: "account-1")
        try await log.prune(.through(1), keeping: [KeptState(Account.self)])
        #expect(try await log.cents(1) == -6)
        try await log.pruneAll()
        #expect(try await log.state(of: Account(id: "1")).postings == 0)
        #expect(try log.store.read { try $0.keptEntityCount(of: Account.self) } == 0)
    }

    @Test func anEventCountsForEachEntityWhoseTagItHas() async throws {
        try await log.append(Posting.deposited(cents: 1), to: "s", tags: ["branch:a", "branch:b"])
        try await log.append(Posting.deposited(cents: 1), to: "s", tags: ["branch:b"])
        try await log.prune(.through(2), keeping: [KeptState(Branch.self)])
        for (id, postings) in [("a", 1), ("b", 2), ("c", 0)] {
            #expect(try await log.state(of: Branch(id: id)).postings == postings)
        }
    }

    @Test func whatDecideHasUsedIsKeptOrStopsThePrune() async throws {
        let test = TestLog()
        let log = try TestLog.open(in: test.files)
        try await log.deposit(5, to: [1, 2])
        try await log.decide(on: Account(id: "1")) { _ in [] }
        let refusal = await storeError { try await TestLog.open(in: test.files).prune(.through(2)) }
        #expect(refusal?.kind == .stillNeeded && refusal?.message.contains("projection accounts") == true)
        try await log.prune(.through(2))
        #expect(try await log.cents(2) == 5)

        try await log.append(Posting.deposited(cents: 1), to: "plain")
        try await log.decide(on: Plain(stream: "plain")) { _ in [] }
        #expect(await storeError { try await log.prune(.through(3)) }?.message.contains("give it `entities`") == true)
    }

    @Test func aDecisionOnTwoStatesConflictsWithAChangeToEither() async throws {
        try await withThrowingDiscardingTaskGroup { group in
            for number in 0..<20 {
                group.addTask { [log] in
                    let id = "\(number % 5)"
                    try await log.decide(on: Account(id: id), and: Branch(id: "a")) { account, branch in
                        guard account.postings == 0, branch.postings < 3 else { return [] }
                        var event = try NewEvent(Posting.deposited(cents: 1), stream: "account-\(id)")
                        event.tags = ["branch:a"]
                        return [event]
                    }
                }
            }
        }
        let streams = try await log.all().map(\.stream)
        #expect(streams.count == 3 && Set(streams).count == 3)
    }

    @Test func anEntityWhoseEventsWentUnkeptIsAnErrorAndTheOthersAreNot() async throws {
        try await log.deposit(1, to: [1])
        try await log.prune(.through(1))
        try await log.deposit(1, to: [1, 2])
        try await log.pruneAll()
        #expect(await storeError { _ = try await log.cents(1) }?.kind == .pruned)
        #expect(try await [log.cents(2), log.cents(3)] == [1, 0])
    }

    @Test func aNewVersionMigratesThemOrIsRefusedAsItOpensTheLog() async throws {
        try await withFolder { path in
            let log = try await EventLog.open(at: path)
            try await log.deposit(7, to: [1, 2])
            try await log.pruneAll()
            var options = EventLog.Options()
            options.retention = Retention(bytes: 1 << 20, keeping: [KeptState(Unmigrated.Account.self)])
            let refusal = await storeError { _ = try await EventLog.open(at: path, options: options) }
            #expect(refusal?.message.contains("migrate") == true)

            #expect(try await log.state(of: Second.Account(id: "1")).mills == 70)
            try await log.deposit(1, to: [1])
            try await log.prune(.through(3), keeping: [KeptState(Second.Account.self)])
            for (id, mills) in [("1", 80), ("2", 70)] {
                #expect(try await log.state(of: Second.Account(id: id)).mills == mills)
            }
        }
    }

    @Test func backupsAndArchivesHaveThem() async throws {
        try await withFolder { path in
            let log = try await EventLog.open(at: path + "/log")
            for round in 1...2 {
                try await log.deposit(1, to: 0..<2000 / round)
                try await log.prune(
                    .through(.max), keeping: [KeptState(Account.self)],
                    archivingTo: round == 2 ? path + "/archive" : nil)
                try await log.updateBackup(at: path + "/backup")
            }
            for name in ["backup", "archive"] {
                let copy = try await EventLog.open(at: "\(path)/\(name)")
                #expect(try await [copy.cents(5), copy.cents(1500)] == [2, 1])
                #expect(try await copy.verify().isIntact)
            }
        }
    }

    @Test func aRepairGivesUpOnlyTheStatesOfADamagedPage() async throws {
        try await withFolder { path in
            let first = try await EventLog.open(at: path)
            try await first.deposit(1, to: 0..<1000)
            try await first.pruneAll()
            await first.close()
            let name = try #require(
                FileManager.default.contentsOfDirectory(atPath: path).first { $0.hasSuffix(".states") })
            var bytes = try Data(contentsOf: URL(filePath: "\(path)/\(name)"))
            bytes[bytes.count / 2] ^= 1
            try bytes.write(to: URL(filePath: "\(path)/\(name)"))

            let log = try await EventLog.open(at: path)
            #expect(try await !log.verify().isIntact)
            try await log.repair()
            #expect(try await log.verify().isIntact)
            var lost = 0
            for number in 0..<1000 {
                do {
                    let cents = try await log.cents(number)
                    #expect(cents == 1)
                } catch let error as EventStoreError where error.kind == .pruned {
                    lost += 1
                }
            }
            #expect((1..<400).contains(lost))
        }
    }
}
