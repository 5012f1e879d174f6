import EventFormats
import EventStore
import EventStoreCommandLine

/// Prints the events that pass a filter's tests, in one of `read`'s formats.
final class EventPrinter {
    enum Format: String, CaseIterable { case jsonl, table, csv, cloudevents }

    /// How many events have been printed.
    private(set) var count = 0

    private let format: Format
    /// Empty unless the user chose them.
    private let columns: [EventColumn]
    private var lines: Lines
    private let filter: EventFilter
    private let limit: Int
    private let output: Output
    private var scratch = ByteBuffer()
    /// Formatting is most of the work of a long read, so runs wait here to be shared among the cores.
    private var waiting: [EventRun] = []
    private lazy var pages = (0..<32).map { _ in Page() }
    private var table: Table

    init(_ format: Format, columns: [EventColumn], filter: EventFilter, limit: Int, to output: Output) {
        self.format = format
        self.columns = columns
        lines = Lines(
            format: format == .csv ? .csv : format == .cloudevents ? .cloudEvents : .jsonLines, columns: columns)
        let chosen = columns.map { column -> Table.Column in
            column.isCount
                ? .number(column.name) : column.field == nil ? Table.Column(column.name) : .shrinking(column.name)
        }
        let usual: [Table.Column] = [
            .number("POSITION"), .dim("TIME"), .shrinking("STREAM"), "TYPE", .shrinking("TAGS"), .shrinking("DATA"),
        ]
        table = Table(columns.isEmpty ? usual : chosen)
        self.filter = filter
        self.limit = limit
        self.output = output
    }

    /// Later events wait in a replica's outbox, and are marked.
    var confirmedPosition: Int {
        get { lines.confirmedPosition }
        set { lines.confirmedPosition = newValue }
    }

    func begin() throws {
        output.printsData = format != .table
        if format == .csv && !columns.isEmpty {
            CSV.write(row: columns.map { .text($0.name) }, to: &output.buffer)
            try output.endLine()
        } else if let header = lines.format.header {
            try output.line(header)
        }
    }

    /// Returns the position of the event that reached the limit, if one did.
    func print(_ run: EventRun) throws -> Int? {
        guard limit == .max, format != .table, count >= 1000 else { return try printOneByOne(run) }
        waiting.append(run)
        let hasLargeEvent = run.last?.dataBytes.count ?? 0 > 1 << 16
        if waiting.count == pages.count || hasLargeEvent { try printWaiting() }
        return nil
    }

    /// Writes out everything printed so far.
    func flush() throws {
        try printWaiting()
        try printRows()
        try output.flush()
    }

    /// Prints an event that has passed the tests, and is given as a line of JSON.
    func print(line: Bytes) throws {
        guard format == .jsonl else { return try print(EventLine.parse(line)) }
        output.buffer.append(line)
        try output.endLine()
        count += 1
    }

    private func print(_ event: RecordedEvent) throws {
        if format == .table {
            try addRow(event)
        } else {
            lines.write(event, to: &output.buffer, scratch: &scratch)
            try output.flushIfFull()
        }
        count += 1
    }

    private func printOneByOne(_ run: EventRun) throws -> Int? {
        for event in run where try filter.admits(event, scratch: &scratch) {
            try print(event)
            if count == limit { return event.position }
        }
        return nil
    }

    private func printWaiting() throws {
        guard !waiting.isEmpty else { return }
        let runs = waiting
        let pages = pages
        let lines = lines
        let filter = filter
        waiting = []
        _ = try runs.indices.mapInParallel { try pages[$0].fill(with: runs[$0], lines, filter) }
        for page in pages.prefix(runs.count) { count += try page.empty(into: output.lines) }
    }

    private func addRow(_ event: RecordedEvent) throws {
        func add(_ write: (inout ByteBuffer) -> Void) {
            scratch.truncate()
            write(&scratch)
            table.add(cell: scratch.bytes)
        }
        if columns.isEmpty {
            add { cell in
                if event.position > confirmedPosition { cell.append(literal: "(pending) ") }
                cell.append(decimal: event.position)
            }
            add(event.time.write)
            add { $0.append(event.streamBytes) }
            add { $0.append(event.typeBytes) }
            add { tags in
                for index in 0..<event.tagCount {
                    if index > 0 { tags.append(literal: ",") }
                    tags.append(event.tagBytes(at: index))
                }
            }
            add { event.isErased ? $0.append(literal: "(erased)") : $0.append(event.dataBytes) }
        } else {
            for column in columns { table.add(cell: column.text(in: event, scratch: &scratch)) }
        }
        // Columns are aligned a part at a time, which bounds the memory.
        if table.rowCount == 1000 { try printRows() }
    }

    private func printRows() throws {
        guard table.rowCount > 0 else { return }
        try output.table(table)
        table.startNextPart()
    }
}

/// How an event becomes a line. A table is not made of such lines.
private struct Lines: Sendable {
    let format: EventFormat
    /// If there are any, the line is a row of CSV with just these.
    let columns: [EventColumn]
    var confirmedPosition = Int.max

    /// Appends an event and a line break.
    @inline(__always)
    func write(_ event: RecordedEvent, to output: inout ByteBuffer, scratch: inout ByteBuffer) {
        if columns.isEmpty {
            format.write(event, to: &output, scratch: &scratch)
            if event.position > confirmedPosition, format == .jsonLines { EventLine.markPending(in: &output) }
        } else {
            CSV.write(columns, of: event, to: &output, scratch: &scratch)
        }
        output.append(UInt8(ascii: "\n"))
    }
}

/// The text of one run.
private final class Page: Sendable {
    private struct Contents: ~Copyable {
        var text = ByteBuffer()
        var eventCount = 0
    }

    private let contents = Guarded(Contents())

    func fill(with run: EventRun, _ lines: Lines, _ filter: EventFilter) throws {
        let admitsAll = filter.tests.isEmpty
        try contents.withLock { contents in
            var scratch = ByteBuffer()
            try run.forEachEvent { event in
                guard try admitsAll || filter.admits(event, scratch: &scratch) else { return }
                lines.write(event, to: &contents.text, scratch: &scratch)
                contents.eventCount += 1
            }
        }
    }

    /// Returns how many events it held.
    func empty(into print: (Bytes) throws -> Void) throws -> Int {
        try contents.withLock { contents in
            defer {
                if contents.text.count > 1 << 20 { contents.text = ByteBuffer() } else { contents.text.truncate() }
                contents.eventCount = 0
            }
            try print(contents.text.bytes)
            return contents.eventCount
        }
    }
}
