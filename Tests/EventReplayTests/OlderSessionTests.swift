import EventBus
import EventReplay
import EventStore
import Testing

/// Version 3 of the till, which keeps its balance under another name.
private struct Renamed<Migration: Sendable>: Server {
    static var name: String { "Till" }
    static var version: Int { 3 }

    var balance = 0

    mutating func apply(_ event: Cash, _ record: RecordedEvent) {
        var till = Till<Usual>(cents: balance)
        till.apply(event, record)
        balance = till.cents
    }

    func respond(to event: Cash, _ context: Context) -> [Cash] {
        Till<Usual>(cents: balance).respond(to: event, context)
    }

    static func migrate(_ state: JSON, from version: Int) throws -> JSON {
        guard Migration.self == Bool.self else { throw Unwritten() }
        return version == 1 ? ["sum": state["cents"] ?? .null] : ["balance": state["sum"] ?? .null]
    }
}

@Suite struct OlderSessionTests {
    let log = EventLog.inMemory()

    /// Of version 1, and starts from 10 cents.
    let session: Session

    init() async throws {
        try await bus(on: log, named: "morning").send(Cash.requestDeposit(cents: 10))
        try await bus(on: log, named: "evening").send(Cash.requestWithdrawal(cents: 4))
        session = try await log.session(named: "evening", stream: "cash", on: [Till<Usual>()])
    }

    @Test func aStateThatStillDecodesIsUsedAndTheResultSaysSo() throws {
        let replay = try session.replay(on: [Till<Newer>()])
        #expect(replay.isVerified && replay.state(of: Till<Newer>.self).cents == 6)
        #expect(
            replay.olderServers.map { "\($0.name) \($0.recordedVersion) \($0.version) \($0.start)" } == [
                "Till 1 2 decoded"
            ])
        #expect(try session.replay(on: [Till<Usual>()]).olderServers.isEmpty)
    }

    @Test func aMigrationRunsOnceForEachVersion() throws {
        let replay = try session.replay(on: [Renamed<Bool>()])
        #expect(replay.isVerified && replay.olderServers.map(\.start) == [.migrated])
        #expect(try session.redacted(on: [Renamed<Bool>()]).session.replay(on: [Renamed<Bool>()]).isVerified)
    }

    @Test func aStateThatDoesNotDecodeNamesTheWayOut() {
        #expect(complaint { try session.replay(on: [Renamed<Never>()]) }.contains("Give Till a `migrate(_:from:)`"))
    }

    @Test func aSessionOfALaterVersionIsRefused() throws {
        let later = try session.rerecorded(on: [Till<Newer>()])
        #expect(complaint { try later.replay(on: [Till<Usual>()]) }.contains("newer program"))
    }

    @Test func aLogListsItsSessions() async throws {
        let listed = try await log.sessions().map { "\($0.name) \($0.inputs) \($0.events) \($0.from) \($0.through)" }
        #expect(listed == ["morning 1 2 1 2", "evening 1 2 3 4"])
    }

    @Test func aMistypedNameIsNeverVerified() async throws {
        #expect(try await !bus(on: log, named: "evenin").recordedSession().replay(on: [Till<Usual>()]).isVerified)
        for (name, stream, hint) in [
            ("evenin", "cash", #"Did you mean "evening"?"#), ("evening", "cahs", "cahs has no"),
        ] {
            let error = await #expect(throws: EventStoreError.self) {
                try await log.session(named: name, stream: stream, on: [Till<Usual>()])
            }
            #expect(error?.message.contains(hint) == true)
        }
    }
}
