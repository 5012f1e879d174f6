import EventBus
import EventReplay
import EventStore
import EventStoreConformance
import EventStoreEncryption
import Foundation
import Testing

private struct Count: Projection {
    var count = 0
    var filter: Query { .stream("notes") }

    mutating func apply(_ event: AnyEvent, _ record: RecordedEvent) { count += 1 }
}

private enum Old {
    enum Stock: DomainEvent { case wanted, granted }

    struct Keeper: Server {
        func apply(_ event: Stock, _ record: RecordedEvent) {}
        func respond(to event: Stock, _ context: Context) -> [Stock] { event == .wanted ? [.granted] : [] }
    }
}

private enum New {
    enum Stock: DomainEvent { case wanted, granted, closed, denied }

    struct Keeper: Server {
        var isClosed = false

        mutating func apply(_ event: Stock, _ record: RecordedEvent) { isClosed = isClosed || event == .closed }
        func respond(to event: Stock, _ context: Context) -> [Stock] {
            event == .wanted ? [isClosed ? .denied : .granted] : []
        }
    }
}

func randomKey() throws -> EncryptionKey {
    try EncryptionKey(bytes: (0..<32).map { _ in UInt8.random(in: 0 ... .max) })
}

struct SyncTests {
    let devices = Devices()

    @Test func aFirstLaunchOfflineKeepsItsWritesAndTheirIDs() async throws {
        devices.server.isDown = true
        let laptop = try await devices.open("laptop")
        try await laptop.append([NewEvent(type: "noted", stream: "notes")])
        let generated = try await laptop.ids()
        #expect(await kind { try await laptop.sync() } == .unavailable)
        #expect(try await laptop.outbox().pending == 1)

        devices.server.isDown = false
        try await devices.hub().add("first")
        let result = try await laptop.sync()
        #expect((result.pulled, result.pushed) == (1, 1))
        #expect(try await devices.hub().ids() == ["first"] + generated)
        #expect(try await laptop.version(of: "notes") == 2)
    }

    @Test func anInputKeepsItsTimeAndItsNewIDsAndGetsTheTrueAnswer() async throws {
        let (desk, laptop) = (try await devices.open("desk"), try await devices.open("laptop"))
        let (deskBus, laptopBus) = (try await desk.bus(), try await laptop.bus())
        try await deskBus.send(Show.asked(name: "Ann"))
        let bob = try await laptopBus.send(Show.asked(name: "Bob"))
        let cy = try await laptopBus.send(Show.asked(name: "Cy"))
        guard case .sold(_, let ticket) = bob.responses[0] else { throw CancellationError() }
        try await laptopBus.send(Show.returned(ticket: ticket))
        try await desk.sync()

        let result = try await laptop.sync()
        #expect(result.changed.map(\.id) == [cy.input.id])
        let change = try #require(result.changed.first)
        #expect(change.before.map(\.type) == ["asked", "sold"] && change.after.map(\.type) == ["asked", "soldOut"])
        #expect(change.after[0].time == cy.input.time)
        #expect(try await laptopBus.state(of: BoxOffice.self).holders.values.sorted() == ["Ann"])
        #expect(try await laptopBus.session(of: change).replay(on: [BoxOffice()]).divergence != nil)
        #expect(try await laptopBus.recordedSession().replay(on: [BoxOffice()]).divergence == nil)
        #expect(try await laptop.sync().changed.isEmpty)
        #expect(try await laptop.discard(change))
        #expect(try await laptop.outbox().changed.isEmpty)
    }

    @Test func aCommitThatRestsOnARefusedOneIsRefusedThoughItsVersionFits() async throws {
        let laptop = try await devices.open("laptop")
        try await laptop.add("bob", to: "seat", if: .version(0, of: "seat"))
        try await laptop.add("bob-paid", to: "seat", if: .version(1, of: "seat"))
        try await laptop.add("taken", data: 1)
        try await laptop.add("same")
        try await laptop.add("free", to: "other", if: .version(0, of: "other"))
        let hub = try await devices.hub()
        try await hub.add("ann", to: "seat")
        try await hub.add("taken", data: 2)
        try await hub.add("same")

        #expect(try await laptop.sync().refused.map(\.id) == ["bob", "bob-paid", "taken"])
        #expect(try await laptop.ids() == ["ann", "taken", "same", "free"])
        await laptop.close()
        let again = try await devices.open("laptop")
        try await again.discard(again.outbox().refused[0])
        #expect(try await again.outbox().refused.map(\.events[0].id) == ["bob-paid", "taken"])
    }

    @Test func aDecisionIsRefusedOnlyIfItsOwnEventsHaveChanged() async throws {
        let (laptop, hub) = (try await devices.open("laptop"), try await devices.hub())
        func decide(_ id: String) async throws {
            try await laptop.decide(on: Count()) {
                [NewEvent(type: "noted", stream: "notes", data: JSON($0.count), id: id)]
            }
        }
        try await hub.add("elsewhere", to: "other")
        try await laptop.sync()
        try await decide("a")
        try await decide("b")
        try await hub.erase(stream: "other")
        #expect(try await laptop.sync().pushed == 2)

        try await decide("c")
        try await hub.erase(position: 2)
        #expect(try await laptop.sync().refused.map(\.id) == ["c"])
        try await decide("d")
        try await hub.add("first")
        #expect(try await laptop.sync().refused.map(\.id) == ["d"])
        #expect(try await laptop.state(of: Count()).count == 2)
    }

    @Test func anOvertakenInputWaitsForAProgramThatHasItsServers() async throws {
        let app = try await devices.open("laptop")
        let first = try await app.bus().send(Show.asked(name: "Ann"))
        let script = try await devices.open("laptop")
        #expect(try await script.sync().pushed == 2, "nothing has overtaken it")

        let second = try await app.bus().send(Show.asked(name: "Cy"))
        try await app.add("later")
        try await devices.hub().bus().send(Show.asked(name: "Bob"), id: "bob")
        let held = try await script.sync()
        #expect(held.pushed == 0 && held.obstacle?.contains(second.input.id) == true)
        #expect(try await script.ids(.all.inputs()) == [first.input.id, "bob", second.input.id, "later"])
        #expect(try await app.sync().changed.map(\.id) == [second.input.id])
        #expect(try await script.outbox().pending == 0)
    }

    @Test func anOldAppKeepsNewEventsAndPushesNoInputPastThem() async throws {
        let old = try await devices.open("laptop")
        try await Bus(old, stream: "stock", servers: [Old.Keeper()]).send(Old.Stock.wanted, id: "one")
        try await old.add("note")
        try await Bus(devices.hub(), stream: "stock", servers: [New.Keeper()]).send(New.Stock.closed)
        let held = try await old.sync()
        #expect((held.pulled, held.pushed) == (1, 0) && held.obstacle?.contains("closed") == true)

        let new = try await devices.open("laptop")
        _ = try await Bus(new, stream: "stock", servers: [New.Keeper()])
        #expect(try await new.sync().changed.first?.after.map(\.type) == ["wanted", "denied"])
    }

    @Test func aWaitingCommitCanBeGivenUp() async throws {
        let laptop = try await devices.open("laptop")
        try await laptop.add("a", if: .version(0, of: "notes"))
        try await laptop.add("b", if: .version(1, of: "notes"))
        try await laptop.add("c")
        #expect(try await laptop.discardWaiting(id: "a"))
        #expect(try await !laptop.discardWaiting(id: "a"))
        #expect(try await laptop.ids() == ["c"])
        #expect(try await laptop.outbox().refused.map(\.id) == ["b"])
    }

    @Test(arguments: [false, true]) func aRestoredOutboxStoresNothingTwice(isPruned: Bool) async throws {
        let laptop = try await devices.open("laptop")
        try await laptop.add("old")
        try await laptop.backup(to: devices.folder + "/restored")
        try await laptop.sync()
        if isPruned { try await devices.hub().prune(.through(1)) }

        let restored = try await devices.open("restored")
        try await restored.add("new")
        #expect(try await restored.sync().pushed == 1)
        #expect(try await devices.hub().ids() == (isPruned ? ["new"] : ["old", "new"]))
    }

    @Test func anEraseAndAForgettingReachTheOutboxAndItsRefusedCommits() async throws {
        let (laptop, hub) = (try await devices.open("laptop"), try await devices.hub())
        let personal = try JSON(encoding: Personal("FORGOTTEN-XQZJ", about: "ann"))
        try await hub.add("first", to: "diary", data: "x")
        try await laptop.add("refused", to: "diary", data: "REFUSED-WKVY", if: .version(0, of: "diary"))
        try await laptop.sync()
        try await laptop.add("waiting", to: "diary", data: "WAITING-PMGB")
        try await laptop.add("marked", data: ["name": personal, "kept": "KEPT-HDLF"])
        try await hub.erase(stream: "diary")
        try await hub.forget("ann")

        #expect(try await laptop.sync().changed.map(\.id) == ["waiting", "marked"])
        #expect(try await laptop.outbox().refused.map(\.events[0].isErased) == [true])
        #expect(try await hub.ids() == ["first", "waiting", "marked"])
        for text in ["FORGOTTEN-XQZJ", "REFUSED-WKVY", "WAITING-PMGB", "KEPT-HDLF"] {
            #expect(try devices.files(of: "laptop", hold: text) == text.hasPrefix("KEPT"))
            #expect(try devices.files(of: "hub", hold: text) == text.hasPrefix("KEPT"))
        }
    }

    @Test func whatIsWrittenAfterAnEraseStaysThoughItsWriterHadNotHeardOfThat() async throws {
        let hub = try await devices.hub()
        try await hub.add("first", data: 1)
        try await hub.erase(stream: "notes")
        let laptop = try await devices.open("laptop")
        try await laptop.add("later", data: 2)
        #expect(try await laptop.sync().changed.isEmpty)
        #expect(try await hub.withView { try $0.events(.all).map(\.data) } == [.null, 2])
    }

    @Test func aReplicaErasesAndPrunesOnlyWithItsServerAndKeepsOthersStates() async throws {
        let (laptop, hub) = (try await devices.open("laptop"), try await devices.hub())
        try await laptop.bus().send(Show.asked(name: "Ann"))
        try await laptop.add("note", data: "SECRET-XQZJ")
        #expect(await kind { try await laptop.retract(3...3) } == .invalidInput)
        devices.server.isDown = true
        #expect(await kind { try await laptop.erase(stream: "notes") } == .unavailable)
        devices.server.isDown = false
        #expect(try await laptop.erase(stream: "notes").erased == 1)
        #expect(try !devices.files(of: "laptop", hold: "SECRET-XQZJ"))

        #expect(
            await kind { try await hub.prune(.through(3)) } == .stillNeeded, "the replica's bus is on the shared list")
        try await hub.consumer("mailer", of: .all).acknowledge(through: 2)
        #expect(try await laptop.prune(.through(3)).pruned == 2)
        #expect(try await hub.bus().state(of: BoxOffice.self).holders.count == 1)
    }

    @Test func anotherLogOrKeyIsRefusedAndTheOutboxStays() async throws {
        let key = try randomKey()
        let keyed = Devices(key: key)
        let laptop = try await keyed.open("laptop")
        try await laptop.add("a", data: "HIDDEN-XQZJ")
        #expect(try !keyed.files(of: "laptop", hold: "HIDDEN-XQZJ"))
        try await laptop.sync()
        try await laptop.add("b")

        let others = Devices(key: key)
        try await others.hub().add("x")
        let misled = try await EventLog.open(
            at: keyed.folder + "/laptop", replicaOf: others.sharing, options: keyed.options)
        #expect(await kind { try await misled.sync() } == .invalidInput)
        let stranger = try await EventLog.open(
            at: keyed.folder + "/stranger", replicaOf: keyed.sharing, options: Devices(key: randomKey()).options)
        try await stranger.add("c")
        #expect(await kind { try await stranger.sync() } == .wrongKey)
        #expect(try await stranger.ids() == ["c"])
        #expect(try await laptop.sync().pushed == 1)
        #expect(
            await kind {
                _ = try await EventLog.open(
                    at: keyed.folder + "/laptop", sharing: keyed.sharing, options: keyed.options)
            } == .invalidInput)
    }

    @Test func aNewKeyOpensWhatWaitsAndWhatWasRefused() async throws {
        let keyed = Devices(key: try randomKey())
        let (desk, laptop) = (try await keyed.open("desk"), try await keyed.open("laptop"))
        try await desk.add("first")
        try await desk.sync()
        try await laptop.add("refused", if: .version(0, of: "notes"))
        try await laptop.sync()
        try await laptop.add("waiting")
        var options = keyed.options
        let key = try randomKey()
        options.key = key
        try await desk.rekey(to: key)
        #expect(await kind { try await laptop.sync() } == .wrongKey)
        try await laptop.rekey(to: key)
        await laptop.close()

        let again = try await EventLog.open(at: keyed.folder + "/laptop", replicaOf: keyed.sharing, options: options)
        #expect(try await again.outbox().refused.map(\.id) == ["refused"])
        #expect(try await again.sync().pushed == 1)
        #expect(try await again.verify().isIntact)
    }

    @Test func aUsedStoreJoinsUnlessItHasBaseStates() async throws {
        try await devices.hub().add("first")
        for name in ["used", "pruned"] {
            let log = try await EventLog.open(at: "\(devices.folder)/\(name)")
            for id in ["a", "b", "c", "d"] { try await log.add(id, data: JSON(id)) }
            try await log.retract(2...2)
            try await log.erase(position: 3)
            try await log.prune(.through(1), keeping: name == "used" ? [] : [KeptState(Count())])
            await log.close()
        }
        #expect(await kind { _ = try await devices.open("pruned") } == .pruned)
        #expect(try await EventLog.open(at: devices.folder + "/pruned").add("e").position == 5)

        let used = try await devices.open("used")
        #expect(try await used.outbox().pending == 2)
        try await used.sync()
        let events = try await devices.hub().withView { try $0.events(.all) }
        #expect(events.map(\.id) == ["first", "c", "d"] && events.map(\.isErased) == [false, true, false])
    }

    @Test func aCacheJoinsWithItsCursors() async throws {
        let hub = try await devices.hub()
        try await hub.add("a")
        try await hub.consumer("mailer", of: .all).acknowledge(through: 1)
        await hub.close()
        #expect(try await devices.open("hub").consumer("mailer", of: .all).position == 1)
    }

    @Test func aRepairListsWhatIsLeftOfADamagedOutbox() async throws {
        let laptop = try await devices.open("laptop")
        for id in ["a", "b", "c"] { try await laptop.add(id, data: JSON("TEXT-\(id)")) }
        await laptop.close()
        let file = URL(fileURLWithPath: devices.folder + "/laptop/outbox-1.0000000000000001.log")
        var bytes = try Data(contentsOf: file)
        bytes[try #require(bytes.firstRange(of: Data("TEXT-b".utf8))).lowerBound] ^= 1
        try bytes.write(to: file)

        let again = try await devices.open("laptop")
        #expect(try await again.verify().damage.map(\.file) == [file.lastPathComponent])
        #expect(await kind { try await again.sync() } == .damaged)
        #expect(try await again.repair() == [2..<3])
        #expect(try await again.verify().isIntact)
        #expect(try await again.sync().refused.map(\.id) == ["a", "c"])
    }

    @Test func aRepairBringsBackTheRecordOfAnOutbox() async throws {
        let laptop = try await devices.open("laptop")
        try await laptop.add("a")
        await laptop.close()
        try FileManager.default.removeItem(atPath: devices.folder + "/laptop/outbox")
        let again = try await devices.open("laptop")
        #expect(await kind { _ = try await again.ids() } == .damaged)
        try await again.repair()
        #expect(try await again.outbox().refused.map(\.id) == ["a"])
    }
}
