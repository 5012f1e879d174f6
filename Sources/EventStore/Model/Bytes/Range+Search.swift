extension Range<Int> {
    /// The first number for which `isPast` holds, given that it then holds for all later ones; else the upper bound.
    @inlinable @inline(__always)
    package func partitionPoint(where isPast: (Int) throws -> Bool) rethrows -> Int {
        var low = lowerBound
        var high = upperBound
        while low < high {
            let middle = low + (high - low) / 2
            if try isPast(middle) { high = middle } else { low = middle + 1 }
        }
        return low
    }
}
