import EventStore

/// Makes a ``StoredColumn``. It takes either numbers or values, in the order of their rows.
struct ColumnBuilder: ~Copyable {
    private var numbers: [Int] = []
    private var values = NameTable()
    private var gaps: [Range<Int>] = []
    /// The rows that came from an earlier column with a dictionary's codes. All later ones have codes of `values`.
    private var sharedRows = 0

    /// A column with this many rows that nearly all differ would gain nothing from a dictionary.
    private static var rowsToJudge: Int { 1 << 16 }

    /// Starts with the rows of an earlier column, or with none. It makes room at once for `expecting` rows in all.
    init(extending column: StoredColumn? = nil, expecting expected: Int = 0) {
        numbers.reserveCapacity(expected)
        guard let column else { return }
        numbers += column.numbers(at: Rows(0..<column.rowCount))
        gaps = column.gaps
        if column.values.isShared {
            sharedRows = column.rowCount
        } else {
            column.values.forEach(0..<column.values.count) { values.intern($0) }
        }
    }

    /// Starts with numbers that go with a dictionary.
    init(shared: [Int]) {
        numbers = shared
        sharedRows = shared.count
    }

    var rowCount: Int { numbers.count }
    /// The size of the distinct values.
    var valueBytes: Int { values.bytes.count }

    /// Rows that it already has stay as they are, and rows that are passed over hold no event.
    mutating func add(_ added: [Int], at rows: Rows) {
        precondition(added.count == rows.count)
        guard !rows.isEmpty else { return }
        if rows[0] == rowCount, rows[rows.count - 1] == rowCount + rows.count - 1 {
            numbers += added
            return
        }
        for (index, number) in added.enumerated() where rows[index] >= rowCount {
            skip(to: rows[index], filling: number)
            numbers.append(number)
        }
    }

    /// The same for values, each of which gets a code.
    mutating func add(_ added: borrowing NameList, at rows: Rows) {
        add(added.withNames { values.intern($0) }, at: rows)
    }

    /// The same for rows that share values. `places` says which of them each row has.
    mutating func add(_ added: borrowing NameList, places: [Int], at rows: Rows) {
        let codes = added.withNames { values.intern($0) }
        add(places.map { codes[$0] }, at: rows)
    }

    /// - Parameters:
    ///   - count: The column's length. Rows after the last that was added hold no event.
    ///   - dictionary: Where its values go, if they are to be shared.
    consuming func finish(rows count: Int, in dictionary: FieldDictionary? = nil) -> StoredColumn {
        var mark: FieldDictionary.Mark?
        if sharedRows > 0, values.count == 0 {
            mark = dictionary?.latestMark
        } else if let dictionary, sharedRows > 0 || isWorthSharing(in: dictionary) {
            let added = dictionary.add(values)
            for row in sharedRows..<rowCount { numbers[row] = added.codes[numbers[row]] }
            mark = added.mark
        }
        skip(to: count, filling: numbers.last ?? 0)
        let content = SharedBytes(capacity: (mark == nil ? valueBytes + 4 * values.count : 0) + 4 * rowCount + 64)
        write(mark: mark, to: &content.buffer)
        guard
            let column = try? StoredColumn(
                content.buffer.bytes, in: content, dictionary: { dictionary?.values(since: $0) })
        else { preconditionFailure("a column that was just made does not parse") }
        return column
    }

    private func isWorthSharing(in dictionary: FieldDictionary) -> Bool {
        let areMostlyDistinct = rowCount >= Self.rowsToJudge && values.count > rowCount - rowCount / 10
        if values.count == 0 || areMostlyDistinct && dictionary.isEmpty { return false }
        return dictionary.hasRoom(for: values)
    }

    /// A gap repeats a neighbour's number, so that it widens no row.
    private mutating func skip(to row: Int, filling number: Int) {
        guard row > rowCount else { return }
        gaps.append(rowCount..<row)
        numbers += repeatElement(number, count: row - rowCount)
    }

    private func write(mark: FieldDictionary.Mark?, to output: inout ByteBuffer) {
        let areCodes = mark != nil || values.count > 0
        output.append(varint: UInt64(rowCount))
        output.append(varint: UInt64(gaps.count))
        output.append(!areCodes && zip(numbers, numbers.dropFirst()).allSatisfy { $0 <= $1 } ? 1 : 0)
        var previous = 0
        for gap in gaps {
            output.append(varint: UInt64(gap.lowerBound - previous))
            output.append(varint: UInt64(gap.count))
            previous = gap.upperBound
        }
        Column.write(numbers, areTimes: !areCodes, to: &output)
        output.append(mark == nil ? 0 : 1)
        if let mark {
            output.append(littleEndian: mark)
        } else {
            ValuePage.write((0..<values.count).map { values[$0] }, to: &output)
        }
        output.append(zeros: Column.padding)
    }
}
