import EventStore

/// Makes the checksums of mutated segments right again. Otherwise a fuzzer would never get past them to the parsers.
package struct Restamping {
    private static let magic = Array("EVSTLOG\n".utf8)
    private static var headerSize: Int { 108 }
    private static var slotSize: Int { 172 }
    private static var frameHeaderSize: Int { 64 }

    private var bytes: [UInt8]

    /// Splits the input wherever a segment's magic stands, and returns each piece with its file name.
    package static func segments(in input: [UInt8]) -> [(name: String, bytes: [UInt8])] {
        let starts = input.indices.filter { $0 == 0 || input[$0] == magic[0] && input[$0...].starts(with: magic) }
        return zip(starts, starts.dropFirst() + [input.count]).prefix(8).map { start, end in
            var segment = Restamping(bytes: Array(input[start..<end]))
            let first = String(segment.restamp())
            return (String(repeating: "0", count: max(0, 16 - first.count)) + first + ".log", segment.bytes)
        }
    }

    /// Returns the first position.
    private mutating func restamp() -> Int {
        guard bytes.count >= Self.headerSize else { return 1 }
        self[12] = checksum(of: 0..<12)
        self[104] = checksum(of: 0..<104)
        var (offset, link) = (Self.headerSize, self[104])
        // Feature 4 puts two slots after the header.
        for _ in 0..<2 where self[96] & 4 != 0 && offset + Self.slotSize <= bytes.count {
            self[offset + Self.slotSize - 4] = checksum(of: offset..<offset + Self.slotSize - 4)
            offset += Self.slotSize
        }
        while offset + Self.frameHeaderSize <= bytes.count, bytes[offset] != 0 {
            let end = restampFrame(at: offset, after: link)
            (offset, link) = (end, self[offset + 60])
        }
        return self[56] + (self[60] & 0xFF) << 32
    }

    /// Returns the frame's end. One with an unused flag set keeps its checksums, so that damage is explored too.
    private mutating func restampFrame(at offset: Int, after link: Int) -> Int {
        let isLeftAlone = bytes[offset + 5] & 0x80 != 0
        let isEncrypted = bytes[offset + 5] & 8 != 0
        var end = offset + Self.frameHeaderSize
        for (codec, sizes) in [(offset + 6, offset + 36), (offset + 7, offset + 48)] {
            let part = end..<min(end + self[sizes], bytes.count)
            end = part.upperBound
            guard !isLeftAlone else { continue }
            self[sizes] = part.count
            if bytes[codec] == 0, !isEncrypted { self[sizes + 4] = part.count }
            self[sizes + 8] = checksum(of: part)
        }
        guard !isLeftAlone else { return end }
        self[offset + 8] = self[104]
        self[offset + 12] = link
        self[offset + 60] = checksum(of: offset..<offset + 60, seed: offset)
        return end
    }

    private func checksum(of range: Range<Int>, seed: Int = 0) -> Int {
        bytes[range].withUnsafeBytes { Int(XXHash.hash($0, seed: UInt64(seed)) & 0xFFFF_FFFF) }
    }

    /// The 32-bit number at an offset.
    private subscript(offset: Int) -> Int {
        get { (0..<4).reduce(0) { $0 | Int(bytes[offset + $1]) << (8 * $1) } }
        set { for index in 0..<4 { bytes[offset + index] = UInt8(truncatingIfNeeded: newValue >> (8 * index)) } }
    }
}
