import Testing

@testable import EventFormats

struct CommitLimitTests {
    private func count(loading rows: Int, fractionRead: Double?) throws -> Int {
        var count = 0
        let importer = try EventImporter(options: LoadOptions()) { batch in
            count += batch.events.count
            return InputBatch()
        }
        importer.memoryLimit = 200
        let text = String(repeating: #"{"type":"t","stream":"s"}"# + "\n", count: rows)
        try importer.load(MemorySource(Array(text.utf8), name: "in", step: .max)) { fractionRead }
        try importer.finish()
        return count
    }

    @Test(arguments: [nil, 0.0]) func oneCommitHasALimitOnItsMemory(fractionRead: Double?) throws {
        #expect(try count(loading: 3, fractionRead: fractionRead) == 3)
        let refusal = complaint { try count(loading: 4, fractionRead: fractionRead) }
        #expect(refusal.contains("line 4: one commit holds at most what fits in"))
    }
}
