import EventStoreBase
import Testing

@Suite struct ComparisonTests {
    static let pairs: [(String, String, [String]?)] = [
        (#"{"a":1,"b":[1.0,"é"]}"#, #"{ "b":[10e-1,"\u00e9"], "\u0061":1 }"#, nil),
        ("-0", "0.000", nil),
        ("12345678901234567890123", "12345678901234567890124", []),
        ("1", #""1""#, []),
        (#""é""#, #""e\u0301""#, []),
        (#""\ud800""#, #""\ud801""#, []),
        (#"{"a":{"t":[1,2]}}"#, #"{"a":{"t":[1,3]}}"#, ["a", "t", "1"]),
        ("[1]", "[1,null]", ["1"]),
        (#"{"a":1,"c":1}"#, #"{"a":1,"b":null,"c":2}"#, ["b"]),
    ]

    @Test(arguments: pairs)
    func findsTheFirstDifferenceInMeaning(one: String, other: String, path: [String]?) throws {
        try one.withBytes { one in
            try other.withBytes { other in
                let (left, right) = (try JSONScanner.validate(one), try JSONScanner.validate(other))
                let paths = [(left, right), (right, left)].map { JSONDifference.first(between: $0, and: $1)?.path }
                #expect(paths == [path, path])
                let sameSpelling = left.canonicalBytes == right.canonicalBytes
                #expect(sameSpelling == (path == nil))
            }
        }
    }

    @Test func numbersOrderByValue() {
        let ascending = ["-1e50", "-10", "-9.5", "-.01", "0", "1e-30", "0.05", "+0.5", "007", "7.01", "70", "1e400"]
        let numbers = ascending.compactMap { $0.withBytes(JSONNumber.init(_:)) }
        #expect(numbers.reversed().sorted() == numbers)
        let spelled = ["-1e50", "-10", "-9.5", "-0.01", "0", "1e-30", "0.05", "0.5", "7", "7.01", "70", "1e400"]
        #expect(numbers.map(\.text) == spelled)
    }

    @Test(arguments: ["", "-", ".", "1e", "e5", "1.2.3", "0x10", "1 ", "nan"])
    func otherTextIsNoNumber(text: String) { #expect(text.withBytes(JSONNumber.init(_:)) == nil) }
}
