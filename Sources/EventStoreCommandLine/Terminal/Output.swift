import EventFormats
import EventStore

/// Whoever read stdout has gone, as `head` does once it has enough.
package struct ClosedPipe: Error {
    package init() {}
}

/// Buffered stdout, for results.
package final class Output {
    /// Hot loops append here, and call `flushIfFull` between records.
    package var buffer = ByteBuffer(capacity: 4096)
    package let isTerminal = Descriptor.standardOutput.isTerminal
    package let style = Style(for: .standardOutput)

    /// Set while the output is CSV or JSON. Those hold users' text as it is, which a terminal must not be given.
    package var printsData = false

    package init() {}

    /// The terminal's width, or nil for a pipe or a file.
    package var columns: Int? { Descriptor.standardOutput.terminalSize?.columns }

    /// Prints `text` as it is. Pass users' text through `escapingControls` first.
    package func line(_ text: String = "") throws {
        buffer.append(utf8: text)
        try endLine()
    }

    package func line(json: JSON) throws {
        try json.bytes.withUnsafeBytes { $0.count < Self.longText ? buffer.append($0) : try lines($0) }
        try endLine()
    }

    package func table(_ table: Table) throws {
        try table.forEachLine(style: style, columns: columns) { line in
            buffer.append(line)
            try endLine()
        }
    }

    package func endLine() throws {
        buffer.append(UInt8(ascii: "\n"))
        try flushIfFull()
    }

    package func flushIfFull() throws {
        if buffer.count >= 1 << 16 { try flush() }
    }

    package func flush() throws {
        guard !buffer.isEmpty else { return }
        defer { buffer.truncate() }
        try send(buffer.bytes)
    }

    private static var longText: Int { 1 << 15 }

    /// Prints whole lines. A long text goes out without a copy.
    package func lines(_ text: Bytes) throws {
        guard text.count >= Self.longText else {
            buffer.append(text)
            return try flushIfFull()
        }
        try flush()
        try send(text)
    }

    private func send(_ text: Bytes) throws {
        func write(_ text: Bytes) throws {
            guard try Descriptor.standardOutput.writeUnlessClosed(text) else { throw ClosedPipe() }
        }
        guard isTerminal else { return try write(text) }
        try Console.withClearLine {
            try printsData ? String(decoding: text, as: UTF8.self).escapingControlsAsJSON.withBytes(write) : write(text)
        }
    }
}
