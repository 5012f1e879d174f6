/// Turns bytes into hexadecimal digits and back, eight digits to a word. The first digit is in its lowest byte.
enum Hex {
    enum Letters: UInt16 {
        /// How far `a` or `A` lies from the character after `9`.
        case lower = 39
        case upper = 7
    }

    /// The sixteen digits of eight bytes, the first of which is the word's lowest. Each byte is widened to a lane, whose
    /// halves become its two digits.
    @inline(__always) static func digits(ofBytes word: UInt64, _ letters: Letters = .lower) -> SIMD2<UInt64> {
        let narrow = unsafeBitCast(word, to: SIMD8<UInt8>.self)
        var bytes = SIMD8<UInt16>.zero
        for lane in 0..<8 { bytes[lane] = UInt16(narrow[lane]) }
        let nibbles = (bytes &>> 4 | bytes &<< 8) & 0x0F0F
        let isLetter = (nibbles &+ 0x0606) &>> 4 & 0x0101
        return unsafeBitCast(nibbles &+ 0x3030 &+ isLetter &* letters.rawValue, to: SIMD2<UInt64>.self)
    }

    /// Characters that are not digits give some value too. Only spelling it again shows that they were digits.
    @inline(__always) static func value(ofDigits digits: UInt64) -> UInt32 {
        let isLetter = digits &>> 6 & 0x0101_0101_0101_0101
        var nibbles = (((digits & 0x0F0F_0F0F_0F0F_0F0F) &+ isLetter &* 9) & 0x0F0F_0F0F_0F0F_0F0F).byteSwapped
        nibbles = (nibbles | nibbles &>> 4) & 0x00FF_00FF_00FF_00FF
        nibbles = (nibbles | nibbles &>> 8) & 0x0000_FFFF_0000_FFFF
        return UInt32(truncatingIfNeeded: nibbles | nibbles &>> 16)
    }

    @inline(__always) static func isLowerCaseDigit(_ byte: UInt8) -> Bool {
        byte &- UInt8(ascii: "0") < 10 || byte &- UInt8(ascii: "a") < 6
    }
}

/// A UUID in its canonical spelling: groups of 8, 4, 4, 4 and 12 digits, with all letters in one case.
struct CanonicalUUID {
    static var textSize: Int { 36 }
    static var storedSize: Int { 16 }

    let high, low: UInt64
    let letters: Hex.Letters

    @inline(__always) func write(textTo output: inout ByteBuffer) {
        output.append(atMost: Self.textSize) { room in
            spell(into: room)
            return Self.textSize
        }
    }

    @inline(__always) func spell(into room: UnsafeMutableRawBufferPointer) {
        let (front, back) = digits
        // Each half is stored where its last group belongs, and the groups before that are then moved up.
        room.storeBytes(of: front, toByteOffset: 2, as: SIMD2<UInt64>.self)
        room.storeBytes(of: back, toByteOffset: 20, as: SIMD2<UInt64>.self)
        room.storeBytes(of: front.x, toByteOffset: 0, as: UInt64.self)
        room.storeBytes(of: UInt32(truncatingIfNeeded: front.y), toByteOffset: 9, as: UInt32.self)
        room.storeBytes(of: UInt32(truncatingIfNeeded: back.x), toByteOffset: 19, as: UInt32.self)
        room[8] = UInt8(ascii: "-")
        room[13] = UInt8(ascii: "-")
        room[18] = UInt8(ascii: "-")
        room[23] = UInt8(ascii: "-")
    }

    @inline(__always) func write(storedTo output: inout ByteBuffer) {
        output.append(littleEndian: high.byteSwapped)
        output.append(littleEndian: low.byteSwapped)
    }

    @inline(__always) private var digits: (SIMD2<UInt64>, SIMD2<UInt64>) {
        (Hex.digits(ofBytes: high.byteSwapped, letters), Hex.digits(ofBytes: low.byteSwapped, letters))
    }
}

extension CanonicalUUID {
    @inline(__always) init(stored: Bytes, _ letters: Hex.Letters) {
        precondition(stored.count == Self.storedSize)
        let start = stored.baseAddress.unsafelyUnwrapped
        self.init(high: start.word(at: 0).byteSwapped, low: start.word(at: 8).byteSwapped, letters: letters)
    }

    /// Nil unless spelling the result gives exactly `text`.
    init?(text: Bytes) {
        guard text.count == Self.textSize, let start = text.baseAddress,
            (text[8], text[13], text[18], text[23]) == (0x2D, 0x2D, 0x2D, 0x2D)
        else { return nil }
        func groups(at offset: Int) -> UInt64 {
            start.word(at: offset) & 0xFFFF_FFFF | start.word(at: offset + 5) << 32
        }
        func value(_ half: SIMD2<UInt64>) -> UInt64 {
            UInt64(Hex.value(ofDigits: half.x)) << 32 | UInt64(Hex.value(ofDigits: half.y))
        }
        let given = (SIMD2(start.word(at: 0), groups(at: 9)), SIMD2(groups(at: 19), start.word(at: 28)))
        self.init(high: value(given.0), low: value(given.1), letters: .lower)
        if digits == given { return }
        self = CanonicalUUID(high: high, low: low, letters: .upper)
        guard digits == given else { return nil }
    }
}
