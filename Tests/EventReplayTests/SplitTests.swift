import EventBus
import EventReplay
import EventStore
import Testing

private enum Before: DomainEvent {
    case join(name: String, town: String, note: String)
    case joined(name: String, town: String)
    case counted
    case welcomed(town: String)
}

private enum After: DomainEvent {
    case name(String)
    case move(town: String)
    case named(name: String)
    case moved(town: String)
    case welcomed(town: String)

    static let splits = [
        EventSplit<After>("join") { data, _ in
            [.name(data["name"]?.string ?? ""), .move(town: data["town"]?.string ?? "")]
        },
        EventSplit<After>("joined") { data, _ in
            [.named(name: data["name"]?.string ?? ""), .moved(town: data["town"]?.string ?? "")]
        },
        EventSplit<After>("counted") { _, _ in [] },
    ]
}

private struct Registry: Server {
    mutating func apply(_ event: Before, _ record: RecordedEvent) {}

    func respond(to event: Before, _ context: Context) -> [Before] {
        switch event {
        case .join(let name, let town, _): [.joined(name: name, town: town), .counted]
        case .joined(_, let town): [.welcomed(town: town)]
        default: []
        }
    }
}

private struct LaterRegistry: Server {
    static let name = "Registry"
    static let version = 2

    var shoutsAt = ""
    var positions: [Int] = []

    mutating func apply(_ event: After, _ record: RecordedEvent) {
        if case .name = event { positions.append(record.position) }
    }

    func respond(to event: After, _ context: Context) -> [After] {
        switch event {
        case .name(let name): [.named(name: name)]
        case .move(let town): [.moved(town: town)]
        case .moved(let town): [.welcomed(town: town == shoutsAt ? town.uppercased() : town)]
        default: []
        }
    }
}

/// A recording from before some of its events were split.
struct SplitTests {
    let session: Session

    init() async throws {
        let bus = try await Bus(.inMemory(), stream: "registry", servers: [Registry()])
        for town in ["Leeds", "York"] { try await bus.send(Before.join(name: "Annabel", town: town, note: "ignored")) }
        session = try await bus.recordedSession()
    }

    @Test func itReplaysAtItsOwnPositions() throws {
        let replay = try session.replay(on: [LaterRegistry()])
        #expect(replay.divergence == nil && replay.isVerified)
        #expect(replay.state(of: LaterRegistry.self).positions == [1, 5])
    }

    @Test func aRealDivergenceIsStillFoundWhereItWasRecorded() throws {
        let divergence = try session.replay(on: [LaterRegistry(shoutsAt: "York")]).divergence
        #expect(divergence?.position == 8 && divergence?.causePosition == 6 && divergence?.path == "data.town")
    }

    @Test func itRedacts() throws {
        let redaction = try session.redacted(on: [LaterRegistry()])
        let written = try Scratch().lines(of: redaction.session).joined()
        #expect(["Annabel", "Leeds", "York", "ignored", "note"].filter(written.contains) == [])
        #expect(redaction.firstChangedInput == nil)
        #expect(try redaction.session.replay(on: [LaterRegistry()]).isVerified)
    }
}
