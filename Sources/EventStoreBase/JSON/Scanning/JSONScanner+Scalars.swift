extension JSONScanner {
    /// Takes a number, `true`, `false` or `null`.
    @inline(__always)
    mutating func skipWord(startingWith byte: UInt8) throws(JSONError) {
        switch byte {
        case UInt8(ascii: "t"): try skip(word: "true")
        case UInt8(ascii: "f"): try skip(word: "false")
        case UInt8(ascii: "n"): try skip(word: "null")
        default:
            guard byte.isDecimalDigit || byte == .minus else { throw failure(.expectedValue) }
            try skipNumber()
        }
    }

    /// The next byte, or 0 at the end.
    @inline(__always)
    private var current: UInt8 { offset < bytes.count ? bytes[offset] : 0 }

    @inline(__always)
    private mutating func skip(word: StaticString) throws(JSONError) {
        for index in 0..<word.utf8CodeUnitCount {
            guard current == word.utf8Start[index] else { throw failure(.expectedValue) }
            offset &+= 1
        }
    }

    @inline(__always)
    private mutating func skipNumber() throws(JSONError) {
        if current == .minus { offset &+= 1 }
        if current == .digitZero {
            offset &+= 1
            if current.isDecimalDigit { throw failure(.invalidNumber) }
        } else {
            try skipDigits()
        }
        if current == .point {
            offset &+= 1
            try skipDigits()
        }
        if current.isExponentMark {
            offset &+= 1
            if current == .plus || current == .minus { offset &+= 1 }
            try skipDigits()
        }
    }

    @inline(__always)
    private mutating func skipDigits() throws(JSONError) {
        guard current.isDecimalDigit else { throw failure(.invalidNumber) }
        repeat { offset &+= 1 } while current.isDecimalDigit
    }

    /// Checks the rest of a string that is not plain ASCII, through its closing quote.
    @usableFromInline
    static func finishString(in bytes: Bytes, from start: Int) throws(JSONError) -> (end: Int, hasEscapes: Bool) {
        var scanner = JSONScanner(bytes, offset: start)
        var hasEscapes = false
        while true {
            switch scanner.current {
            case .quote:
                return (scanner.offset + 1, hasEscapes)
            case .backslash:
                hasEscapes = true
                try scanner.skipEscape()
            case 0x80...: try scanner.skipMultibyteScalar()
            case ..<0x20: throw scanner.failure(.controlCharacter)
            default: scanner.offset = ByteSearch.endOfPlainASCII(in: bytes, from: scanner.offset)
            }
        }
    }

    /// Half a surrogate pair is allowed, as in the grammar: JavaScript writes one when it cuts a string short.
    @inline(__always)
    private mutating func skipEscape() throws(JSONError) {
        offset &+= 1
        if current == UInt8(ascii: "u") {
            for _ in 0..<4 {
                offset &+= 1
                guard current.hexDigitValue != nil else { throw failure(.invalidEscape) }
            }
        } else if JSONString.byte(escapedAs: current) == nil {
            throw failure(.invalidEscape)
        }
        offset &+= 1
    }

    /// The limits on the second byte rule out overlong forms, surrogates and values past U+10FFFF.
    @inline(__always)
    private mutating func skipMultibyteScalar() throws(JSONError) {
        let lead = current
        guard lead >= 0xC2, lead <= 0xF4 else { throw failure(.invalidUTF8) }
        var lowest: UInt8 = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80
        var highest: UInt8 = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF
        for _ in 1..<(~lead).leadingZeroBitCount {
            offset &+= 1
            guard current >= lowest, current <= highest else { throw failure(.invalidUTF8) }
            lowest = 0x80
            highest = 0xBF
        }
        offset &+= 1
    }
}
