import EventStore

/// One attribute about each of some events: a number, or a code that stands for one of the column's distinct values.
///
/// Codes are not checked against their range when it is loaded, which would take as long as most questions. The file's
/// checksum has passed, and whatever a code is used to look up checks its bounds.
///
/// It is read in place from the bytes that the cache stores, also when it has just been made and is never stored.
/// Sendable because nothing changes after `init`.
final class StoredColumn: @unchecked Sendable {
    static var rowLimit: Int { 1 << 24 }

    /// A column with few values has them in the order of their bytes, and stores how many rows have each.
    static func areFew(_ valueCount: Int, inRows rowCount: Int) -> Bool {
        valueCount > 0 && valueCount <= rowCount / 16
    }

    let rowCount: Int
    /// How many distinct values there are. If there are any, every number is the code of one.
    let valueCount: Int
    /// The rows whose positions hold no event, in order. Their numbers mean nothing.
    let gaps: [Range<Int>]
    /// What `ColumnBuilder` wrote.
    let content: Bytes

    private let owner: SharedBytes
    private let numbers: Column
    /// Whether no number is below the one before, as with the times of most logs.
    private let isRising: Bool
    private let values: Bytes
    private let valueStarts: Offsets
    private let valueCounts: Column?

    /// Checks every length, so that no accessor can leave `content`, which lies within `owner`.
    init(_ content: Bytes, in owner: SharedBytes) throws(Malformed) {
        var reader = ByteReader(content)
        let rowCount = try reader.count(atMost: Self.rowLimit)
        let valueCount = try reader.count(atMost: Self.rowLimit)
        var gaps: [Range<Int>] = []
        let gapCount = try reader.count(atMost: rowCount)
        let isRising = try reader.count(atMost: 1) == 1
        for _ in 0..<gapCount {
            let previous = gaps.last?.upperBound ?? 0
            let start = previous + (try reader.count(atMost: rowCount - previous))
            gaps.append(start..<start + (try reader.count(atMost: rowCount - start)))
        }
        let numbers = try Column(&reader, count: rowCount, within: .min ..< .max)
        let lengths = try Column(&reader, count: valueCount, within: 0..<1 << 32)
        let starts = Offsets(count: valueCount) { lengths[$0] }
        let values = try reader.bytes(starts.end)
        let hasCounts = Self.areFew(valueCount, inRows: rowCount)
        let counts = hasCounts ? try Column(&reader, count: valueCount, within: 0..<rowCount + 1) : nil
        guard reader.rest.count == Column.padding else { throw Malformed() }

        self.rowCount = rowCount
        self.valueCount = valueCount
        self.gaps = gaps
        self.numbers = numbers
        self.content = content
        self.owner = owner
        self.values = values
        self.isRising = isRising
        valueStarts = starts
        valueCounts = counts
    }

    /// The value that a code stands for. It is valid while the column lives.
    func value(_ code: Int) -> Bytes {
        values.part(from: valueStarts[code], count: valueStarts[code + 1] - valueStarts[code])
    }

    var hasFewValues: Bool { valueCounts != nil }

    /// Calls `body` with the two codes of each value that both columns have. It needs both to have few values.
    @inline(__always) func forEachValue(sharedWith other: StoredColumn, _ body: (Int, Int) -> Void) {
        var ours = 0
        var theirs = 0
        while ours < valueCount, theirs < other.valueCount {
            if value(ours).hasSameBytes(as: other.value(theirs)) {
                body(ours, theirs)
                ours += 1
                theirs += 1
            } else if value(ours).lexicographicallyPrecedes(other.value(theirs)) {
                ours += 1
            } else {
                theirs += 1
            }
        }
    }

    func numbers(at rows: Rows) -> [Int] { reading(rows) { numbers in rows.map { numbers[$0] } } }

    func codes(at rows: Rows) -> [UInt32] {
        reading(rows) { codes in rows.map { UInt32(truncatingIfNeeded: codes[$0]) } }
    }

    /// For each code, how many of the rows have it.
    func counts(at rows: Rows) -> [UInt32] {
        if let valueCounts, rows.count == rowCount {
            return reading(rows) { _ in Rows(0..<valueCount).map { UInt32(truncatingIfNeeded: valueCounts[$0]) } }
        }
        var counts = [UInt32](repeating: 0, count: valueCount)
        // Through the array itself, each row would pay for a copy-on-write check.
        counts.withUnsafeMutableBufferPointer { buffer in
            let counts = buffer
            reading(rows) { codes in
                // swift-format-ignore: ReplaceForEachWithForLoop
                rows.forEach { row in
                    let code = codes[row]
                    precondition(counts.indices.contains(code))
                    counts[code] &+= 1
                }
            }
        }
        return counts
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
            guard isRising else { return rows.filter { UInt(bitPattern: numbers[$0] &- lowest) < span ? 1 : 0 } }
            let start = (0..<rows.count).partitionPoint { numbers[rows[$0]] >= range.lowerBound }
            return rows.part(start..<(start..<rows.count).partitionPoint { numbers[rows[$0]] >= range.upperBound })
        }
    }

    /// - Parameter isWanted: For each code, whether its rows are kept.
    func rows(among rows: Rows, where isWanted: [Bool]) -> Rows {
        guard isWanted.contains(true) else { return Rows(0..<0) }
        guard isWanted.contains(false) else { return rows }
        let verdicts = isWanted.map { UInt8($0 ? 1 : 0) }
        return reading(rows) { codes in rows.filter { verdicts[codes[$0]] } }
    }

    /// The numbers are read without bounds checks, so the rows are checked here, once.
    @inline(__always) private func reading<Result>(_ rows: Rows, _ body: (Column) -> Result) -> Result {
        precondition(rows.isEmpty || rows[0] >= 0 && rows[rows.count - 1] < rowCount)
        return withExtendedLifetime(owner) { body(numbers) }
    }
}
