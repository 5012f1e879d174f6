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
    private let decoder = LenientDecoder()

    private var endsWithTotal = false
    private var hasWarnedOfEncoding = false
    private var hasWarnedOfCascades = false
    private var notes: [String] = []
    private var warnings: [Wording] = []
    private var rows = 0
    private var repeatedHeaders = 0

    private struct Column {
        let name: String
        /// As a JSON string. It is made up if the name is missing or taken.
        let key: [UInt8]
    }

    init(_ window: InputWindow, line firstLine: Int, rules: RowRules) throws {
        self.window = window
        ordinary = rules.keys.ordinary
        let wanted = NeededColumns(by: rules)
        let options = rules.options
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

        try wanted.require(among: layout.names, at: InputPlace(file: window.name, line: line))
        _ = try decoder.utf8(of: Bytes(rebasing: window.bytes[layout.header]))
        for text in title.split(whereSeparator: \.isLineBreak)
        where text.contains(where: { $0.isLetter || $0.isDigit || $0 >= 0x80 }) {
            notes.append("skipped \(Bytes(rebasing: text).excerpt) above the header in line \(line)")
        }
        for (name, key) in zip(layout.names, keys) where name != key && !name.isEmpty {
            notes.append("a second column '\(name)' is kept as '\(key)'")
        }
        if layout.isDoubtful { warnings.append("line \(line) was taken as the header, though it looks like a row") }
        if layout.mayBeOneColumn && options.delimiter == .detected {
            warnings.append(
                "it was split at blanks into \(keys.count) columns; \(.delimiter("none")) makes them one, and \(.delimiter(nil)) with a blank confirms them"
            )
        }
        window.consume(layout.header.upperBound)
    }

    func next(into row: inout Row) throws -> Bool {
        while try nextRecord() {
            if cells.allSatisfy(\.isEmpty) { continue }
            if try isHeaderAgain() {
                repeatedHeaders += 1
                continue
            }
            try writeObject()
            try row.scan(object.bytes, ordinary: ordinary)
            if isOwnOutput { noticeCascade() }
            rows += 1
            endsWithTotal = looksLikeTotal
            return true
        }
        return false
    }

    func moveFindings(to findings: inout Findings) {
        if exchange(&endsWithTotal, with: false) {
            warnings.append("the last row looks like a total, and was read as an event")
        }
        findings.notes += notes.map { "\(window.name): \($0)" }
        findings.warnings += warnings.map { InputProblem($0, at: InputPlace(file: window.name)) }
        notes = []
        warnings = []
        if !hasWarnedOfEncoding, let warning = decoder.warning(about: window.name) {
            findings.warnings.append(warning)
            hasWarnedOfEncoding = true
        }
    }

    func finish(into findings: inout Findings) {
        if repeatedHeaders > 0 { notes.append("skipped \(repeatedHeaders.counting("repeat")) of the header") }
        if rows == 0 { warnings.append("it was read as a table with a header and no rows") }
        moveFindings(to: &findings)
    }

    private static func layout(of window: InputWindow, line: Int, wanted: NeededColumns, options: LoadOptions) throws
        -> TableLayout
    {
        let name = window.name.lowercased()
        let isNamedAsTable = [".csv", ".tsv"].contains { kind in
            ["", ".gz", ".lz4"].contains { name.hasSuffix(kind + $0) }
        }
        while true {
            let text = window.bytes
            let isFinal = window.isFinal
            if options.format != .csv && options.delimiter == .detected {
                try OtherForms.refuse(text, at: InputPlace(file: window.name, line: line), isFinal: isFinal)
            }
            let layout = try TableLayout.detect(
                in: text, isFinal: isFinal, wanted: wanted, delimiter: options.delimiter, isNamedAsTable: isNamedAsTable
            )
            let isLastLook = isFinal || text.count > Limits.eventBytes
            if let layout, layout.isCertain || isLastLook { return layout }
            if isLastLook { throw EventStoreError.invalid("\(window.name) is neither JSON nor a table with a header") }
            try window.extend(to: text.count < 1 << 16 ? text.count + 1 : 2 * text.count)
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
                nextLine += Bytes(rebasing: text[..<length]).lineEnds
                window.consume(length)
                return true
            } catch .incomplete where text.count <= Limits.eventBytes {
                try window.extend(to: text.count < 1 << 18 ? text.count + 1 : text.count * 5 / 4)
            } catch .incomplete {
                throw invalid("the row is over the limit of 16 MiB, or opens a quote that is never closed")
            } catch .unclosedQuote {
                throw invalid("a quote is opened and never closed")
            } catch {
                throw invalid(#"text follows a closing quote; a quote inside a quoted cell is written twice, as """#)
            }
        }
        return false
    }

    /// A table has no column for an event's role, so what a server sent comes back as a plain event.
    private func noticeCascade() {
        guard !hasWarnedOfCascades, cells[8].raw.starts(with: #"{""cause"":"#.utf8),
            EventID.origin(ofDerived: cells[4].raw) != nil
        else { return }
        warnings.append("CSV does not keep cascades, so servers will not hear these events; copy them as JSON Lines")
        hasWarnedOfCascades = true
    }

    private var looksLikeTotal: Bool {
        let label = cells.first { !$0.isEmpty }?.raw.trimmingBlanks.prefix { $0 != UInt8(ascii: ":") }
        guard let label, label.count <= 11, cells.contains(where: \.isEmpty) else { return false }
        return ["total", "totals", "sum", "grand total"].contains { Bytes(rebasing: label).equalsInAnyCase($0.utf8) }
    }

    /// As in files that were joined by cat.
    private func isHeaderAgain() throws -> Bool {
        guard cells.count == columns.count, columns.count > 1 else { return false }
        let last = columns.count - 1
        return try cells[last].raw.elementsEqual(columns[last].name.utf8)
            && zip(cells, columns).allSatisfy {
                try $0.name(decoder).unicodeScalars.drop { $0 == "\u{FEFF}" }.elementsEqual($1.name.unicodeScalars)
            }
    }

    private func writeObject() throws {
        let isShort = columns.dropFirst(cells.count).contains { !$0.name.isEmpty }
        guard !isShort, cells.dropFirst(columns.count).allSatisfy(\.isEmpty) else {
            let advice = isShort ? "" : "; a cell that holds the separator needs quotes around it"
            throw InputProblem(
                """
                the row has \(cells.count.counting("cell")), and the header has \(columns.count)\(advice); \
                \(.delimiter(nil)) names another separator, or none
                """, at: InputPlace(file: window.name, line: line))
        }
        object.truncate()
        var writer = ObjectWriter(to: &object)
        for (cell, column) in zip(cells, columns) where !(cell.raw.isEmpty && column.name.isEmpty) {
            column.key.withUnsafeBytes { writer.key(quoted: $0, to: &object) }
            if !cell.isQuoted && cell.raw.isASCII && !isOwnOutput {
                JSONString.write(cell.raw, to: &object)
            } else {
                cellText.truncate()
                cell.unquote(to: &cellText)
                let text = try decoder.utf8(of: cellText.bytes)
                JSONString.write(isOwnOutput ? CSV.withoutGuard(text) : text, to: &object)
            }
        }
        writer.end(to: &object)
    }

    private func invalid(_ cause: String) -> EventStoreError { .invalid(cause, in: window.name, line: line) }
}
