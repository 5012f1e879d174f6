import EventAnalytics
import EventFormats
import EventStore
import EventStoreCommandLine

/// One answer of `stats`, in each form that it can be printed in.
protocol StatsReport: Sendable {
    /// It heads a page.
    var title: String { get }
    var json: JSON { get }
    /// The header, then the rows.
    var csv: [[CSV.Cell]] { get }
    var page: ReportPage { get }

    func show(on output: Output) throws
}

extension StatsReport {
    func writeCSV(to output: Output) throws {
        output.printsData = true
        for row in csv {
            CSV.write(row: row, to: &output.buffer)
            try output.endLine()
        }
    }
}

/// A table as text, for the terminal and the page alike. Its first columns are names, and the rest are figures.
struct TextGrid {
    let columns: [String]
    let textColumns: Int
    let rows: [[String]]

    /// - Parameter bars: One length for each row, or none.
    func table(bars: [Int] = []) -> Table {
        let own = columns.enumerated().map { $0 < textColumns ? Table.Column.shrinking($1) : .number($1) }
        var table = Table(own + [.bar])
        let longest = bars.max() ?? 0
        // Many rows have few lengths between them.
        var drawn: [Int: String] = [0: ""]
        for (index, row) in rows.enumerated() {
            for cell in row { cell.withBytes { table.add(cell: $0) } }
            let length = bars.isEmpty ? 0 : bars[index]
            let bar = drawn[length] ?? Table.bar(length, of: longest, width: 24)
            drawn[length] = bar
            bar.withBytes { table.add(cell: $0) }
        }
        return table
    }
}

extension JSON {
    init(_ number: Int) { self.init(integerLiteral: number) }
    init(_ text: String?) { self = text.map { JSON(stringLiteral: $0) } ?? .null }
    init(_ texts: [String]) { self.init(elements: texts.map { JSON(stringLiteral: $0) }) }
    init(_ number: Double?) { self = number.map { JSON(floatLiteral: $0) } ?? .null }
    init(secondsOf duration: Duration?) { self.init(duration.map { Double($0.microseconds) / 1e6 }) }
}

extension JSON {
    /// A value of a key, for people.
    var keyText: String {
        guard let text = string else { return self == .null ? "(none)" : description }
        return text.isEmpty ? "\"\"" : text
    }
}

extension Period {
    /// Names for the periods between two, so that people see that they had nothing. A long run has one name for all.
    func labels(between earlier: String, and later: String, in zone: Zone = .utc) -> [String] {
        guard let first = number(of: earlier), let last = number(of: later) else { return [] }
        return labels(from: first + 1, through: last - 1, in: zone)
    }

    func labels(from first: Int, through last: Int, in zone: Zone) -> [String] {
        guard last - first < 31 else { return ["\(label(of: first)) … \(label(of: last))"] }
        return stride(from: first, through: last, by: 1).filter { !isSkipped($0, in: zone) }.map(label(of:))
    }

    /// Puts a made-up item for each of those names between the items, which are in order of time.
    func filling<Item>(_ items: [Item], label: (Item) -> String, empty: (String) -> Item) -> [Item] {
        items.indices.flatMap { index in
            (index == 0 ? [] : labels(between: label(items[index - 1]), and: label(items[index])).map(empty))
                + [items[index]]
        }
    }
}

extension CSV.Cell {
    init(_ number: Int) { self = .number(String(number)) }

    /// Null is an empty cell, and a string loses its quotes.
    init(_ value: JSON) {
        switch value.withSlice({ $0.kind }) {
        case .null: self = .text("")
        case .number: self = .number(value.description)
        default: self = .text(value.string ?? value.description)
        }
    }
}

extension Int {
    /// This as a share of `whole`, such as `12.5%`. It is 0% or 100% only if it is exactly that.
    func percent(of whole: Int) -> String {
        guard whole > 0 else { return "" }
        if self == 0 || self == whole { return self == 0 ? "0%" : "100%" }
        let tenths = Swift.min(Swift.max((self * 2000 + whole) / (whole * 2), 1), 999)
        return "\(tenths / 10).\(tenths % 10)%"
    }

    func fraction(of whole: Int) -> Double? { whole > 0 ? Double(self) / Double(whole) : nil }
}

extension [String] {
    /// Whether the first of these keys has an order that a chart must keep.
    var areDates: Bool { first.map { Period(named: $0) != nil || $0 == "weekday" } == true }
}

extension Array {
    /// The items in the order of their keys as people expect it, where a string that spells a number counts as that number.
    ///
    /// - Parameter isSorted: Whether they are in the order of their keys already, as programs expect it.
    func orderedForPeople(by keys: [String], isSorted: Bool = true, _ shownKey: (Element) -> [JSON]) -> [Element] {
        func key(_ item: Element) -> [JSON] {
            guard keys.contains("weekday") else { return shownKey(item) }
            return zip(keys, shownKey(item)).map { $0 == "weekday" ? Period.weekdayNumber(of: $1) : $1 }
        }
        func number(_ value: JSON) -> JSONNumber? {
            (value.string ?? value.description).withBytes { JSONNumber(saturating: $0) }
        }
        func isNumericString(_ value: JSON) -> Bool {
            value.withSlice { $0.kind == .string && $0.withText { JSONNumber(saturating: $0) != nil } }
        }
        guard !isSorted || contains(where: { key($0).contains(where: isNumericString) }) else { return self }
        let ranked = map { item in
            (
                item: item,
                key: key(item).map {
                    (
                        kind: number($0) != nil ? 1 : $0 == .null || $0.bool != nil ? 0 : 2, number: number($0),
                        text: $0.keyText
                    )
                }
            )
        }
        return ranked.sorted { left, right in
            left.key.lexicographicallyPrecedes(right.key) { one, other in
                if let first = one.number, let second = other.number, first != second { return first < second }
                return one.kind != other.kind
                    ? one.kind < other.kind : one.text.utf8.lexicographicallyPrecedes(other.text.utf8)
            }
        }.map(\.item)
    }
}
