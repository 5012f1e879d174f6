import EventFormats
import EventStore

/// The events that can fill a step: `view`, `deploy.*`, or `view[data.page=/pricing][data.plan=pro]`.
struct StepPattern: Sendable {
    let text: String
    /// As it was written.
    let type: String
    /// The types that this stands for, by their latest names.
    let types: [String]
    let tests: [FieldTest]

    /// A type that is spelled just so matches first.
    init(_ text: String, in analysis: Analysis) throws {
        self.text = text
        (type, tests) = try Self.typeAndTests(of: text, in: analysis)
        types = try Self.types(meaning: type, in: analysis)
    }

    static func types(meaning type: String, in analysis: Analysis) throws -> [String] {
        guard type.hasSuffix("*"), try !analysis.logHasType(type) else {
            return [try analysis.upcasts.latestName(of: type)]
        }
        let renamed = try analysis.upcasts.renames.names(formerlyStarting: type.dropLast())
        return try analysis.typesInLog().filter { $0.utf8.starts(with: type.utf8.dropLast()) || renamed.contains($0) }
    }

    private static func typeAndTests(of text: String, in analysis: Analysis) throws -> (String, [FieldTest]) {
        let bytes = Array(text.utf8)
        guard let start = Self.startOfTests(in: bytes), try !analysis.logHasType(text) else { return (text, []) }
        var rest = bytes[start...]
        var tests = [FieldTest]()
        while !rest.isEmpty {
            guard start > 0, let end = Self.closingBracket(in: rest) else {
                throw EventStoreError(
                    .invalidInput, "'\(text)' is not a step: a type, then a pair of brackets around each test")
            }
            var test = try FieldTest(String(decoding: rest[..<end].dropFirst(), as: UTF8.self))
            test.decimalMark = analysis.decimalMark
            tests.append(test)
            rest = rest[end...].dropFirst()
        }
        return (String(decoding: bytes[..<start], as: UTF8.self), tests)
    }

    /// The bracket that is open at the first sign of a test. Earlier ones, as in `items[3]`, are part of the type.
    private static func startOfTests(in bytes: [UInt8]) -> Int? {
        var open: [Int] = []
        for (index, byte) in bytes.enumerated() {
            if byte == UInt8(ascii: "[") { open.append(index) }
            if byte == UInt8(ascii: "]") { _ = open.popLast() }
            if "=<>~".utf8.contains(byte), let outermost = open.first { return outermost }
        }
        return nil
    }

    /// Where the bracket that starts `text` closes. Those in double quotes or after a backslash do not count.
    private static func closingBracket(in text: ArraySlice<UInt8>) -> Int? {
        guard text.first == UInt8(ascii: "[") else { return nil }
        var depth = 0
        var isQuoted = false
        var isEscaped = false
        for index in text.indices {
            switch Unicode.Scalar(text[index]) {
            case _ where isEscaped: isEscaped = false
            case "\\": isEscaped = !isQuoted
            case "\"": isQuoted = !isQuoted && text[index...].dropFirst().contains(UInt8(ascii: "\""))
            case "[" where !isQuoted: depth += 1
            case "]" where !isQuoted: depth -= 1
            default: break
            }
            if depth == 0 { return index }
        }
        return nil
    }
}

extension Analysis {
    func logHasType(_ type: String) throws -> Bool {
        var scan = view.scan(try upcasts.renaming(.types(type)).limit(1), payloads: false)
        return try scan.next() != nil
    }

    /// Those of all events, selected or not.
    func typesInLog() throws -> [String] {
        var everything = self
        everything.filter = EventFilter()
        everything.namesFirstPosition = false
        everything.onWarning = { _ in }
        return try everything.groups(by: ["type"]).compactMap(\.key[0].string)
    }
}
