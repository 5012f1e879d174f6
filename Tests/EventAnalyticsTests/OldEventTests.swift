import EventAnalytics
import EventStore
import Testing

/// Questions about a log whose events have been renamed, reshaped and split.
@Suite struct OldEventTests {
    enum Ride: DomainEvent {
        case unlocked
        case docked(cents: Int)

        static let formerNames = ["hired": "unlocked", "returned": "ended", "ended": "docked"]
        static let splits = [
            EventSplit<Ride>("rode") { data, _ in [.unlocked, .docked(cents: data["cents"]?.int ?? 0)] }
        ]

        static func schemaVersion(of type: String) -> Int { type == "docked" ? 2 : 1 }

        static func upcast(_ data: JSON, of type: String, from version: Int) throws -> JSON {
            struct Old: Decodable { let euros: Int }
            return ["cents": JSON(try data.decode(Old.self).euros * 100)]
        }
    }

    private let log = EventLog.inMemory()

    init() async throws {
        try await log.append([
            NewEvent(type: "hired", stream: "a", data: ["town": "Gent"]),
            NewEvent(type: "returned", stream: "a", data: ["euros": 1]),
            NewEvent(type: "rode", stream: "b", data: ["cents": 200]),
            NewEvent(type: "hired", stream: "c", data: ["town": "Lyon"]),
            NewEvent(type: "docked", stream: "c", data: ["euros": 3]),
            NewEvent(type: "audit", stream: "e", data: ["euros": 9]),
            NewEvent(Ride.unlocked, stream: "d"), NewEvent(Ride.docked(cents: 450), stream: "d"),
        ])
    }

    /// With stripes of two, some hold old events and others are read from columns.
    private func ask<Answer: Sendable>(
        _ query: Query = .all, stripe: Int = 2, _ question: @escaping @Sendable (Analysis) throws -> Answer
    ) async throws -> Answer {
        try await log.withView { view in
            var analysis = try Analysis(of: view, matching: query)
            analysis.domainEvents = [Ride.self]
            (analysis.tuning.stripe, analysis.tuning.rowsWorthSaving) = (stripe, 1)
            analysis.onWarning = { Issue.record("\($0)") }
            return try question(analysis)
        }
    }

    @Test(arguments: [1, 2, 100]) func everyQuestionSeesTodaysShape(stripe: Int) async throws {
        let funnel = try await ask(stripe: stripe) { try $0.funnel(["unlocked", "docked[data.cents>=200]"]) }
        #expect(funnel.map(\.actors) == [4, 3])
        let paths = try await ask(stripe: stripe) { try $0.paths(from: "unlocked") }
        #expect(paths.map { "\($0.types) \($0.actors)" } == [#"["unlocked", "docked"] 4"#])
        let fares = try await ask(.types("docked"), stripe: stripe) {
            try $0.groups(Grouping(measure: "data.cents", percentiles: [50]))[0]
        }
        #expect(fares.count == 4 && fares.measure?.sum == 1050 && fares.measure?.percentiles == [50: 200])
        let types = try await ask(stripe: stripe) { try $0.counters().types.map { "\($0.type) \($0.count)" } }
        #expect(types == ["docked 4", "unlocked 4", "audit 1"])
        let fields = try await ask(stripe: stripe) { try $0.fields().map { "\($0.field) \($0.count)" } }
        #expect(fields == ["data.cents 4", "data.euros 1", "data.town 2"])
    }

    @Test func aFilterOnTypesJudgesTheUpgradedEvent() async throws {
        #expect(try await ask(.types("hired")) { try $0.groups(by: ["type"]).map(\.count) } == [4])
        let rest = try await ask(Query.all.excluding(types: "docked")) { try $0.groups(by: ["type"]).map(\.key) }
        #expect(rest == [["audit"], ["unlocked"]])
    }

    @Test func anErasedEventCountsUnderItsNewName() async throws {
        try await log.erase(stream: "a")
        let fares = try await ask(.types("docked")) { try $0.groups(Grouping(measure: "data.cents"))[0] }
        #expect(fares.count == 4 && fares.measure?.sum == 950)
    }

    @Test func anEventThatNoUpcastFitsIsAnError() async throws {
        try await log.append([NewEvent(type: "returned", stream: "f", data: ["pounds": 1])])
        let error = await #expect(throws: EventStoreError.self) { try await ask { try $0.groups(by: ["type"]) } }
        #expect(error?.kind == .undecodable)
    }

    @Test func countingOldEventsAsTheyAreStoredGetsAWarning() async throws {
        let heard = Guarded<[AnalysisWarning.Kind]>([])
        try await log.withView { view in
            var analysis = try Analysis(of: view)
            analysis.onWarning = { warning in heard.withLock { $0.append(warning.kind) } }
            _ = try analysis.visits()
            #expect(try analysis.funnel(["unlocked", "docked"]).map(\.actors) == [3, 3])
        }
        #expect(heard.withLock { $0 } == [.oldEvents])
    }
}
