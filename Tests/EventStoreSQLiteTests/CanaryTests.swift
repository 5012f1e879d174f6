import EventBus
import EventStore
import EventStoreSQLite
import EventStoreTestSupport
import Foundation
import Testing

private enum Club: DomainEvent {
    case join(member: Int, name: Personal<String>)
    case joined(member: Int, name: Personal<String>)
    case remind(member: Int, name: Personal<String>)
    case reminded(member: Int, greeting: Personal<String>)
    case mailed(member: Int)

    static let streamPrefixes = ["member-"]

    var eventStream: String? {
        switch self {
        case .joined(let member, _), .reminded(let member, _): "member-\(member)"
        default: nil
        }
    }
}

private struct Letter: DomainEvent {
    let member: Int
    let name: Personal<String>
}

/// Copies each name into a response, a timer, an effect and its state.
private struct Secretary: Server, Equatable {
    var names: [Int: Personal<String>] = [:]
    var reminders = 0

    mutating func apply(_ event: Club, _ record: RecordedEvent) {
        if case .joined(let member, let name) = event { names[member] = name }
        if case .reminded = event { reminders += 1 }
    }

    func respond(to event: Club, _ context: Context) -> [Club] {
        switch event {
        case .join(let member, let name): [.joined(member: member, name: name)]
        case .remind(let member, let name): [.reminded(member: member, greeting: name.map { "Dear \($0)" })]
        default: []
        }
    }

    func work(after event: Club, _ context: Context) -> [Work<Club>] {
        guard case .joined(let member, let name) = event else { return [] }
        let reminder = Work<Club>.timer("m\(member)", after: .seconds(100), send: .remind(member: member, name: name))
        return [reminder, .effect(Letter(member: member, name: name))]
    }
}

private struct Member: Projection, Equatable {
    static let entities = Entities(streamPrefix: "member-") { Int($0).map { Member(number: $0) } }

    let number: Int
    var name: Personal<String>?
    var greeting: Personal<String>?

    var filter: Query { .stream("member-\(number)") }

    mutating func apply(_ event: Club, _ record: RecordedEvent) {
        if case .joined(_, let given) = event { name = given }
        if case .reminded(_, let given) = event { greeting = given }
    }
}

private struct Roll: TableProjection {
    static let schema = "create table roll(member integer primary key, name text); create index names on roll(name)"

    var seeds: [Seed] { [Seed(Member.self) { try $1.execute("insert into roll values (?, ?)", $0.number, $0.name) }] }

    func apply(_ event: Club, _ record: RecordedEvent, in db: Database) throws {
        if case .joined(let member, let name) = event { try db.execute("insert into roll values (?, ?)", member, name) }
    }
}

/// Plants marked values wherever an app can put them, and searches every file once they are forgotten.
struct CanaryTests {
    /// All that the app can tell, as JSON.
    private func states(_ bus: Bus, _ roll: ReadModel<Roll>, memberCount: Int) async throws -> JSON {
        var members: [Member] = []
        for number in 0..<memberCount { members.append(try await bus.log.state(of: Member(number: number))) }
        let rows: [String?] = try await roll.query("select name from roll order by member")
        #expect(rows == members.map { $0.name?.value })
        return [
            "secretary": try JSON(encoding: await bus.state(of: Secretary.self)),
            "members": try JSON(encoding: members),
            "work": try JSON(encoding: await bus.pendingWork().map(\.key)),
        ]
    }

    @Test(arguments: 1...4) func aForgottenValueIsInNoFileAndNothingElseChanges(seed: UInt64) async throws {
        var random = SeededGenerator(seed: seed)
        let site = try Site()
        let clock = ManualClock()
        var options = EventLog.Options()
        options.clock = clock
        options.segmentBytes = 4096
        let log = try await EventLog.open(at: site.logPath, options: options)
        let bus = try await Bus(log, stream: "club", servers: [Secretary()])
        let roll = try await ReadModel(Roll(), of: log, at: site.dbPath)
        let mailing = EffectHandler(Letter.self) { letter, _ in
            Club.mailed(member: letter.member)
        } failure: { letter, _ in
            Club.mailed(member: letter.member)
        }
        // Random letters do not compress, so each name lies in the files as it is.
        var names: [String] = []
        var remembered: [Int] = []

        for _ in 0..<6 {
            for _ in 0..<Int.random(in: 5...60, using: &random) {
                let member = names.count
                names.append(
                    String((0..<24).compactMap { _ in "ABCDEFGHIJKLMNOPQRSTUVWXYZ".randomElement(using: &random) }))
                remembered.append(member)
                try await bus.send(Club.join(member: member, name: Personal(names[member], about: "m:\(member)")))
                clock.advance(by: .seconds(5))
                if Int.random(in: 0..<10, using: &random) == 0 { try await bus.runDueWork(effects: [mailing]) }
            }
            try await roll.catchUp()
            if Bool.random(using: &random) { try await log.prune(.through(.max)) }
            if Bool.random(using: &random) { try await log.compact() }

            // The latest member still has a timer. An early one may be only in base states.
            for member in [remembered.removeLast(), remembered.removeFirst()] {
                let before = try await states(bus, roll, memberCount: names.count)
                #expect(try site.anyFileHolds(names[member]))
                #expect(try await log.forget("m:\(member)").copies == [])
                #expect(try !site.anyFileHolds(names[member]))
                let after = try await states(bus, roll, memberCount: names.count)
                #expect(after == before.forgetting("m:\(member)") && after != before)
            }
        }
        clock.advance(by: .seconds(100))
        try await bus.runDueWork(effects: [mailing])
        #expect(try await bus.state(of: Secretary.self).reminders == names.count)
        #expect(try Set(names.indices).subtracting(remembered).filter { try site.anyFileHolds(names[$0]) } == [])
        #expect(try await log.verify().isIntact)
    }
}
