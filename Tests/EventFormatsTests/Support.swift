import EventStore

@testable import EventFormats

/// What loading some input gave.
struct Loaded {
    var batches: [[NewEvent]] = []
    var notes: [String] = []
    var warnings: [String] = []
    var defaultTimes = 0

    var events: [NewEvent] { batches.flatMap { $0 } }
    /// Each event as `--dry-run` prints it.
    var lines: [String] { events.map { event in written { EventLine.write(event, to: &$0) } } }
    var data: [String] { events.map(\.data.description) }
}

typealias Setup = (inout LoadOptions) throws -> Void

func load(bytes: [UInt8], step: Int = .max, _ setup: Setup = { _ in }) throws -> Loaded {
    var options = LoadOptions()
    try setup(&options)
    var loaded = Loaded()
    let importer = try EventImporter(options: options) { batch in
        if batch.events.count > 0 { loaded.batches.append((0..<batch.events.count).map { batch.events[$0] }) }
        loaded.notes += batch.findings.notes
        loaded.warnings += batch.findings.warnings.map(\.description)
        loaded.defaultTimes += batch.findings.defaultTimes
        return InputBatch()
    }
    try importer.load(MemorySource(bytes, name: "in", step: step))
    try importer.finish()
    return loaded
}

func load(_ text: String, _ setup: Setup = { _ in }) throws -> Loaded { try load(bytes: Array(text.utf8), setup) }

/// The message of the invalid-input error that `work` throws.
func complaint(_ work: () throws -> Any) -> String {
    do {
        return "no error, but \(try work())"
    } catch let error as EventStoreError where error.kind == .invalidInput {
        return error.message
    } catch let problem as InputProblem {
        return problem.description
    } catch {
        return "an error of another kind"
    }
}

func written(_ write: (inout ByteBuffer) throws -> Void) rethrows -> String {
    var output = ByteBuffer()
    try write(&output)
    return output.copyString()
}

func record(_ event: NewEvent) -> RecordedEvent {
    RecordedEvent(event, position: 7, version: 3, recorded: Timestamp(microseconds: 0))
}
