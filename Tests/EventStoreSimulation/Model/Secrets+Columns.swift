import EventStore

extension Secrets {
    private static var stripe: Int { 32 }

    /// Reads the secrets as a question does: from saved columns, which it extends over newer events and saves again.
    init(fromColumnsOf view: LogView) throws {
        self.init()
        // There is room for only a few files, so that older ones have to go.
        let saved = SavedColumns(of: view, leastAllowance: 6 * 4096)
        for first in stride(from: 1, through: view.position, by: Self.stripe) {
            let count = min(Self.stripe, view.position - first + 1)
            let column = try Self.column(from: first, count: count, of: view, in: saved)
            // An erased event has no secret, and a projection does not see it either.
            let hasSecret = (0..<column.valueCount).map { !column.value($0).isEmpty }
            let rows = column.rows(among: column.events(among: Rows(0..<count)), where: hasSecret)
            positions += (0..<rows.count).map { first + rows[$0] }
            texts += column.codes(at: rows).map { String(decoding: column.value(Int($0)), as: UTF8.self) }
        }
    }

    private static func column(from first: Int, count: Int, of view: LogView, in saved: SavedColumns) throws
        -> StoredColumn
    {
        let name = "secret\(first)"
        let earlier = saved.load(name, from: first)
        if let earlier, earlier.rowCount >= count { return earlier }
        var builder = ColumnBuilder(extending: earlier)
        let start = max(first + builder.rowCount, try view.firstPosition)
        let events = try view.events(.all.after(start - 1).through(first + count - 1))
        var secrets = NameList()
        for event in events { (event.data["secret"]?.string ?? "").withBytes { secrets.append($0) } }
        builder.add(secrets, at: Rows(picks: events.map { UInt32($0.position - first) }))
        let column = builder.finish(rows: count)
        saved.save(column, as: name, from: first)
        return column
    }
}
