import EventStore
import Foundation
import Testing

@testable import EventStoreSQLite

/// A read model as one of the log's dependants, and as a guest in a file that holds its user's tables too.
struct DependantTests {
    let site: Site
    let log: EventLog

    init() async throws {
        site = try Site()
        log = try await site.log()
    }

    private func open() async throws -> ReadModel<Orders> { try await ReadModel(.seeded, of: log, at: site.dbPath) }

    @Test func aClosedOneHoldsThePrunesOfEveryHandleUntilItsFileHasGone() async throws {
        try await log.place("a")
        await (try open()).close()
        for id in ["b", "c"] { try await log.place(id) }
        let other = try await site.log()
        #expect(try await other.dependants().map { "\($0.kind) \($0.position) \($0.behind)" }.first == "readModel 1 2")
        #expect(try await other.prune(.through(3), keeping: [KeptState(OrderState.self)]).first == 2)
        try FileManager.default.removeItem(atPath: site.dbPath)
        #expect(try await other.prune(.through(3), keeping: [KeptState(OrderState.self)]).first == 4)
    }

    @Test func oneThatHasYetToHearOfAnEraseIsRebuiltFromItsSeedsAfterAPrune() async throws {
        for id in ["a", "b"] { try await log.place(id) }
        let model = try await open()
        try await site.log().erase(stream: "order-b")
        #expect(try await site.log().prune(.through(2), keeping: [KeptState(OrderState.self)]).pruned == 2)
        #expect(try await model.ids == ["a"])
    }

    @Test func anEraseOfAPrunedStreamOutsideItsFilterLeavesItAlone() async throws {
        try await log.place("a")
        try await log.append([NewEvent(type: "joined", stream: "user-1")])
        let model = try await open()
        try await log.prune(.through(2))
        try await log.erase(stream: "user-1")
        #expect(try await model.ids == ["a"])
    }

    @Test(arguments: [false, true]) func aUsersSearchIndexLosesErasedWords(hasTriggers: Bool) async throws {
        try await log.place(["a"], address: "canary")
        try await log.place(["b"], address: "harbour")
        let model = try await open()
        let own = """
            create virtual table search using fts5(address);
            insert into search(rowid, address) select rowid, address from orders;
            create trigger added after insert on orders begin
                insert into search(rowid, address) values (new.rowid, new.address);
            end;
            create trigger gone after delete on orders begin delete from search where rowid = old.rowid; end;
            """
        let external = """
            create virtual table search using fts5(address, content = 'orders');
            insert into search(search) values ('rebuild');
            """
        try Connection(path: site.dbPath, named: "", lockTimeout: .seconds(60)).run(
            script: hasTriggers ? own : external)
        try await log.erase(stream: "order-a")
        try await model.catchUp()
        #expect(try !site.databaseHolds("canary"))
        if hasTriggers { #expect(try await model.query("select address from search('harbour')") == ["harbour"]) }
    }

    @Test func anEraseNamesItUntilItHasCaughtUp() async throws {
        try await log.place("a", "b")
        let model = try await open()
        #expect(try await site.log().erase(stream: "order-a").copies == [site.dbPath])
        #expect(try await model.ids == ["b"])
        #expect(try await log.erase(stream: "order-b").copies == [])
    }

    @Test func theUsersRowsKeepTheirNumbersThroughARebuildAndItsVacuum() async throws {
        try await log.place(["a", "b", "c"], address: "CANARY")
        let model = try await open()
        let outsider = try Connection(path: site.dbPath, named: "", lockTimeout: .seconds(60))
        try outsider.run(
            script: """
                create table notes(order_id references orders on delete cascade, text);
                create virtual table search using fts5(text, content = notes);
                insert into notes values ('a', 'first'), ('b', 'second'), ('c', 'third');
                delete from notes where order_id = 'a';
                insert into search(search) values ('rebuild');
                """)
        for id in ["a", "b", "c"] { try await log.erase(stream: "order-\(id)") }
        #expect(try await model.ids == [])
        #expect(try !site.databaseHolds("CANARY"))
        #expect(try await model.query("select rowid from notes") == [2, 3])
        #expect(try await model.query("select text from search where search match 'third'") == ["third"])
        #expect(try await model.query("select name from sqlite_master where tbl_name = 'notes'") == ["notes"])
    }
}
