import EventStore

/// Finds the median of numbers from 0 up that lie in several arrays, and copies only those that are near it.
struct Median {
    /// Numbers are counted by their size and this many of their leading bits.
    private static var leadingBits: Int { 8 }
    /// So few are quicker to copy than to count.
    private static var few: Int { 1 << 14 }

    let count: Int
    private let parts: [[Int]]

    init(of parts: [[Int]]) {
        self.parts = parts
        count = parts.reduce(0) { $0 + $1.count }
    }

    /// Twice the median, which is always a whole number.
    var doubled: Int? {
        guard count > 0 else { return nil }
        let ranks = (count - 1) / 2...count / 2
        let (near, below) = count <= Self.few ? (Array(parts.joined()), 0) : numbers(near: ranks)
        return near.element(atRank: ranks.lowerBound - below) + near.element(atRank: ranks.upperBound - below)
    }

    /// For microseconds.
    var duration: Duration? { doubled.map { .microseconds($0) / 2 } }

    /// Some numbers among which those of these ranks are, and how many are smaller.
    private func numbers(near ranks: ClosedRange<Int>) -> (near: [Int], below: Int) {
        var starts = [Int](repeating: 0, count: Int.bitWidth << Self.leadingBits)
        for part in parts { for number in part { starts[Self.band(of: number)] &+= 1 } }
        _ = starts.turnCountsIntoStarts()
        func band(ofRank rank: Int) -> Int { starts.indices.partitionPoint { starts[$0] > rank } - 1 }
        let bands = band(ofRank: ranks.lowerBound)...band(ofRank: ranks.upperBound)
        // The band of a small number holds no other, however many there are.
        guard bands.upperBound >= 1 << Self.leadingBits else {
            return ([bands.lowerBound, bands.upperBound], ranks.lowerBound)
        }
        return (parts.flatMap { $0.filter { bands.contains(Self.band(of: $0)) } }, starts[bands.lowerBound])
    }

    /// A larger number never has a smaller band.
    @inline(__always) private static func band(of number: Int) -> Int {
        let dropped = max(Int.bitWidth - number.leadingZeroBitCount - leadingBits, 0)
        return dropped &<< leadingBits &+ number &>> dropped
    }
}
