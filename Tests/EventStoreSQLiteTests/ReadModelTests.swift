import EventStore
import Foundation
import Testing

@testable import EventStoreSQLite

/// A row for each event, erased ones too.
private struct Trail: PositionalTableProjection {
    static let schema = "create table trail(position integer primary key, data text); create index d on trail(data)"

    var applied = Guarded(0)

    func apply(_ event: AnyEvent, _ record: RecordedEvent, in db: Database) throws {
        applied.withLock { $0 += 1 }
        try db.execute("insert into trail values (?, ?)", record.position, record.data)
    }

    func apply(skipped record: RecordedEvent, in db: Database) throws {
        try db.execute("insert into trail values (?, ?)", record.position, nil)
    }

    func remove(_ positions: ClosedRange<Int>, in db: Database) throws {
        try db.execute("delete from trail where position between ? and ?", positions.lowerBound, positions.upperBound)
    }
}

private protocol Schema {
    static var sql: String { get }
}

/// Another version of `Orders`.
private struct Changed<Text: Schema>: TableProjection {
    static var name: String { "Orders" }
    static var schema: String { Text.sql }

    func apply(_ event: Shop, _ record: RecordedEvent, in db: Database) throws {
        if case .placed(let id, _, _) = event { try db.execute("insert into orders values (?)", id.uppercased()) }
    }
}

private enum Searchable: Schema {
    static let sql = "create virtual table orders using fts5(id); create view everything as select * from orders"
}

private enum Mistyped: Schema {
    static let sql = "create table orders(id); create tabel more(x)"
}

private struct Refusal: Error {}

@Suite struct ReadModelTests {
    let site: Site
    let log: EventLog

    init() async throws {
        site = try Site()
        log = try await site.log()
    }

    func open(_ tables: Orders = Orders()) async throws -> ReadModel<Orders> {
        try await ReadModel(tables, of: log, at: site.dbPath)
    }

    /// The file as another program sees it.
    func outsider() throws -> Connection { try Connection(path: site.dbPath, named: "", lockTimeout: .seconds(60)) }

    @Test func aQuerySeesEveryCommitBeforeItAndEachEventCountsOnce() async throws {
        try await log.place("a")
        let (one, other) = (try await open(), try await open())
        for count in 1...4 {
            try await site.log().append(Shop.paid(id: "a"), to: "order-a")
            #expect(try await (count % 2 == 0 ? one : other).orders.map(\.timesPaid) == [count])
        }
        await one.close()
        await expectFailure(.closed, saying: "Orders") { try await one.orders }
        let reopened = try await open(Orders { _, _ in throw Refusal() })
        #expect(try await reopened.orders == [Order(id: "a", address: "High Street", cents: 5, timesPaid: 4)])
        #expect(try FileManager.default.attributesOfItem(atPath: site.dbPath)[.posixPermissions] as? Int == 0o600)
    }

    @Test func handlesThatRaceOverManyBatchesBuildOneTable() async throws {
        for part in 0..<20 { try await log.place((0..<1000).map { "\(part)-\($0)" }) }
        async let one = open().ids
        async let two = open().ids
        async let three = open().ids
        let found = try await [one, two, three]
        #expect(found.map(\.count) == [20_000, 20_000, 20_000])
    }

    @Test func eachPartOfASplitEventIsApplied() async throws {
        try await log.append((0..<9).map { NewEvent(type: "bought", stream: "order-\($0)", data: ["id": "\($0)"]) })
        #expect(try await open().orders == (0..<9).map { Order(id: "\($0)", address: "", cents: 5, timesPaid: 1) })
    }

    @Test func anEraseLeavesItsTextInNoFile() async throws {
        try await log.place((0..<300).map(String.init))
        try await log.place("secret", address: "CANARY Lane")
        let model = try await open()
        #expect(try site.databaseHolds("CANARY"))
        try await log.erase(stream: "order-secret")
        #expect(try await model.ids.count == 300)
        #expect(try !site.databaseHolds("CANARY"))
    }

    @Test func anEraseOfOtherEventsRebuildsNothing() async throws {
        try await log.place("a")
        try await log.append([NewEvent(type: "visited", stream: "visitor-1", data: ["from": "home"])])
        _ = try await open()
        try await log.erase(stream: "visitor-1")
        #expect(try await open(Orders { _, _ in throw Refusal() }).ids == ["a"])
    }

    @Test func positionalTablesRedoOnlyWhatWasErased() async throws {
        for part in 0..<10 {
            try await log.place((0..<100).map { "\($0)-\(part)" })
            try await log.append([NewEvent(type: "moved", stream: "gone", data: ["to": "CANARY"])])
        }
        let trail = Trail()
        let model = try await ReadModel(trail, of: log, at: site.dbPath)
        try await log.erase(stream: "gone")
        #expect(try await model.query("select position from trail where data is null") == (1...10).map { $0 * 101 })
        #expect(try await model.query("select count(*) from trail") == [1010])
        #expect(trail.applied.withLock { $0 } < 2010)
        #expect(try !site.databaseHolds("CANARY"))
    }

    @Test func aReaderThatKeepsErasedTextAliveIsReportedAndTheNextProcessFinishes() async throws {
        try await log.place("secret", address: "CANARY Lane")
        let model = try await ReadModel(Orders(), of: site.log(lockTimeout: .milliseconds(20)), at: site.dbPath)
        let reader = try outsider()
        try reader.run(script: "begin; select * from orders")
        try await log.erase(stream: "order-secret")
        await expectFailure(.lockTimeout, saying: "removed text stays") { try await model.catchUp() }
        #expect(try await model.ids == [])
        #expect(site.diagnostics.withLock { $0.contains { $0.contains("removed text stays") } })
        await model.close()
        try reader.run(script: "commit")
        #expect(try site.databaseHolds("CANARY"))
        let next = try await open()
        #expect(try !site.databaseHolds("CANARY"))
        await next.close()
    }

    @Test(arguments: [0, 2, 5]) func aRestoreLeavesNoGhost(ordersSince: Int) async throws {
        try await log.place("a")
        try await log.backup(to: site.backupPath)
        try await log.place("ghost-1", "ghost-2")
        _ = try await open()
        _ = try await ReadModel(Trail(), of: log, at: site.dbPath)
        await log.close()
        try site.restore()
        let (restored, ids) = (try await site.log(), (0..<ordersSince).map { "b\($0)" })
        for id in ids { try await restored.place(id) }
        #expect(try await ReadModel(Orders(), of: restored, at: site.dbPath).ids == ["a"] + ids)
        let trail = try await ReadModel(Trail(), of: restored, at: site.dbPath)
        #expect(try await trail.query("select data ->> 'id' from trail order by position") == ["a"] + ids)
        #expect(try !site.databaseHolds("ghost"))
    }

    @Test func aRetractionTakesItsRowsAway() async throws {
        try await log.place("a", "bad", "c")
        let (model, trail) = (try await open(), try await ReadModel(Trail(), of: log, at: site.dbPath))
        try await log.retract(2...2)
        #expect(try await model.ids == ["a", "c"])
        #expect(try await trail.query("select position from trail order by 1") == [1, 3])
    }

    @Test func prunedRowsStayAndARebuildThatNeedsThemIsRefused() async throws {
        for id in ["a", "b", "c"] { try await log.place(id) }
        let model = try await open()
        await expectFailure(.stillNeeded, saying: "could never be built anew") { try await log.prune(.through(1)) }
        try await log.prune(.through(1), force: true)
        try await log.place("d")
        #expect(try await model.ids == ["a", "b", "c", "d"])
        await expectFailure(.pruned, saying: "it is new") { try await ReadModel(Orders(), of: log) }
        await expectFailure(.pruned, saying: "have changed") { try await open(Orders(settings: "other")) }
        #expect(try await model.ids == ["a", "b", "c", "d"])

        await expectFailure(.stillNeeded, saying: "read model Orders") { try await log.erase(stream: "order-b") }
        #expect(try await model.ids == ["a", "b", "c", "d"])
        #expect(try await open(Orders(filter: .all.after(1))).ids == ["b", "c", "d"])
        try await log.erase(stream: "order-b")
        #expect(try await open(Orders(filter: .all.after(1))).ids == ["c", "d"])
    }

    @Test func anEraseOfPrunedEventsIsRefusedForTablesThatCouldNotFindThem() async throws {
        for id in ["a", "b"] { try await log.place(id) }
        let trail = try await ReadModel(Trail(), of: log, at: site.dbPath)
        try await log.prune(.through(1))
        await expectFailure(.stillNeeded, saying: "erase(_:before:in:)") { try await log.erase(stream: "order-a") }
        await expectFailure(.stillNeeded, saying: "forget(_:before:in:)") { try await log.forget("ann") }
        #expect(try await trail.query("select position from trail where data not null") == [1, 2])
    }

    @Test func aReadModelThatPruningHasPassedSaysSo() async throws {
        try await log.place("a")
        let model = try await open()
        for id in ["b", "c"] { try await log.place(id) }
        await expectFailure(.stillNeeded, saying: "the read model Orders") { try await log.prune(.through(2)) }
        try await log.prune(.through(2), force: true)
        await expectFailure(.pruned, saying: "cannot catch up") { try await model.ids }
        #expect(try await ReadModel(Trail(), of: log).query("select position from trail") == [3])
    }

    @Test func anotherSchemaFilterOrSettingRebuildsAndTheOldProgramIsTold() async throws {
        try await log.place("a", "b")
        let old = try await open()
        try outsider().run(script: "create table notes(text); insert into notes values ('mine')")
        let new = try await ReadModel(Changed<Searchable>(), of: log, at: site.dbPath)
        #expect(try await new.query("select id from orders where orders match ?", "b") == ["B"])
        await expectFailure(.invalidInput, saying: "Another program has rebuilt") { try await old.orders }

        #expect(try await open(Orders(filter: .stream("order-b"))).ids == ["b"])
        #expect(try await open(Orders(filter: .all.after(2))).ids == [])
        #expect(try await open().query("select * from notes") == ["mine"])
        #expect(try await open().query("select name from sqlite_master where name glob 'orders_[dc]*'") == [String]())
        await #expect(throws: TableProjectionError.self) {
            try await open(Orders(settings: "other") { _, _ in throw Refusal() })
        }
    }

    @Test func aHandlerThatThrowsNamesTheEventAndMovesNothing() async throws {
        try await log.place("a")
        let model = try await open(Orders { record, _ in if record.position == 3 { throw Refusal() } })
        try await log.place("b", "c")
        for _ in 0..<2 {
            let error = await #expect(throws: TableProjectionError.self) { try await model.orders }
            #expect(error?.position == 3 && error?.underlying is Refusal)
        }
        #expect(try outsider().query("select id from orders") == ["a"])
        #expect(try await open().ids == ["a", "b", "c"])

        try await log.place("a")
        await expectFailure(.invalidInput, saying: "position 4") { try await open() }
    }

    @Test func anEventThatDoesNotDecodeIsAnError() async throws {
        try await log.append([NewEvent(type: "paid", stream: "order-a", data: ["id": 7])])
        await expectFailure(.undecodable, saying: "position 1") { try await open() }
    }

    @Test(arguments: ["commit", "create table more(x)", "attach ':memory:' as other"])
    func aHandlerCannotLeaveItsTransactionOrItsTables(sql: String) async throws {
        try await log.place("a")
        await expectFailure(.invalidInput, saying: "not allowed") { try await open(Orders { try $1.execute(sql) }) }
    }

    @Test func aHandlerThatIgnoresARollbackCommitsNothing() async throws {
        try await log.place("a")
        _ = try await open()
        try await log.place("b")
        let careless = Orders { _, db in _ = try? db.execute("insert or rollback into orders(id) values ('a')") }
        await expectFailure(.invalidInput, saying: "ended the transaction") { try await open(careless) }
        #expect(try await open().ids == ["a", "b"])
    }

    @Test func aRefusedSchemaLeavesTheOldTables() async throws {
        try await log.place("a")
        let model = try await open()
        await expectFailure(.invalidInput, saying: "tabel") {
            try await ReadModel(Changed<Mistyped>(), of: log, at: site.dbPath)
        }
        #expect(try await model.ids == ["a"])
    }

    @Test func aFileThatIsNotItsOwnIsLeftAlone() async throws {
        try outsider().run(script: "create table Orders(id); insert into orders values ('theirs')")
        await expectFailure(.invalidInput, saying: "did not make") { try await open() }
        #expect(try outsider().query("select id from orders") == ["theirs"])
        try outsider().run(script: "drop table orders")

        try await log.place("a")
        let model = try await open()
        await expectFailure(.invalidInput, saying: "another log") {
            try await ReadModel(Orders(), of: .inMemory(), at: site.dbPath)
        }
        await expectFailure(.invalidInput, saying: "another log") {
            try await ReadModel(Trail(), of: .inMemory(), at: site.dbPath)
        }
        #expect(try await model.ids == ["a"])

        let (text, path) = (String(repeating: "a letter ", count: 99), site.folder + "/letter.txt")
        try text.write(toFile: path, atomically: false, encoding: .utf8)
        await expectFailure(.invalidInput, saying: "not a database") {
            try await ReadModel(Orders(), of: log, at: path)
        }
        #expect(try String(contentsOfFile: path, encoding: .utf8) == text)
    }

    @Test func aLiveQueryGivesEachNewResultUntilTheModelCloses() async throws {
        let model = try await open()
        var live = model.follow(String.self, "select id from orders where times_paid = ?", 0).makeAsyncIterator()
        #expect(try await live.next() == [])
        try await site.log().place("a")
        #expect(try await live.next() == ["a"])
        try await log.append(Shop.paid(id: "unknown"), to: "order-unknown")
        try await log.place("b")
        #expect(try await live.next() == ["a", "b"])
        try await log.erase(stream: "order-a")
        #expect(try await live.next() == ["b"])
        await model.close()
        #expect(try await live.next() == nil)
    }

    @Test func keepingUpAppliesCommitsWithNoQuery() async throws {
        let (applied, continuation) = AsyncStream<Int>.makeStream()
        let model = try await open(Orders { record, _ in continuation.yield(record.position) })
        let task = Task { try await model.keepUp() }
        try await log.place("a")
        #expect(await applied.first { _ in true } == 1)
        task.cancel()
        try await task.value
    }

    @Test func aQueryWithNoEndStopsWithItsTask() async throws {
        let model = try await open()
        let (started, continuation) = AsyncStream<Void>.makeStream()
        let endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n"
        let task = Task {
            try await model.read { db -> [Int] in
                continuation.yield()
                return try db.query(endless)
            }
        }
        await started.first { true }
        task.cancel()
        await #expect(throws: CancellationError.self) { try await task.value }
        #expect(try await model.ids == [])
    }
}
