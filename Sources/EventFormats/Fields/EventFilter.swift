import EventStore

/// The events that a reader wants: a query, which the store answers from its indexes, and tests on what it finds.
package struct EventFilter: Sendable {
    package var query: Query
    /// Those of numbers come last, so that they refuse no value of an event that another test rules out.
    package private(set) var tests: [FieldTest]
    /// How numeric strings are written. Setting it tells the tests.
    package var decimalMark: DecimalMark? {
        didSet { for index in tests.indices { tests[index].decimalMark = decimalMark } }
    }

    private let requiredText: [UInt8]

    package init(query: Query = .all, tests: [FieldTest] = []) {
        self.query = query
        self.tests = tests.filter(\.doubts.isEmpty) + tests.filter { !$0.doubts.isEmpty }
        requiredText = tests.map(\.requiredText).max { $0.count < $1.count } ?? []
    }

    /// Whether an event that the query found passes the tests. Throws if one of them cannot tell.
    @inline(__always)
    package func admits(_ event: RecordedEvent, scratch: inout ByteBuffer) throws -> Bool {
        // Looking for a text in all the data is several times quicker than finding a field.
        let data = event.dataBytes
        guard data.holds(requiredText) || data.firstIndex(ofByte: UInt8(ascii: "\\")) != nil else { return false }
        return try tests.allSatisfy { try $0.matches(event, scratch: &scratch) }
    }
}

extension Query {
    /// Reads `[{"types":["A","B"],"tags":["x"]}, …]`, or one such item.
    package static func clauses(parsing text: String) throws -> [Clause] {
        try text.withBytes { bytes in
            guard let root = try? JSONScanner.validate(bytes) else { throw malformed("it is not valid JSON") }
            let items = root.kind == .array ? Array(root.elements) : [root]
            guard !items.isEmpty else { throw malformed("it has no items") }
            return try items.map { item in
                guard item.kind == .object else { throw malformed("\(item.bytes.excerpt) is not an object") }
                if let other = item.members.first(where: { !$0.key.hasText("types") && !$0.key.hasText("tags") }) {
                    throw malformed("it has the unknown key \(other.key.contents.excerpt)")
                }
                return Clause(types: try names("types", in: item), tags: try names("tags", in: item))
            }
        }
    }

    private static func names(_ key: String, in item: JSONSlice) throws -> [String] {
        guard let list = item.member(key) else { return [] }
        guard let names = list.strings else { throw malformed("its \(key) are not a list of strings") }
        return names
    }

    private static func malformed(_ cause: String) -> EventStoreError {
        .invalid(#"a query looks like [{"types":["A","B"],"tags":["x"]}], but "# + cause)
    }
}
