import EventStoreBase
import EventStoreTestSupport
import Testing

@Suite struct ScannerTests {
    private func error(in bytes: [UInt8]) -> JSONError? {
        bytes.withUnsafeBytes { bytes in
            do throws(JSONError) { _ = try JSONScanner.validate(bytes) } catch { return error }
            return nil
        }
    }

    private func error(in text: String) -> JSONError? { error(in: Array(text.utf8)) }

    static let malformed: [(String, JSONError.Cause, Int)] = [
        ("[1,]", .expectedValue, 3), ("[1 2]", .expectedCommaOrBracket, 3), ("[1}", .expectedCommaOrBracket, 2),
        (#"{"a":1,}"#, .expectedKey, 7), (#"{"a" 1}"#, .expectedColon, 5), (#"{"a":1]"#, .expectedCommaOrBrace, 6),
        ("{1:2}", .expectedKey, 1), ("01", .invalidNumber, 1), ("1.e3", .invalidNumber, 2), ("-x", .invalidNumber, 1),
        ("+1", .expectedValue, 0), ("NaN", .expectedValue, 0), ("trux", .expectedValue, 3),
        (#""\x""#, .invalidEscape, 2), (#""\u12g4""#, .invalidEscape, 5), ("\"a\tb\"", .controlCharacter, 2),
        ("\"a\0\"", .controlCharacter, 2), ("{} x", .trailingContent, 3), ("\u{0C}1", .expectedValue, 0),
    ]

    @Test(arguments: malformed)
    func namesTheCauseAndOffset(text: String, cause: JSONError.Cause, offset: Int) {
        #expect(error(in: text) == JSONError(cause, at: offset))
    }

    @Test func everyPrefixOfADocumentEndedEarly() {
        let document = Array(#" {"a" : [1.5e-3, true, null, "é😀\u00e9\n, and more than sixteen bytes"], "b": {}}"#.utf8)
        #expect(error(in: document) == nil)
        for length in 0..<document.count {
            #expect(error(in: Array(document[..<length])) == JSONError(.endedEarly, at: length))
        }
    }

    @Test func acceptsExactlyTheUTF8ThatSwiftDoes() {
        var random = SeededGenerator(seed: 1)
        let edges: [UInt8] = [0x41, 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC1, 0xC2, 0xE0, 0xED, 0xF0, 0xF4, 0xF5]
        for _ in 0..<20_000 {
            let padding = [UInt8](repeating: 0x61, count: .random(in: 0...20, using: &random))
            let text = padding + (0..<Int.random(in: 1...4, using: &random)).map { _ in random.pick(edges) } + padding
            let isValid = String(validating: text, as: UTF8.self) != nil
            #expect(error(in: [0x22] + text + [0x22])?.cause == (isValid ? nil : .invalidUTF8), "\(text)")
        }
    }

    @Test func nestingStopsAt512() {
        func nested(pairs: Int, around core: String) -> String {
            String(repeating: #"{"k":["#, count: pairs) + core + String(repeating: "]}", count: pairs)
        }
        #expect(error(in: nested(pairs: 256, around: "1")) == nil)
        #expect(error(in: nested(pairs: 256, around: "[]"))?.cause == .tooDeep)
        #expect(error(in: nested(pairs: 100, around: "1}"))?.cause == .expectedCommaOrBracket)
        #expect(error(in: String(repeating: "[", count: 100_000))?.cause == .tooDeep)
    }

    @Test func compactingKeepsStringsAndDigits() throws {
        var output = ByteBuffer()
        try "{ \"a b\\\" \" : [ 1.50 ,\r\n\t1E400 ] }".withBytes {
            try JSONScanner.validate($0).writeCompact(to: &output)
        }
        let compact = output.copyString()
        #expect(compact == #"{"a b\" ":[1.50,1E400]}"#)
        #expect(try " [1,\" \"] ".withBytes { try JSONScanner.validate($0).needsCompacting } == false)
    }

    @Test(arguments: [#"{"x":{"b":"}"},"\u0062":[1,"]"],"b":2}"#, #"{ "x" : { "b" : "}" } , "\u0062" : [ 1 , "]" ] }"#])
    func findsTheFirstMemberAtTheTopLevel(text: String) throws {
        let kinds = try text.withBytes { try JSONScanner.validate($0).member("b")?.elements.map(\.kind) }
        #expect(kinds == [.number, .string])
    }

    @Test func aMemberIsWhatAWalkFindsFirst() throws {
        var dice = SeededGenerator(seed: 1)
        let names = ["user", "use", "u", "", ",", ":", "é", "a long key of many bytes"]
        let keys = names.map { #""\#($0)""# } + [#""\u0075ser""#, #""u\":1,\"u""#]
        let plainValues = keys.prefix(names.count) + ["1", "null", #""some words to push the rest further along""#]
        let tricky = [#"{"user":0}"#, #"[{"u":0}]"#, #""\"user\":0""#, #""{""#]
        for _ in 0..<1500 {
            let members = dice.list(upTo: 9) {
                "\($0.pick(keys)):\($0.pick($0.next() % 9 == 0 ? tricky : Array(plainValues)))"
            }
            try "{\(members.joined(separator: ","))}".withBytes { text in
                let object = try JSONScanner.validate(text)
                for name in names + [#"u":1,"u"#] {
                    let walked = object.members.first { $0.key.string == name }?.value.bytes
                    let found = object.member(name)?.bytes
                    #expect(found?.baseAddress == walked?.baseAddress && found?.count == walked?.count)
                }
            }
        }
    }

    @Test(arguments: 0...25) func bytesDifferWhereverOneDoes(count: Int) {
        let plain = [UInt8](repeating: 7, count: count)
        for changed in 0...count {
            let other = plain.indices.map { $0 == changed ? 8 : plain[$0] }
            let isSame = plain.withUnsafeBytes { left in other.withUnsafeBytes { left.hasSameBytes(as: $0) } }
            #expect(isSame == (changed == count))
        }
    }

    @Test func escapingRoundTrips() throws {
        var random = SeededGenerator(seed: 2)
        for _ in 0..<500 {
            let text = random.text()
            var output = ByteBuffer()
            JSONString.write(text, to: &output)
            let back = try JSONScanner.validate(output.bytes).string
            #expect(back == text)
        }
    }

    @Test func halfASurrogatePairReadsAsAReplacement() throws {
        let text = try #""\ud83d\ude00\ud83d!""#.withBytes { try JSONScanner.validate($0).string }
        #expect(text == "😀\u{FFFD}!")
    }
}
