import EventStore

/// Some rows of a column, in order.
struct Rows: Sendable {
    private let range: Range<Int>
    /// If not nil, `range` counts within this list.
    private let picks: [UInt32]?

    init(_ range: Range<Int>) {
        self.range = range
        picks = nil
    }

    /// `picks` must rise.
    init(picks: [UInt32]) {
        if let first = picks.first, let last = picks.last, Int(last - first) + 1 == picks.count {
            self.init(Int(first)..<Int(last) + 1)
        } else {
            self.init(range: picks.indices, picks: picks)
        }
    }

    private init(range: Range<Int>, picks: [UInt32]?) {
        self.range = range
        self.picks = picks
    }

    var count: Int { range.count }
    var isEmpty: Bool { range.isEmpty }

    subscript(index: Int) -> Int {
        precondition(index >= 0 && index < count)
        return picks.map { Int($0[range.lowerBound + index]) } ?? range.lowerBound + index
    }

    /// The rows at these indices.
    func part(_ indices: Range<Int>) -> Rows {
        precondition(indices.lowerBound >= 0 && indices.upperBound <= count)
        return Rows(range: range.lowerBound + indices.lowerBound..<range.lowerBound + indices.upperBound, picks: picks)
    }

    /// The same rows, at most `size` at a time.
    func pages(of size: Int) -> [Rows] {
        stride(from: 0, to: count, by: size).map { part($0..<min($0 + size, count)) }
    }

    /// One element for each row's number in a column.
    @inline(__always) func map<Value: BitwiseCopyable>(_ column: Column, _ transform: (Int) -> Value) -> [Value] {
        Array(unsafeUninitializedCapacity: count) { values, filled in
            let room = values
            var next = 0
            forEachNumber(in: column) { _, number in
                room.initializeElement(at: next, to: transform(number))
                next &+= 1
            }
            filled = next
        }
    }

    /// - Parameter isKept: Returns 1 or 0. As a `Bool`, the compiler would branch on it.
    @inline(__always) func filter(_ isKept: (_ row: Int) -> UInt8) -> Rows {
        picking { offer in forEach { offer($0, isKept($0)) } }
    }

    /// The same by each row's number in a column.
    @inline(__always) func filter(_ column: Column, _ isKept: (_ number: Int) -> UInt8) -> Rows {
        picking { offer in forEachNumber(in: column) { offer($0, isKept($1)) } }
    }

    /// The same for numbers that are codes, and so lie below a limit.
    @inline(__always) func filter(_ column: Column, below limit: Int, _ isKept: (_ code: Int) -> UInt8) -> Rows {
        guard picks == nil, column.canPick(among: count) else { return filter(column, isKept) }
        let kept = [UInt32](unsafeUninitializedCapacity: count) { room, filled in
            filled = column.pick(at: range, into: room, limit: limit, isKept: isKept)
        }
        return kept.count == count ? self : Rows(picks: kept)
    }

    @inline(__always) private func picking(_ offerEach: ((_ row: Int, _ isKept: UInt8) -> Void) -> Void) -> Rows {
        let kept = [UInt32](unsafeUninitializedCapacity: count) { kept, filled in
            let room = kept
            var next = 0
            // Every row is written and only some are counted, which leaves no branch for the processor to guess.
            offerEach { row, isKept in
                room.initializeElement(at: next, to: UInt32(truncatingIfNeeded: row))
                next &+= Int(isKept & 1)
            }
            filled = next
        }
        return kept.count == count ? self : Rows(picks: kept)
    }

    @inline(__always) private func forEachNumber(in column: Column, _ body: (_ row: Int, _ number: Int) -> Void) {
        guard picks != nil else { return column.forEachNumber(at: range, body) }
        guard column.isPlain else { return forEach { body($0, column[$0]) } }
        forEach { body($0, column[plain: $0]) }
    }

    /// All but some of these same rows.
    func subtracting(_ others: Rows) -> Rows {
        guard !others.isEmpty else { return self }
        var next = 0
        return filter { row in
            guard next < others.count, others[next] == row else { return 1 }
            next += 1
            return 0
        }
    }

    @inline(__always) func forEach(_ body: (Int) -> Void) {
        if let picks {
            picks[range].withUnsafeBufferPointer { for row in $0 { body(Int(row)) } }
        } else {
            for row in range { body(row) }
        }
    }
}
