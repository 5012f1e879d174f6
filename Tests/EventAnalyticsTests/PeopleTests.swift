import EventAnalytics
import EventStore
import Testing

/// What the random questions do not reach: refusals, partial periods and aliases as keys.
@Suite struct PeopleTests {
    private static func event(_ type: String, _ stream: String, _ day: String, _ data: JSON = [:]) throws -> NewEvent {
        NewEvent(type: type, stream: stream, data: data, time: try Timestamp(parsing: "2026-03-\(day)T12:00:00Z"))
    }

    private let store: Store

    init() throws {
        store = try Store.holding([
            Self.event("cart.add", "ann", "02", ["anon": "x", "total": 1]),
            Self.event("buy", "ann", "10", ["anon": "x", "user": 7, "total": 2]),
            Self.event("cart.drop", "bob", "11", ["anon": "y", "total": 4]),
            Self.event("view", "cy", "24", ["total": 8]),
        ])
    }

    @Test func anUnknownStepIsRefusedUnlessItIsAllowed() throws {
        var analysis = try Analysis(of: store.view())
        let questions: [(Analysis) throws -> Int] = [
            { try $0.actors(who: ["cart.*"], butNot: ["bye"]).count },
            { try $0.actors(droppedAt: 1, of: ["cart.*", "bye"]).count },
            { try $0.retention(start: "cart.*", returning: "bye").count },
        ]
        for question in questions {
            let error = #expect(throws: EventStoreError.self) { try question(analysis) }
            #expect(error?.message.contains("no event has the type 'bye'") == true)
        }
        analysis.allowsUnknownSteps = true
        analysis.onWarning = { #expect($0.kind == .emptyStep) }
        #expect(try questions.map { try $0(analysis) } == [2, 2, 2])
        #expect(throws: EventStoreError.self) { try analysis.actors(droppedAt: 3, of: ["cart.*", "buy"]) }
    }

    @Test func aPeriodIsPartialWhereTheQuestionOrTheClockCutsIt() throws {
        func partials(_ query: Query) throws -> [Bool] {
            try Analysis(of: store.view(), matching: query).groups(Grouping(by: ["week"], showsChange: true)).map(
                \.isPartial)
        }
        func day(_ day: String) throws -> Timestamp { try Timestamp(parsing: "2026-03-\(day)T00:00:00Z") }
        #expect(try partials(.all) == [false, false, false, false])
        #expect(try partials(.all.since(day("02")).until(day("16"))) == [false, false])
        #expect(try partials(.all.since(day("03")).until(day("17"))) == [true, false, true])
        #expect(try partials(.all.after(1)) == [true, false, false])
        #expect(try partials(.all.through(3)) == [false, true])
        _ = try store.append(EventBatch([NewEvent(type: "view", stream: "cy")]))
        #expect(try partials(.all).suffix(2) == [false, true])
    }

    @Test func aStrayDateCannotAskForMillionsOfRows() throws {
        _ = try store.append(
            EventBatch([NewEvent(type: "t", stream: "s", time: Timestamp(parsing: "9999-01-01T00:00:00Z"))]))
        let analysis = try Analysis(of: store.view())
        #expect(throws: EventStoreError.self) { try analysis.groups(Grouping(by: ["hour"], showsChange: true)) }
    }

    @Test func anAliasStandsInForTheActorAsAKey() throws {
        var analysis = try Analysis(of: store.view())
        analysis.alias = "data.anon"
        let groups = try analysis.groups(Grouping(by: ["data.user"], measure: "data.total", actor: "data.user"))
        #expect(groups.map(\.key) == [[.null], ["7"], ["y"]])
        #expect(groups.map(\.measure?.sum) == [8, 3, 4])
    }
}
