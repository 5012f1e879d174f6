import EventFormats
import EventStore

/// Reads events as ``EventLine`` prints them, and makes sure that none is missing from the end.
struct RecordedLines {
    private let lines: LineReader

    /// The header's count of events, or nil without a header.
    private let promised: Int?

    init(_ lines: LineReader, promised: Int?) {
        self.lines = lines
        self.promised = promised
    }

    func read(_ emit: (Step) throws -> Void) throws {
        if promised != nil { _ = try lines.nextWithText() }
        var assembler = StepAssembler()
        var count = 0
        var lastInput = 0
        var cascadeBytes = 0
        // Until a response turns up, these may be a log's inputs alone.
        var holdsResponses = promised != nil
        func pass(_ step: Step?) throws {
            guard var step else { return }
            step.isBare = !holdsResponses && step.first.cascadeCount > 0
            try emit(step)
        }
        while let line = try lines.nextWithText() {
            let event = try parse(line)
            count += 1
            cascadeBytes = event.footprint + (event.role.isFromServer ? cascadeBytes : 0)
            guard cascadeBytes <= Step.memoryLimit / 8 else {
                throw lines.error("the cascade is over the limit of 128 MiB")
            }
            if event.role.isFromServer {
                holdsResponses = true
            } else {
                guard event.position > lastInput else {
                    throw lines.error(
                        "position \(event.position) follows \(lastInput); events must be in the log's order")
                }
                lastInput = event.position
            }
            try pass(assembler.add(event))
        }
        let last = assembler.finish()
        try checkEnd(count: count, last: holdsResponses ? last : nil)
        try pass(last)
    }

    private func parse(_ line: Bytes) throws -> RecordedEvent {
        do {
            return try EventLine.parse(line)
        } catch let error as EventStoreError {
            throw lines.error(Self.endsEarly(line) ? "the file is cut short inside this event" : error.message)
        }
    }

    private static func endsEarly(_ line: Bytes) -> Bool {
        do {
            _ = try JSONScanner.validate(line)
            return false
        } catch {
            return error.endedEarly
        }
    }

    private func checkEnd(count: Int, last: Step?) throws {
        let problem: String
        if let promised, count != promised {
            let counts = "its header promises \(promised.counting("event")), and it holds \(count.grouped)"
            problem = count < promised ? "is cut short: \(counts)" : "has been added to: \(counts)"
        } else if promised == nil, let last, last.responses.count < last.first.cascadeCount {
            problem = "is cut short inside the cascade that begins at position \(last.first.position)"
        } else {
            return
        }
        throw EventStoreError(.invalidInput, "\(lines.name) \(problem)")
    }
}
