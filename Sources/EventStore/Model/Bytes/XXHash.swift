/// XXH64, which every checksum and index key in a store comes from. liblz4 has one too, but does not export it.
package enum XXHash {
    private static var prime1: UInt64 { 0x9E37_79B1_85EB_CA87 }
    private static var prime2: UInt64 { 0xC2B2_AE3D_27D4_EB4F }
    private static var prime3: UInt64 { 0x1656_67B1_9E37_79F9 }
    private static var prime4: UInt64 { 0x85EB_CA77_C2B2_AE63 }
    private static var prime5: UInt64 { 0x27D4_EB2F_1656_67C5 }

    package static func hash(_ bytes: Bytes, seed: UInt64 = 0) -> UInt64 {
        guard let start = bytes.baseAddress else { return avalanche(seed &+ prime5) }
        var offset = bytes.count & ~31
        var hash = offset > 0 ? stripes(start, count: offset, seed: seed) : seed &+ prime5
        hash &+= UInt64(truncatingIfNeeded: bytes.count)
        while offset &+ 8 <= bytes.count {
            hash = rotate(hash ^ round(0, start.word(at: offset)), 27) &* prime1 &+ prime4
            offset &+= 8
        }
        if offset &+ 4 <= bytes.count {
            let half = UInt32(littleEndian: start.loadUnaligned(fromByteOffset: offset, as: UInt32.self))
            hash = rotate(hash ^ UInt64(half) &* prime1, 23) &* prime2 &+ prime3
            offset &+= 4
        }
        while offset < bytes.count {
            hash = rotate(hash ^ UInt64(bytes[offset]) &* prime5, 11) &* prime1
            offset &+= 1
        }
        return avalanche(hash)
    }

    /// The hash of one number's eight little-endian bytes.
    package static func hash(_ value: UInt64, seed: UInt64) -> UInt64 {
        avalanche(rotate((seed &+ prime5 &+ 8) ^ round(0, value), 27) &* prime1 &+ prime4)
    }

    /// The low half of the hash, as stored in files.
    package static func checksum(_ bytes: Bytes, seed: UInt64 = 0) -> UInt32 {
        UInt32(truncatingIfNeeded: hash(bytes, seed: seed))
    }

    private static func stripes(_ start: UnsafeRawPointer, count: Int, seed: UInt64) -> UInt64 {
        var a = seed &+ prime1 &+ prime2
        var b = seed &+ prime2
        var c = seed
        var d = seed &- prime1
        var offset = 0
        while offset < count {
            a = round(a, start.word(at: offset))
            b = round(b, start.word(at: offset &+ 8))
            c = round(c, start.word(at: offset &+ 16))
            d = round(d, start.word(at: offset &+ 24))
            offset &+= 32
        }
        let sum = rotate(a, 1) &+ rotate(b, 7) &+ rotate(c, 12) &+ rotate(d, 18)
        return merge(merge(merge(merge(sum, a), b), c), d)
    }

    @_transparent private static func round(_ lane: UInt64, _ input: UInt64) -> UInt64 {
        rotate(lane &+ input &* prime2, 31) &* prime1
    }

    @_transparent private static func merge(_ hash: UInt64, _ lane: UInt64) -> UInt64 {
        (hash ^ round(0, lane)) &* prime1 &+ prime4
    }

    @_transparent private static func rotate(_ value: UInt64, _ bits: UInt64) -> UInt64 {
        value &<< bits | value &>> (64 &- bits)
    }

    private static func avalanche(_ value: UInt64) -> UInt64 {
        var hash = (value ^ value &>> 33) &* prime2
        hash = (hash ^ hash &>> 29) &* prime3
        return hash ^ hash &>> 32
    }
}

extension UnsafeRawPointer {
    /// The little-endian word at any alignment.
    @usableFromInline @_transparent func word(at offset: Int) -> UInt64 {
        UInt64(littleEndian: loadUnaligned(fromByteOffset: offset, as: UInt64.self))
    }
}
