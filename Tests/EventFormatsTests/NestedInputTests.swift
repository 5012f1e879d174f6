import EventFormats
import EventStore
import Testing

/// Rows inside objects, JSON inside cells, and maps with several paths.
@Suite struct NestedInputTests {
    static let visits = """
        {"visit": 17, "log": {"events": [{"type": "a"},
            {"type": "b", "visit": 1}], "n": 250}}
        [{"log": {"events": []}}, {"log": {"events": [{"type": "c"}]}, "visit": 18}]
        """

    @Test(arguments: [1, 7, Int.max]) func rowsInheritKeysFromBeforeAndAfterTheirArray(step: Int) throws {
        let loaded = try load(bytes: Array(Self.visits.utf8), step: step) {
            ($0.rows, $0.rowsInherit) = ("log.events", true)
        }
        #expect(loaded.events.map(\.type) == ["a", "b", "c"])
        #expect(loaded.data == [#"{"n":250,"visit":17}"#, #"{"visit":1,"n":250}"#, #"{"visit":18}"#])
    }

    @Test func thePathGoesThroughArrays() throws {
        let text = #"{"orders":[{"n":1,"items":[{"type":"a"},{"type":"b"}]},{"n":2,"items":[{"type":"c"}]}]}"#
        let loaded = try load(text) { ($0.rows, $0.rowsInherit) = ("orders.items", true) }
        #expect(loaded.data == [#"{"n":1}"#, #"{"n":1}"#, #"{"n":2}"#])
    }

    @Test func rowsCannotShareAnInheritedID() {
        let text = #"{"id":7,"items":[{"type":"a"},{"type":"a"}]}"#
        #expect(complaint { try load(text) { ($0.rows, $0.rowsInherit) = ("items", true) } }.contains("map[.id]"))
    }

    @Test func keysThatAreLeftOutAreReported() throws {
        let loaded = try load(Self.visits + "{}") { $0.rows = "log.events" }
        #expect(loaded.data == ["{}", #"{"visit":1}"#, "{}"])
        #expect(loaded.notes == ["in: left out the keys beside the rows: visit, log.n"])
        #expect(loaded.warnings.count == 1 && loaded.warnings[0].contains("skipped 1 object"))
    }

    @Test func rowsThatOutgrowMemoryComeBackInOrder() throws {
        let padding = String(repeating: "x", count: 1 << 20)
        let rows = (0..<11).map { #"{"type":"t\#($0)","pad":"\#(padding)"}"# }.joined(separator: ",")
        let loaded = try load(#"{"rows":[\#(rows)],"stream":"s"} {"rows":[{"type":"last"}]}"#) {
            ($0.rows, $0.rowsInherit) = ("rows", true)
        }
        #expect(loaded.events.map { "\($0.stream) \($0.type)" } == (0..<11).map { "s t\($0)" } + ["default last"])
    }

    @Test(arguments: [
        (#"{"Records":[]}"#, "did you mean 'Records'?"), (#"{"records":5}"#, "not an array"),
        (#"{"records":[{"type":"a"}"#, "ends before"), ("{\"records\":[\n{\"type\":\"a\"},\n{}]}", "line 3"),
        ("type\na\n", "is for JSON"),
    ])
    func aWrongPathOrRowIsNamed(text: String, cause: String) {
        #expect(complaint { try load(text) { $0.rows = "records" } }.contains(cause))
    }

    @Test func aWrapperAroundTheRowsIsNoticed() throws {
        let (text, advice) = (#"{"ok":true,"Records":[{"a":1}]}"#, #"LoadOptions.rows = "Records""#)
        #expect(complaint { try load(text) }.contains(advice))
        #expect(try load(text) { $0.type = "t" }.warnings.first?.contains(advice) == true)
        #expect(try load(text + text) { $0.type = "order" }.warnings.isEmpty)
    }

    @Test func cellsHoldJSONThatAMapCanReach() throws {
        let text = "type,props\na,\"{\"\"user\"\": 7}\"\nb,\n"
        let loaded = try load(text) { ($0.jsonColumns, $0.map[.stream]) = (["props"], ["props.user"]) }
        #expect(loaded.data == [#"{"props":{"user":7}}"#, #"{"props":null}"#])
        #expect(loaded.events.map(\.stream) == ["7", "default"])
        #expect(complaint { try load(text + "c,{oops\n") { $0.jsonColumns = ["props"] } }.hasPrefix("in, line 4: "))
    }

    @Test func theFirstPathWithAValueWinsAndTwoPathsJoin() throws {
        let text = """
            {"type":"t","user":"u","device":"d","day":"2026-03-01","clock":"09:30"}
            {"type":"t","user":null,"device":"d","day+clock":"2026-03-02T10:00:00Z","day":"x","clock":"y"}
            """
        let loaded = try load(text) { $0.map = [.stream: ["user", "device"], .time: ["day+clock"]] }
        #expect(loaded.events.map(\.stream) == ["u", "d"])
        #expect(loaded.events.map(\.time?.description) == ["2026-03-01T09:30:00Z", "2026-03-02T10:00:00Z"])
        #expect(loaded.warnings.isEmpty)
    }

    @Test func aMistypedFallbackGetsAWarning() throws {
        let loaded = try load(#"{"type":"t","user":"u","device":"d"}"#) { $0.map[.stream] = ["usre", "device"] }
        #expect(loaded.warnings.count == 1 && loaded.warnings[0].hasSuffix("did you mean 'user'?"))
    }
}
