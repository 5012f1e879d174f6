import EventStore

/// Passes on another reader's rows, with the text in some columns read as JSON.
final class JSONCellReader<Base: RowReader>: RowReader {
    private var base: Base
    private let columns: [String]
    private var columnsMet: Set<Int> = []
    private var hasRows = false
    private let file: String
    private let ordinary: UInt8
    private var object = ByteBuffer()

    init(_ base: Base, columns: [String], file: String, keys: KeyMap) {
        self.base = base
        self.columns = columns
        self.file = file
        ordinary = keys.ordinary
    }

    var line: Int { base.line }

    func next(into row: inout Row) throws -> Bool {
        guard try base.next(into: &row) else { return false }
        hasRows = true
        object.truncate()
        var writer = ObjectWriter(to: &object)
        for (key, value) in try row.whole().members {
            writer.key(quoted: key.bytes, to: &object)
            let column = key.withText { name in columns.firstIndex { name.equalsInAnyCase($0.utf8) } }
            if let column { columnsMet.insert(column) }
            if let column, value.kind == .string {
                try value.withText { try appendJSON(in: $0, of: columns[column]) }
            } else {
                object.append(value.bytes)
            }
        }
        writer.end(to: &object)
        do throws(JSONError) {
            try row.scan(object.bytes, ordinary: ordinary)
        } catch {
            throw EventStoreError.invalid(error.reason, in: file, line: line)
        }
        return true
    }

    func moveFindings(to findings: inout Findings) { base.moveFindings(to: &findings) }

    func finish(into findings: inout Findings) throws {
        try base.finish(into: &findings)
        for index in columns.indices where hasRows && !columnsMet.contains(index) {
            findings.warnings.append(
                InputProblem("\(.jsonColumn(columns[index])) matched no row", at: InputPlace(file: file)))
        }
    }

    private func appendJSON(in cell: Bytes, of column: String) throws {
        guard !cell.allSatisfy(\.isSpace) else { return object.append(literal: "null") }
        do throws(JSONError) {
            try JSONScanner.validate(cell).writeCompact(to: &object)
        } catch {
            throw InputProblem(
                "\(.jsonColumn(column)): \(cell.excerpt) is not JSON: \(error)", at: InputPlace(file: file, line: line))
        }
    }
}
