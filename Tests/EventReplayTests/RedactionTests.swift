import EventBus
import EventReplay
import EventStore
import EventStoreTestSupport
import FeedbackLoop
import Foundation
import Testing

private let mark = Planter<SeededGenerator>.mark

private enum Chat: DomainEvent {
    case say(text: String, mode: String)
    case said(text: String)
    case shouted
}

private struct Room: Server {
    var longest = 0

    mutating func apply(_ event: Chat, _ record: RecordedEvent) {
        if case .said(let text) = event { longest = max(longest, text.count) }
    }

    func respond(to event: Chat, _ context: Context) -> [Chat] {
        guard case .say(let text, let mode) = event else { return [] }
        return [mode == "loud" ? .shouted : .said(text: text)]
    }
}

private struct Diary: RecordableState {
    enum Mood: String, Codable { case calm, cross }
    enum Event: DomainEvent { case write(title: String, mood: Mood) }

    var entries: [String: Mood]

    mutating func reduce(_ event: Event) {
        if case .write(let title, let mood) = event { entries[title] = mood }
    }
}

@Suite struct RedactionTests {
    let scratch: Scratch

    init() throws { scratch = try Scratch() }

    /// The session's file and its page, in lower case.
    private func everythingWritten(of session: Session, on servers: [any Server]) throws -> String {
        try session.writePage(to: scratch.path("page.html"), on: servers)
        let page = try String(contentsOfFile: scratch.path("page.html"), encoding: .utf8)
        return (try scratch.lines(of: session).joined() + page).lowercased()
    }

    private func chat(_ inputs: Chat...) async throws -> Session {
        let bus = try await Bus(.inMemory(), stream: "chat", servers: [Room()])
        for input in inputs { try await bus.send(input) }
        return try await bus.recordedSession()
    }

    /// A clinic with earlier patients, and then a session with another program's events in it.
    private func clinic(_ planter: inout Planter<SeededGenerator>) async throws -> Session {
        let (log, stream, name) = (EventLog.inMemory(), "clinic-" + planter.text(), planter.text())
        let servers = [Reception(owner: planter.text())]
        var ids = [planter.text()]
        for session in [nil, name] {
            let bus = try await Bus(log, stream: stream, servers: servers, session: session)
            for round in 0..<6 {
                let cascade = try await bus.send(
                    Clinic.register(planter.patient()), id: "\(mark)-\(session == nil)-\(round)",
                    tags: [planter.text(), "user:" + planter.text()], metadata: [planter.text(): [JSON(planter.text())]]
                )
                if case .registered(let id, _, _) = cascade.responses[0] { ids.append(id) }
                let note = round % 2 == 0 ? Note.text(planter.text()) : .dose(drug: planter.text(), milligrams: round)
                try await bus.send(Clinic.annotate(patient: ids.randomElement(using: &planter.dice)!, note: note))
            }
        }
        let foreign = try await Bus(log, stream: mark, servers: [Room()], session: name)
        try await foreign.send(Chat.say(text: planter.text(), mode: planter.text()), id: mark)
        let data: JSON = [planter.text(): JSON(planter.text())]
        try await log.append([NewEvent(type: mark + ".seen", stream: stream, data: data, tags: ["session:" + name])])
        return try await log.session(named: name, stream: stream, on: servers)
    }

    @Test(arguments: 1...6) func noPlantedTextIsLeftAndTheServersBehaveAlike(seed: Int) async throws {
        var planter = Planter(dice: SeededGenerator(seed: UInt64(seed)))
        let session = try await clinic(&planter)
        let secrets =
            [mark, Data(mark.utf8).base64EncodedString()] + planter.devices.map(\.uuidString)
            + (try session.inputs().map(\.id))
        #expect(try everythingWritten(of: session, on: [Reception()]).contains(mark))

        let redaction = try session.redacted(on: [Reception()])
        let written =
            try everythingWritten(of: redaction.session, on: [Reception()]) + redaction.description.lowercased()
        #expect(secrets.filter { written.contains($0.lowercased()) } == [], "\(redaction)")

        let before = try session.replay(on: [Reception()])
        let after = try scratch.session(of: scratch.lines(of: redaction.session)).replay(on: [Reception()])
        func outline(_ replay: Replay) -> [String] {
            let reception = replay.state(of: Reception.self)
            return reception.patients.map { id, patient in
                "\(patient.ward) \(patient.diet) \(patient.born) \(Array(patient.byRoom.keys) == [patient.weight]) "
                    + "\(patient.allergies.count) \(patient.nickname == nil) \(reception.notes[id]?.count ?? 0)"
            }.sorted()
        }
        #expect(after.divergence == nil && after.compared == before.compared && after.events == before.events)
        #expect(outline(after) == outline(before) && redaction.firstChangedInput == nil)
    }

    @Test func whatWasKeptIsListed() async throws {
        var planter = Planter(dice: SeededGenerator(seed: 1))
        let kept = try await clinic(&planter).redacted(on: [Reception()]).kept
        func reasons(_ field: String) -> [Redaction.Kept.Reason] { kept.filter { $0.field == field }.map(\.reason) }
        #expect(reasons("data.ward") == [.type] && reasons("data.born") == [.time])
        #expect(reasons("data.weight") == [] && reasons("data.card") == [.shape, .type])
        #expect(kept.filter { $0.field == "data.card" }.flatMap(\.values) == ["card"])
        #expect(reasons("state.patients.*.ward") == [.type] && reasons("data.email") == [])
    }

    @Test func standInsAreEqualForEqualTextsAndDifferEachTime() async throws {
        let session = try await chat(
            .say(text: "yes", mode: "no"), .say(text: "no", mode: "yes"), .say(text: "", mode: " \t"))
        func texts() throws -> [String] {
            try session.redacted(on: [Room()]).session.inputs().flatMap {
                [$0.data["text"]!.string!, $0.data["mode"]!.string!]
            }
        }
        let (first, second) = (try texts(), try texts())
        #expect(first[0] == first[3] && first[1] == first[2] && first[0] != first[1])
        #expect(first[4...] == ["", " \t"] && first[..<2] != second[..<2])
    }

    @Test func aTextThatTheServersLookForIsMissedAloudAndCanBeKept() async throws {
        let session = try await chat(.say(text: mark, mode: "soft"), .say(text: mark, mode: "loud"))
        #expect(try session.redacted(on: [Room()]).firstChangedInput == 3)
        for name in ["mode", "data.mode", "loud"] {
            let redaction = try session.redacted(on: [Room()], keeping: [name, "typo"])
            #expect(redaction.firstChangedInput == nil && redaction.unmatchedNames == ["typo"])
            #expect(try !scratch.lines(of: redaction.session).joined().contains(mark))
        }
    }

    @Test func namedNumbersAndTimesGoToo() async throws {
        var planter = Planter(dice: SeededGenerator(seed: 2))
        let redaction = try await clinic(&planter).redacted(on: [Reception()], replacing: ["weight", "born", "byRoom"])
        let patients = try redaction.session.replay(on: [Reception()]).state(of: Reception.self).patients.values
        #expect(!patients.isEmpty && patients.allSatisfy { $0.weight < 1000 && Array($0.byRoom.keys) == [$0.weight] })
        #expect(patients.allSatisfy { $0.born.timeIntervalSince1970 > 946_684_800 })
    }

    @Test func aFailureThatNeedsALengthKeepsShapesAndOneThatNeedsTheTextIsLostAloud() async throws {
        let session = try await chat(.say(text: "A rather long \(mark) 🦊", mode: "soft"))
        let long = try session.redacted(on: [Room()]) { $0.state(of: Room.self).longest > 20 }
        #expect(long.failureSurvived == true && long.kept.contains { $0.field == "data.text" && $0.reason == .shape })
        #expect(try !scratch.lines(of: long.session).joined().contains(mark))

        let exact = try session.redacted(on: [Room()]) { $0.lastCascade[0].data["mode"] == "soft" }
        #expect(exact.failureSurvived == false && exact.description.contains("did not survive"))
        #expect(!exact.kept.contains { $0.reason == .shape })
        #expect(complaint { try session.redacted(on: [Room()]) { _ in false } }.contains("never true"))
    }

    @Test func aRecordedLoopIsRedactedByItsOwnTypes() async throws {
        let loop = Loop(initial: Diary(entries: [mark + " before": .calm])) { $0.reduce($1) }
        let recorder = try await LoopRecorder(loop, to: .inMemory(), stream: "diary", session: mark)
        loop.start()
        loop.send(.write(title: mark + " today", mood: .cross))
        loop.send(.write(title: mark + " before", mood: .cross))
        let redacted = try await recorder.recordedSession().redacted(on: Diary.servers).session

        #expect(try !everythingWritten(of: redacted, on: Diary.servers).contains(mark))
        let replay = try redacted.replay(on: Diary.servers)
        #expect(replay.isVerified && replay.state(of: Diary.self).map { Array($0.entries.values) } == [.cross, .cross])
    }

    @Test func aServerStillHearsTheStreamAndTagsOfItsFilter() async throws {
        struct Picky: Server {
            var heard = 0
            var filter: Query { .streams(prefix: "chat-").tags("kind:urgent") }
            mutating func apply(_ event: Chat, _ record: RecordedEvent) { heard += 1 }
            func respond(to event: Chat, _ context: Context) -> [Chat] { [] }
        }
        let bus = try await Bus(.inMemory(), stream: "chat-" + mark, servers: [Picky()])
        try await bus.send(Chat.shouted, tags: ["kind:urgent", mark])
        let redacted = try await bus.recordedSession().redacted(on: [Picky()]).session
        #expect(try redacted.replay(on: [Picky()]).state(of: Picky.self).heard == 1)
        #expect(try !scratch.lines(of: redacted).joined().contains(mark))
    }

    @Test func aFieldThatRefusesEveryStandInIsNotTakenForAnEnum() async throws {
        struct Checked: DomainEvent {
            let code: String
            init(code: String) { self.code = code }
            init(from decoder: any Decoder) throws {
                code = try decoder.container(keyedBy: CodingKeys.self).decode(String.self, forKey: .code)
                guard code.contains(mark) else { throw CocoaError(.coderInvalidValue) }
            }
        }
        struct Desk: Server {
            func apply(_ event: Checked, _ record: RecordedEvent) {}
            func respond(to event: Checked, _ context: Context) -> [Checked] { [] }
        }
        let bus = try await Bus(.inMemory(), stream: "desk", servers: [Desk()])
        for number in 0...300 { try await bus.send(Checked(code: "\(number)\(mark)")) }
        let session = try await bus.recordedSession()
        #expect(complaint { try session.redacted(on: [Desk()]) }.contains("data.code refuses"))
        #expect(try session.redacted(on: [Desk()], keeping: ["code"]).session.inputs().count == 301)
    }
}
