import EventStore

/// The signs that a row of a table sums up others.
enum TotalRow {
    /// It is one only at the end of its table, since `sum` may also be an event's type, and `Total Recall` a title.
    case likely
    /// It is one wherever it stands.
    case subtotal

    private static let words = byLength(
        "total totals sum summe gesamt gesamtsumme ergebnis gesamtergebnis totaal eindtotaal totale totalt suma summa razem "
            + "Итого итог 合計 合计 総計 总计")
    private static let subtotals = byLength("subtotal sub-total sous-total subtotale subtotaal zwischensumme 小計 小计")

    /// A label such as `Total (EUR)` or `North Total`, and beside it an empty cell or only figures.
    ///
    /// - Parameter needsLabel: False if all rows so far have filled their first cell, so that figures without one stand out.
    init?(_ cells: [RecordSplitter.Cell], needsLabel: Bool) {
        func isFigure(_ cell: RecordSplitter.Cell) -> Bool { !cell.raw.contains(where: \.isLetter) }
        guard let index = cells.firstIndex(where: { !$0.isEmpty }), cells[index].raw.count <= 48, cells.count > 1,
            case let hasGap = cells.contains(where: \.isEmpty), hasGap || cells.dropFirst().allSatisfy(isFigure)
        else { return nil }
        let label = Bytes(rebasing: cells[index].raw.trimmingBlanks.prefix { $0 != UInt8(ascii: ":") })
        let first = Bytes(rebasing: label.prefix { !$0.isBlank })
        let last = Bytes(rebasing: label.dropFirst(label.lastIndex(where: \.isBlank).map { $0 + 1 } ?? 0))
        if Self.lists(Self.subtotals, first) || hasGap && last.count < label.count && Self.lists(Self.words, last) {
            self = .subtotal
        } else if Self.lists(Self.words, first) || Self.lists(Self.words, last)
            || !needsLabel && index > 0 && cells.allSatisfy(isFigure)
        {
            self = .likely
        } else {
            return nil
        }
    }

    private static func byLength(_ words: String) -> [[[UInt8]]] {
        (0..<16).map { length in words.utf8.split(separator: 0x20).filter { $0.count == length }.map(Array.init) }
    }

    private static func lists(_ words: [[[UInt8]]], _ word: Bytes) -> Bool {
        word.count < words.count && words[word.count].contains { word.equalsInAnyCase($0) }
    }
}
