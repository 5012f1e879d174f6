/// Whether two runs hold the same bytes. Names compare this way, not by Unicode equivalence as `String` does.
package func sameBytes(_ left: Bytes, _ right: Bytes) -> Bool {
    guard left.count == right.count else { return false }
    guard left.count > 32 else { return left.hasSameBytes(as: right) }
    guard let first = left.baseAddress, let second = right.baseAddress else { return true }
    return System.equal(first, second, count: left.count)
}

extension Bytes {
    static var none: Bytes { Bytes(start: nil, count: 0) }

    package var text: String { String(decoding: self, as: UTF8.self) }

    var isAllZeros: Bool {
        isEmpty || self[0] == 0 && sameBytes(part(from: 1), part(from: 0, count: count - 1))
    }

    @inlinable @inline(__always) package func part(from offset: Int, count length: Int) -> Bytes {
        precondition(offset >= 0 && length >= 0 && offset + length <= count)
        return Bytes(start: baseAddress.map { $0 + offset }, count: length)
    }

    @inline(__always) func part(from offset: Int) -> Bytes { part(from: offset, count: count - offset) }

    func equals(_ other: [UInt8]) -> Bool { other.withUnsafeBytes { sameBytes(self, $0) } }

    /// Whether `piece` occurs anywhere in these bytes.
    package func holds(_ piece: Bytes) -> Bool { piece.isEmpty || count >= piece.count && System.holds(self, piece) }

    package func holds(_ piece: [UInt8]) -> Bool { piece.withUnsafeBytes { holds($0) } }

    /// The value of the UTF-8 character at `offset`, which moves past it. Other bytes give some value too.
    @inlinable @inline(__always) package func nextScalar(at offset: inout Int) -> UInt32 {
        let lead = UInt32(self[offset])
        offset &+= 1
        guard lead >= 0xC0 else { return lead }
        let following = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3
        let end = Swift.min(offset &+ following, count)
        var value = lead & 0x3F &>> UInt32(following)
        while offset < end {
            value = value &<< 6 | UInt32(self[offset] & 0x3F)
            offset &+= 1
        }
        return value
    }

    func offset(of byte: UInt8) -> Int? {
        baseAddress.flatMap { System.find(byte, from: $0, count: count) }
    }
}

extension UnsafeMutableRawBufferPointer {
    @inline(__always) func part(from offset: Int, count length: Int) -> Self {
        Self(mutating: Bytes(self).part(from: offset, count: length))
    }
}

extension ByteBuffer {
    /// Seven bits a byte, lowest first; the top bit says that more follow.
    package mutating func append(varint value: UInt64) {
        var rest = value
        while rest >= 0x80 {
            append(UInt8(truncatingIfNeeded: rest) | 0x80)
            rest >>= 7
        }
        append(UInt8(truncatingIfNeeded: rest))
    }

    package mutating func append(u32 value: Int) { append(littleEndian: UInt32(value)) }
    package mutating func append(u64 value: Int) { append(littleEndian: UInt64(value)) }
    package mutating func append(contentsOf bytes: [UInt8]) { bytes.withUnsafeBytes { append($0) } }

    package mutating func append(zeros count: Int) {
        append(atMost: count) { room in
            room.initializeMemory(as: UInt8.self, repeating: 0)
            return count
        }
    }
}
