import EventFormats
import EventStore

/// How a redaction comes back from a child process: a line with its findings, and then its session file.
extension Redaction {
    private struct Findings: Codable {
        struct Entry: Codable {
            let field, reason: String
            let values: [String]
        }

        let kept: [Entry]
        let unmatchedNames: [String]
        let firstChangedInput: Int?
    }

    func packed(beat: () -> Void) throws -> ByteBuffer {
        let entries = kept.map { Findings.Entry(field: $0.field, reason: $0.reason.description, values: $0.values) }
        let findings = Findings(kept: entries, unmatchedNames: unmatchedNames, firstChangedInput: firstChangedInput)
        var text = ByteBuffer()
        try JSON(encoding: findings).withSlice { text.append($0.bytes) }
        text.append(literal: "\n")
        session.header.write(to: &text)
        let steps = try session.open()
        while let step = try steps.next() {
            beat()
            step.write(to: &text)
        }
        return text
    }

    init(packed text: ArraySlice<UInt8>) throws {
        let line = text.prefix { $0 != UInt8(ascii: "\n") }
        let findings = try JSON(validated: Array(line)).decode(Findings.self)
        self.init(
            session: try Session(text: text.dropFirst(line.count + 1), named: "The redacted session"),
            kept: findings.kept.map { Kept(field: $0.field, reason: .init(description: $0.reason), values: $0.values) },
            unmatchedNames: findings.unmatchedNames, firstChangedInput: findings.firstChangedInput)
    }
}
