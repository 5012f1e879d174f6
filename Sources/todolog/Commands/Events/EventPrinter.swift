import EventFormats
import EventJSON
import EventStore

/// Prints events in one of `read`'s formats.
final class EventPrinter {
    enum Format: String, CaseIterable { case jsonl, table, csv, cloudevents }

    private let format: Format
    private let output: Output
    private var scratch = ByteBuffer()
    private var table = Table([
        .number("POSITION"), .dim("TIME"), .shrinking("STREAM"), "TYPE", .shrinking("TAGS"), .shrinking("DATA"),
    ])

    init(_ format: Format, to output: Output) {
        self.format = format
        self.output = output
    }

    func begin() throws {
        if format == .csv { try output.line(CSV.eventHeader) }
    }

    func print(_ event: RecordedEvent) throws {
        switch format {
        case .jsonl: EventLine.write(event, to: &output.buffer)
        case .csv: CSV.write(event, to: &output.buffer, scratch: &scratch)
        case .cloudevents: CloudEvent.write(event, to: &output.buffer)
        case .table: return try addRow(event)
        }
        try output.endLine()
    }

    /// Writes out everything printed so far.
    func flush() throws {
        try printRows()
        try output.flush()
    }

    private func addRow(_ event: RecordedEvent) throws {
        table.add([
            String(event.position), event.time.description, event.stream, event.type,
            event.tags.joined(separator: ","), event.isErased ? "(erased)" : event.data.description,
        ])
        // Columns are aligned a part at a time, which bounds the memory.
        if table.rowCount == 1000 { try printRows() }
    }

    private func printRows() throws {
        guard table.rowCount > 0 else { return }
        try output.table(table)
        table.startNextPart()
    }
}
