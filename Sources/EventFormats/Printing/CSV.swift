import EventStore

/// Writes comma-separated values (RFC 4180, with LF) that a spreadsheet will not run as formulas.
package enum CSV {
    package enum Cell {
        case text(String)
        /// Written as it is, so that a negative number stays a number.
        case number(String)
    }

    static let eventHeader = "position,stream,version,type,id,time,recorded,tags,metadata,data"

    /// Appends a row, without a line break.
    package static func write(row: [Cell], to output: inout ByteBuffer) {
        for (index, cell) in row.enumerated() {
            if index > 0 { output.append(literal: ",") }
            switch cell {
            case .text(let text): text.withBytes { write(text: $0, to: &output) }
            case .number(let digits): output.append(utf8: digits)
            }
        }
    }

    /// Appends an event's row, without a line break. Tags, metadata and data are JSON text.
    package static func write(_ event: RecordedEvent, to output: inout ByteBuffer, scratch: inout ByteBuffer) {
        func cell(_ fill: (inout ByteBuffer) -> Void) {
            scratch.truncate()
            fill(&scratch)
            output.append(literal: ",")
            write(text: scratch.bytes, to: &output)
        }
        output.append(decimal: event.position)
        cell { $0.append(event.streamBytes) }
        cell { $0.append(decimal: event.version) }
        cell { $0.append(event.typeBytes) }
        cell { event.writeID(to: &$0) }
        cell { event.time.write(to: &$0) }
        cell { event.recorded.write(to: &$0) }
        cell { EventLine.writeTags(of: event, to: &$0) }
        cell { EventLine.writeMetadata(of: event, to: &$0) }
        cell { $0.append(event.dataBytes) }
    }

    /// Appends some columns of an event, without a line break.
    package static func write(
        _ columns: [EventColumn], of event: RecordedEvent, to output: inout ByteBuffer, scratch: inout ByteBuffer
    ) {
        for (index, column) in columns.enumerated() {
            if index > 0 { output.append(literal: ",") }
            let text = column.text(in: event, scratch: &scratch)
            if text.isEmpty && columns.count == 1 {
                // Readers skip a blank line.
                output.append(literal: #""""#)
            } else if text.first == UInt8(ascii: "-") && JSONNumber(text) != nil {
                // A negative number is no formula, and a spreadsheet must be able to add it up.
                output.append(text)
            } else {
                write(text: text, to: &output)
            }
        }
    }

    /// A cell's text without the apostrophe that `write` puts before a formula.
    static func withoutGuard(_ text: Bytes) -> Bytes {
        text.first == UInt8(ascii: "'") && needsGuard(text) ? Bytes(rebasing: text.dropFirst()) : text
    }

    /// Text that only looks guarded gets an apostrophe too, so that taking one off is always right.
    private static func needsGuard(_ text: Bytes) -> Bool {
        text.first { $0 != UInt8(ascii: "'") }.map("=+-@\t\r".utf8.contains) ?? false
    }

    private static func write(text: Bytes, to output: inout ByteBuffer) {
        let quote = UInt8(ascii: "\"")
        // A semicolon or a tab splits cells in some spreadsheets, and what follows it could be a formula.
        // Most cells need none, so it goes through all bytes without a branch.
        var found: UInt8 = 0
        for byte in text {
            found |=
                (byte < 0x20 ? 1 : 0) | (byte == quote ? 1 : 0) | (byte == UInt8(ascii: ",") ? 1 : 0)
                | (byte == UInt8(ascii: ";") ? 1 : 0)
        }
        let needsQuotes = found != 0
        if needsQuotes { output.append(quote) }
        if needsGuard(text) { output.append(literal: "'") }
        var rest = text
        while needsQuotes, let place = rest.firstIndex(ofByte: quote) {
            output.append(Bytes(rebasing: rest[...place]))
            output.append(quote)
            rest = Bytes(rebasing: rest[(place + 1)...])
        }
        output.append(rest)
        if needsQuotes { output.append(quote) }
    }
}
