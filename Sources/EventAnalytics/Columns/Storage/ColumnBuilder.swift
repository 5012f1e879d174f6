import EventStore

/// Makes a ``StoredColumn``. It takes either numbers or values, in the order of their rows.
struct ColumnBuilder: ~Copyable {
    private var numbers: [Int] = []
    private var values = NameTable()
    private var gaps: [Range<Int>] = []

    /// Starts with the rows of an earlier column, or with none. It makes room at once for `expecting` rows in all.
    init(extending column: StoredColumn? = nil, expecting expected: Int = 0) {
        numbers.reserveCapacity(expected)
        guard let column else { return }
        numbers += column.numbers(at: Rows(0..<column.rowCount))
        gaps = column.gaps
        for code in 0..<column.valueCount { values.intern(column.value(code)) }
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

    /// - Parameter count: The column's length. Rows after the last that was added hold no event.
    consuming func finish(rows count: Int) -> StoredColumn {
        skip(to: count, filling: numbers.last ?? 0)
        if hasFewValues { sortValues() }
        let content = SharedBytes(capacity: valueBytes + 4 * (rowCount + values.count) + 64)
        write(to: &content.buffer)
        guard let column = try? StoredColumn(content.buffer.bytes, in: content) else {
            preconditionFailure("a column that was just made does not parse")
        }
        return column
    }

    private var hasFewValues: Bool { StoredColumn.areFew(values.count, inRows: rowCount) }

    private mutating func sortValues() {
        let unsorted = (0..<values.count).map { values[$0] }
        var sorted = NameTable()
        var codes = [Int](repeating: 0, count: values.count)
        for code in unsorted.indices.sorted(by: { unsorted[$0].lexicographicallyPrecedes(unsorted[$1]) }) {
            codes[code] = sorted.intern(unsorted[code])
        }
        for row in numbers.indices { numbers[row] = codes[numbers[row]] }
        values = sorted
    }

    /// A gap repeats a neighbour's number, so that it widens no row.
    private mutating func skip(to row: Int, filling number: Int) {
        guard row > rowCount else { return }
        gaps.append(rowCount..<row)
        numbers += repeatElement(number, count: row - rowCount)
    }

    private func write(to output: inout ByteBuffer) {
        for count in [rowCount, values.count, gaps.count] { output.append(varint: UInt64(count)) }
        output.append(values.count == 0 && zip(numbers, numbers.dropFirst()).allSatisfy { $0 <= $1 } ? 1 : 0)
        var previous = 0
        for gap in gaps {
            output.append(varint: UInt64(gap.lowerBound - previous))
            output.append(varint: UInt64(gap.count))
            previous = gap.upperBound
        }
        Column.write(numbers, areTimes: values.count == 0, to: &output)
        Column.write((0..<values.count).map { values[$0].count }, to: &output)
        output.append(values.bytes)
        if hasFewValues {
            var counts = [Int](repeating: 0, count: values.count)
            for code in numbers { counts[code] += 1 }
            Column.write(counts, to: &output)
        }
        output.append(zeros: Column.padding)
    }
}
