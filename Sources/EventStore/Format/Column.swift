import EventJSON

/// Numbers stored as `base + scale × n`, with each `n` in the same few bits.
///
/// Any one is read in place, without decoding the others. A column of equal numbers takes no room for them.
struct Column {
    /// A read takes a whole word, so this many readable bytes must follow the column.
    static var padding: Int { 8 }

    private var bits: UnsafeRawPointer?
    private var width = 0
    private var mask: UInt64 = 0
    private var base: Int64 = 0
    private var scale: Int64 = 1

    init() {}

    /// Reads a column, and checks that each of its numbers lies within `allowed`.
    init(_ reader: inout ByteReader, count: Int, within allowed: Range<Int>) throws(Malformed) {
        let descriptor: UInt8 = try reader.read()
        width = Int(descriptor & 0x3F) == 63 ? 64 : Int(descriptor & 0x3F)
        guard width <= 56 || width == 64 else { throw Malformed() }
        mask = width == 0 ? 0 : .max >> (64 - width)
        if descriptor & 0x40 != 0 { base = Int64(zigzag: try reader.varint()) }
        if descriptor & 0x80 != 0 { scale = Int64(try reader.count(atMost: 1_000_000)) }
        bits = try reader.bytes((count * width + 7) / 8).baseAddress
        guard count == 0 || lies(within: allowed, count: count) else { throw Malformed() }
    }

    /// A range that holds every number, found without reading them.
    var bounds: ClosedRange<Int>? { bounds(largestPacked: mask) }

    private func bounds(largestPacked: UInt64) -> ClosedRange<Int>? {
        guard width <= 40, base.magnitude < 1 << 62 else { return nil }
        return Int(base)...Int(base + Int64(largestPacked) * scale)
    }

    /// Tries the cheapest proof first. Most columns need no reading at all.
    private func lies(within allowed: Range<Int>, count: Int) -> Bool {
        func holds(_ bounds: ClosedRange<Int>?) -> Bool {
            bounds.map { allowed.contains($0.lowerBound) && allowed.contains($0.upperBound) } ?? false
        }
        if holds(bounds) { return true }
        var largest: UInt64 = 0
        for index in 0..<count { largest = max(largest, packed(at: index)) }
        return holds(bounds(largestPacked: largest)) || (0..<count).allSatisfy { allowed.contains(self[$0]) }
    }

    var isAllZeros: Bool { width == 0 && base == 0 }

    @inline(__always) subscript(index: Int) -> Int {
        Int(truncatingIfNeeded: base &+ scale &* Int64(truncatingIfNeeded: packed(at: index)))
    }

    @inline(__always) private func packed(at index: Int) -> UInt64 {
        let bit = index &* width
        return bits.unsafelyUnwrapped.word(at: bit &>> 3) &>> UInt64(truncatingIfNeeded: bit & 7) & mask
    }

    /// Appends `values`. For times, `scales` names units to try, so that whole milliseconds cost no microsecond bits.
    static func write(_ values: [Int], scales: [Int] = [], to output: inout ByteBuffer) {
        var (base, top) = (values.first ?? 0, values.first ?? 0)
        for value in values { (base, top) = (min(base, value), max(top, value)) }
        let scale = base == top ? 1 : scales.first { unit in values.allSatisfy { ($0 - base) % unit == 0 } } ?? 1
        let needed = Int.bitWidth - ((top - base) / scale).leadingZeroBitCount
        let width = needed > 56 ? 64 : needed
        output.append(UInt8(min(width, 63)) | (base != 0 ? 0x40 : 0) | (scale != 1 ? 0x80 : 0))
        if base != 0 { output.append(varint: Int64(base).zigzag) }
        if scale != 1 { output.append(varint: UInt64(scale)) }
        guard width > 0 else { return }
        let byteCount = (values.count * width + 7) / 8
        output.append(atMost: byteCount + padding) { room in
            var (pending, pendingBits, offset) = (UInt64(0), 0, 0)
            for value in values {
                pending |=
                    UInt64(truncatingIfNeeded: scale == 1 ? value &- base : (value &- base) / scale) &<< pendingBits
                room.storeBytes(of: pending.littleEndian, toByteOffset: offset, as: UInt64.self)
                pendingBits &+= width
                offset &+= pendingBits &>> 3
                pending >>= pendingBits & ~7
                pendingBits &= 7
            }
            return byteCount
        }
    }

    static func write(times: [Int], to output: inout ByteBuffer) {
        write(times, scales: times.count > 1 ? [1_000_000, 1000] : [], to: &output)
    }
}

extension Int64 {
    fileprivate var zigzag: UInt64 { UInt64(bitPattern: self << 1 ^ self >> 63) }

    fileprivate init(zigzag: UInt64) {
        self = Int64(bitPattern: zigzag >> 1) ^ -Int64(zigzag & 1)
    }
}
