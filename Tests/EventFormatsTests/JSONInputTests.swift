import EventFormats
import EventStore
import EventStoreTestSupport
import Testing

@Suite struct JSONInputTests {
    static let forms: [String] = [
        "{\"type\":\"a\",\"n\":\"é🎉\"}\n{\"type\":\"b\",\"n\":[1.50]}\n",
        "\u{FEFF}\r\n{\"Type\":\"a\",\"n\":\"é🎉\"}\r\n\r\n\u{FEFF}{\"TYPE\":\"b\",\"n\":[1.50]}",
        "[\n {\"type\": \"a\", \"n\": \"é🎉\"},\n {\n  \"t\\u0079pe\": \"b\",\n  \"n\": [ 1.50 ]\n }\n]\n",
        "[][{\"type\":\"a\",\"n\":\"é🎉\"}]{\"type\":\"b\",\"n\":[1.50]}",
    ]

    @Test(arguments: forms, [1, 3, Int.max]) func everyLayoutGivesTheSameEvents(text: String, step: Int) throws {
        let utf16: [UInt8] = ("\u{FEFF}" + text.trimmingPrefix("\u{FEFF}")).utf16.flatMap {
            [UInt8($0 >> 8), UInt8($0 & 0xFF)]
        }
        for bytes in [Array(text.utf8), utf16] {
            let loaded = try load(bytes: bytes, step: step)
            #expect(loaded.events.map(\.type) == ["a", "b"])
            #expect(loaded.data == [#"{"n":"é🎉"}"#, #"{"n":[1.50]}"#])
        }
    }

    @Test func otherKeysJoinTheMetadataBesideData() throws {
        let event = try load(#"{"type":"a","Type":"b","data":null,"metadata":{"by":"ci"},"position":"left"}"#).events[0]
        #expect(event.data == .null)
        #expect(event.metadata.description == #"{"by":"ci","Type":"b","position":"left"}"#)
    }

    @Test func aMappedValueAlsoStaysInTheRow() throws {
        let loaded = try load(#"{"kind":"a","user":{"id":7},"id":3,"time":"noon","at":null}"#) { options in
            options.map = [.type: ["kind"], .stream: ["user.id"], .id: [], .time: []]
        }
        let event = loaded.events[0]
        #expect([event.type, event.stream] == ["a", "7"])
        #expect(event.id == nil && event.time == nil)
        #expect(loaded.data == [#"{"kind":"a","user":{"id":7},"id":3,"time":"noon","at":null}"#])
        #expect(loaded.defaultTimes == 1)
    }

    @Test func aMapThatMatchesNothingIsRefusedOrWarnedOfAtTheFirstBatch() throws {
        let text = #"{"type":"a","created":1} {"type":"a"}"#
        let message = #"LoadOptions.map[.stream] = ["craeted"] matched no row; did you mean 'created'?"#
        #expect(complaint { try load(text) { $0.map[.stream] = ["craeted"] } } == message)
        #expect(complaint { try load(text) { ($0.map[.stream], $0.batchSize) = (["craeted"], 1) } } == message)
        #expect(try load(text) { ($0.map[.stream], $0.batchSize) = (["user"], 1) }.warnings.count == 1)
    }

    @Test func optionsFillInOnlyWhatIsMissing() throws {
        let loaded = try load(#"{"type":"a","stream":"s","id":"own","tags":["x"]} {"stream":null}"#) { options in
            (options.type, options.stream, options.idPrefix) = ("t", "fallback", "p")
            (options.tags, options.addedTags) = (["y"], ["z"])
        }
        let expected: [String] = [
            #"{"type":"a","stream":"s","id":"own","tags":["x","z"],"metadata":{},"data":{}}"#,
            #"{"type":"t","stream":"fallback","id":"p2","tags":["y","z"],"metadata":{},"data":{}}"#,
        ]
        #expect(loaded.lines == expected)
    }

    static let mistakes: [(text: String, cause: String)] = [
        (#"{"type":"a",}"#, "expected a key"), (#"{"data":1}"#, "map[.type]"), ("42", "a JSON object"),
        (#"{"type":"a","type":"b"}"#, "twice"), (#"{"type":["a"]}"#, "type must be"),
        (#"{"type":"a","tags":"x"}"#, "map[.tags] = []"), (#"{"type":"a","metadata":1}"#, "map[.metadata] = []"),
        (#"{"type":"a","id":"\ud800"}"#, "valid Unicode"), (#"{"type":"a""#, "ends before"),
        (#"[{"type":"a"}"#, "array is closed"), (#"{"type":"a","data":1,"k":1,"metadata":{"k":2}}"#, "two values"),
    ]

    @Test(arguments: mistakes) func aMistakeIsNamedWithItsLine(text: String, cause: String) {
        let message = complaint { try load("{\"type\":\n\"ok\"}\n\n" + text) }
        #expect(message.hasPrefix("in, line 4: "))
        #expect(message.contains(cause))
    }

    @Test func nestingStopsAtTheLimit() throws {
        func nested(_ depth: Int) -> String {
            String(repeating: "[", count: depth) + String(repeating: "]", count: depth)
        }
        #expect(try load(#"{"type":"a","data":\#(nested(512))}"#).events.count == 1)
        #expect(complaint { try load(#"{"type":"a","data":\#(nested(513))}"#) }.contains("512"))
        #expect(complaint { try load(#"{"type":"a","other":\#(nested(512))}"#) }.contains("512"))
    }

    @Test(arguments: 1...4 as ClosedRange<UInt64>) func damagedInputIsReadOrRefusedAlikeInAnyPieces(seed: UInt64) {
        var random = SeededGenerator(seed: seed)
        let samples = Self.forms + TableInputTests.forms
        let noise = Array("\"\\,;{}[]\n\r\t :0é".utf8)
        for _ in 0..<150 {
            var bytes = Array(samples[Int.random(in: samples.indices, using: &random)].utf8)
            bytes[Int.random(in: bytes.indices, using: &random)] = noise[Int.random(in: noise.indices, using: &random)]
            let whole = try? load(bytes: bytes).lines
            let pieces = try? load(bytes: bytes, step: 5).lines
            #expect(whole == pieces, "\(String(decoding: bytes, as: UTF8.self).debugDescription)")
        }
    }

    @Test func aSyntaxErrorQuotesWhatItMet() {
        #expect(complaint { try load("{\"n\":NaN}\n") }.hasSuffix("at character 6, where it reads 'NaN}'"))
    }

    @Test func linesAreCountedPastManyBlankOnes() {
        #expect(complaint { try load(String(repeating: "\n", count: 600_000) + "{}") }.hasPrefix("in, line 600001: "))
    }

    @Test func manyKeysAreHeldAgainstManyOfTheMetadata() throws {
        let keys = (0..<100).map { #""k\#($0)":\#($0)"# }.joined(separator: ",")
        let start = #"{"type":"t","data":1,"metadata":{\#(keys)},\#(keys)"#
        #expect(try load(start + "}").events[0].metadata.description == "{\(keys)}")
        #expect(complaint { try load(start + #","k7":0}"#) }.contains("two values"))
    }

    @Test func aBatchAlsoEndsByItsSize() throws {
        let line = Array(#"{"type":"t","data":"\#(String(repeating: "x", count: 14 << 20))"}"#.utf8)
        let loaded = try load(bytes: (0..<6).reduce(into: []) { all, _ in all += line }) { $0.batchSize = 1000 }
        #expect(loaded.batches.map(\.count) == [5, 1])
    }
}
