import EventAnalytics
import EventStore
import Testing

/// A question that is given no Swift types follows the renames that the log remembers.
@Suite struct RenameTests {
    enum First {
        enum Member: DomainEvent { case signup, paid }
    }

    enum Second {
        enum Member: DomainEvent {
            case joined, paid, left
            static let formerNames = ["signup": "joined"]
        }
    }

    enum Third {
        enum Member: DomainEvent {
            case signup, paid, left
            static let formerNames = ["joined": "signup"]
        }
    }

    private let log = EventLog.inMemory()

    init() async throws {
        try await log.append([First.Member.signup, .paid], to: "a")
        try await log.append(First.Member.signup, to: "b")
        try await log.append([Second.Member.joined, .paid], to: "c")
    }

    private static func answers(from analysis: Analysis, naming name: String) throws -> [String] {
        [
            "\(try analysis.groups(by: ["type"]).map { "\($0.key[0].string ?? "") \($0.count)" })",
            "\(try analysis.counters().types.map(\.count))",
            "\(try analysis.funnel([name, "paid"]).map(\.actors))",
            "\(try analysis.actors(who: [name], butNot: ["paid", "left"]).names)",
            "\(try analysis.retention(start: name, returning: "paid").map(\.retained))",
            "\(try analysis.paths(from: name).map(\.actors))",
        ]
    }

    @Test(arguments: ["joined", "signup"], [1, 100])
    func itCountsWhatTheAppsOwnAnalysisCounts(name: String, stripe: Int) async throws {
        try await log.withView { view in
            var analysis = try Analysis(of: view)
            (analysis.tuning.stripe, analysis.tuning.rowsWorthSaving) = (stripe, 1)
            let expected = [#"["joined 3", "paid 2"]"#, "[3, 2]", "[3, 2]", #"["b"]"#, "[[2]]", "[2, 1]"]
            for types: [any DomainEvent.Type] in [[], [], [Second.Member.self]] {
                analysis.domainEvents = types
                #expect(try Self.answers(from: analysis, naming: name) == expected)
            }
            #expect(try Analysis(of: view, matching: .types(name)).groups(by: [])[0].count == 3)
            #expect(try Analysis(of: view, matching: .all.excluding(types: name)).groups(by: [])[0].count == 2)
        }
    }

    @Test func aPrefixFindsFormerNamesToo() async throws {
        #expect(try await log.withView { try Analysis(of: $0).actors(who: ["sign*"]).count } == 3)
    }

    @Test func aNameThatComesBackIsTheLatest() async throws {
        try await log.append(Third.Member.signup, to: "d")
        let groups = try await log.withView { try Analysis(of: $0).groups(by: ["type"]) }
        #expect(groups.map { "\($0.key) \($0.count)" } == [#"["paid"] 2"#, #"["signup"] 4"#])
    }

    @Test func aTestForAFormerNameGetsAWarning() async throws {
        let heard = Guarded<[String]>([])
        try await log.withView { view in
            var analysis = try Analysis(of: view, where: ["type=signup"])
            analysis.onWarning = { warning in heard.withLock { $0.append(warning.message) } }
            _ = try analysis.groups(by: [])
        }
        #expect(heard.withLock { $0.contains { $0.contains("'signup' has been renamed") } })
    }
}
