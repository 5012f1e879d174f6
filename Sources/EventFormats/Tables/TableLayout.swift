import EventStore

/// A table's separator and header, worked out from its first lines.
struct TableLayout {
    private struct Record {
        let start: Int
        let end: Int
        let names: [String]
        /// Whether some cell has blanks around it.
        var isPadded = false

        var filledCount: Int { names.count { !$0.isEmpty } }
        /// Values such as dates and amounts start with a digit, and the names of columns seldom do. Nor do they end within brackets.
        var looksLikeNames: Bool { !endsInBrackets && names.allSatisfy { $0.utf8.first?.isDigit != true } }
        var endsInBrackets: Bool { names.contains { $0.contains("(") != $0.contains(")") } }

        /// As in `,visits`: a header with no name for the first columns, which label the rows.
        func leavesCorner(above row: Record) -> Bool {
            let named = names.drop(while: \.isEmpty)
            return named.count < names.count && !named.contains("") && end == row.start
                && row.names.count == names.count
                && row.names.first != ""
        }
    }

    private static let sampleRecords = 40

    private(set) var splitter: RecordSplitter
    let names: [String]
    /// The header's place in the text. What stands before it is a title.
    let header: Range<Int>
    /// Whether more text could not lead to a better guess.
    private(set) var isCertain: Bool
    /// Whether the user has said what the header is, or it has the columns that they named.
    private let isHeaderKnown: Bool
    /// The signs that this is the right reading, strongest first.
    private let signs: [Bool]
    /// Another separator that fits as well.
    private var rival: UInt8?
    /// Whether the one line above the header could be a header too, with some columns unnamed.
    private let hasRivalHeader: Bool

    /// The best reading of the text, or nil if it holds no whole record.
    static func detect(in text: Bytes, isFinal: Bool, wanted: NeededColumns, options: LoadOptions) -> TableLayout? {
        // Excel's way to name the separator: a first line such as `sep=;`.
        let declared = text.starts(with: "sep=".utf8) && text.count > 5 && text[5].isLineBreak ? [text[4]] : nil
        let settled = options.delimiter.character.map { Array($0.utf8) } ?? declared
        let readings = (settled ?? Array(",;\t| ".utf8)).compactMap { separator in
            let splitter = RecordSplitter(separator: separator, honoursQuotes: options.quotesCells != false)
            let given = options.columns.map { [Record(start: 0, end: 0, names: $0)] } ?? []
            let records = given + sample(text, isFinal: isFinal, splitter: splitter).dropFirst(declared == nil ? 0 : 1)
            return TableLayout(text, records, splitter, isFinal: isFinal, wanted: wanted, options: options)
        }
        guard var best = readings.max(by: { $0.evidence.lexicographicallyPrecedes($1.evidence) }) else { return nil }
        guard best.names.count > 1, best.splitter.separator != 0x09 else { return best }
        best.rival =
            readings.first { other in
                other.signs == best.signs && other.header == best.header && other.names.count > 1
                    && other.names != best.names
                    && !other.splitter.splitsOnBlanks
            }?.splitter.separator
        // A later row may tell the two apart.
        if best.rival != nil, !isFinal, text.lineEnds < sampleRecords { best.isCertain = false }
        return best
    }

    private var evidence: [Int] {
        (signs + [!splitter.splitsOnBlanks, splitter.separator == 0x09 && names.count > 1]).map { $0 ? 1 : 0 } + [
            -header.lowerBound, names.count,
        ]
    }

    private init?(
        _ text: Bytes, _ records: [Record], _ given: RecordSplitter, isFinal: Bool, wanted: NeededColumns,
        options: LoadOptions
    ) {
        let isGiven = options.columns != nil || options.headerLine != nil
        guard let index = isGiven ? records.indices.first : Self.headerIndex(in: records, wanted: wanted) else {
            return nil
        }
        let found = records[index]
        let rows = records[(index + 1)...]
        let width = found.names.count
        let hasWanted = wanted.areAll(among: found.names)
        let agreeing = rows.count { $0.names.count == width }
        splitter = given
        splitter.trimsCells = width > 1 && found.isPadded
        names = found.names
        header = found.start..<found.end
        isHeaderKnown = isGiven || hasWanted
        let top = records[0]
        hasRivalHeader =
            index == 1 && top.end == found.start && top.names.count == width && top.filledCount > 1
            && top.looksLikeNames
        // As in `Amount (EUR, net)` above `19,99`.
        if options.delimiter == .detected, width == 2, found.names[0].contains("("), found.names[1].contains(")"),
            found.endsInBrackets
        {
            return nil
        }

        // Any prose splits on blanks. So they count only between columns that are asked for, or in an aligned first line.
        if splitter.splitsOnBlanks, options.delimiter == .detected, !hasWanted {
            let line = Bytes(rebasing: text[header]).trimmingBlanks
            let isAligned = zip(line, line.dropFirst()).contains { $0.isBlank && $1.isBlank }
            guard isAligned, index == 0 || records[index - 1].end < found.start else { return nil }
        }
        let isSplit = width > 1 && 2 * agreeing >= rows.count
        let isPlainStart =
            records[..<index].allSatisfy { $0.names.count == width && $0.filledCount == 1 }
            && found.filledCount == width && found.looksLikeNames && agreeing == rows.count
        isCertain =
            isFinal || records.count >= Self.sampleRecords - 1
            || (wanted.isEmpty ? isPlainStart : hasWanted) && agreeing > 0
        signs = [
            hasWanted, isSplit && !splitter.splitsOnBlanks && found.looksLikeNames, isSplit && agreeing == rows.count,
            isSplit, !found.isPadded || rows.contains(where: \.isPadded),
        ]
    }

    /// Any text splits into cells somehow. This throws unless nothing speaks for another reading.
    func requireSure(at place: InputPlace, options: LoadOptions) throws {
        if let rival {
            let both = [splitter.separator, rival].map { "'\(Unicode.Scalar($0))'" }.joined(separator: " or at ")
            throw InputProblem("the table could be split at \(both); name one with \(.delimiter(nil))", at: place)
        }
        guard !isHeaderKnown else { return }
        if hasRivalHeader, let line = place.line {
            throw InputProblem(
                "the line above may be a title, or a header with unnamed columns; say which is the header with \(.headerLine(line - 1)) or \(.headerLine(line))",
                at: place)
        }
        let isNamedAsTable = ["", ".gz", ".lz4"].contains { packing in
            [".csv", ".tsv"].contains { place.file.lowercased().hasSuffix($0 + packing) }
        }
        guard names.count > 1 || isNamedAsTable || options.format == .csv || options.delimiter != .detected else {
            throw InputProblem(
                """
                this is neither JSON nor a table with a separator; convert XML, YAML or a plain log to JSON Lines, or use \
                \(.delimiter("none")) for one column, or \(.delimiter("' '")) for columns between blanks
                """, at: place)
        }
        guard let value = names.first(where: Self.looksLikeValue) else { return }
        throw InputProblem(
            """
            the header looks like a row, since it has '\(value.shortened(to: 60))'; name the header's line with \
            \(.headerLine(header.lowerBound == 0 ? place.line : nil)), or the columns of a table that has none with \(.columns)\
            ; for one column, use \(.delimiter("none"))
            """, at: place)
    }

    /// A number that is no year, a time, an address, a pair such as `level=info`, or markup.
    private static func looksLikeValue(_ name: String) -> Bool {
        name.withBytes { text in
            guard JSONNumber(text) == nil else { return !(1900...2100).contains(Int(name) ?? 0) }
            let hasClock = text.indices.dropFirst().dropLast().contains {
                text[$0] == UInt8(ascii: ":") && text[$0 - 1].isDigit && text[$0 + 1].isDigit
            }
            let word = name.prefix { $0 != " " }
            return hasClock || (try? WallClock(spelled: text) == nil) != true
                || word.contains("=") || word.contains("://") || word.contains("@") && word.contains(".")
                || ["<?", "<!", "</", "<html"].contains { name.contains($0) }
        }
    }

    /// The first records that are not blank.
    private static func sample(_ text: Bytes, isFinal: Bool, splitter: RecordSplitter) -> [Record] {
        var records: [Record] = []
        var cells: [RecordSplitter.Cell] = []
        var start: Int = 0
        while start < text.count, records.count < sampleRecords {
            let rest = Bytes(rebasing: text[start...])
            do {
                let end = try start + splitter.split(rest, isFinal: isFinal, into: &cells)
                if !cells.allSatisfy(\.isEmpty) {
                    let isPadded = cells.contains {
                        !$0.isQuoted && !$0.isEmpty && $0.raw.trimmingBlanks.count < $0.raw.count
                    }
                    records.append(Record(start: start, end: end, names: cells.map(\.name), isPadded: isPadded))
                }
                start = end
            } catch {
                // A line with stray quotes may be a title, or may be split by another separator.
                guard error != .incomplete, let lineEnd = rest.firstIndex(where: \.isLineBreak) else { break }
                records.append(Record(start: start, end: start + lineEnd + 1, names: []))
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
