import EventFormats
import EventReplay
import EventStore

/// Loads the input whole and piecemeal. Whatever is not refused must be valid JSON.
///
/// Its first byte picks the options.
package func fuzzTable(_ input: Bytes) throws {
    guard let bits = input.first else { return }
    var options = LoadOptions()
    options.type = "t"
    options.time = Timestamp(microseconds: 0)
    if bits & 1 != 0 { options.format = .csv }
    if bits & 2 != 0 { options.encoding = "shift_jis" }
    if bits & 4 != 0 { options.quotesCells = false }
    if bits & 8 != 0 { options.headerLine = 2 }
    if bits & 16 != 0 { options.skipsTotal = true }
    if bits & 32 != 0 { options.jsonColumns = ["a"] }
    if bits & 64 != 0 { (options.rows, options.rowsInherit) = ("a.b", true) }

    for step in [Int.max, 7] {
        var events: [NewEvent] = []
        let importer = try EventImporter(options: options) { batch in
            events += (0..<batch.events.count).map { batch.events[$0] }
            return InputBatch()
        }
        try unlessRefused {
            try importer.load(MemorySource(Array(input.dropFirst()), name: "in", step: step))
            try importer.finish()
        }
        for document in events.flatMap({ [$0.data, $0.metadata] }) {
            try document.bytes.withUnsafeBytes { _ = try JSONScanner.validate($0) }
        }
    }
}

private let zones = Result { try ["UTC", "Australia/Lord_Howe"].map(Zone.init(named:)) }

/// Reads the last line as a time, with the line before it as the format. What it reads must print and read back the same.
package func fuzzTime(_ input: Bytes) throws {
    let lines = input.split(separator: 0x0A).map { String(decoding: $0, as: UTF8.self) }
    guard let text = lines.last else { return }
    for zone in try zones.get() {
        var times: [Timestamp] = []
        try unlessRefused {
            let parser = try TimeParser(zone: zone, pattern: lines.dropLast().last)
            try unlessRefused { times.append(try parser.parse(text)) }
            times.append(try parser.moment(text))
        }
        for time in times {
            precondition(time.description.withBytes(Timestamp.init(rfc3339:)) == time, "\(time) is out of range")
        }
    }
}

/// Reads the input as a session file. One that is not refused must be written, and read back with the same inputs.
///
/// - Parameter path: A file that it may replace.
package func fuzzSession(_ input: Bytes, at path: String) throws {
    let sink = try FileSink(path: path)
    sink.buffer.append(input)
    try sink.finish()
    var read: (session: Session, inputs: [RecordedEvent])?
    try unlessRefused {
        let session = try Session(contentsOf: path)
        read = (session, try session.inputs())
    }
    guard let (session, inputs) = read, !session.header.isBare else { return }
    try session.write(to: path + ".copy")
    let again = try Session(contentsOf: path + ".copy").inputs()
    precondition(again.map(\.type) == inputs.map(\.type) && again.map(\.data) == inputs.map(\.data), "the copy differs")
}

private func unlessRefused(_ work: () throws -> Void) throws {
    do {
        try work()
    } catch  where error is InputProblem || error is EventStoreError {}
}
