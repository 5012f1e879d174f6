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

    /// Nil if some rows between the first and the last are left out.
    var unbroken: Range<Int>? { picks == nil ? range : nil }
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

    @inline(__always) func map<Value: BitwiseCopyable>(_ transform: (Int) -> Value) -> [Value] {
        Array(unsafeUninitializedCapacity: count) { values, filled in
            var next = 0
            forEach { row in
                values.initializeElement(at: next, to: transform(row))
                next &+= 1
            }
            filled = next
        }
    }

    /// - Parameter isKept: Returns 1 or 0. As a `Bool`, the compiler would branch on it.
    @inline(__always) func filter(_ isKept: (Int) -> UInt8) -> Rows {
        let kept = [UInt32](unsafeUninitializedCapacity: count) { kept, filled in
            var next = 0
            // Every row is written and only some are counted, which leaves no branch for the processor to guess.
            forEach { row in
                kept.initializeElement(at: next, to: UInt32(truncatingIfNeeded: row))
                next &+= Int(isKept(row) & 1)
            }
            filled = next
        }
        return kept.count == count ? self : Rows(picks: kept)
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
