import EventFormats
import EventStore

/// Aligned columns for people. Cells are plain text: control characters in them are shown escaped.
package struct Table {
    package struct Column: ExpressibleByStringLiteral {
        var title: String
        var alignsRight = false
        /// Whether cells are cut short when the terminal is too narrow.
        var shrinks = false
        var look: Style.Look?

        package init(_ title: String) { self.title = title }
        package init(stringLiteral title: String) { self.title = title }

        package static func number(_ title: String) -> Column { Column(title).with { $0.alignsRight = true } }
        package static func shrinking(_ title: String) -> Column { Column(title).with { $0.shrinks = true } }
        package static func dim(_ title: String) -> Column { Column(title).with { $0.look = .dim } }

        /// For cells made by `Table.bar`.
        package static var bar: Column { Column("").with { $0.look = .cyan } }

        private func with(_ change: (inout Column) -> Void) -> Column {
            var column = self
            change(&column)
            return column
        }
    }

    /// A wider cell sticks out of its column, instead of having every other row padded to match it.
    private static let widestAligned = 120
    /// The spaces between two columns.
    private static let gap = 2

    private struct Cell {
        /// Where its text ends, and the next one's starts.
        let end: Int
        let width: Int
    }

    private let columns: [Column]
    /// Row after row, beginning with the titles if they are to be shown.
    private var cells: [Cell] = []
    private var text: [UInt8] = []
    private var widths: [Int]
    /// The same, leaving out the cells that stick out.
    private var alignedWidths: [Int]
    private var showsTitles: Bool

    /// Without any title there is no header row.
    package init(_ columns: [Column]) {
        self.columns = columns
        widths = columns.map { _ in 0 }
        alignedWidths = widths
        showsTitles = columns.contains { !$0.title.isEmpty }
        if showsTitles { add(columns.map(\.title)) }
        alignedWidths = widths.map { min($0, Self.widestAligned) }
    }

    package var rowCount: Int { cells.count / columns.count - (showsTitles ? 1 : 0) }

    package mutating func add(_ row: [String]) {
        precondition(row.count == columns.count && cells.count.isMultiple(of: columns.count))
        for cell in row { cell.withBytes { add(cell: $0) } }
    }

    /// Adds the next cell, in the same row or at the start of another.
    package mutating func add(cell: Bytes) {
        let column = cells.count % columns.count
        let width: Int
        if let plainWidth = cell.plainWidth {
            width = plainWidth
            text += cell
        } else {
            let escaped = cell.text.escapingControls
            width = escaped.displayWidth
            text += escaped.utf8
        }
        cells.append(Cell(end: text.count, width: width))
        widths[column] = max(widths[column], width)
        if width <= Self.widestAligned { alignedWidths[column] = max(alignedWidths[column], width) }
    }

    /// Forgets the rows and the header but not the widths, so that a long table can be printed in parts.
    package mutating func startNextPart() {
        cells.removeAll(keepingCapacity: true)
        text.removeAll(keepingCapacity: true)
        showsTitles = false
    }

    package func lines(style: Style, columns room: Int?) -> [String] {
        var lines: [String] = []
        forEachLine(style: style, columns: room) { lines.append($0.text) }
        return lines
    }

    /// Lends `body` each line, without a line break.
    func forEachLine(style: Style, columns room: Int?, _ body: (Bytes) throws -> Void) rethrows {
        let widths = widths(within: room)
        var line = ByteBuffer()
        for first in stride(from: 0, to: cells.count, by: columns.count) {
            line.truncate()
            let shown = columns.indices.last { !place(of: first + $0).isEmpty }.map { $0 + 1 } ?? 0
            for column in 0..<shown {
                let look = showsTitles && first == 0 ? .bold : columns[column].look
                let aligned = widths[column] <= Self.widestAligned ? widths[column] : alignedWidths[column]
                withText(of: first + column, atMost: widths[column]) { text, width in
                    let padding = max(aligned - width, 0)
                    line.append(spaces: (column > 0 ? Self.gap : 0) + (columns[column].alignsRight ? padding : 0))
                    style.write(text, as: look, to: &line)
                    if !columns[column].alignsRight, column < shown - 1 { line.append(spaces: padding) }
                }
            }
            try body(line.bytes)
        }
    }

    private func place(of cell: Int) -> Range<Int> { (cell == 0 ? 0 : cells[cell - 1].end)..<cells[cell].end }

    /// Lends `body` the cell's text, cut short if need be, and the width of that.
    @inline(__always) private func withText(of cell: Int, atMost limit: Int, _ body: (Bytes, _ width: Int) -> Void) {
        text.withUnsafeBytes { all in
            let whole = Bytes(rebasing: all[place(of: cell)])
            guard cells[cell].width > limit else { return body(whole, cells[cell].width) }
            let shorter = whole.text.truncated(toWidth: limit)
            shorter.withBytes { body($0, shorter.displayWidth) }
        }
    }

    /// A bar of up to `width` cells, in eighths. Any value above zero shows.
    package static func bar(_ value: Int, of maximum: Int, width: Int = 30) -> String {
        guard value > 0, maximum > 0 else { return "" }
        let eighths = max(1, Int(Double(min(value, maximum)) / Double(maximum) * Double(width * 8)))
        return String(repeating: "█", count: eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
    }

    private func widths(within room: Int?) -> [Int] {
        guard let room else { return widths }
        var fitted = widths
        var excess = widths.reduce(0, +) + Self.gap * (widths.count - 1) - room
        for index in columns.indices.reversed() where columns[index].shrinks && excess > 0 {
            fitted[index] = max(min(widths[index], 16), widths[index] - excess)
            excess -= widths[index] - fitted[index]
        }
        return fitted
    }
}

extension ByteBuffer {
    fileprivate mutating func append(spaces count: Int) {
        append(atMost: count) { room in
            room.initializeMemory(as: UInt8.self, repeating: UInt8(ascii: " "))
            return count
        }
    }
}
