import EventAnalytics
import EventStore
import Testing

@Suite struct AnalysisTests {
    @Test func keysKeepTheirKindAndSortByValue() throws {
        let values = ["10", "9", "1e1", #""10""#, #""\u00310""#, "null", "true", #"{"b":1,"a":2}"#, #"{"a":2,"b":1}"#]
        let groups = try Analysis(data: values.map { #"{"v":\#($0)}"# } + ["{}"]).groups(by: ["data.v"])
        #expect(groups.map(\.key[0].description) == ["null", "true", "9", "10", #""10""#, #"{"a":2,"b":1}"#])
        #expect(groups.map(\.count) == [2, 1, 1, 2, 2, 2])
    }

    static let sums: [([String], sum: String, min: String, mean: Double)] = [
        (["0.1", "0.1", #""0.1""#], "0.3", "0.1", 0.1),
        (["-1.25", "1"], "-0.25", "-1.25", -0.125),
        (["1e30", "0.01", "-1e30", "0.01"], "0.02", "-1" + String(repeating: "0", count: 30), 0.005),
        (
            ["9007199254740993", "99999999999999999999"], "100009007199254740992", "9007199254740993",
            5.000450359962737e19
        ),
        (["-1e-25", "1"], "0.9999999999999999999999999", "-1e-25", 0.5),
    ]

    @Test(arguments: sums)
    func measuresAreExact(values: [String], sum: String, min: String, mean: Double) throws {
        let others = ["null", "true", #""NaN""#, #""""#, "1e999999"]
        let measure = try #require(Analysis(data: values + others).groups(by: [], measure: "data")[0].measure)
        #expect([measure.sum.description, measure.min?.description] == [sum, min])
        #expect(measure.mean == mean)
        #expect(measure.skipped == others.count)
    }

    @Test func emptyValuesAreNotUnique() throws {
        let analysis = try Analysis(data: ["null", #""""#, "[]", "{}", "0", "false"])
        #expect(try analysis.groups(by: [], unique: "data")[0].unique == 2)
    }

    @Test func aFieldThatNoEventHasGetsASuggestion() throws {
        let analysis = try Analysis(data: [#"{"order":{"total":1},"user":"a"}"#])
        let typo = #expect(throws: EventStoreError.self) { try analysis.retention(actor: "data.usre") }
        #expect(typo?.message.hasSuffix("did you mean data.user?") == true)
        let shallow = #expect(throws: EventStoreError.self) { try analysis.groups(by: [], measure: "data.total") }
        #expect(shallow?.message.hasSuffix("did you mean data.order.total?") == true)
    }

    @Test func noEventsAreNoError() throws {
        let analysis = try Analysis(of: Store.inMemory().view())
        #expect(try analysis.groups(by: [], unique: "data.x").map(\.count) == [0])
        #expect(try analysis.groups(by: ["data.x"]).isEmpty)
        #expect(try analysis.funnel(["A", "B"]).map(\.actors) == [0, 0])
        #expect(try analysis.retention().isEmpty)
    }

    @Test func gapsComeFromTheEarliestAttemptThatGotFurthest() throws {
        let visits = [("x", "A", 0), ("x", "A", 20), ("x", "A", 22), ("x", "B", 24), ("y", "A", 0), ("y", "B", 1)]
        let events = visits.map { NewEvent(type: $1, stream: $0, data: [:], time: Timestamp(microseconds: Int64($2))) }
        let steps = try Analysis(of: Store.holding(events).view()).funnel(["A", "B"], window: .microseconds(10))
        #expect(steps.map(\.medianGap) == [nil, .nanoseconds(2500)])
    }

    @Test func typesThatOnlyLookAlikeAreCountedApart() throws {
        let types = ["\u{E9}", "e\u{301}"] + (0..<100).map { "type \($0)" }
        let view = try Store.holding((types + types).map { NewEvent(type: $0, stream: "s", data: [:]) }).view()
        let counters = try JSON(encoding: view.state(of: Counters())).decode(Counters.self)
        #expect(counters.types.map(\.count) == Array(repeating: 2, count: 102))
    }
}
