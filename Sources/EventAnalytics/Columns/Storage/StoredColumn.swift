import EventStore

/// One attribute about each of some events: a number, or a code that stands for one of a field's values.
///
/// Codes are not checked against their range when it is loaded, which would take as long as most questions. The file's
/// checksum has passed, and whatever a code is used to look up checks its bounds.
///
/// It is read in place from the bytes that the cache stores, also when it has just been made and is never stored.
/// Sendable because nothing changes after `init`.
final class StoredColumn: @unchecked Sendable {
    static var rowLimit: Int { 1 << 24 }

    let rowCount: Int
    /// If there are any, every number is the code of one.
    let values: ValueList
    /// The rows whose positions hold no event, in order. Their numbers mean nothing.
    let gaps: [Range<Int>]
    /// What `ColumnBuilder` wrote.
    let content: Bytes

    private let owner: SharedBytes
    private let numbers: Column
    /// Whether no number is below the one before, as with the times of most logs.
    let isRising: Bool

    /// Checks every length, so that no accessor can leave `content`, which lies within `owner`.
    ///
    /// - Parameter dictionary: Gives the values of the field's dictionary, if that has passed through a mark.
    init(_ content: Bytes, in owner: SharedBytes, dictionary: (FieldDictionary.Mark) -> ValueList?) throws(Malformed) {
        var reader = ByteReader(content)
        let rowCount = try reader.count(atMost: Self.rowLimit)
        var gaps: [Range<Int>] = []
        let gapCount = try reader.count(atMost: rowCount)
        let isRising = try reader.count(atMost: 1) == 1
        for _ in 0..<gapCount {
            let previous = gaps.last?.upperBound ?? 0
            let start = previous + (try reader.count(atMost: rowCount - previous))
            gaps.append(start..<start + (try reader.count(atMost: rowCount - start)))
        }
        let numbers = try Column(&reader, count: rowCount, within: .min ..< .max)
        var values = ValueList(isShared: false)
        if try reader.count(atMost: 1) == 1 {
            guard let shared = dictionary(try reader.read()) else { throw Malformed() }
            values = shared
        } else {
            values.append(try ValuePage(&reader, in: owner))
        }
        guard reader.rest.count == Column.padding else { throw Malformed() }

        self.rowCount = rowCount
        self.gaps = gaps
        self.numbers = numbers
        self.content = content
        self.owner = owner
        self.values = values
        self.isRising = isRising
    }

    /// Another column's codes, which now stand for other values.
    init(_ column: StoredColumn, meaning values: ValueList) {
        precondition(values.count == column.values.count)
        self.values = values
        rowCount = column.rowCount
        gaps = column.gaps
        numbers = column.numbers
        content = column.content
        owner = column.owner
        isRising = column.isRising
    }

    func number(at row: Int) -> Int { reading(Rows(row..<row + 1)) { $0[row] } }

    func numbers(at rows: Rows) -> [Int] { reading(rows) { rows.map($0) { $0 } } }

    func codes(at rows: Rows) -> [UInt32] {
        reading(rows) { rows.map($0) { UInt32(truncatingIfNeeded: $0) } }
    }

    /// Those of `rows` that hold an event.
    func events(among rows: Rows) -> Rows {
        guard !gaps.isEmpty else { return rows }
        var ahead = gaps[...]
        return rows.filter { row in
            while let gap = ahead.first, gap.upperBound <= row { ahead.removeFirst() }
            return ahead.first?.contains(row) == true ? 0 : 1
        }
    }

    func rows(among rows: Rows, within range: Range<Int>) -> Rows {
        let lowest = range.lowerBound
        let span = UInt(bitPattern: range.upperBound &- range.lowerBound)
        return reading(rows) { numbers in
            guard isRising else { return rows.filter(numbers) { UInt(bitPattern: $0 &- lowest) < span ? 1 : 0 } }
            let start = (0..<rows.count).partitionPoint { numbers[rows[$0]] >= range.lowerBound }
            return rows.part(start..<(start..<rows.count).partitionPoint { numbers[rows[$0]] >= range.upperBound })
        }
    }

    /// - Parameter isKept: Returns 1 or 0 for a code.
    @inline(__always) func rows(among rows: Rows, where isKept: (_ code: Int) -> UInt8) -> Rows {
        reading(rows) { rows.filter($0, below: values.count, isKept) }
    }

    /// The numbers are read without bounds checks, so the rows are checked here, once.
    @inline(__always) private func reading<Result>(_ rows: Rows, _ body: (Column) -> Result) -> Result {
        precondition(rows.isEmpty || rows[0] >= 0 && rows[rows.count - 1] < rowCount)
        return withExtendedLifetime(owner) { body(numbers) }
    }
}
