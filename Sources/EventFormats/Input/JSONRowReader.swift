import EventStore

/// Reads JSON objects that follow one another or stand in arrays, however they are laid out.
struct JSONRowReader: RowReader {
    private enum Place { case outside, arrayStart, afterElement, afterComma }

    /// Room for the largest event with every character escaped or indented.
    private static let rowLimitBytes = 8 * Limits.eventBytes

    private(set) var line: Int
    private let window: InputWindow
    private let ordinary: UInt8
    private var place = Place.outside
    /// The row that was handed out last. It stays in the window until the next one is asked for.
    private var lent = Bytes(start: nil, count: 0)

    init(_ window: InputWindow, keys: KeyMap, line: Int = 1) {
        self.window = window
        self.line = line
        ordinary = keys.ordinary
    }

    var name: String { window.name }

    mutating func next(into row: inout Row) throws -> Bool {
        line += lent.lineBreaks
        var text = window.advance(by: lent.count)
        // JSON Lines: one line feed, and the next object.
        if place == .outside, text.count > 1, text[0] == 0x0A, text[1] == UInt8(ascii: "{") {
            line += 1
            text = window.advance(by: 1)
        } else {
            guard try findObject() else { return false }
            text = window.bytes
        }
        try scan(text, into: &row)
        return true
    }

    @inline(__always)
    private mutating func scan(_ start: Bytes, into row: inout Row) throws {
        var text = start
        while true {
            do throws(JSONError) {
                try row.scan(text, ordinary: ordinary)
                lent = row.bytes
                return
            } catch {
                guard error.endedEarly, !window.isFinal else { throw located(error) }
                try readRestOfRow()
                text = window.bytes
            }
        }
    }

    /// Passes white space and the punctuation of arrays. Returns false at the end of the input.
    mutating func findObject() throws -> Bool {
        lent = Bytes(start: nil, count: 0)
        while let byte = try nextVisibleByte() {
            switch (place, Unicode.Scalar(byte)) {
            case (.outside, "{"): return true
            case (.arrayStart, "{"), (.afterComma, "{"):
                place = .afterElement
                return true
            case (.outside, "["): place = .arrayStart
            case (.afterElement, ","): place = .afterComma
            case (.arrayStart, "]"), (.afterElement, "]"): place = .outside
            case (.afterComma, "]"): throw invalid("JSON allows no comma before the ']'")
            case (.afterElement, _): throw unexpected(insteadOf: "',' or ']'")
            default:
                // Files joined by cat keep their byte order marks.
                try window.extend(to: byte == InputWindow.byteOrderMark[0] ? 3 : 0)
                if place == .outside, window.skip(InputWindow.byteOrderMark) { continue }
                throw unexpected(insteadOf: "an event as a JSON object")
            }
            window.consume(1)
        }
        guard place == .outside else { throw invalid("the input ends before its array is closed") }
        return false
    }

    mutating func nextVisibleByte() throws -> UInt8? {
        repeat {
            let space = Bytes(rebasing: window.bytes.prefix(while: \.isSpace))
            line += space.lineBreaks
            if let byte = window.advance(by: space.count).first { return byte }
        } while try window.extend()
        return nil
    }

    /// A pipe gives a large row in small pieces. Scanning anew after each would take quadratic time.
    private func readRestOfRow() throws {
        let scanned = window.bytes.count
        guard scanned <= Self.rowLimitBytes else {
            throw InputProblem(
                "the event is over the limit of 16 MiB\(window.bytes.nestedRowsAdvice)",
                at: InputPlace(file: name, line: line))
        }
        while try window.extend(), scanned > 1 << 16, window.bytes.count < 2 * scanned {
            if window.bytes.suffix(8).contains(UInt8(ascii: "}")) { return }
        }
    }

    private func located(_ error: JSONError) -> InputProblem {
        let before = Bytes(rebasing: window.bytes.prefix(error.offset))
        let lineStart = before.lastIndex(of: 0x0A).map { $0 + 1 } ?? 0
        let column = before[lineStart...].count { !UTF8.isContinuation($0) } + 1
        let spot = before.lineBreaks > 0 ? "line \(line + before.lineBreaks), column \(column)" : "character \(column)"
        let found = Bytes(rebasing: window.bytes.dropFirst(error.offset).prefix(24).prefix { !$0.isLineBreak })
        let advice: Wording =
            error.cause == .invalidUTF8
            ? "; save the file as UTF-8, or name its encoding with \(.encoding)"
            : found.isEmpty ? "" : ", where it reads \(found.excerpt)"
        return InputProblem(
            error.endedEarly ? "\(error.reason)" : "\(error.reason), at \(spot)\(advice)",
            at: InputPlace(file: name, line: line))
    }

    private func unexpected(insteadOf expected: String) -> EventStoreError {
        invalid("expected \(expected), not \(Bytes(rebasing: window.bytes.prefix { $0 != 0x0A }).excerpt)")
    }

    private func invalid(_ cause: String) -> EventStoreError { .invalid(cause, in: window.name, line: line) }
}

/// Steps through the inside of an object, for `NestedRowReader`. What a step returns is valid until the next one.
extension JSONRowReader {
    mutating func skipByte() { window.consume(1) }

    /// Goes to the next item of an array or object. If there is none, it takes the closing bracket and returns false.
    mutating func findItem(before end: Unicode.Scalar, isFirst: Bool) throws -> Bool {
        line += lent.lineBreaks
        window.consume(exchange(&lent, with: Bytes(start: nil, count: 0)).count)
        guard let byte = try nextVisibleByte().map(Unicode.Scalar.init) else {
            throw invalid("the input ends before its '\(end)'")
        }
        if byte != end && isFirst { return true }
        guard byte == end || byte == "," else { throw unexpected(insteadOf: "',' or '\(end)'") }
        skipByte()
        if byte == "," { _ = try nextVisibleByte() }
        return byte == ","
    }

    mutating func scanRow(into row: inout Row) throws { try scan(window.bytes, into: &row) }

    mutating func scanValue() throws -> JSONSlice {
        try scan { scanner throws(JSONError) in
            let value = try scanner.scanValue(depthLimit: JSONScanner.nestingLimit - 1)
            // A number that touches the end of the window may go on.
            guard scanner.peek() != nil else { throw JSONError(.endedEarly, at: scanner.offset) }
            return value
        }
    }

    mutating func scan(_ step: (inout JSONScanner) throws(JSONError) -> JSONSlice) throws -> JSONSlice {
        while true {
            var scanner = JSONScanner(window.bytes)
            do throws(JSONError) {
                let value = try step(&scanner)
                line += Bytes(rebasing: window.bytes[..<scanner.offset]).lineBreaks
                window.consume(scanner.offset)
                return value
            } catch {
                guard error.endedEarly, !window.isFinal else { throw located(error) }
                try readRestOfRow()
            }
        }
    }
}
