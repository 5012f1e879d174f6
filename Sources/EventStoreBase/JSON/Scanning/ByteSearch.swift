#if arch(x86_64) && canImport(_Builtin_intrinsics.intel)
    import _Builtin_intrinsics.intel.sse2
#endif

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
            if let lane = firstLane(of: lanes(base.lanes(at: index))) { return index &+ lane }
            index &+= 16
        }
        while index < count, !matches(bytes[index]) { index &+= 1 }
        return index
    }

    @inlinable @inline(__always)
    static func firstLane(of mask: SIMDMask<Lanes>) -> Int? {
        #if arch(x86_64) && canImport(_Builtin_intrinsics.intel)
            let bits = _mm_movemask_epi8(unsafeBitCast(mask, to: __m128i.self))
            return bits == 0 ? nil : bits.trailingZeroBitCount
        #else
            let (low, high) = unsafeBitCast(mask, to: (UInt64, UInt64).self)
            // One branch for both halves: where a string ends is hard to predict.
            guard low | high != 0 else { return nil }
            let (half, skipped) = low != 0 ? (low, 0) : (high, 8)
            return skipped &+ half.littleEndian.trailingZeroBitCount &>> 3
        #endif
    }
}

extension UnsafeRawPointer {
    @inlinable @inline(__always)
    func lanes(at offset: Int) -> ByteSearch.Lanes { loadUnaligned(fromByteOffset: offset, as: ByteSearch.Lanes.self) }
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
    package func hasSameBytes(as other: Bytes) -> Bool {
        guard count == other.count else { return false }
        guard let left = baseAddress, let right = other.baseAddress else { return true }
        func difference<Word: FixedWidthInteger & BitwiseCopyable>(_: Word.Type, at offset: Int) -> Word {
            left.loadUnaligned(fromByteOffset: offset, as: Word.self)
                ^ right.loadUnaligned(fromByteOffset: offset, as: Word.self)
        }
        // The last word overlaps the one before it, so that no loop has to go byte by byte.
        if count >= 8 {
            var index = 0
            while index &+ 8 < count {
                if difference(UInt64.self, at: index) != 0 { return false }
                index &+= 8
            }
            return difference(UInt64.self, at: count &- 8) == 0
        }
        if count >= 4 { return difference(UInt32.self, at: 0) | difference(UInt32.self, at: count &- 4) == 0 }
        return count == 0
            || difference(UInt8.self, at: 0) | difference(UInt8.self, at: count &>> 1)
                | difference(UInt8.self, at: count &- 1) == 0
    }
}
