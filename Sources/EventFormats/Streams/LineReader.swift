import EventStore

/// A text file line by line, in any of the encodings that `InputWindow.text` reads.
package final class LineReader {
    /// Room for the states in a session's header, and for the largest event with every character escaped.
    package static var limitBytes: Int { 256 << 20 }

    /// The number of the line last returned, from 1.
    package private(set) var number = 0
    private let window: InputWindow

    init(_ window: InputWindow) { self.window = window }

    package convenience init(_ source: any ByteSource, encoding: String? = nil) throws {
        self.init(try InputWindow.text(of: source, encoding: encoding))
    }

    package var name: String { window.name }

    /// The next line without its LF or CRLF, valid until the next call.
    package func next(limitBytes: Int = LineReader.limitBytes) throws -> Bytes? {
        var searched = 0
        var end: Int?
        repeat {
            end = window.bytes.firstIndex(ofByte: UInt8(ascii: "\n"), from: searched)
            searched = window.bytes.count
            guard end ?? searched <= limitBytes else {
                throw EventStoreError.invalid(
                    "the line is over \(limitBytes.grouped) bytes long", in: name, line: number + 1)
            }
        } while try end == nil && window.extend()
        let bytes = window.bytes
        guard !bytes.isEmpty else { return nil }
        window.consume(end.map { $0 + 1 } ?? bytes.count)
        number += 1
        let line = bytes.prefix(end ?? bytes.count)
        return Bytes(rebasing: line.last == UInt8(ascii: "\r") ? line.dropLast() : line)
    }

    /// The same as a string. It throws if the line is no text.
    package func nextText(limitBytes: Int) throws -> String? {
        guard let line = try next(limitBytes: limitBytes) else { return nil }
        try window.requireText(line, line: number)
        return line.text
    }

    /// An error that names this file and the line last returned.
    package func error(_ cause: String) -> EventStoreError {
        .invalid(cause, in: name, line: number)
    }
}
