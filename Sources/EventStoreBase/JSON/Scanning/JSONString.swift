/// Turns text into JSON strings and back.
@usableFromInline
package enum JSONString {
    /// Appends valid UTF-8 as a string in quotes, escaping only what JSON requires.
    package static func write(_ text: Bytes, to output: inout ByteBuffer) {
        output.append(.quote)
        escape(text, to: &output)
        output.append(.quote)
    }

    package static func write(_ text: String, to output: inout ByteBuffer) {
        text.withBytes { write($0, to: &output) }
    }

    /// Appends the inside of a string, without the quotes.
    package static func escape(_ text: Bytes, to output: inout ByteBuffer) {
        var start = 0
        while true {
            let stop = ByteSearch.first(in: text, from: start) {
                let isControl = ($0 & ByteSearch.Lanes(repeating: ~0x1F)) .== ByteSearch.Lanes(repeating: 0)
                return isControl .| ($0 .== ByteSearch.Lanes(repeating: 0x22))
                    .| ($0 .== ByteSearch.Lanes(repeating: 0x5C))
            } orByte: {
                $0 < 0x20 || $0 == .quote || $0 == .backslash
            }
            output.append(text.part(from: start, to: stop))
            guard stop < text.count else { return }
            writeEscape(for: text[stop], to: &output)
            start = stop + 1
        }
    }

    /// Appends the text that the inside of a valid string stands for.
    ///
    /// - Returns: False if half a surrogate pair, which UTF-8 cannot hold, was replaced with U+FFFD.
    @discardableResult
    package static func unescape(_ contents: Bytes, to output: inout ByteBuffer) -> Bool {
        var index = 0
        var isExact = true
        while index < contents.count {
            let stop = ByteSearch.quoteOrBackslash(in: contents, from: index)
            output.append(contents.part(from: index, to: stop))
            guard stop + 1 < contents.count else { break }
            guard var value = codeUnit(in: contents, at: stop) else {
                output.append(byte(escapedAs: contents[stop + 1]) ?? contents[stop + 1])
                index = stop + 2
                continue
            }
            index = stop + 6
            if value & 0xFC00 == 0xD800, let low = codeUnit(in: contents, at: index), low & 0xFC00 == 0xDC00 {
                value = 0x10000 + (value & 0x3FF) << 10 + low & 0x3FF
                index += 6
            }
            let scalar = Unicode.Scalar(value)
            isExact = isExact && scalar != nil
            UTF8.encode(scalar ?? "\u{FFFD}") { output.append($0) }
        }
        return isExact
    }

    @usableFromInline
    static func unescaped(_ contents: Bytes) -> [UInt8] {
        var text = ByteBuffer(capacity: contents.count)
        unescape(contents, to: &text)
        return text.copyBytes()
    }

    @inlinable static func hasEscapes(_ contents: Bytes) -> Bool {
        ByteSearch.quoteOrBackslash(in: contents, from: 0) < contents.count
    }

    /// The byte that a backslash and `letter` stand for.
    static func byte(escapedAs letter: UInt8) -> UInt8? {
        switch letter {
        case .quote, .backslash, UInt8(ascii: "/"): letter
        case UInt8(ascii: "b"): 0x08
        case UInt8(ascii: "t"): 0x09
        case UInt8(ascii: "n"): 0x0A
        case UInt8(ascii: "f"): 0x0C
        case UInt8(ascii: "r"): 0x0D
        default: nil
        }
    }

    private static func writeEscape(for byte: UInt8, to output: inout ByteBuffer) {
        output.append(.backslash)
        switch byte {
        case .quote, .backslash: output.append(byte)
        case 0x08: output.append(literal: "b")
        case 0x09: output.append(literal: "t")
        case 0x0A: output.append(literal: "n")
        case 0x0C: output.append(literal: "f")
        case 0x0D: output.append(literal: "r")
        default:
            output.append(literal: byte < 0x10 ? "u000" : "u00")
            output.append(utf8: String(byte, radix: 16))
        }
    }

    /// The value of the `\uXXXX` at `index`, if there is one.
    private static func codeUnit(in contents: Bytes, at index: Int) -> UInt32? {
        guard index + 6 <= contents.count, contents[index] == .backslash, contents[index + 1] == UInt8(ascii: "u")
        else { return nil }
        return contents[index + 2..<index + 6].reduce(0) { $0 << 4 | ($1.hexDigitValue ?? 0) }
    }
}
