import EventBus
import EventStore
import EventStoreSQLite
import Synchronization
import Testing

private struct Sales: TableProjection {
    static let schema = "create table sales(name text primary key)"

    func apply(_ event: Show, _ record: RecordedEvent, in db: Database) throws {
        if case .sold(let name, _) = event { try db.execute("insert into sales values (?)", name) }
    }
}

private struct Notes: Projection {
    var ids: [String] = []

    mutating func apply(_ event: AnyEvent, _ record: RecordedEvent) { ids.append(record.id) }
}

private final class Heard: Sendable {
    private let items = Mutex<[String]>([])

    var all: [String] { items.withLock { $0 } }

    func add(_ item: String) { items.withLock { $0.append(item) } }
}

/// Who sees the events that wait in an outbox.
struct WaitingTests {
    let devices = Devices()

    @Test func aReadModelShowsThemAndKeepsOnlyWhatIsConfirmed() async throws {
        let (laptop, hub) = (try await devices.open("laptop"), try await devices.hub())
        let sales = try await ReadModel(Sales(), of: laptop, at: devices.folder + "/sales.db")
        let bus = try await laptop.bus()
        for name in ["Bob", "Cy"] { try await bus.send(Show.asked(name: name)) }
        #expect(try await sales.query("select name from sales order by name") == ["Bob", "Cy"])
        #expect(try await sales.catchUp() == 0)

        try await hub.bus().send(Show.asked(name: "Ann"))
        try await laptop.sync()
        #expect(try await sales.query("select name from sales order by name") == ["Ann", "Bob"])
    }

    @Test func aStateAndItsSnapshotFollowASyncThatMovesThem() async throws {
        let (laptop, hub) = (try await devices.open("laptop"), try await devices.hub())
        let own = (0..<600).map { "own-\($0)" }
        try await laptop.append(
            own.map { NewEvent(type: "noted", stream: "notes", id: $0) }, if: [.version(0, of: "notes")])
        var states = laptop.states(of: Notes()).makeAsyncIterator()
        #expect(try await states.next()?.ids == own)

        // As many others take their places.
        let others = (0..<600).map { "other-\($0)" }
        try await hub.append(others.map { NewEvent(type: "noted", stream: "notes", id: $0) })
        try await laptop.sync()
        #expect(try await states.next()?.ids == others)
        #expect(try await devices.open("laptop").state(of: Notes()).ids == others)
    }

    @Test func followersConsumersAndTheChangeFeedWaitForTheSync() async throws {
        let laptop = try await devices.open("laptop")
        try await laptop.add("mine")
        let heard = Heard()
        var options = Consumer.Options()
        options.follows = false
        try await laptop.consumer("mailer", of: .all).run(options: options) { heard.add($0.id) }
        #expect(heard.all == [])
        #expect(try await laptop.consumer("reader", of: .all).read().reduce(0) { count, _ in count + 1 } == 0)
        #expect(try await laptop.change(after: nil).events.isEmpty)
        async let followed = laptop.follow(.all.limit(2)).reduce(into: []) { $0.append($1.id) }

        try await devices.hub().add("theirs")
        try await laptop.sync()
        try await laptop.consumer("mailer", of: .all).run(options: options) { heard.add($0.id) }
        #expect(heard.all == ["theirs", "mine"])
        #expect(try await followed == ["theirs", "mine"])
    }

    @Test func anObserverHearsEachCascadeOnce() async throws {
        let (laptop, other) = (try await devices.open("laptop"), try await devices.open("laptop"))
        let otherBus = try await other.bus()
        try await otherBus.send(Show.asked(name: "before"), id: "before")
        let bus = try await laptop.bus()
        let heard = Heard()
        let token = bus.observe(Show.self) { heard.add($1.id) }
        try await bus.send(Show.asked(name: "a"), id: "mine")
        try await otherBus.send(Show.asked(name: "b"), id: "process")
        _ = try await bus.state(of: BoxOffice.self)
        try await devices.hub().bus().send(Show.asked(name: "c"), id: "machine")
        try await laptop.sync()
        try await bus.send(Show.mailed, id: "last")
        #expect(heard.all == ["mine", "mine#1", "process", "process#1", "machine", "machine#1", "last"])
        token.cancel()
    }

    @Test func aTimerBeginsOnceConfirmedAndFiresOnceAmongAllMachines() async throws {
        let logs = [try await devices.open("desk"), try await devices.open("laptop")]
        let buses = [try await logs[0].bus(), try await logs[1].bus()]
        try await buses[0].send(Show.remind)
        try await buses[0].runDueWork()
        #expect(try await buses[0].state(of: BoxOffice.self).reminders == 0)

        for log in logs { try await log.sync() }
        for bus in buses { try await bus.runDueWork() }
        #expect(try await buses[1].state(of: BoxOffice.self).reminders == 1)
        for log in logs + logs { #expect(try await log.sync().refused.isEmpty) }
        for bus in buses { #expect(try await bus.state(of: BoxOffice.self).reminders == 1) }
    }

    @Test func anEffectWaitsForTheServerAndRunsOnOneMachine() async throws {
        let logs = [try await devices.open("desk"), try await devices.open("laptop")]
        let buses = [try await logs[0].bus(), try await logs[1].bus()]
        let sent = Heard()
        let post = EffectHandler(Letter.self) { _, attempt in
            sent.add(attempt.key)
            return Show.mailed
        } failure: { _, _ in
            Show.mailed
        }
        try await buses[0].send(Show.mail)
        for log in logs { try await log.sync() }
        devices.server.isDown = true
        for bus in buses { try await bus.runDueWork(effects: [post]) }
        #expect(sent.all == [])

        devices.server.isDown = false
        for bus in buses { try await bus.runDueWork(effects: [post]) }
        for log in logs + logs { try await log.sync() }
        #expect(sent.all.count == 1)
        #expect(try await logs[1].ids(.types("mailed")).count == 1)
    }

    @Test func keepingInSyncOutlastsAnOutageAndTheOutboxCanBeWatched() async throws {
        let laptop = try await devices.open("laptop")
        devices.server.isDown = true
        let syncing = Task { try await laptop.keepInSync() }
        try await laptop.add("a")
        var outboxes = laptop.outboxes().makeAsyncIterator()
        #expect(try await outboxes.next()?.pending == 1)
        devices.server.isDown = false
        try await devices.hub().add("b")
        while let outbox = try await outboxes.next(), outbox.confirmedPosition < 2 {}
        #expect(try await devices.hub().ids().sorted() == ["a", "b"])
        syncing.cancel()
        try await syncing.value
    }
}
