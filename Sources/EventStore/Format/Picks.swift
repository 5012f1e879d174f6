/// Some rows of a block, in the order in which they are read. Rows that follow each other need no list.
struct Picks: RandomAccessCollection, Sendable {
    private var range: Range<Int>
    /// If not nil, `range` counts within this list.
    private var list: [UInt16]?

    init(_ rows: Range<Int> = 0..<0) { range = rows }

    var startIndex: Int { 0 }
    var endIndex: Int { range.count }

    @inline(__always) subscript(index: Int) -> Int {
        precondition(index >= 0 && index < range.count)
        let place = range.lowerBound &+ index
        return list.map { Int($0[place]) } ?? place
    }

    /// The row that lies furthest into the block. There is at least one.
    var furthest: Int { Swift.max(self[0], self[count - 1]) }

    @inline(__always) func forEachRow(_ body: (Int) throws -> Void) rethrows {
        guard let list else { return try range.forEach(body) }
        for place in range { try body(Int(list[place])) }
    }

    @inline(__always) mutating func append(_ row: Int) {
        if range.isEmpty {
            self = Picks(row..<row + 1)
        } else if list == nil, row == range.upperBound {
            range = range.lowerBound..<row + 1
        } else {
            appendToList(row)
        }
    }

    mutating func reverse() {
        if count > 1 {
            list = reversed().map(UInt16.init)
            range = indices
        }
    }

    /// Nothing may be appended afterwards.
    mutating func keepFirst(_ count: Int) { range = range.prefix(count) }

    private mutating func appendToList(_ row: Int) {
        var rows = list.take() ?? []
        if rows.isEmpty {
            rows.reserveCapacity(range.count + 16)
            rows += range.lazy.map(UInt16.init)
        }
        rows.append(UInt16(row))
        range = rows.indices
        list = consume rows
    }
}
