import Testing

@testable import EventStore

private enum Signup: DomainEvent, Equatable {
    case joined(name: Personal<String>, sponsor: Personal<[String]>?)

    init(_ name: String, about subject: String) { self = .joined(name: Personal(name, about: subject), sponsor: nil) }
}

private struct Names: Projection {
    var all: [Personal<String>] = []

    mutating func apply(_ event: Signup, _ record: RecordedEvent) {
        if case .joined(let name, _) = event { all.append(name) }
    }
}

extension EventLog {
    fileprivate var names: [String?] { get async throws { try await state(of: Names()).all.map(\.value) } }
}

struct ForgettingTests {
    let log = EventLog.inMemory()

    @Test func onlyTheSubjectsValuesGoWhereverTheyLie() async throws {
        let sponsored = Signup.joined(name: Personal("Bob", about: "bob"), sponsor: Personal(["Ann"], about: "ann"))
        try await log.append([Signup("Ann", about: "ann"), sponsored, Signup("Anna", about: "anna")], to: "club")
        let spelled = try JSON(
            parsing:
                #"[{"value":1.50,"\u0024personal":"\u0061nn"},{"$personal":"bob","value":{"$personal":"ann","value":2}}]"#
        )
        try await log.append([
            NewEvent(
                type: "note", stream: "notes", data: spelled, metadata: ["by": ["$personal": "ann", "value": "A"]])
        ])

        #expect(try await log.forget("ann", dryRun: true).erased == 3)
        #expect(try await log.names == ["Ann", "Bob", "Anna"])
        #expect(try await log.forget("ann").erased == 3)
        #expect(try await log.names == [nil, "Bob", "Anna"])
        let events = try await log.all()
        #expect(
            try events[1].decode(Signup.self)
                == .joined(name: Personal("Bob", about: "bob"), sponsor: Personal(forgotten: "ann")))
        #expect(events[3].data == [["$personal": "ann"], ["$personal": "bob", "value": ["$personal": "ann"]]])
        #expect(events[3].metadata == ["by": ["$personal": "ann"]])
        #expect(try await log.forget("ann").erased == 0)
    }

    @Test(arguments: [false, true]) func aLateValueStaysOutUntilTheSubjectReturns(forgetsNames: Bool) async throws {
        let heard = try await HeardLog()
        let log = heard.log
        try await log.append(Signup("Ann", about: "ann"), to: "club")
        try await log.forget("ann")
        try await log.append(Signup("Ann", about: "ann"), to: "club")
        try await log.prune(.through(2), keeping: [KeptState(Names())], forgettingNames: forgetsNames)
        try await log.append(Signup("Ann", about: "ann"), to: "club")
        #expect(try await log.hasForgotten("ann"))
        #expect(heard.messages(.warning).count == 1)

        #expect(try await [log.readmit("ann"), log.readmit("ann"), log.readmit("bob")] == [true, false, false])
        try await log.append(Signup("Ann again", about: "ann"), to: "club")
        try await log.prune(.through(4), keeping: [KeptState(Names())], forgettingNames: forgetsNames)
        try await log.append(Signup("Ann still", about: "ann"), to: "club")
        #expect(try await log.names == [nil, nil, nil, "Ann again", "Ann still"])
        try await log.forget("ann")
        #expect(try await log.names == [nil, nil, nil, nil, nil])
    }

    @Test func aRetryIsADuplicateWithOrWithoutTheValue() async throws {
        try await log.append(Signup("Ann", about: "ann"), to: "club", id: "1")
        #expect(
            await storeError { try await log.append(Signup("Bob", about: "ann"), to: "club", id: "1") }?.kind
                == .conflict)
        try await log.forget("ann")
        #expect(try await log.append(Signup("Ann", about: "ann"), to: "club", id: "1").duplicates == 1)
        #expect(
            await storeError { try await log.append(Signup("Ann", about: "bob"), to: "club", id: "1") }?.kind
                == .conflict)
    }

    @Test func aCopyHearsOfBlankedEventsAgainAndOfTheSubjectForPrunedOnes() async throws {
        try await log.append(
            [Signup("Ann", about: "ann"), Signup("Bob", about: "bob"), Signup("Ann", about: "ann")], to: "club")
        let checkpoint = try await log.withView { try $0.change(after: nil).checkpoint }
        try await log.prune(.through(1))
        try await log.forget("ann")
        let change = try await log.withView { try $0.change(after: checkpoint) }
        #expect(change.removed == [3...3] && change.forgotten == ["ann"])
        #expect(
            try change.events.map { try $0.decode(Signup.self) } == [
                .joined(name: Personal(forgotten: "ann"), sponsor: nil)
            ])
    }

    @Test func onlyTheSegmentsWithItsValuesAreWrittenAnew() async throws {
        let test = TestLog()
        var options = Store.Options(segmentBytes: 600)
        options.files = test.files
        options.worksInBackground = false
        let log = EventLog(try Store.open(at: "/log", options: options))
        for number in 0..<20 { try await log.append(Signup("Name \(number)", about: "m\(number)"), to: "club") }
        log.store.finishBackgroundWork()
        func generations() throws -> [Int: Int] {
            try log.store.read { view in
                let headers = try (1...20).map { try view.log.span(holding: $0).segment.header }
                return Dictionary(headers.map { ($0.first, Int($0.generation)) }) { first, _ in first }
            }
        }
        let before = try generations()
        try log.store.forget("m3")
        #expect(before.count > 3)
        let after = try generations()
        // The last ones had yet to be repacked.
        #expect(before.filter { $0.value > 0 && after[$0.key] != $0.value }.map(\.key) == [4])
    }

    @Test func aValueShowsInNoDescriptionAndNeedsASubject() async throws {
        #expect(!"\(Signup("Ann Lee", about: "7"))".contains("Lee"))
        await #expect(throws: (any Error).self) { try await log.append(Signup("Ann", about: ""), to: "club") }
        #expect(await storeError { try await log.forget("") }?.kind == .invalidInput)
    }
}
