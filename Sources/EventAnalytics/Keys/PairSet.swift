import EventStore

/// The pairs of numbers that have occurred, such as a day and a visitor.
///
/// While there is room, it has a row of bits for each first number. After that it lists the pairs, in piles that are each
/// small enough for a core's cache, and takes the repeats out now and then.
struct PairSet: Sendable {
    private static var pileBits: Int { 8 }
    /// Repeats are left in until this many more pairs have come than there were without them.
    private static var leastRepeats: Int { 1 << 22 }

    private let bitLimit: Int
    private var words: [UInt64] = []
    private var wordsPerRow = 1
    /// Empty while it uses bits.
    private var piles: [[UInt64]] = []
    private var listedCount = 0
    private var distinctCount = 0

    init(bitLimit: Int) { self.bitLimit = bitLimit }

    /// Its pairs must not change afterwards.
    init(joining sets: [PairSet], bitLimit: Int) {
        self = sets.first ?? PairSet(bitLimit: bitLimit)
        for other in sets.dropFirst() { formUnion(other) }
        guard !piles.isEmpty, let distinct = try? piles.mapInParallel(Self.withoutRepeats) else { return }
        piles = distinct
    }

    mutating func insert(_ firsts: KeyNumbers, _ seconds: KeyNumbers) {
        precondition(firsts.all.count == seconds.all.count)
        guard fitBits(rows: firsts.limit, columns: seconds.limit) else {
            for index in firsts.all.indices { list(UInt64(firsts[index]) << 32 | UInt64(seconds[index])) }
            guard listedCount > 2 * distinctCount + Self.leastRepeats else { return }
            for pile in piles.indices { piles[pile] = Self.withoutRepeats(piles[pile]) }
            distinctCount = piles.reduce(0) { $0 + $1.count }
            listedCount = distinctCount
            return
        }
        let wordsPerRow = wordsPerRow
        words.withUnsafeMutableBufferPointer { words in
            for index in firsts.all.indices {
                let second = Int(seconds[index])
                words[Int(firsts[index]) &* wordsPerRow &+ second &>> 6] |= 1 &<< UInt64(truncatingIfNeeded: second)
            }
        }
    }

    /// Adds to each first number's count how many pairs have it. It must have been made by `init(joining:)`.
    func addCounts(to counts: inout [Int]) {
        for row in 0..<words.count / wordsPerRow {
            counts[row] += words[row * wordsPerRow..<(row + 1) * wordsPerRow].reduce(0) { $0 &+ $1.nonzeroBitCount }
        }
        for pile in piles { for pair in pile { counts[Int(pair >> 32)] += 1 } }
    }

    /// Gives `body` each pair. They come once each if it has been made by `init(joining:)`.
    @inline(__always) func forEachPair(_ body: (_ first: Int, _ second: Int) -> Void) {
        for row in 0..<words.count / wordsPerRow {
            for column in 0..<wordsPerRow {
                var word = words[row &* wordsPerRow &+ column]
                while word != 0 {
                    body(row, column &<< 6 &+ word.trailingZeroBitCount)
                    word &= word &- 1
                }
            }
        }
        for pile in piles { for pair in pile { body(Int(pair >> 32), Int(pair & 0xFFFF_FFFF)) } }
    }

    private mutating func formUnion(_ other: PairSet) {
        let rows = other.words.count / other.wordsPerRow
        if !other.piles.isEmpty { stopUsingBits() }
        guard fitBits(rows: rows, columns: 64 * other.wordsPerRow) else {
            return other.forEachPair { list(UInt64($0) << 32 | UInt64($1)) }
        }
        for row in 0..<rows {
            for column in 0..<other.wordsPerRow {
                words[row * wordsPerRow + column] |= other.words[row * other.wordsPerRow + column]
            }
        }
    }

    /// Makes room for the bits of such pairs. False if it lists its pairs, from now on or already.
    private mutating func fitBits(rows: Int, columns: Int) -> Bool {
        guard piles.isEmpty else { return false }
        let neededWords = (columns + 63) / 64
        // Rows grow by a good part at once, since growing moves every bit.
        let width = neededWords > wordsPerRow ? max(neededWords, wordsPerRow + wordsPerRow / 2) : wordsPerRow
        let oldRows = words.count / wordsPerRow
        guard 64 * width * max(rows, oldRows) <= bitLimit else {
            stopUsingBits()
            return false
        }
        if width > wordsPerRow {
            let old = exchange(&words, with: Array(repeating: 0, count: width * oldRows))
            for row in 0..<oldRows {
                words[row * width..<row * width + wordsPerRow] = old[row * wordsPerRow..<(row + 1) * wordsPerRow]
            }
            wordsPerRow = width
        }
        words.extend(to: rows * width, with: 0)
        return true
    }

    private mutating func stopUsingBits() {
        guard piles.isEmpty else { return }
        let old = exchange(&self, with: PairSet(bitLimit: bitLimit))
        piles = Array(repeating: [], count: 1 << Self.pileBits)
        old.forEachPair { list(UInt64($0) << 32 | UInt64($1)) }
    }

    @inline(__always) private mutating func list(_ pair: UInt64) {
        piles[Int(Self.hash(pair) >> UInt64(64 - Self.pileBits))].append(pair)
        listedCount &+= 1
    }

    @inline(__always) private static func hash(_ pair: UInt64) -> UInt64 {
        let product = pair.multipliedFullWidth(by: 0x9E37_79B9_7F4A_7C15)
        return (product.high ^ product.low) &* 0xC2B2_AE3D_27D4_EB4F
    }

    @Sendable private static func withoutRepeats(_ pile: [UInt64]) -> [UInt64] {
        // Open addressing, at most half full. No pair has all bits set.
        let mask = (2 << (Int.bitWidth - pile.count.leadingZeroBitCount)) - 1
        var slots = [UInt64](repeating: .max, count: mask + 1)
        return pile.filter { pair in
            var slot = Int(hash(pair) >> 24) & mask
            while slots[slot] != .max, slots[slot] != pair { slot = (slot &+ 1) & mask }
            return exchange(&slots[slot], with: pair) != pair
        }
    }
}
