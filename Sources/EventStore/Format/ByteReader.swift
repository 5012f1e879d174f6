/// Stored bytes do not follow the format. The caller knows which file and positions that concerns.
package struct Malformed: Error {
    package init() {}
}

/// Reads stored fields in order. It trusts nothing: whatever is out of range throws.
package struct ByteReader {
    /// Above every position, offset and epoch, and far enough below `Int.max` that their sums cannot overflow.
    static var numberLimit: UInt64 { 1 << 56 }

    package private(set) var rest: Bytes

    package init(_ bytes: Bytes) { rest = bytes }

    @inline(__always) package mutating func bytes(_ count: Int) throws(Malformed) -> Bytes {
        guard count >= 0, count <= rest.count else { throw Malformed() }
        let taken = rest.part(from: 0, count: count)
        rest = rest.part(from: count)
        return taken
    }

    @inline(__always)
    package mutating func read<Integer: FixedWidthInteger & BitwiseCopyable>() throws(Malformed) -> Integer {
        Integer(littleEndian: try bytes(MemoryLayout<Integer>.size).loadUnaligned(as: Integer.self))
    }

    package mutating func u32() throws(Malformed) -> Int { Int(try read() as UInt32) }

    package mutating func u64() throws(Malformed) -> Int {
        let value: UInt64 = try read()
        guard value < Self.numberLimit else { throw Malformed() }
        return Int(value)
    }

    package mutating func timestamp() throws(Malformed) -> Timestamp {
        let time = Timestamp(microseconds: try read())
        guard Timestamp.range.contains(time) else { throw Malformed() }
        return time
    }

    @inline(__always) mutating func varint() throws(Malformed) -> UInt64 {
        var value: UInt64 = 0
        for index in 0..<min(rest.count, 10) {
            value |= UInt64(rest[index] & 0x7F) &<< (7 &* index)
            guard rest[index] < 0x80 else { continue }
            rest = rest.part(from: index &+ 1)
            return value
        }
        throw Malformed()
    }

    @inline(__always) package mutating func count(atMost limit: Int) throws(Malformed) -> Int {
        let value = try varint()
        guard value <= UInt64(limit) else { throw Malformed() }
        return Int(value)
    }
}

extension Bytes {
    /// A part whose bounds come from stored numbers.
    func checkedPart(_ range: Range<Int>) throws(Malformed) -> Bytes {
        guard range.lowerBound >= 0, range.upperBound <= count else { throw Malformed() }
        return part(from: range.lowerBound, count: range.count)
    }
}
