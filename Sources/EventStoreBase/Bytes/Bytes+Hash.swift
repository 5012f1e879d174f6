extension UnsafeRawBufferPointer {
    /// A hash for tables in memory. On a short name it takes half the time of XXH64. Never store it: it may change.
    @inlinable @inline(__always)
    package func quickHash(seed: UInt64 = 0) -> UInt32 {
        func mix(_ left: UInt64, _ right: UInt64) -> UInt64 {
            let product = (left ^ 0x9E37_79B9_7F4A_7C15).multipliedFullWidth(by: right ^ 0xC2B2_AE3D_27D4_EB4F)
            return product.high ^ product.low
        }
        var state = seed &+ UInt64(truncatingIfNeeded: count)
        var last = UInt64(0)
        if count >= 8 {
            for offset in stride(from: 0, to: count &- 8, by: 8) {
                state = mix(loadUnaligned(fromByteOffset: offset, as: UInt64.self), state)
            }
            last = loadUnaligned(fromByteOffset: count &- 8, as: UInt64.self)
        } else if count >= 4 {
            last = UInt64(loadUnaligned(as: UInt32.self)) &<< 32
            last |= UInt64(loadUnaligned(fromByteOffset: count &- 4, as: UInt32.self))
        } else if count > 0 {
            last = UInt64(self[0]) &<< 16 | UInt64(self[count &>> 1]) &<< 8 | UInt64(self[count &- 1])
        }
        return UInt32(truncatingIfNeeded: (mix(last, state) &* 0x1656_67B1_9E37_79F9) &>> 32)
    }
}
