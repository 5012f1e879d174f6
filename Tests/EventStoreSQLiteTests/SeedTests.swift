import EventStore
import Foundation
import Testing

@testable import EventStoreSQLite

/// Read models on a pruned log, and under a new build.
struct SeedTests {
    let site: Site
    let log: EventLog

    init() async throws {
        site = try Site()
        log = try await site.log()
        for id in ["a", "b", "c"] { try await log.place([id], address: "street-\(id)") }
        try await log.append(Shop.paid(id: "a"), to: "order-a")
    }

    private func log(ofBuild build: String) throws -> EventLog {
        var options = Store.Options()
        options.build = build
        return EventLog(try Store.open(at: site.logPath, options: options))
    }

    @Test func seededTablesOutliveAnEraseNewSettingsAndTheLossOfTheirFile() async throws {
        let model = try await ReadModel(Orders.seeded, of: log, at: site.dbPath)
        let before = try await model.orders
        #expect(try await log.prune(.through(3)).pruned == 3)
        #expect(try await ReadModel(Orders.seeded, of: site.log()).orders == before)

        try await log.erase(stream: "order-b")
        #expect(try !site.databaseHolds("street-b"))
        #expect(try await model.orders == [before[0], before[2]])

        var changed = Orders.seeded
        changed.settings = "other"
        #expect(try await ReadModel(changed, of: log, at: site.dbPath).orders == [before[0], before[2]])
    }

    @Test func aPruneThatDoesNotKeepTheSeedsIsRefused() async throws {
        await (try ReadModel(Orders.seeded, of: log, at: site.dbPath)).close()
        await expectFailure(.stillNeeded, saying: "OrderState") { try await site.log().prune(.through(3)) }
    }

    @Test func seedsThatGiveOtherRowsThanTheEventsStopThePrune() async throws {
        let forgetful = Seed(OrderState.self) { state, db in
            try db.execute("insert into orders values (?, ?, 5, 0)", state.id, state.row?.address)
        }
        let model = try await ReadModel(Orders(seeds: [forgetful]), of: log, at: site.dbPath)
        await expectFailure(.stillNeeded, saying: "give other rows in \"orders\"") { try await log.prune(.through(4)) }
        #expect(try await model.ids == ["a", "b", "c"])
    }

    @Test func anEntityThatHadFinishedAtTheCutIsNoSeedThoughItBeginsAgain() async throws {
        struct Unpaid: Projection {
            static let entities = Entities(streamPrefix: "order-") { Unpaid(id: $0) }
            let id: String
            var isFinished = false
            var filter: Query { .stream("order-\(id)") }
            mutating func apply(_ event: Shop, _ record: RecordedEvent) { isFinished = record.type == "paid" }
        }
        let seeded = Guarded<[String]>([])
        let seed = Seed(Unpaid.self) { state, _ in seeded.withLock { $0.append(state.id) } }
        try await log.place("a")
        try await log.prune(.through(4), keeping: [KeptState(Unpaid.self)])
        _ = try await ReadModel(Orders(seeds: [seed]), of: log)
        #expect(seeded.withLock { $0 } == ["b", "c"])
    }

    @Test(arguments: [false, true]) func tablesThatCannotTakeInAnEraseLoseTheirRowsUntilTheyCan(isPruned: Bool)
        async throws
    {
        let isBroken = Guarded(false)
        var tables = Orders.seeded
        tables.willApply = { _, db in if isBroken.withLock({ $0 }) { try db.execute("select nothing") } }
        let model = try await ReadModel(tables, of: log, at: site.dbPath)
        if isPruned { try await log.prune(.through(3)) }
        isBroken.withLock { $0 = true }
        #expect(try await log.erase(stream: "order-b").copies == [])
        #expect(try !site.databaseHolds("street-b"))
        await expectFailure(.invalidInput, saying: "failed on") { try await model.ids }
        isBroken.withLock { $0 = false }
        #expect(try await model.ids == ["a", "c"])
    }

    @Test func eventsOfAnotherModuleAreTheSameEvents() throws {
        let entry = Registration(
            definition: "", events: "App.Shop{paid:(id: Swift.String, by: App.Card){};} Shop.paid 1", objects: [],
            start: 1,
            checkpoint: try log.store.read { try $0.change(.all, after: nil).checkpoint }, removals: 0, scrubbed: 0)
        #expect(entry.isOf(events: "Widget.Shop{paid:(id: Swift.String, by: Widget.Card){};} Shop.paid 1"))
        #expect(!entry.isOf(events: "App.Shop{paid:(id: Swift.Int, by: App.Card){};} Shop.paid 1"))
        #expect(!entry.isOf(events: "App.Shop{paid:(id: Swift.String, by: App.Card){};} Till.paid 1"))
    }

    @Test func seededTablesThatPruningHasPassedStartOver() async throws {
        let model = try await ReadModel(Orders.seeded, of: log, at: site.dbPath)
        try await log.place("d")
        try await log.prune(.through(5), force: true)
        #expect(try await model.ids == ["a", "b", "c", "d"])
    }

    @Test(arguments: [false, true]) func aNewBuildWithOtherRulesGetsItsOwnRows(isPruned: Bool) async throws {
        let old = try await ReadModel(Orders.seeded, of: log(ofBuild: "1"), at: site.dbPath)
        if isPruned { try await old.log.prune(.through(3)) }
        var doubling = Orders.seeded
        doubling.willApply = { record, db in
            if record.type == "paid" { try db.execute("update orders set times_paid = times_paid + 1 where id = 'a'") }
        }
        let new = try await ReadModel(doubling, of: log(ofBuild: "2"), at: site.dbPath)
        #expect(try await new.orders.map(\.timesPaid) == [2, 0, 0])
        await expectFailure(.invalidInput, saying: "Another program has rebuilt") { try await old.orders }
    }

    @Test func eachBuildChecksOnceAndThoseThatAgreeShareTheFile() async throws {
        let applied = Guarded(0)
        let counting = Orders { _, _ in applied.withLock { $0 += 1 } }
        var models: [ReadModel<Orders>] = []
        for (build, total) in [("1", 4), ("2", 8), ("1", 8), ("2", 8)] {
            models.append(try await ReadModel(counting, of: log(ofBuild: build), at: site.dbPath))
            #expect(applied.withLock { $0 } == total)
        }
        for model in models { #expect(try await model.ids == ["a", "b", "c"]) }
    }
}
