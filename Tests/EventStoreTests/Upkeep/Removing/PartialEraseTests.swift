import EventBus
import EventStore
import Testing

private enum Login: DomainEvent, Equatable {
    case asked(user: String, token: String?)
    case granted(user: String)

    var eventTags: [String] { if case .granted(let user) = self { ["user:\(user)"] } else { [] } }
}

private struct Gate: Server {
    mutating func apply(_ event: Login, _ record: RecordedEvent) {}

    func respond(to event: Login, _ context: Context) -> [Login] {
        if case .asked(let user, _) = event { [.granted(user: user), .granted(user: "guest")] } else { [] }
    }
}

/// Erases of one position, of some fields, and of a part of a cascade.
struct PartialEraseTests {
    let log = EventLog.inMemory()

    @Test func aPositionTakesOneEvent() async throws {
        try await log.append(NewEvent.ticks(0..<3))
        #expect(try await log.erase(position: 2).erased == 1)
        #expect(try await log.all().map(\.isErased) == [false, true, false])
        for position in [0, 4] {
            #expect(await storeError { try await log.erase(position: position) }?.kind == .invalidInput)
        }
        try await log.prune(.through(1))
        #expect(await storeError { try await log.erase(position: 1) }?.kind == .pruned)
        #expect(await storeError { try await log.erase(stream: "s", position: 3) }?.kind == .invalidInput)
    }

    @Test(arguments: [
        (
            "data.card.number", #"{"card":{"number":4111,"bank":"B"},"n":1.50}"#,
            #"{"card":{"number":null,"bank":"B"},"n":1.50}"#
        ),
        (
            "data.lines.note", #"{"lines":[{"note":"a"},{"other":1},{"note":[2]}]}"#,
            #"{"lines":[{"note":null},{"other":1},{"note":null}]}"#
        ),
        ("data.lines.1", #"{"lines":[7,8,9]}"#, #"{"lines":[7,null,9]}"#),
        ("data.a.b", #"{"a.b":1,"a":{"b":2},"ab":3}"#, #"{"a.b":null,"a":{"b":null},"ab":3}"#),
        ("data.key", #"{"key":"hidden","\u006bey":"shown"}"#, #"{"key":null,"\u006bey":null}"#),
    ])
    func aFieldBecomesNullAndEveryOtherByteStays(field: String, before: String, after: String) async throws {
        let event = NewEvent(type: "paid", stream: "s", data: try JSON(parsing: before), id: "1")
        try await log.append([event, NewEvent(type: "paid", stream: "other", data: event.data)])
        #expect(try await log.erase(stream: "s", fields: [field]).erased == 1)
        #expect(try await log.all().map(\.data.description) == [after, before])
        #expect(try await log.append([event]).duplicates == 1)
        #expect(try await log.verify().isIntact)
    }

    @Test func aFieldThatTheAppCannotDoWithoutIsRefused() async throws {
        try await log.append(Login.asked(user: "ann", token: "secret"), to: "s")
        for field in ["data.user", "token", "data."] {
            let refusal = await storeError { try await log.erase(stream: "s", fields: [field], readAs: [Login.self]) }
            #expect(refusal?.kind == .invalidInput)
        }
        try await log.erase(stream: "s", fields: ["data.token"], readAs: [Login.self])
        #expect(try await log.all().map { try $0.decode(Login.self) } == [.asked(user: "ann", token: nil)])
    }

    @Test func wholeCascadesAreReportedWithWhatElseTheyReach() async throws {
        let heard = try await HeardLog()
        let bus = try await Bus(heard.log, stream: "gate", servers: [Gate()])
        try await bus.send(Login.asked(user: "ann", token: nil))
        let refusal = await storeError { try await heard.log.erase(position: 2) }
        #expect(refusal?.message.contains("the tag \"user:guest\"") == true)
        #expect(try await heard.log.all().allSatisfy { !$0.isErased })
        let erasure = try await heard.log.erase(tag: "user:ann", includingCascades: true)
        #expect(erasure.erased == 3 && erasure.otherTags == ["user:guest"] && erasure.otherStreams == [])
        #expect(heard.messages(.warning).contains { $0.contains("user:guest") })
    }
}
