import EventBus
import EventStore
import EventStoreSQLite
import Foundation
import Testing

private enum Chart: DomainEvent {
    case noted(text: Personal<String>)

    static let secret = "QzXkWvJpRmTnHb"
    static let note = Chart.noted(text: Personal(secret, about: "patient:1"))
}

private struct Notes: TableProjection {
    static let schema = "create table notes(text text)"

    var filter: Query { .stream("chart") }

    func apply(_ event: Chart, _ record: RecordedEvent, in db: Database) throws {
        if case .noted(let text) = event { try db.execute("insert into notes values (?)", text) }
    }
}

private struct Count: Projection {
    var events = 0

    mutating func apply(_ event: AnyEvent, _ record: RecordedEvent) { events += 1 }
}

/// Replicas together with forgetting, pruning, restores, decisions and effects.
struct TogetherTests {
    let devices = Devices()

    private func notes(of log: EventLog) async throws -> ReadModel<Notes> {
        try FileManager.default.createDirectory(atPath: devices.folder + "/tables", withIntermediateDirectories: true)
        return try await ReadModel(Notes(), of: log, at: devices.folder + "/tables/notes.db")
    }

    @Test func aForgettingThatHasBeenPrunedReachesWhatTheSyncRefuses() async throws {
        let (laptop, hub) = (try await devices.open("laptop"), try await devices.hub())
        try await laptop.append(Chart.note, to: "chart", expecting: .version(0))
        try await hub.append(Chart.note, to: "chart")
        try await hub.forget("patient:1")
        try await hub.prune(.through(hub.add("later").position))

        let refused = try await laptop.sync().refused.flatMap(\.events)
        #expect(refused.map(\.data) == [["text": ["$personal": "patient:1"]]])
        #expect(try !devices.files(of: "laptop", hold: Chart.secret))
    }

    @Test func aForgettingThatComesAloneReachesAnOpenReadModel() async throws {
        let (laptop, hub) = (try await devices.open("laptop"), try await devices.hub())
        let notes = try await notes(of: laptop)
        try await hub.append(Chart.note, to: "chart")
        try await laptop.sync()
        #expect(try devices.files(of: "tables", hold: Chart.secret))

        try await hub.forget("patient:1")
        try await laptop.sync()
        #expect(try !devices.files(of: "tables", hold: Chart.secret))
        await notes.close()
    }

    @Test func noMachinePrunesWhatAReplicasTablesCouldNotBeBuiltWithout() async throws {
        let (laptop, desk) = (try await devices.open("laptop"), try await devices.open("desk"))
        let hub = try await devices.hub()
        await (try await notes(of: laptop)).close()
        try await laptop.sync()
        try await hub.add("of no concern to the tables")
        try await hub.append(Chart.note, to: "chart")

        #expect(try await hub.prune(.through(1)).pruned == 1)
        for log in [hub, desk] { #expect(await kind { try await log.prune(.through(2)) } == .stillNeeded) }
        #expect(try await desk.removeDependant(named: "Notes in a replica"))
        #expect(try await hub.prune(.through(2)).pruned == 1)
    }

    @Test func aBackupFromBeforeTheFirstSyncRebuildsItsTablesOffline() async throws {
        var laptop = try await devices.open("laptop")
        var notes = try await notes(of: laptop)
        try await laptop.append(Chart.note, to: "chart")
        try await laptop.backup(to: devices.folder + "/backup")
        try await devices.hub().append(Chart.note, to: "chart")
        try await laptop.sync()
        await notes.close()
        await laptop.close()

        devices.server.isDown = true
        #expect(await kind { _ = try await self.notes(of: devices.open("stranger")) } == .invalidInput)
        laptop = try await devices.open("backup")
        notes = try await self.notes(of: laptop)
        #expect(try await notes.query("select count(*) from notes") == [1])
    }

    @Test func aDecisionThatIsRetriedOnAnotherReplicaIsStoredOnceAndNotRefused() async throws {
        let (laptop, desk) = (try await devices.open("laptop"), try await devices.open("desk"))
        for log in [laptop, desk] {
            try await log.decide(on: Count(), id: "bill-7") { _ in [NewEvent(type: "charged", stream: "bills")] }
        }
        try await laptop.sync()
        #expect(try await desk.sync().refused.isEmpty)
        #expect(try await desk.ids() == laptop.ids())
        #expect(try await desk.position == 1)
    }

    @Test func anEffectThatAnotherMachineHasDoneAndPrunedIsNoFailure() async throws {
        let (laptop, desk) = (try await devices.open("laptop"), try await devices.open("desk"))
        let (laptopBus, deskBus) = (try await laptop.bus(), try await desk.bus())
        let mailing = EffectHandler(Letter.self, perform: { _, _ in Show.mailed }, failure: { _, _ in Show.mailed })
        try await deskBus.send(Show.mail)
        for log in [desk, laptop] { try await log.sync() }
        try await deskBus.runDueWork(effects: [mailing])
        try await desk.sync()
        try await desk.prune(.through(desk.position))

        try await laptopBus.runDueWork(effects: [mailing])
        #expect(try await laptopBus.pendingWork().isEmpty)
        #expect(devices.diagnostics.withLock { !$0.contains(.backgroundFailure) })
    }
}
