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
