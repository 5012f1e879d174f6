import EventAnalytics
import EventFormats
import EventStore
import Testing

/// The edges of each question that random logs seldom reach.
@Suite struct QuestionTests {
    @Test func percentilesAreExactInRankAndInDigits() throws {
        let thousand = try Analysis(data: (1...1000).map(String.init))
        let found = try thousand.groups(Grouping(by: [], measure: "data", percentiles: [0, 0.1, 28.3, 99.9, 100]))
        #expect(found[0].measure?.percentiles == [0: 1, 0.1: 1, 28.3: 283, 99.9: 999, 100: 1000])

        let rising = [
            "-1e30", "-1e-25", "0", "1e-25", "2e-25", "1", "1.0000000000000000000001", "1e19", "10000000000000000001",
            "1e30",
        ]
        let ranks = (1...10).map { Double($0 * 10) }
        let measure = try Analysis(data: rising.reversed()).groups(
            Grouping(by: [], measure: "data", percentiles: ranks))[0].measure
        #expect(try ranks.map { measure?.percentiles[$0] } == rising.map { try JSON(parsing: $0) })
    }

    @Test func numbersSortBySizeWhateverTheirSign() throws {
        let rising = ["-1e50", "-10", "-1.25", "-1.2", "-0.01", "0", "1e-30", "1.2", "1.25", "9", "10"]
        let keys = try Analysis(data: rising.reversed()).groups(by: ["data"]).map(\.key[0])
        #expect(try keys == rising.map { try JSON(parsing: $0) })
    }

    static let spellings: [(String, comma: JSON?, point: JSON?)] = [
        ("12.500", 12500, 12.5), ("19,99", 19.99, nil), ("19.99", nil, 19.99), ("-1.234.567,5", -1_234_567.5, nil),
        ("1,234.5", nil, 1234.5), ("1\u{202F}234,5", 1234.5, nil), ("1'234.5", nil, 1234.5),
        ("12,34,567", nil, 1_234_567),
        ("0.500", nil, 0.5), ("1,5e3", 1500, nil), ("1.2.3", nil, nil), (",5", 0.5, nil), ("5", 5, 5),
        ("(19.99)", nil, -19.99), ("19,99-", -19.99, nil), ("−7", -7, -7), ("１，２１９．９９", nil, 1219.99), ("٤٢", 42, 42),
        ("-$1,219.99", nil, -1219.99), ("$ (5)", -5, -5), ("1.219,99\u{A0}€", 1219.99, nil), ("(-5)", nil, nil),
        ("$5€", nil, nil), ("65+", nil, nil), ("5-7", nil, nil), ("5²", nil, nil), ("$-", nil, nil), ("19%", nil, nil),
    ]

    @Test(arguments: spellings)
    func aDecimalMarkSaysHowStringsAreRead(text: String, comma: JSON?, point: JSON?) throws {
        var analysis = try Analysis(data: [JSON(stringLiteral: text).description])
        for (mark, expected) in [(DecimalMark.comma, comma), (.point, point)] {
            analysis.decimalMark = mark
            guard let expected else {
                let isWord = !text.contains(where: \.isNumber)
                #expect(
                    isWord || refusal { try analysis.groups(by: [], measure: "data") }.contains("not numbers"),
                    "\(mark)")
                continue
            }
            #expect(try analysis.groups(by: [], measure: "data")[0].measure?.max == expected, "\(mark)")
        }
    }

    static let doubts: [(String, String?)] =
        ["1,219.99", "19,99", "(19.99)", "19.99-", "−19.99", "１９", "$19", " 19"].map { ($0, "without a decimal mark") }
        + ["19%", "12 kg", "USD 19.99", "1.2.3", "１９円"].map { ($0, "to leave those out") }
        + ["", "n/a", "#DIV/0!", "-", "zoë", "-19.99", "1e3"].map { ($0, nil) }

    @Test(arguments: doubts)
    func noTextWithDigitsIsSkipped(text: String, cause: String?) throws {
        let view = try Self.view([("t", 1), ("t", JSON(stringLiteral: text))])
        let measured = refusal { try Analysis(of: view).groups(Grouping(measure: "data")) }
        #expect(cause.map(measured.contains) ?? measured.isEmpty)
        #expect(refusal { try Analysis(of: view, where: ["data>0"]).groups(by: []) } == measured)
    }

    @Test(arguments: ["data>1,000", "data>=$5", "data<19,99", "data>10k", "data=>5", "data=<5", "data= 7", "data!=7,0"])
    func aTestWhoseNumberIsNoneIsRefused(test: String) throws {
        let (numbers, words) = (try Self.view([("t", 7)]), try Self.view([("t", "seven")]))
        #expect(refusal { try Analysis(of: numbers, where: [test]).groups(by: []) }.contains("compares them with text"))
        #expect(refusal { try Analysis(of: numbers).funnel(["t[\(test)]", "t"]) }.contains("compares them with text"))
        #expect(try warnings(of: Analysis(of: words, where: [test])) { try $0.groups(by: []) } == [])
    }

    @Test(arguments: ["data=7b", "data=19,99", #"data>"1,000""#, "data>=2026-03-01", "data>1.2.3"])
    func aTestOfTextGetsNoWarning(test: String) throws {
        let view = try Self.view([("t", "7"), ("t", "19,99"), ("t", "1.2")])
        #expect(try warnings(of: Analysis(of: view, where: [test])) { try $0.groups(by: []) } == [])
    }

    @Test func amountsInTwoCurrenciesAreRefused() throws {
        let view = try Self.view([("a", "$5"), ("a", "7"), ("b", "5 €")])
        func sum(of query: Query) throws -> JSON? {
            var analysis = try Analysis(of: view, matching: query)
            analysis.decimalMark = .point
            return try analysis.groups(Grouping(measure: "data"))[0].measure?.sum
        }
        #expect(refusal { try sum(of: .all) as Any }.contains("amounts in $ and €"))
        #expect(try sum(of: .types("a")) == 12)
    }

    @Test func aNumberAndItsTextAreOneActor() throws {
        let analysis = try Analysis(of: Self.view([("view", ["user": 42]), ("buy", ["user": "42"])]))
        #expect(try analysis.funnel(["view", "buy"], actor: "data.user").map(\.actors) == [1, 1])
        #expect(try analysis.groups(Grouping(unique: "data.user"))[0].unique == 1)
    }

    @Test func aDecimalMarkHoldsForTestsAndLeavesRealNumbersAlone() throws {
        let view = try Store.holding(
            (["12.500", 12.5, "19,99"] as [JSON]).map { NewEvent(type: "t", stream: "s", data: $0) }
        ).view()
        var analysis = try Analysis(of: view, where: ["data>12.5"])
        #expect(refusal { try analysis.groups(by: []) }.contains("'19,99'"))
        analysis.decimalMark = .comma
        #expect(try analysis.groups(by: [], measure: "data")[0].measure?.sum == 12519.99)
    }

    @Test func anEventThatFitsTwoStepsIsLeftForTheOneThatNeedsIt() throws {
        let analysis = try Analysis(
            of: Self.view([("open", [:]), ("view", ["page": "/pricing"]), ("view", ["page": "/"])]))
        #expect(try analysis.funnel(["open", "view", "view[data.page=/pricing]"]).map(\.actors) == [1, 1, 1])
        #expect(
            try analysis.funnels(["view", "view[data.page=/pricing]"], by: ["data.page"]).map(\.key) == [
                ["/"], ["/pricing"],
            ])
    }

    @Test(arguments: [
        "a[data.n=2]", "items[3]", "items[3][data.n=1]", #"view[data.page~^/p/[0-9]+\]$][data.n>0]"#,
        #"view[data.page="/p/7]"]"#,
    ])
    func bracketsInTypesPatternsAndQuotesAreNoTests(step: String) throws {
        let view = try Self.view([("a[data.n=2]", [:]), ("items[3]", ["n": 1]), ("view", ["page": "/p/7]", "n": 1])])
        #expect(try Analysis(of: view).funnel([step]).map(\.actors) == [1])
    }

    @Test(arguments: ["view[page=/]", "view[data.page=/", "view[data.n=1]x", "[data.n=1]", "view[data.n=1][page=2]"])
    func aMalformedStepIsRefused(step: String) throws {
        #expect(throws: EventStoreError.self) { try Analysis(of: Self.view([("view", [:])])).funnel([step]) }
    }

    @Test func whatMakesAnAnswerDoubtfulIsSaid() throws {
        let view = try Self.view([("view", ["env": "test"]), ("buy", ["env": "live", "user": 1])], stream: "default")
        let all = try Analysis(of: view)
        #expect(try warnings(of: all) { try $0.groups(by: ["data.env"]) } == [])
        #expect(refusal { try all.funnel(["view", "buy"]) }.contains("no actor"))
        #expect(try warnings(of: all) { try $0.funnel(["view", "buy"], actor: "data.user") } == [.stepWithoutActors])
        #expect(try warnings(of: all) { try $0.paths(from: "by", actor: "data.env") } == [.emptyStep])
        let live = try Analysis(of: view, where: ["data.env=live"])
        #expect(try warnings(of: live) { try $0.funnel(["view", "buy"], actor: "data.env") } == [.emptyStep])
        #expect(
            try warnings(of: Analysis(of: view, where: ["data.evn!=test"])) { try $0.counters() } == [.unknownField])
    }

    @Test func fieldsCountWhatAQuestionWouldFind() throws {
        let data = [#"{"a":{"b":1},"a":"x","c":[1],"d":{}}"#, #"{"a.b":true,"a":{"b":2}}"#, #""whole""#, "{}"]
        let found = try Analysis(data: data).fields().map { "\($0.field) \($0.count) \($0.kinds[0]) \($0.examples)" }
        #expect(
            found == [
                #"data 1 string ["whole"]"#, #"data.a 1 string ["x"]"#, "data.a.b 1 boolean [true]",
                "data.c 1 array [[1]]",
                "data.d 1 object [{}]",
            ])
    }

    /// Lord Howe Island moves its clocks by half an hour, from 02:00 to 02:30.
    @Test func anHourInWhichTheClocksChangeIsSplitWhereTheyDo() throws {
        let start = try Timestamp(parsing: "2026-10-03T14:30:00Z")
        let events = (0..<15).map { NewEvent(type: "t", stream: "s", time: start + .seconds($0 * 600)) }
        let groups = try Analysis(of: Store.holding(events).view(), timeZone: "Australia/Lord_Howe").groups(by: ["hour"]
        )
        #expect(groups.map(\.key) == [["2026-10-04T01"], ["2026-10-04T02"], ["2026-10-04T03"]])
        #expect(groups.map(\.count) == [6, 3, 6])
    }

    /// All at one moment, and of one actor.
    private static func view(_ events: [(type: String, data: JSON)], stream: String = "s") throws -> LogView {
        try Store.holding(events.map { NewEvent(type: $0, stream: stream, data: $1, time: Timestamp(microseconds: 0)) })
            .view()
    }

    /// The message of the error that a question throws. Empty if it is answered.
    private func refusal(_ ask: () throws -> Any) -> String {
        do {
            _ = try ask()
            return ""
        } catch {
            return "\(error)"
        }
    }

    private func warnings(of analysis: Analysis, _ ask: (Analysis) throws -> Any) throws -> [AnalysisWarning.Kind] {
        let heard = Guarded<[AnalysisWarning.Kind]>([])
        var listening = analysis
        listening.onWarning = { warning in heard.withLock { $0.append(warning.kind) } }
        _ = try ask(listening)
        return heard.withLock { $0 }
    }
}
