import EventBus
import EventStore
import Testing

private enum Talk: DomainEvent {
    case said(text: String?)
    case asked
    case quoted(text: String?)
}

/// It answers with the last thing that it has heard.
private struct Parrot: Server {
    var last: String?

    mutating func apply(_ event: Talk, _ record: RecordedEvent) {
        if case .said(let text) = event { last = text }
    }

    func respond(to event: Talk, _ context: Context) -> [Talk] {
        if case .asked = event { [.quoted(text: last)] } else { [] }
    }
}

/// An erase must reach a replica's outbox even if a prune takes it before the replica hears of it.
struct PrunedEraseTests {
    let devices = Devices()
    let secret = "QzXkWvJpRmTnHb"

    private func parrot(on log: EventLog) async throws -> Bus {
        try await Bus(log, stream: "talk", servers: [Parrot()])
    }

    /// The cut lies just at the erases, or past them.
    @Test(arguments: [2, 3]) func anEraseThatHasBeenPrunedReachesWhatWasWrittenBeforeIt(cut: Int) async throws {
        let (laptop, hub) = (try await devices.open("laptop"), try await devices.hub())
        func tagged(_ id: String, _ data: JSON) -> NewEvent {
            NewEvent(type: "t", stream: "other", data: data, id: id, tags: ["ann"])
        }
        try await hub.add("first", to: "diary", data: "x")
        try await hub.append([tagged("second", "x")])
        try await laptop.add("refused", to: "diary", data: "REFUSED-WKVY", if: .version(0, of: "diary"))
        try await laptop.sync()
        try await laptop.add("waiting", to: "diary", data: "WAITING-PMGB")
        try await laptop.append([tagged("tagged", "TAGGED-XQZJ")])
        try await laptop.add("other", data: "KEPT-HDLF")
        try await hub.erase(stream: "diary")
        try await hub.erase(tag: "ann")
        try await laptop.add("later", to: "diary", data: "KEPT-BNRS")
        try await hub.add("third")
        try await hub.prune(.through(cut))

        #expect(try await laptop.sync().changed.map(\.id) == ["waiting", "tagged"])
        #expect(try await hub.ids(.all.after(3)) == ["waiting", "tagged", "other", "later"])
        for text in ["REFUSED-WKVY", "WAITING-PMGB", "TAGGED-XQZJ", "KEPT-HDLF", "KEPT-BNRS"] {
            #expect(try devices.files(of: "laptop", hold: text) == text.hasPrefix("KEPT"))
            #expect(try devices.files(of: "hub", hold: text) == text.hasPrefix("KEPT"))
        }
    }

    @Test func aCommitThatAPrunedEraseOfFieldsMayConcernIsRefused() async throws {
        let (laptop, hub) = (try await devices.open("laptop"), try await devices.hub())
        try await hub.add("first", to: "diary", data: ["name": "x"])
        try await laptop.add("waiting", to: "diary", data: ["name": "WAITING-PMGB"])
        try await hub.erase(stream: "diary", fields: ["data.name"])
        try await laptop.add("later", to: "diary", data: ["name": "y"])
        try await hub.prune(.through(hub.add("second").position))

        #expect(try await laptop.sync().refused.map(\.id) == ["waiting"])
        #expect(try await hub.ids(.all.after(2)) == ["later"])
        #expect(try !devices.files(of: "laptop", hold: "WAITING-PMGB"))
    }

    @Test(arguments: [nil, ["data.text"]])
    func anAnswerThatWasWrittenAfterAPrunedEraseLosesItsText(fields: [String]?) async throws {
        let (laptop, hub) = (try await devices.open("laptop"), try await devices.hub())
        let (bus, hubBus) = (try await parrot(on: laptop), try await parrot(on: hub))
        try await hubBus.send(Talk.said(text: secret))
        try await laptop.sync()
        try await hub.erase(stream: "talk", fields: fields)
        try await hubBus.send(Talk.said(text: "hello"))
        try await bus.send(Talk.asked, id: "question")
        try await hub.prune(.through(hub.add("last").position))

        let changed = try await laptop.sync().changed
        #expect(changed.map(\.id) == ["question"])
        #expect(changed.first?.after.last?.data == ["text": "hello"])
        #expect(try !devices.files(of: "laptop", hold: secret))
    }

    @Test func aPrunedEraseThatTheReplicaHadHeardOfLeavesItsAnswers() async throws {
        let (laptop, hub) = (try await devices.open("laptop"), try await devices.hub())
        let (bus, hubBus) = (try await parrot(on: laptop), try await parrot(on: hub))
        try await hubBus.send(Talk.said(text: secret))
        try await hub.erase(stream: "talk")
        try await hubBus.send(Talk.said(text: "hello"))
        try await laptop.sync()
        try await bus.send(Talk.asked)
        try await hubBus.send(Talk.said(text: "goodbye"))
        try await hub.prune(.through(hub.add("last").position))

        #expect(try await laptop.sync().changed.map(\.before.last?.data) == [["text": "hello"]])
    }

    @Test func aChangedOutcomeGoesWithAPrunedEraseOfItsPosition() async throws {
        let (laptop, hub) = (try await devices.open("laptop"), try await devices.hub())
        let (bus, hubBus) = (try await parrot(on: laptop), try await parrot(on: hub))
        try await bus.send(Talk.asked)
        try await hubBus.send(Talk.said(text: secret))
        let quote = try #require(try await laptop.sync().changed.first?.after.last)
        try await hubBus.send(Talk.said(text: "hello"))
        try await hub.erase(position: quote.position, includingCascades: true)
        try await hub.prune(.through(hub.add("last").position))

        try await laptop.sync()
        #expect(try !devices.files(of: "laptop", hold: secret))
    }
}
