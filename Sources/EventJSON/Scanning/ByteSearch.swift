/// Finds the next byte of interest in a string, sixteen bytes at a time.
@usableFromInline
enum ByteSearch {
    @usableFromInline typealias Lanes = SIMD16<Int8>

    /// The next quote, backslash, control character or non-ASCII byte, or else the end.
    @inlinable @inline(__always)
    static func endOfPlainASCII(in bytes: Bytes, from start: Int) -> Int {
        // As signed numbers, non-ASCII bytes are below a space too.
        first(in: bytes, from: start) {
            ($0 .== Lanes(repeating: 0x22)) .| ($0 .== Lanes(repeating: 0x5C)) .| ($0 .< Lanes(repeating: 0x20))
        } orByte: {
            $0 == .quote || $0 == .backslash || Int8(bitPattern: $0) < 0x20
        }
    }

    /// The next quote or backslash, or else the end.
    @inlinable @inline(__always)
    static func quoteOrBackslash(in bytes: Bytes, from start: Int) -> Int {
        first(in: bytes, from: start) {
            ($0 .== Lanes(repeating: 0x22)) .| ($0 .== Lanes(repeating: 0x5C))
        } orByte: {
            $0 == .quote || $0 == .backslash
        }
    }

    @inlinable @inline(__always)
    static func first(
        in bytes: Bytes, from start: Int,
        lanes: (Lanes) -> SIMDMask<Lanes>, orByte matches: (UInt8) -> Bool
    ) -> Int {
        guard let base = bytes.baseAddress else { return start }
        let count = bytes.count
        var index = start
        while index &+ 16 <= count {
            let mask = lanes(base.loadUnaligned(fromByteOffset: index, as: Lanes.self))
            let (low, high) = unsafeBitCast(mask, to: (UInt64, UInt64).self)
            // One branch for both halves: where a string ends is hard to predict.
            if low | high != 0 {
                let (half, skipped) = low != 0 ? (low, 0) : (high, 8)
                return index &+ skipped &+ half.littleEndian.trailingZeroBitCount &>> 3
            }
            index &+= 16
        }
        while index < count, !matches(bytes[index]) { index &+= 1 }
        return index
    }
}

extension UnsafeRawBufferPointer {
    /// A part of these bytes. The caller has checked the bounds.
    @inlinable @inline(__always)
    func part(from start: Int, to end: Int) -> Bytes {
        assert(0 <= start && start <= end && end <= count)
        return Bytes(start: baseAddress?.advanced(by: start), count: end &- start)
    }

    /// Compares in line, which beats a call to `memcmp` on keys and other short runs.
    @inlinable @inline(__always)
    func hasSameBytes(as other: Bytes) -> Bool {
        guard count == other.count else { return false }
        guard let left = baseAddress, let right = other.baseAddress else { return true }
        var index = 0
        while index &+ 8 <= count {
            let word = left.loadUnaligned(fromByteOffset: index, as: UInt64.self)
            if word != right.loadUnaligned(fromByteOffset: index, as: UInt64.self) { return false }
            index &+= 8
        }
        while index < count {
            if self[index] != other[index] { return false }
            index &+= 1
        }
        return true
    }
}
