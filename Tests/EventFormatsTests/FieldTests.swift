import EventFormats
import EventStore
import EventStoreTestSupport
import Testing

@Suite struct FieldTests {
    static let data =
        #"{"a":{"b":1,"c.d":2},"a.b":3,"n":"010.50","big":12345678901234567891,"s":"x\"=y","na":"NA","list":[4,5],"no":null,"~c":"Zoë","q":"\"a\"","e":""}"#

    private func holds(_ test: String) throws -> Bool {
        let event = NewEvent(
            type: "t", stream: "s-1", data: try JSON(parsing: Self.data), id: "7", metadata: ["k": true])
        var scratch = ByteBuffer()
        return try FieldTest(test).matches(record(event), scratch: &scratch)
    }

    @Test(arguments: [
        "data.a.b=3", "data.a.c.d=2", "data.n=10.5", "data.n > 9", "data.n<=1.05e1", "data.big>12345678901234567890",
        "data.s=x\"=y", "data.list.1=5", "data.no=null", "data.gone!=1", "data.na!=1", "metadata.k=true", "id=7",
        "id<10",
        "stream>=s", "type!=u", "data.a.b> 2", "data.a.b<10 ", "data.s>1,000",
    ])
    func theseHold(test: String) throws { #expect(try holds(test)) }

    @Test(arguments: [
        "data.a.b=1", "data.na>1", "data.na<1", "data.gone<1", "data.gone=", "data.big=12345678901234567890",
        "data.a.b>= 200", "data.a.b>200 ",
    ])
    func theseDoNot(test: String) throws { #expect(try !holds(test)) }

    @Test(arguments: ["data.a.b!=3,0", "data.a.b>1,000", "data.a.b>$1000", "data.a.b>10k", "data.n<9,99"])
    func theseAreRefused(test: String) { #expect(complaint { try holds(test) }.contains("compares them with text")) }

    @Test func quotesAndNamesAreExactText() throws {
        for test in [#"data.n="010.50""#, #"data.n != "10.5""#, #"data.q=""a"""#, #"data.e="""#, "id!=7.0", "id!=07"] {
            #expect(try holds(test), "\(test)")
        }
        for test in [#"data.n="10.5""#, #"data.n>"9""#, #"data.gone="""#, "id=7.0", "id==007"] {
            #expect(try !holds(test), "\(test)")
        }
    }

    @Test(arguments: [
        ("stream", "^s-[0-9]+$", true), ("stream", "^-", false), ("stream", "S", false), ("type", "u|t", true),
        ("data.~c", "^Zo.$", true), ("data.~c", "^[[:alpha:]]{3}$", true), ("data.s", #"x"=y"#, true),
        ("data.big", "891$", true), ("data.n", #""\.5""#, true), ("data.e", "^$", true), ("data.e", "", true),
        ("data.gone", ".*", false), ("data.na", "A.", false),
    ])
    func aPatternOrItsOppositeHolds(field: String, pattern: String, occurs: Bool) throws {
        #expect(try holds("\(field)~\(pattern)") == occurs)
        #expect(try holds("\(field) !~ \(pattern)") != occurs)
    }

    @Test(arguments: ["(", "[a", #"\d+"#, #"[[:digit:]\w]"#, #"a\tb"#])
    func aPatternThatPOSIXWouldMisreadIsRefused(pattern: String) {
        #expect(complaint { try FieldTest("type~" + pattern) }.contains("POSIX"))
    }

    @Test func aTestTakesAValueWithoutItsEvent() throws {
        let (test, json) = (try FieldTest("data.x!~^é"), try JSON(parsing: #""\u00e9t\u00e9""#))
        var scratch = ByteBuffer()
        #expect(json.withSlice { !test.matches(Field.Value($0, scratch: &scratch)) })
        #expect(test.matches(nil))
    }

    @Test(arguments: 1...4 as ClosedRange<UInt64>) func theLastOfARepeatedKeyCounts(seed: UInt64) throws {
        var random = SeededGenerator(seed: seed)
        for _ in 0..<300 {
            let stem = String(repeating: "k", count: .random(in: 0...40, using: &random))
            let spellings = [stem + "n", stem + #"\u006e"#, stem + "m", "other", stem + "nn"]
            let picks = (0..<Int.random(in: 1...6, using: &random)).map { _ in Int.random(in: 0..<5, using: &random) }
            let text = "{" + picks.enumerated().map { #""\#(spellings[$1])":\#($0)"# }.joined(separator: ",") + "}"
            let found = try text.withBytes { JSONPath(stem + "n").find(in: try JSONScanner.validate($0))?.int }
            #expect(found == picks.lastIndex { $0 < 2 }, "\(text)")
        }
    }

    @Test func aWrongFieldGetsASuggestion() {
        #expect(complaint { try Field("user") }.hasSuffix("did you mean data.user?"))
        #expect(complaint { try Field("dta.user") }.hasSuffix("did you mean data.user?"))
        #expect(complaint { try FieldTest("type") }.contains("FIELD=VALUE"))
        #expect(complaint { try FieldTest("data.plan<>pro") }.contains("!="))
    }

    @Test(arguments: ["[]", "[1]", #"[{"type":["A"]}]"#, #"[{"tags":"x"}]"#, "{"])
    func aMalformedQueryIsRefused(text: String) {
        #expect(complaint { try Query.clauses(parsing: text) }.hasPrefix("a query looks like"))
    }
}
