/// Gathers the tombstones of one range of hashes, in bounded memory, and gives them back in order.
///
/// They are dealt into piles by the start of their hashes. Each pile is sorted within a core's cache, and when memory runs
/// short the last piles are given up.
struct TombstonePiles {
    private static var pileBits: Int { 10 }
    static var allPiles: Range<Int> { 0..<1 << pileBits }

    /// The piles that it has room for.
    private(set) var numbers: Range<Int>
    private var piles: [[Tombstone]]
    private var count = 0
    private var limit: Int

    init(from first: Int = 0, limit: Int) {
        numbers = first..<Self.allPiles.upperBound
        piles = Array(repeating: [], count: numbers.count)
        self.limit = limit
    }

    /// About how many tombstones all ranges have, once it has been sorted. Hashes are spread evenly.
    var estimatedTotal: Int { count * Self.allPiles.count / numbers.count }

    /// By pile.
    var all: [[Tombstone]] { piles }

    @inline(__always) func wants(hash: UInt64) -> Bool { numbers.contains(Self.pile(of: hash)) }

    @inline(__always) mutating func add(_ tombstone: Tombstone) {
        guard wants(hash: tombstone.key.hash) else { return }
        piles[Self.pile(of: tombstone.key.hash) - numbers.lowerBound].append(tombstone)
        count += 1
    }

    /// - Parameter progress: The share of the events that have been read, from 0 to 1.
    mutating func keepWithinLimit(at progress: Double) {
        guard count > limit else { return }
        sort()
        guard count > limit / 2 else { return }
        // It keeps as many piles as will fit in the end, if the names go on as they have begun.
        let kept = max(Int(Double(numbers.count) * progress * Double(limit) / Double(count)), 1)
        piles = Array(piles.prefix(kept))
        numbers = numbers.prefix(kept)
        count = piles.reduce(0) { $0 + $1.count }
        // Sorting again soon would gain little.
        limit = max(limit, count + count / 4)
    }

    /// Leaves each name once.
    mutating func sort() {
        for number in piles.indices where piles[number].count > 1 {
            piles[number] = piles[number].sorted { $0.key < $1.key }.reduce(into: []) { merged, next in
                if merged.last?.key == next.key { merged[merged.count - 1].merge(next) } else { merged.append(next) }
            }
        }
        count = piles.reduce(0) { $0 + $1.count }
    }

    @inline(__always) private static func pile(of hash: UInt64) -> Int { Int(hash >> UInt64(64 - pileBits)) }
}
