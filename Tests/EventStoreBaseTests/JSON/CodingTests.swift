import EventStoreBase
import EventStoreTestSupport
import Foundation
import Testing

private indirect enum Shape: Codable, Equatable {
    case empty
    case circle(radius: Double, label: String?)
    case pair(Shape, Int8)
}

private struct Sample: Codable, Equatable {
    var text: String
    var count: Int
    var small: UInt8?
    var large: UInt64
    var ratio: Float
    var flag: Bool?
    var shape: Shape
    var grid: [[Int16?]]
    var names: [String: String]
    var children: [Sample]

    init(_ random: inout SeededGenerator, depth: Int = 2) {
        text = random.text()
        count = random.pick([0, -7, .min, .max, 999_999_999_999_999_999])
        small = random.pick([nil, 0, 255])
        large = random.next()
        ratio = .random(in: -1e6...1e6, using: &random)
        flag = random.pick([nil, true, false])
        let radius = Double.random(in: -1...1, using: &random) * random.pick([0, 1, 1e-200, 1e200])
        let circle = Shape.circle(radius: radius, label: random.pick([nil, text]))
        shape = random.pick([.empty, circle, .pair(circle, -128)])
        grid = random.list(upTo: 3) { $0.list(upTo: 3) { $0.pick([nil, 1, .min]) } }
        names = Dictionary(random.list(upTo: 16) { ($0.text(), "v\($0.next() % 99)") }) { first, _ in first }
        children = depth == 0 ? [] : random.list(upTo: 2) { Sample(&$0, depth: depth - 1) }
    }
}

private func encoded(_ value: some Encodable) throws -> String {
    var output = ByteBuffer()
    try ByteEncoder.encode(value, to: &output)
    return output.copyString()
}

private func decoded<Value: Decodable>(_ type: Value.Type, _ text: String) throws -> Value {
    try text.withBytes { try ByteDecoder.decode(type, fromValidated: JSONScanner.validate($0).bytes) }
}

/// The value, or the kind of error and its path.
private func outcome(_ decode: () throws -> Sample) -> (Sample?, String) {
    func path(_ context: DecodingError.Context) -> [String] { context.codingPath.map(\.stringValue) }
    do {
        return (try decode(), "")
    } catch DecodingError.keyNotFound(let key, let context) {
        return (nil, "no key \(key.stringValue) \(path(context))")
    } catch DecodingError.typeMismatch(_, let context) {
        return (nil, "mismatch \(path(context))")
    } catch DecodingError.valueNotFound(_, let context) {
        return (nil, "no value \(path(context))")
    } catch {
        return (nil, "corrupt")
    }
}

@Suite struct CodingTests {
    @Test func eachSideReadsWhatTheOtherWrites() throws {
        var random = SeededGenerator(seed: 3)
        for _ in 0..<200 {
            let sample = Sample(&random)
            let theirs = String(decoding: try JSONEncoder().encode(sample), as: UTF8.self)
            #expect(try decoded(Sample.self, theirs) == sample)
            #expect(try JSONDecoder().decode(Sample.self, from: Data(encoded(sample).utf8)) == sample)
        }
    }

    @Test func failsWhereAndHowFoundationDoes() throws {
        var random = SeededGenerator(seed: 4)
        let strangers = ["null", "true", "1.5", "2.0", "1e2", "-1", "300", "1e999", #""x""#, "[]", "[null]", "{}"]
        var failures = 0
        for _ in 0..<1000 {
            let text = try encoded(Sample(&random, depth: 1)).withBytes { bytes in
                let victim = randomValue(in: JSONSlice(validated: bytes), &random).bytes
                let start = try #require(victim.baseAddress) - #require(bytes.baseAddress)
                let parts = bytes[..<start] + Array(random.pick(strangers).utf8) + bytes[(start + victim.count)...]
                return String(decoding: parts, as: UTF8.self)
            }
            let ours = outcome { try decoded(Sample.self, text) }
            let theirs = outcome { try JSONDecoder().decode(Sample.self, from: Data(text.utf8)) }
            #expect(ours.0 == theirs.0 && ours.1 == theirs.1, "\(ours.1) / \(theirs.1) in \(text)")
            if ours.0 == nil { failures += 1 }
        }
        #expect(failures > 500)
    }

    private func randomValue(in value: JSONSlice, _ random: inout SeededGenerator) -> JSONSlice {
        let children = value.members.map(\.value) + Array(value.elements)
        return children.isEmpty || random.next() % 8 == 0 ? value : randomValue(in: random.pick(children), &random)
    }

    @Test func sortsKeysAndSets() throws {
        #expect(try encoded(["b": 1, "é": 2, "B": 3, "a": 4]) == #"{"B":3,"a":4,"b":1,"é":2}"#)
        #expect(try encoded([Set(["d", "b", "c", "a"])]) == #"[["a","b","c","d"]]"#)
        #expect(try encoded([2.5: "a", 1.5: "c", 3.5: "b"]) == #"[1.5,"c",2.5,"a",3.5,"b"]"#)
    }

    @Test func foundationValuesHaveReadableForms() throws {
        struct Values: Codable, Equatable {
            var date = Date(timeIntervalSince1970: 1_772_373_600.25)
            var data = Data([1, 2, 255])
            var price = Decimal(string: "19.990000000000000001")
            var url = URL(string: "https://example.com/a")
            var wide = [Int128.max]
        }
        let text = try encoded(Values())
        let expected = """
            {"data":"AQL/","date":"2026-03-01T14:00:00.250Z","price":19.990000000000000001,\
            "url":"https://example.com/a","wide":[170141183460469231731687303715884105727]}
            """
        #expect(text == expected)
        #expect(try decoded(Values.self, text) == Values())
    }

    @Test func datesKeepEveryBit() throws {
        var random = SeededGenerator(seed: 5)
        let dates = (0..<500).map { _ in Date(timeIntervalSinceReferenceDate: .random(in: 1e8...2e9, using: &random)) }
        let all = dates + [.distantPast, .distantFuture]
        #expect(try decoded([Date].self, encoded(all)) == all)
    }

    @Test func refusesWhatJSONCannotHold() {
        #expect(throws: EncodingError.self) { try encoded([Double.nan]) }
        #expect(throws: EncodingError.self) { try encoded(Date(timeIntervalSince1970: 1e18)) }
    }

    @Test func aKeptDecoderOutlivesTheInput() throws {
        struct Lazy: Decodable {
            let decoder: any Decoder
            init(from decoder: any Decoder) { self.decoder = decoder }
        }
        let kept = try decoded([Lazy].self, "[[1,2]]")
        #expect(try [Int](from: kept[0].decoder) == [1, 2])
    }
}
