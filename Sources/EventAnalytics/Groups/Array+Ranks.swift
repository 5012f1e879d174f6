extension Array {
    /// Pads it to at least `count` elements.
    @inline(__always) mutating func extend(to count: Int, with element: @autoclosure () -> Element) {
        if self.count < count { self += repeatElement(element(), count: count - self.count) }
    }
}

extension Array where Element: Comparable {
    /// What would stand at this index if it were sorted, in linear time.
    func element(atRank rank: Int) -> Element {
        var copy = self
        return copy.withUnsafeMutableBufferPointer { all in
            var rest = all[...]
            while true {
                // The pivot decides only the time taken. A random one leaves no order of elements that is slow.
                let pivot = rest[.random(in: rest.indices)]
                let firstEqual = rest.partition { $0 >= pivot }
                var upper = rest[firstEqual...]
                let firstAbove = upper.partition { $0 > pivot }
                if (firstEqual..<firstAbove).contains(rank) { return pivot }
                rest = rank < firstEqual ? rest[..<firstEqual] : rest[firstAbove...]
            }
        }
    }
}

// A counting sort takes these two steps.
extension [Int] {
    /// Returns the sum of the counts.
    mutating func turnCountsIntoStarts() -> Int {
        var total = 0
        for index in indices { total += exchange(&self[index], with: total) }
        return total
    }

    @inline(__always) mutating func takePlace(at index: Int) -> Int {
        let place = self[index]
        self[index] = place &+ 1
        return place
    }
}
