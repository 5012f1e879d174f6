/// Numbers stored as `base + scale × n`, with each `n` in the same few bits.
///
/// Any one is read in place, without decoding the others. A column of equal numbers takes no room for them.
@usableFromInline
package struct Column {
    /// A read takes a whole word, so this many readable bytes must follow the column.
    package static var padding: Int { 8 }

    @usableFromInline var bits: UnsafeRawPointer?
    @usableFromInline var width = 0
    @usableFromInline var mask: UInt64 = 0
    @usableFromInline var base: Int64 = 0
    @usableFromInline var scale: Int64 = 1

    init() {}

    /// Stands in for a column that is not stored.
    static func zeros(in reader: ByteReader) -> Column {
        var zeros = Column()
        zeros.bits = reader.rest.baseAddress
        return zeros
    }

    /// Reads a column, and checks that each of its numbers lies within `allowed`.
    @inline(__always) package init(_ reader: inout ByteReader, count: Int, within allowed: Range<Int>) throws(Malformed)
    {
        let descriptor: UInt8 = try reader.read()
        // Most blocks have many columns of zeros.
        guard descriptor == 0, allowed.contains(0) else {
            self = try Column(descriptor, &reader, count: count, within: allowed)
            return
        }
        bits = reader.rest.baseAddress
    }

    private init(_ descriptor: UInt8, _ reader: inout ByteReader, count: Int, within allowed: Range<Int>)
        throws(Malformed)
    {
        width = Int(descriptor & 0x3F) == 63 ? 64 : Int(descriptor & 0x3F)
        guard width <= 56 || width == 64 else { throw Malformed() }
        mask = width == 0 ? 0 : .max >> (64 - width)
        if descriptor & 0x40 != 0 { base = Int64(zigzag: try reader.varint()) }
        if descriptor & 0x80 != 0 { scale = Int64(try reader.count(atMost: 1_000_000)) }
        guard scale > 0 else { throw Malformed() }
        bits = try reader.bytes((count * width + 7) / 8).baseAddress
        guard count == 0 || lies(within: allowed, count: count) else { throw Malformed() }
    }

    /// A range that holds every number, found without reading them.
    var bounds: ClosedRange<Int>? {
        guard width <= 40, base.magnitude < 1 << 62 else { return nil }
        return Int(base)...Int(base + Int64(mask) * scale)
    }

    /// Tries the cheapest proof first. Most columns need no reading at all.
    @inline(__always) private func lies(within allowed: Range<Int>, count: Int) -> Bool {
        guard let bounds, allowed.contains(bounds.lowerBound) else {
            return (0..<count).allSatisfy { allowed.contains(self[$0]) }
        }
        return bounds.upperBound < allowed.upperBound || !hasAny(above: allowed.upperBound - 1, count: count)
    }

    /// `largest` lies within `bounds`.
    private func hasAny(above largest: Int, count: Int) -> Bool {
        let lanes = Lanes(width: width)
        let headroom = lanes.repeating(mask - UInt64((Int64(largest) - base) / scale))
        var found: UInt64 = 0
        forEachWord(0..<count, lanes) { word, _, used in found |= lanes.carries(word, plus: headroom) & used }
        return found != 0
    }

    /// Calls `body`, in order, with each of the indices that holds `value`.
    @inline(__always) func forEachIndex(of value: Int, among indices: Range<Int>, _ body: (Int) -> Void) {
        guard width > 0, scale == 1, let bounds else {
            for index in indices where self[index] == value { body(index) }
            return
        }
        guard bounds.contains(value) else { return }
        let lanes = Lanes(width: width)
        let pattern = lanes.repeating(UInt64(value - bounds.lowerBound))
        forEachWord(indices, lanes) { word, first, used in
            var matches = lanes.zeros(in: word ^ pattern) & used
            while matches != 0 {
                body(first + matches.trailingZeroBitCount / width)
                matches &= matches &- 1
            }
        }
    }

    /// Gives `body` several numbers in one word, the index of the first, and a mask of the bits that belong to them.
    @inline(__always)
    private func forEachWord(_ indices: Range<Int>, _ lanes: Lanes, _ body: (UInt64, Int, UInt64) -> Void) {
        var index = indices.lowerBound
        while index &+ lanes.count <= indices.upperBound {
            body(word(at: index), index, .max)
            index &+= lanes.count
        }
        guard index < indices.upperBound else { return }
        body(word(at: index), index, (1 &<< ((indices.upperBound &- index) &* width)) &- 1)
    }

    /// The first index after `start` whose number differs from the one before it, or else `end`.
    ///
    /// A run of equal numbers is a row of bits that equals itself when moved by one number.
    @inline(__always) func endOfRun(from start: Int, before end: Int) -> Int {
        var bit = start &* width
        let lastBit = (end &- 1) &* width
        while bit < lastBit {
            let differences = (word(atBit: bit) ^ word(atBit: bit &+ width)) | 1 << 56
            bit &+= differences.trailingZeroBitCount
            if differences &<< 8 != 0 { return min(bit / width &+ 1, end) }
        }
        return end
    }

    var isAllZeros: Bool { width == 0 && base == 0 }

    @inlinable @inline(__always) package subscript(index: Int) -> Int {
        Int(truncatingIfNeeded: base &+ scale &* Int64(truncatingIfNeeded: word(at: index) & mask))
    }

    /// Whether each number is stored as it is, as most codes are.
    @inlinable package var isPlain: Bool { base == 0 && scale == 1 }

    @inlinable @inline(__always) package subscript(plain index: Int) -> Int {
        Int(truncatingIfNeeded: word(at: index) & mask)
    }

    /// Gives `body` each index with its number. Small numbers come several from one word, twice as fast as one by one.
    @inlinable @inline(__always)
    package func forEachNumber(at indices: Range<Int>, _ body: (_ index: Int, _ number: Int) -> Void) {
        var index = indices.lowerBound
        @inline(__always) func unpack(atOnce count: Int) {
            while index &+ count <= indices.upperBound {
                var word = word(at: index)
                for lane in 0..<count {
                    body(index &+ lane, Int(truncatingIfNeeded: base) &+ Int(truncatingIfNeeded: word & mask))
                    word &>>= UInt64(truncatingIfNeeded: width)
                }
                index &+= count
            }
        }
        if scale == 1, width <= 14 { unpack(atOnce: 4) }
        if scale == 1, width <= 28 { unpack(atOnce: 2) }
        for rest in index..<indices.upperBound { body(rest, self[rest]) }
    }

    /// At least 56 bits, starting with those of this number.
    @inlinable @inline(__always) func word(at index: Int) -> UInt64 { word(atBit: index &* width) }

    @inlinable @inline(__always) func word(atBit bit: Int) -> UInt64 {
        bits.unsafelyUnwrapped.word(at: bit &>> 3) &>> UInt64(truncatingIfNeeded: bit & 7)
    }

    /// Writes one number for each item.
    @inline(__always) static func write<Items: Collection>(
        _ items: Items, areTimes: Bool = false, to output: inout ByteBuffer, number: (Items.Element) -> Int
    ) {
        withUnsafeTemporaryAllocation(of: Int.self, capacity: items.count) { room in
            var count = 0
            for item in items {
                room.initializeElement(at: count, to: number(item))
                count &+= 1
            }
            let values = UnsafeBufferPointer(rebasing: room[..<count])
            if areTimes { write(times: values, to: &output) } else { write(values, to: &output) }
        }
    }

    package static func write(_ values: [Int], areTimes: Bool = false, to output: inout ByteBuffer) {
        values.withUnsafeBufferPointer { areTimes ? write(times: $0, to: &output) : write($0, to: &output) }
    }

    @inline(never) private static func write(_ values: UnsafeBufferPointer<Int>, to output: inout ByteBuffer) {
        write(values, scale: 1, to: &output)
    }

    /// Whole seconds or milliseconds cost no microsecond bits.
    @inline(never) private static func write(times: UnsafeBufferPointer<Int>, to output: inout ByteBuffer) {
        guard let first = times.first, times.contains(where: { $0 != first }) else { return write(times, to: &output) }
        if times.allSatisfy({ ($0 - first) % 1_000_000 == 0 }) {
            write(times, scale: 1_000_000, to: &output)
        } else if times.allSatisfy({ ($0 - first) % 1000 == 0 }) {
            write(times, scale: 1000, to: &output)
        } else {
            write(times, to: &output)
        }
    }

    /// It is inlined so that each division is by a constant, which is many times faster.
    @inline(__always)
    private static func write(_ values: UnsafeBufferPointer<Int>, scale: Int, to output: inout ByteBuffer) {
        var base = values.first ?? 0
        var top = values.first ?? 0
        for value in values {
            base = min(base, value)
            top = max(top, value)
        }
        let needed = Int.bitWidth - ((top - base) / scale).leadingZeroBitCount
        let width = needed > 56 ? 64 : needed
        output.append(UInt8(min(width, 63)) | (base != 0 ? 0x40 : 0) | (scale != 1 ? 0x80 : 0))
        if base != 0 { output.append(varint: Int64(base).zigzag) }
        if scale != 1 { output.append(varint: UInt64(scale)) }
        guard width > 0 else { return }
        let byteCount = (values.count * width + 7) / 8
        output.append(atMost: byteCount + padding) { room in
            var pending = UInt64(0)
            var pendingBits = 0
            var offset = 0
            for value in values {
                pending |= UInt64(truncatingIfNeeded: (value &- base) / scale) &<< pendingBits
                room.storeBytes(of: pending.littleEndian, toByteOffset: offset, as: UInt64.self)
                pendingBits &+= width
                offset &+= pendingBits &>> 3
                pending >>= pendingBits & ~7
                pendingBits &= 7
            }
            return byteCount
        }
    }
}

/// Treats 56 bits of a word as a row of small numbers, to test them all at once. Answers are in each one's top bit.
private struct Lanes {
    let count: Int
    private let ones, tops, belowTops: UInt64

    init(width: Int) {
        count = 56 / width
        ones = ((1 &<< (count &* width)) &- 1) / ((1 &<< width) &- 1)
        tops = ones &<< (width &- 1)
        belowTops = tops &- ones
    }

    func repeating(_ number: UInt64) -> UInt64 { ones &* number }

    func zeros(in word: UInt64) -> UInt64 { ~(((word & belowTops) &+ belowTops) | word) & tops }

    /// Which sums would not fit their lane.
    func carries(_ left: UInt64, plus right: UInt64) -> UInt64 {
        let carriedIn = (left & belowTops) &+ (right & belowTops)
        return ((left & right) | ((left | right) & carriedIn)) & tops
    }
}

extension Int64 {
    var zigzag: UInt64 { UInt64(bitPattern: self << 1 ^ self >> 63) }

    init(zigzag: UInt64) {
        self = Int64(bitPattern: zigzag >> 1) ^ -Int64(zigzag & 1)
    }
}
