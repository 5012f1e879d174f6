import EventStore

/// Numbers distinct pairs of numbers from 0, in order of first sight.
struct PairTable: Sendable {
    private var pairs: [UInt64] = []
    /// Open addressing. A slot holds a pair's number plus one; 0 is free.
    private var slots = [UInt32](repeating: 0, count: 64)

    /// While both numbers are small, each pair has a place here that holds its number plus one. That spares the hashing.
    private var grid: [UInt32] = []
    /// The bits of a place that the second number takes.
    private var secondBits = 0

    /// A larger grid would not stay in a core's cache.
    private static var largestGridBits: Int { 18 }
    /// Clearing this many places of a grid takes about as long as one lookup by hashing.
    private static var placesPerLookup: Int { 32 }
    private static var pairsInCache: Int { 1 << 15 }
    private static var pairsFetchedAtOnce: Int { 128 }

    var count: Int { pairs.count }
    var byteCount: Int { 24 * count }

    subscript(number: Int) -> (first: UInt32, second: UInt32) {
        (UInt32(pairs[number] >> 32), UInt32(truncatingIfNeeded: pairs[number]))
    }

    /// The pair's number. It equals the earlier `count` if the pair is new.
    @inline(__always) mutating func number(_ first: UInt32, _ second: UInt32) -> Int {
        let pair = UInt64(first) << 32 | UInt64(second)
        var slot = home(of: pair)
        while case let entry = Int(slots[slot]), entry != 0 {
            if pairs[entry &- 1] == pair { return entry &- 1 }
            slot = (slot &+ 1) & (slots.count &- 1)
        }
        return add(pair, in: slot)
    }

    /// The number of each pair.
    mutating func numbers(_ firsts: consuming [UInt32], _ seconds: [UInt32]) -> [UInt32] {
        precondition(firsts.count == seconds.count)
        var numbers = firsts
        let usesGrid = fitGrid(firsts: numbers.reduce(0, |), seconds: seconds.reduce(0, |), for: numbers.count)
        numbers.withUnsafeMutableBufferPointer { usesGrid ? lookUpInGrid($0, seconds) : lookUp($0, seconds) }
        return numbers
    }

    /// It puts each pair's number in the place of its first half.
    private mutating func lookUpInGrid(_ numbers: UnsafeMutableBufferPointer<UInt32>, _ seconds: [UInt32]) {
        var places = exchange(&grid, with: [])
        defer { grid = places }
        let shift = secondBits
        places.withUnsafeMutableBufferPointer { places in
            for index in numbers.indices {
                let place = Int(numbers[index]) &<< shift | Int(seconds[index])
                if places[place] == 0 { places[place] = UInt32(number(numbers[index], seconds[index]) + 1) }
                numbers[index] = places[place] &- 1
            }
        }
    }

    /// The same by hashing. A search waits for memory twice, so both are fetched for some pairs before any is searched for.
    private mutating func lookUp(_ numbers: UnsafeMutableBufferPointer<UInt32>, _ seconds: [UInt32]) {
        for start in stride(from: 0, to: numbers.count, by: Self.pairsFetchedAtOnce) {
            let some = start..<min(start + Self.pairsFetchedAtOnce, numbers.count)
            if count > Self.pairsInCache {
                let homes = some.map { slots[home(of: UInt64(numbers[$0]) << 32 | UInt64(seconds[$0]))] }
                pairs.withUnsafeMutableBufferPointer { for entry in homes { $0.prefetch(max(Int(entry) - 1, 0)) } }
            }
            for index in some { numbers[index] = UInt32(number(numbers[index], seconds[index])) }
        }
    }

    /// False if a grid would be too large, or would cost more to clear than this many lookups save.
    ///
    /// - Parameters:
    ///   - firsts: Every bit that any first number has.
    ///   - seconds: The same for the second numbers.
    private mutating func fitGrid(firsts: UInt32, seconds: UInt32, for lookups: Int) -> Bool {
        let neededSecondBits = max(secondBits, UInt32.bitWidth - seconds.leadingZeroBitCount)
        let neededBits = UInt32.bitWidth - firsts.leadingZeroBitCount + neededSecondBits
        guard neededBits <= Self.largestGridBits else { return false }
        if neededSecondBits == secondBits, 1 << neededBits <= grid.count { return true }
        guard 1 << neededBits <= Self.placesPerLookup * lookups else { return false }
        secondBits = neededSecondBits
        grid = Array(repeating: 0, count: 1 << neededBits)
        return true
    }

    @inline(__always) private func home(of pair: UInt64) -> Int {
        let product = pair.multipliedFullWidth(by: 0x9E37_79B9_7F4A_7C15)
        return Int(truncatingIfNeeded: (product.high ^ product.low) &* 0xC2B2_AE3D_27D4_EB4F >> 32) & (slots.count &- 1)
    }

    @inline(never) private mutating func add(_ pair: UInt64, in slot: Int) -> Int {
        pairs.append(pair)
        slots[slot] = UInt32(count)
        // A small table can afford to be emptier, so that few searches take a second step.
        if count * (slots.count < 1 << 20 ? 4 : 2) > slots.count { grow() }
        return count - 1
    }

    private mutating func grow() {
        let size = slots.count * 2
        slots = []
        slots = Array(repeating: 0, count: size)
        for (number, pair) in pairs.enumerated() {
            if case let ahead = number + Self.pairsFetchedAtOnce / 4, ahead < count,
                case let slot = home(of: pairs[ahead])
            {
                slots.withUnsafeMutableBufferPointer { $0.prefetch(slot) }
            }
            var slot = home(of: pair)
            while slots[slot] != 0 { slot = (slot + 1) & (size - 1) }
            slots[slot] = UInt32(number + 1)
        }
    }
}
