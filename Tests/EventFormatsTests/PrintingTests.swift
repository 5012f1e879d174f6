import EventFormats
import EventStore
import Testing

@Suite struct PrintingTests {
    static let times = #""time":"2026-03-01T10:00:00.250Z","recorded":"2026-03-01T10:00:01Z""#
    static let plain =
        #"{"position":1,"stream":"s\n","version":1,"type":"t","id":"a\"b",\#(times),"tags":["x"],"metadata":{"cause":1},"data":null,"schema":2,"erased":true}"#
    static let input =
        #"{"position":2,"stream":"s","version":1,"type":"Ask","id":"r#1",\#(times),"tags":[],"metadata":{},"data":{},"role":"input","cascade":1}"#
    static let answer =
        #"{"position":3,"stream":"s","version":2,"type":"Tell","id":"r#1#1",\#(times),"tags":[],"metadata":{"cause":"r#1","request":"r#1","sender":"S"},"data":1.0,"role":"derived"}"#

    @Test(arguments: [plain, input, answer]) func aLineReadsBackAsItWasPrinted(line: String) throws {
        let event = try line.withBytes(EventLine.parse)
        #expect(written { EventLine.write(event, to: &$0) } == line)
    }

    @Test func aBatchNeverSplitsACopiedCascade() throws {
        let loaded = try load(Self.input + Self.answer + Self.plain) { $0.batchSize = 1 }
        #expect(loaded.batches.map(\.count) == [2, 1])
        #expect(loaded.events.map(\.lineage.role) == [.input, .derived, .plain])
    }

    @Test(arguments: [input, answer, input + plain, input + #"{"type":"t"}"#, input + answer + answer])
    func halfACascadeIsRefused(text: String) {
        #expect(complaint { try load(text) }.contains("half a cascade"))
    }

    @Test func csvHoldsNoFormula() {
        let row: [CSV.Cell] = [.text("=1+1"), .text("@a,\"b\""), .text("x;=1"), .number("-3")]
        #expect(written { CSV.write(row: row, to: &$0) } == #"'=1+1,"'@a,""b""","x;=1",-3"#)
    }

    @Test(arguments: [
        #""data":null"#, #""data_base64":"AAEC""#, #""tags":"x","stream":7,"datacontenttype":"text/plain","data":"hi""#,
    ])
    func aCloudEventPrintsAsItCame(rest: String) throws {
        let text =
            #"{"specversion":"1.0","id":"1","source":"/a%20b","type":"t","time":"2026-03-01T10:00:00Z",\#(rest)}"#
        let event = try load(text).events[0]
        #expect(event.stream == "/a%20b")
        #expect(written { CloudEvent.write(record(event), to: &$0) } == text)
    }

    @Test func anyEventPrintsAsAValidCloudEvent() throws {
        let metadata: JSON = ["Bad Name": 1, "id": "other", "subject": "o7"]
        let event = NewEvent(type: "t", stream: "my shop:1", id: "1", tags: ["x"], metadata: metadata)
        let back = try load(written { CloudEvent.write(record(event), to: &$0) }).events[0]
        #expect(back.stream == "my%20shop%3A1")
        #expect(back.metadata["subject"]?.string == "o7")
        #expect(back.metadata["metadata"]?.string == #"{"Bad Name":1,"id":"other"}"#)
    }

    @Test(arguments: [
        #""source":"a b""#, #""source":"s","Ext":1"#, #""source":"s","ext":1.5"#, #""source":"s","ext":{}"#,
        #""source":"s","data_base64":"A""#, #""source":"s","dataschema":"/relative""#, #""source":null"#,
    ])
    func aCloudEventThatBreaksItsSpecIsRefused(rest: String) {
        #expect(
            complaint { try load(#"{"specversion":"1.0","id":"1","type":"t",\#(rest)}"#) }.contains(
                "not a valid CloudEvent"))
    }

    @Test func namesStayValidAndDistinctInCloudEvents() throws {
        let names = ["a b", "a%20b", "items[3]", "a#b#c", "http://[::1]/x", "//host:port", "a\nb", #"a\u{a}b"#]
        let printed = try names.map { name in
            let event = NewEvent(type: name, stream: name, id: name, metadata: ["note": "two\nlines"])
            return try load(written { CloudEvent.write(record(event), to: &$0) }).events[0]
        }
        #expect(printed.map(\.stream).prefix(5) == ["a%20b", "a%2520b", "items%5B3%5D", "a%23b%23c", "http://[::1]/x"])
        #expect([Set(printed.map(\.stream)).count, Set(printed.map(\.type)).count] == [names.count, names.count])
        #expect(printed.allSatisfy { !$0.type.contains("\n") && $0.id == $0.type })
        #expect(printed[0].metadata["metadata"]?.string == #"{"note":"two\nlines"}"#)
    }

    @Test func someFieldsOfACloudEventAreSentAsJSON() throws {
        let text = #"{"specversion":"1.0","id":"1","source":"s","type":"t","datacontenttype":"text/xml","data":"<a/>"}"#
        let event = record(try load(text).events[0])
        let sent = try JSON(
            parsing: "{}".withBytes { data in written { CloudEvent.write(event, data: data, to: &$0) } })
        #expect(sent["datacontenttype"] == nil && sent["data"] == [:])
    }

    @Test func chosenColumnsHoldPlainValues() throws {
        let data = try JSON(parsing: #"{"n":-1.5,"s":"-2","f":"-2+3","o":{"a":1},"no":null}"#)
        let event = record(NewEvent(type: "t", stream: "007", data: data))
        func row(_ names: String...) throws -> String {
            var scratch = ByteBuffer()
            return try written { CSV.write(try names.map(EventColumn.init), of: event, to: &$0, scratch: &scratch) }
        }
        #expect(try row("position", "stream", "data.n", "data.s", "data.f") == "7,007,-1.5,-2,'-2+3")
        #expect(try row("data.o", "data.no", "data.gone") == #""{""a"":1}",,"#)
        #expect(try row("data.gone") == #""""#)
        #expect(complaint { try row("tiem") }.contains("did you mean time"))
    }
}
