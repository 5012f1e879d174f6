import EventStore

/// Reads a table with a header. Each record is rewritten as a JSON object of strings, and goes on as any other row.
final class TableRowReader: RowReader {
    private(set) var line = 1
    /// Whether this is a table of events as `CSV` prints them, and is to be read back as it was.
    let isOwnOutput: Bool
    /// The columns whose cells hold JSON.
    let jsonColumns: [String]

    private let window: InputWindow
    private let ordinary: UInt8
    private let splitter: RecordSplitter
    private let columns: [Column]
    private var nextLine: Int
    private var cells: [RecordSplitter.Cell] = []
    private var object = ByteBuffer()
    private var cellText = ByteBuffer()
    private let options: LoadOptions
    private var notes: [String] = []
    private var rows = 0
    private var totals = 0
    private var hasEmptyFirstCells = false
    private var repeatedHeaders = 0

    private struct Column {
        let name: String
        /// As a JSON string. It is made up if the name is missing or taken.
        let key: [UInt8]
    }

    init(_ window: InputWindow, line start: Int, rules: RowRules) throws {
        self.window = window
        ordinary = rules.keys.ordinary
        let wanted = NeededColumns(by: rules)
        let options = rules.options
        self.options = options
        let firstLine = try Self.skip(from: start, to: options.headerLine ?? start, in: window)
        let layout = try Self.layout(of: window, line: firstLine, wanted: wanted, options: options)
        isOwnOutput = options.jsonColumns.contains("data") && layout.names.joined(separator: ",") == CSV.eventHeader
        jsonColumns =
            options.jsonColumns
            + (isOwnOutput
                ? ["position", "version", "tags", "metadata"].filter { !options.jsonColumns.contains($0) } : [])
        splitter = layout.splitter
        let title = Bytes(rebasing: window.bytes[..<layout.header.lowerBound])
        line = firstLine + title.lineEnds
        nextLine = line + Bytes(rebasing: window.bytes[layout.header]).lineEnds
        let keys = Self.distinctKeys(for: layout.names)
        columns = zip(layout.names, keys).map { Column(name: $0, key: JSON(stringLiteral: $1).bytes) }

        let place = InputPlace(file: window.name, line: line)
        try window.requireText(Bytes(rebasing: window.bytes[..<layout.header.upperBound]), line: firstLine)
        try layout.requireSure(at: place, options: options)
        try wanted.require(among: layout.names, at: place)
        for text in title.split(whereSeparator: \.isLineBreak)
        where text.contains(where: { $0.isLetter || $0.isDigit || $0 >= 0x80 }) {
            notes.append("skipped \(Bytes(rebasing: text).excerpt) above the header in line \(line)")
        }
        for (name, key) in zip(layout.names, keys) where name != key && !name.isEmpty {
            notes.append("a second column '\(name)' is kept as '\(key)'")
        }
        window.consume(layout.header.upperBound)
    }

    func next(into row: inout Row) throws -> Bool {
        while try nextRecord() {
            if cells.allSatisfy(\.isEmpty) { continue }
            if isHeaderAgain() {
                repeatedHeaders += 1
                continue
            }
            if isOwnOutput { try refuseCascade() }
            let total = options.skipsTotal == false ? nil : TotalRow(cells, needsLabel: hasEmptyFirstCells || rows < 2)
            hasEmptyFirstCells = hasEmptyFirstCells || cells[0].isEmpty
            try writeObject()
            if let total, try total == .subtotal || isAtEnd() {
                guard options.skipsTotal == nil else {
                    totals += 1
                    notes.append("skipped the total in line \(line)")
                    continue
                }
                throw problem(
                    "the row looks like a total; leave it out with \(.lastRow(skips: true)), or load it with \(.lastRow(skips: false))"
                )
            }
            do throws(JSONError) {
                try row.scan(object.bytes, ordinary: ordinary)
            } catch {
                try window.requireText(object.bytes, line: line)
                throw problem("\(error.reason)")
            }
            rows += 1
            return true
        }
        return false
    }

    func moveFindings(to findings: inout Findings) {
        findings.notes += exchange(&notes, with: []).map { "\(window.name): \($0)" }
    }

    func finish(into findings: inout Findings) {
        if repeatedHeaders > 0 { notes.append("skipped \(repeatedHeaders.counting("repeat")) of the header") }
        if options.skipsTotal == true, totals == 0 {
            findings.warnings.append(
                InputProblem("no row looks like a total, so all were loaded", at: InputPlace(file: window.name)))
        }
        if rows == 0 {
            findings.warnings.append(
                InputProblem("it was read as a table with a header and no rows", at: InputPlace(file: window.name)))
        }
        moveFindings(to: &findings)
    }

    /// Passes whole lines, and returns the one that it has come to.
    private static func skip(from start: Int, to wanted: Int, in window: InputWindow) throws -> Int {
        let lines = LineReader(window)
        while start + lines.number < wanted, try lines.next(limitBytes: Limits.eventBytes) != nil {}
        return start + lines.number
    }

    private static func layout(of window: InputWindow, line: Int, wanted: NeededColumns, options: LoadOptions) throws
        -> TableLayout
    {
        while true {
            let text = window.bytes
            let layout = TableLayout.detect(in: text, isFinal: window.isFinal, wanted: wanted, options: options)
            let isLastLook = window.isFinal || text.count > Limits.eventBytes
            guard isLastLook || layout?.isCertain == true else {
                try window.extend(to: text.count < 1 << 16 ? text.count + 1 : 2 * text.count)
                continue
            }
            let lines = text.prefix(4096).split(whereSeparator: \.isLineBreak).prefix(5).map { Bytes(rebasing: $0) }
            if let first = lines.first {
                try window.requireText(Bytes(rebasing: first.prefix { $0 < 0x80 }), line: line)
            }
            if options.format == nil,
                lines.dropFirst().contains(where: { $0.spells("[") || $0.spells("{") || $0.starts(with: #"{""#.utf8) })
            {
                throw EventStoreError.invalid(
                    "expected an event as a JSON object, not \(lines[0].excerpt)", in: window.name, line: line)
            }
            if let layout { return layout }
            throw EventStoreError.invalid(
                "\(window.name) is neither JSON nor a table with a header of at most 16 MiB and 65,536 columns")
        }
    }

    private static func distinctKeys(for names: [String]) -> [String] {
        var taken = Set(names)
        var seen = Set<String>()
        return names.enumerated().map { index, name in
            if !name.isEmpty, seen.insert(name).inserted { return name }
            var key = "\(name.isEmpty ? "column" : name)_\(index + 1)"
            while !taken.insert(key).inserted { key += "_" }
            return key
        }
    }

    /// Splits the next record into `cells`, which stay valid until the window is extended.
    private func nextRecord() throws -> Bool {
        line = nextLine
        while !window.bytes.isEmpty || !window.isFinal {
            let text = window.bytes
            do throws(RecordSplitter.Fault) {
                let length = try splitter.split(text, isFinal: window.isFinal, into: &cells)
                if splitter.separator == 0x09, options.quotesCells == nil, cells.contains(where: \.mayHaveSwallowedRows)
                {
                    throw .unclosedQuote
                }
                nextLine += Bytes(rebasing: text[..<length]).lineEnds
                window.consume(length)
                return true
            } catch .incomplete where text.count <= Limits.eventBytes {
                try window.extend(to: text.count < 1 << 18 ? text.count + 1 : text.count * 5 / 4)
            } catch .incomplete {
                throw problem("the row is over the limit of 16 MiB, or opens a quote that is never closed")
            } catch .tooManyCells {
                throw problem("the row is over the limit of \(RecordSplitter.cellLimit.grouped) cells")
            } catch .unclosedQuote {
                throw problem(
                    "a quote is opened and not closed in its row; if quotes are plain characters here, use \(.quoting(false)), and if a cell really goes on, \(.quoting(true))"
                )
            } catch {
                throw problem(
                    #"text follows a closing quote; inside a quoted cell a quote is written twice, as "". If quotes are plain characters here, use \#(.quoting(false))"#
                )
            }
        }
        return false
    }

    /// Whether only blank rows are left, or a short footer whose lines each fill one cell.
    private func isAtEnd() throws -> Bool {
        func isFilled(_ byte: UInt8) -> Bool { !byte.isSpace && byte != splitter.separator }
        while true {
            let start = window.bytes.firstIndex(where: isFilled) ?? window.bytes.count
            let rest = window.bytes[start...]
            guard
                rest.prefix(1024).split(whereSeparator: \.isLineBreak).allSatisfy({ line in
                    line.split(separator: splitter.separator).count { $0.contains(where: isFilled) } < 2
                }), rest.count <= 1024
            else { return false }
            guard window.bytes.count <= Limits.eventBytes, try window.extend() else { return true }
        }
    }

    /// A table has no column for an event's role, so what a server sent would come back as a plain event.
    private func refuseCascade() throws {
        guard cells.count > 8, cells[8].raw.starts(with: #"{""cause"":"#.utf8),
            EventID.origin(ofDerived: cells[4].raw) != nil
        else { return }
        throw problem("CSV does not keep cascades, so servers would not hear these events; copy them as JSON Lines")
    }

    /// As in files that were joined by cat.
    private func isHeaderAgain() -> Bool {
        guard cells.count == columns.count, columns.count > 1 else { return false }
        let last = columns.count - 1
        return cells[last].raw.elementsEqual(columns[last].name.utf8)
            && zip(cells, columns).allSatisfy {
                $0.name.unicodeScalars.drop { $0 == "\u{FEFF}" }.elementsEqual($1.name.unicodeScalars)
            }
    }

    private func writeObject() throws {
        let isShort = columns.dropFirst(cells.count).contains { !$0.name.isEmpty }
        guard !isShort, cells.dropFirst(columns.count).allSatisfy(\.isEmpty) else {
            let advice = isShort ? "" : "; a cell that holds the separator needs quotes around it"
            throw problem(
                """
                the row has \(cells.count.counting("cell")), and the header has \(columns.count)\(advice); \
                \(.delimiter(nil)) names another separator, and \(.headerLine(nil)) another header; a file of several tables must be split
                """)
        }
        object.truncate()
        var writer = ObjectWriter(to: &object)
        for (cell, column) in zip(cells, columns) where !(cell.raw.isEmpty && column.name.isEmpty) {
            column.key.withUnsafeBytes { writer.key(quoted: $0, to: &object) }
            if !cell.isQuoted && !isOwnOutput {
                JSONString.write(cell.raw, to: &object)
            } else {
                cellText.truncate()
                cell.unquote(to: &cellText)
                JSONString.write(isOwnOutput ? CSV.withoutGuard(cellText.bytes) : cellText.bytes, to: &object)
            }
        }
        writer.end(to: &object)
    }

    private func problem(_ cause: Wording) -> InputProblem {
        InputProblem(cause, at: InputPlace(file: window.name, line: line))
    }
}

extension RecordSplitter.Cell {
    /// Many files with tabs know no quoting. There, two stray quotes would make one cell of the rows between them.
    fileprivate var mayHaveSwallowedRows: Bool { isQuoted && raw.contains(0x09) && raw.contains(where: \.isLineBreak) }
}
