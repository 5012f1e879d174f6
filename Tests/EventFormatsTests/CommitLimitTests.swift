import Testing

@testable import EventFormats

struct CommitLimitTests {
    private func count(loading rows: Int, fractionRead: Double?) throws -> Int {
        var count = 0
        let importer = try EventImporter(options: LoadOptions()) { batch in
            count += batch.events.count
            return InputBatch()
        }
        importer.pipedEventLimit = 3
        let text = String(repeating: #"{"type":"t","stream":"s"}"# + "\n", count: rows)
        try importer.load(MemorySource(Array(text.utf8), name: "in", step: .max)) { fractionRead }
        try importer.finish()
        return count
    }

    @Test func onlyInputOfUnknownLengthHasALimitOnItsEvents() throws {
        #expect(try count(loading: 4, fractionRead: 0) == 4)
        #expect(try count(loading: 3, fractionRead: nil) == 3)
        let refusal = complaint { try count(loading: 4, fractionRead: nil) }
        #expect(refusal.contains("line 4: one commit holds at most 3 events from a pipe"))
    }
}
