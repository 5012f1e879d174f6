import EventStore

/// A table's separator and header, worked out from its first lines.
struct TableLayout {
    private struct Record {
        let start: Int
        let end: Int
        let cells: [RecordSplitter.Cell]
        let names: [String]

        var filledCount: Int { cells.count { !$0.isEmpty } }

        /// Values such as dates and amounts start with a digit, and the names of columns seldom do.
        var looksLikeNames: Bool { !cells.contains { $0.raw.trimmingBlanks.first?.isDigit == true } }

        /// As in `,visits`: a header with no name for the first columns, which label the rows.
        func leavesCorner(above row: Record) -> Bool {
            let names = cells.drop(while: \.isEmpty)
            return names.count < cells.count && !names.contains(where: \.isEmpty) && end == row.start
                && row.cells.count == cells.count && row.cells.first?.isEmpty == false
        }
    }

    private static let sampleRecords = 40

    private(set) var splitter: RecordSplitter
    let names: [String]
    /// The header's place in the text. What stands before it is a title.
    let header: Range<Int>
    /// Whether more text could not lead to a better guess.
    let isCertain: Bool
    /// Whether the header looks like a row of values, as it would if the table had none.
    let isDoubtful: Bool
    /// Whether only single spaces split the header, as they would the one name `full name`.
    let mayBeOneColumn: Bool
    /// The signs that this is the right reading, strongest first.
    private let evidence: [Int]

    /// The best reading of the text, or nil if it holds no whole record.
    ///
    /// - Parameter isNamedAsTable: Whether the file's name promises a table with a separator, as `.csv` does.
    static func detect(
        in text: Bytes, isFinal: Bool, wanted: NeededColumns, delimiter: LoadOptions.Delimiter, isNamedAsTable: Bool
    ) throws -> TableLayout? {
        // Excel's way to name the separator: a first line such as `sep=;`.
        let declared = text.starts(with: "sep=".utf8) && text.count > 5 && text[5].isLineBreak ? [text[4]] : nil
        let settled = delimiter.character.map { Array($0.utf8) } ?? declared
        return try (settled ?? Array(",;\t| ".utf8))
            .compactMap {
                try TableLayout(text, isFinal: isFinal, separator: $0, wanted: wanted, skipsFirst: declared != nil)
            }
            .filter { settled != nil || !isNamedAsTable || !$0.mayBeOneColumn }
            .max { $0.evidence.lexicographicallyPrecedes($1.evidence) }
    }

    private init?(_ text: Bytes, isFinal: Bool, separator: UInt8, wanted: NeededColumns, skipsFirst: Bool) throws {
        splitter = RecordSplitter(separator: separator)
        let records = Array(try Self.sample(text, isFinal: isFinal, splitter: splitter).dropFirst(skipsFirst ? 1 : 0))
        guard let index = Self.headerIndex(in: records, wanted: wanted) else { return nil }
        let found = records[index]
        let rows = records[(index + 1)...]
        let width = found.cells.count
        let hasWanted = wanted.areAll(among: found.names)
        let agreeing = rows.count { $0.cells.count == width }
        // Any prose splits on blanks, so there a title counts only with a blank line under it.
        if splitter.splitsOnBlanks && !hasWanted && index > 0 && records[index - 1].end == found.start { return nil }

        names = found.names
        header = found.start..<found.end
        splitter.trimsCells =
            width > 1
            && found.cells.contains { !$0.isQuoted && !$0.isEmpty && $0.raw.trimmingBlanks.count < $0.raw.count }
        isDoubtful =
            !hasWanted && found.cells.contains { JSONNumber($0.raw) != nil || Timestamp(rfc3339: $0.raw) != nil }
        let isAligned = zip(text[header], text[header].dropFirst()).contains { $0 == 0x09 || $0.isBlank && $1.isBlank }
        mayBeOneColumn = splitter.splitsOnBlanks && width > 1 && !hasWanted && !isAligned
        let isSplit = width > 1 && 2 * agreeing >= rows.count
        let isPlainStart = index == 0 && found.filledCount == width && found.looksLikeNames && agreeing == rows.count
        isCertain =
            isFinal || records.count >= Self.sampleRecords - 1
            || (wanted.isEmpty ? isPlainStart : hasWanted) && agreeing > 0
        let signs = [
            hasWanted, isSplit && !splitter.splitsOnBlanks && found.looksLikeNames, isSplit && agreeing == rows.count,
            isSplit,
        ]
        evidence = signs.map { $0 ? 1 : 0 } + [splitter.splitsOnBlanks ? 0 : 1, -found.start, width]
    }

    /// The first records that are not blank.
    private static func sample(_ text: Bytes, isFinal: Bool, splitter: RecordSplitter) throws -> [Record] {
        var records: [Record] = []
        var cells: [RecordSplitter.Cell] = []
        var start: Int = 0
        let decoder = LenientDecoder()
        while start < text.count, records.count < sampleRecords {
            let rest = Bytes(rebasing: text[start...])
            do {
                let length = try splitter.split(rest, isFinal: isFinal, into: &cells)
                let record = Record(
                    start: start, end: start + length, cells: cells, names: try cells.map { try $0.name(decoder) })
                if record.filledCount > 0 { records.append(record) }
                start = record.end
            } catch let error as RecordSplitter.Fault {
                // A line with stray quotes may be a title, or may be split by another separator.
                guard error != .incomplete, let lineEnd = rest.firstIndex(where: \.isLineBreak) else { break }
                records.append(Record(start: start, end: start + lineEnd + 1, cells: [], names: []))
                start += lineEnd + 1
            }
        }
        return records
    }

    /// The record that names the wanted columns, or else the first that is about as full as the table's rows.
    private static func headerIndex(in records: [Record], wanted: NeededColumns) -> Int? {
        let counts = records.map(\.filledCount).sorted()
        guard let typical = counts.dropFirst(counts.count / 2).first, typical > 0 else { return nil }
        if let first = records.firstIndex(where: { wanted.areAll(among: $0.names) }) {
            // Below two full rows it is a row itself, and taking it would drop them.
            let rowsAbove = (0..<first).filter { records[$0].filledCount >= max(2, records[first].filledCount) }
            if rowsAbove.count >= 2 && rowsAbove.last == first - 1 && records[first - 1].end == records[first].start {
                return rowsAbove[0]
            }
            // A title such as `Events by type` can name a column too.
            return records.indices.contains(first + 1) && wanted.areAll(among: records[first + 1].names)
                ? first + 1 : first
        }
        let full = records.indices.filter { records[$0].filledCount >= min(typical, max(2, typical - 1)) }
        // A title such as `Exported,2026-03-01` can be nearly as full as the header under it.
        let first = records[full[0]]
        if let corner = (0...full[0]).first(where: {
            $0 + 1 < records.count && records[$0].leavesCorner(above: records[$0 + 1])
        }) {
            return corner
        }
        let better = full.first { records[$0].looksLikeNames && records[$0].filledCount > first.filledCount }
        return first.looksLikeNames && first.filledCount >= typical ? full[0] : better ?? full[0]
    }
}
