import EventStoreBase

/// Splits a table's text into records and cells, with quoting as in RFC 4180 and any of LF, CRLF and CR.
///
/// It is written by hand so that cells stay in the read buffer, and a row costs no allocation.
struct RecordSplitter {
    struct Cell {
        /// Without the outer quotes. Inner ones are still doubled.
        let raw: Bytes
        let isQuoted: Bool

        var isEmpty: Bool { raw.allSatisfy(\.isBlank) }
    }

    enum Fault: Error {
        /// The bytes end inside the record, and more may come.
        case incomplete
        case unclosedQuote
        case textAfterQuote
        case tooManyCells
    }

    /// Four times what a spreadsheet can hold.
    static var cellLimit: Int { 65_536 }

    /// A space stands for any run of blanks, and a line feed for no separator.
    let separator: UInt8
    /// False if a quote is a character like any other.
    let honoursQuotes: Bool
    /// Whether blanks around cells are layout, as in `a, b, c`.
    var trimsCells = false

    var splitsOnBlanks: Bool { separator == UInt8(ascii: " ") }

    /// Reads the record at the start of `text`, and returns its length with the line break.
    func split(_ text: Bytes, isFinal: Bool, into cells: inout [Cell]) throws(Fault) -> Int {
        cells.removeAll(keepingCapacity: true)
        var index = 0
        while true {
            let visible = pastPadding(text, index)
            if visible < text.count, text[visible] == UInt8(ascii: "\""), honoursQuotes {
                index = try quotedCell(text, opening: visible, isFinal: isFinal, into: &cells)
            } else {
                let start = index
                index = visible
                while index < text.count, !endsCell(text[index]) { index += 1 }
                let raw = Bytes(rebasing: text[start..<index])
                cells.append(Cell(raw: trimsCells || splitsOnBlanks ? raw.trimmingBlanks : raw, isQuoted: false))
            }
            if splitsOnBlanks { index = pastPadding(text, index) }
            guard index < text.count else {
                guard isFinal else { throw .incomplete }
                return index
            }
            if text[index].isLineBreak { return try pastLineBreak(text, index, isFinal: isFinal) }
            guard cells.count < Self.cellLimit else { throw .tooManyCells }
            if !splitsOnBlanks { index += 1 }
        }
    }

    private func quotedCell(_ text: Bytes, opening: Int, isFinal: Bool, into cells: inout [Cell]) throws(Fault) -> Int {
        let quote = UInt8(ascii: "\"")
        var index = opening + 1
        while let closing = text.firstIndex(ofByte: quote, from: index) {
            index = closing + 2
            if closing + 1 < text.count, text[closing + 1] == quote { continue }
            cells.append(Cell(raw: Bytes(rebasing: text[opening + 1..<closing]), isQuoted: true))
            let end = splitsOnBlanks ? closing + 1 : pastPadding(text, closing + 1)
            guard end == text.count || endsCell(text[end]) else { throw .textAfterQuote }
            return end
        }
        throw isFinal ? .unclosedQuote : .incomplete
    }

    @inline(__always)
    private func endsCell(_ byte: UInt8) -> Bool {
        byte == separator || byte <= 0x0D && (byte.isLineBreak || splitsOnBlanks && byte.isBlank)
    }

    @inline(__always)
    private func pastPadding(_ text: Bytes, _ start: Int) -> Int {
        var index = start
        while index < text.count, text[index].isBlank, splitsOnBlanks || text[index] != separator { index += 1 }
        return index
    }

    private func pastLineBreak(_ text: Bytes, _ index: Int, isFinal: Bool) throws(Fault) -> Int {
        guard text[index] == 0x0D else { return index + 1 }
        guard index + 1 < text.count || isFinal else { throw .incomplete }
        return index + 1 < text.count && text[index + 1] == 0x0A ? index + 2 : index + 1
    }
}

extension RecordSplitter.Cell {
    /// Appends the cell's text, with each doubled quote as one.
    func unquote(to output: inout ByteBuffer) {
        var rest = raw
        while isQuoted, let quote = rest.firstIndex(ofByte: UInt8(ascii: "\"")) {
            output.append(Bytes(rebasing: rest[...quote]))
            rest = Bytes(rebasing: rest[(quote + 2)...])
        }
        output.append(rest)
    }

    /// The text without blanks around it, as a column's name.
    var name: String {
        var text = ByteBuffer()
        unquote(to: &text)
        return text.copyBytes().withUnsafeBytes { $0.trimmingBlanks.text }
    }
}
