import EventStoreBase
import EventStoreToolPlatform

extension UnsafeRawBufferPointer {
    /// The bytes as a string, for messages and other cold paths.
    var text: String { String(decoding: self, as: UTF8.self) }

    func firstIndex(ofByte byte: UInt8, from start: Int = 0) -> Int? {
        guard let baseAddress, start < count else { return nil }
        return memchr(baseAddress + start, Int32(byte), count - start).map { UnsafeRawPointer($0) - baseAddress }
    }

    @inline(__always)
    func spells(_ word: StaticString) -> Bool {
        guard let baseAddress, count == word.utf8CodeUnitCount else { return false }
        return memcmp(baseAddress, word.utf8Start, word.utf8CodeUnitCount) == 0
    }

    func equalsInAnyCase(_ other: some Sequence<UInt8>) -> Bool {
        elementsEqual(other) { $0.lowercased == $1.lowercased }
    }

    @inline(__always)
    var isASCII: Bool { reduce(0, |) < 0x80 }

    /// How many line feeds there are.
    @inline(__always)
    var lineBreaks: Int {
        var breaks = 0
        var start = 0
        while let found = firstIndex(ofByte: 0x0A, from: start) {
            breaks += 1
            start = found + 1
        }
        return breaks
    }

    /// How many lines end here, in a table that may come from an old Mac.
    var lineEnds: Int {
        let feeds = reduce(0) { $0 &+ ($1 == 0x0A ? 1 : 0) }
        return feeds > 0 ? feeds : count { $0 == 0x0D }
    }

    var trimmingBlanks: Bytes {
        var rest = drop(while: \.isBlank)
        while rest.last?.isBlank == true { rest = rest.dropLast() }
        return Bytes(rebasing: rest)
    }

    /// Looks at every byte without a branch, so that the compiler can use vector instructions.
    @inline(__always)
    var needsEscapingInJSON: Bool {
        var found: UInt8 = 0
        for byte in self { found |= (byte < 0x20 ? 1 : 0) | (byte == 0x22 ? 1 : 0) | (byte == 0x5C ? 1 : 0) }
        return found != 0
    }
}

extension UInt8 {
    var isBlank: Bool { self == 0x20 || self == 0x09 }
    var isLineBreak: Bool { self == 0x0A || self == 0x0D }
    var isSpace: Bool { isBlank || isLineBreak }
    var isDigit: Bool { self &- 0x30 < 10 }
    var isLetter: Bool { (self | 0x20) &- 0x61 < 26 }
    /// With a literal, the compiler turns this into one test of a bit.
    @inline(__always) func isOne(of characters: StaticString) -> Bool {
        var isFound = false
        for index in 0..<characters.utf8CodeUnitCount { isFound = isFound || characters.utf8Start[index] == self }
        return isFound
    }

    var lowercased: UInt8 { self &- 0x41 < 26 ? self | 0x20 : self }
}
