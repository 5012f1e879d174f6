/// The bytes that give JSON its structure.
extension UInt8 {
    @inlinable static var quote: UInt8 { 0x22 }
    @inlinable static var backslash: UInt8 { 0x5C }
    @inlinable static var comma: UInt8 { 0x2C }
    @inlinable static var colon: UInt8 { 0x3A }
    @inlinable static var openBrace: UInt8 { 0x7B }
    @inlinable static var closeBrace: UInt8 { 0x7D }
    @inlinable static var openBracket: UInt8 { 0x5B }
    @inlinable static var closeBracket: UInt8 { 0x5D }
    @inlinable static var minus: UInt8 { 0x2D }
    @inlinable static var plus: UInt8 { 0x2B }
    @inlinable static var point: UInt8 { 0x2E }
    @inlinable static var digitZero: UInt8 { 0x30 }

    @inlinable var isDecimalDigit: Bool { self &- .digitZero < 10 }
    @inlinable var isExponentMark: Bool { self | 0x20 == 0x65 }
    @inlinable var isJSONSpace: Bool { self <= 0x20 && (self == 0x20 || self == 0x0A || self == 0x0D || self == 0x09) }

    // Braces and brackets differ in one bit.
    @inlinable var opensContainer: Bool { self | 0x20 == .openBrace }
    @inlinable var closesContainer: Bool { self | 0x20 == .closeBrace }

    var hexDigitValue: UInt32? {
        if isDecimalDigit { return UInt32(self &- .digitZero) }
        let letter = (self | 0x20) &- UInt8(ascii: "a")
        return letter < 6 ? UInt32(letter) + 10 : nil
    }
}
