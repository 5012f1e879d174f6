/// Finds a stream among a block's names without reading them all.
///
/// It has two bytes of each stream's hash: all the low ones, which a search goes through, and then all the high ones.
struct StreamHints {
    let bytes: Bytes

    static func size(for count: Int) -> Int { 2 * count }

    init() { bytes = .none }

    /// `names` starts with the streams. The hints fill `room`.
    init(names: Bytes, starts: borrowing Offsets, in room: UnsafeMutableRawBufferPointer) {
        let count = room.count / 2
        for number in 0..<count {
            let hash = Self.hash(names.part(from: starts[number], count: starts[number + 1] - starts[number]))
            room[number] = UInt8(hash & 0xFF)
            room[count + number] = UInt8(hash >> 8 & 0xFF)
        }
        bytes = Bytes(room)
    }

    @inline(__always) func first(like stream: Bytes, where isStream: (Int) -> Bool) -> Int? {
        let hash = Self.hash(stream)
        let count = bytes.count / 2
        var next = 0
        while let skipped = bytes.part(from: next, count: count - next).offset(of: UInt8(truncatingIfNeeded: hash)) {
            next += skipped
            if bytes[count + next] == UInt8(truncatingIfNeeded: hash >> 8), isStream(next) { return next }
            next += 1
        }
        return nil
    }

    /// Of a long name, it reads only the first, the middle and the last eight bytes.
    @inline(__always) private static func hash(_ name: Bytes) -> UInt32 {
        guard name.count > 16, let start = name.baseAddress else { return name.quickHash() }
        let sum = start.word(at: 0) &* 3 &+ start.word(at: name.count / 2 &- 4) &* 5 &+ start.word(at: name.count &- 8)
        let product = sum.multipliedFullWidth(by: 0x9E37_79B9_7F4A_7C15)
        return UInt32(truncatingIfNeeded: product.high ^ product.low)
    }
}
