import EventStore
import EventStoreToolPlatform

/// Turns text in another encoding into UTF-8, with iconv.
final class Transcoder {
    let encoding: String
    private let handle: iconv_t

    init(from encoding: String) throws {
        guard !encoding.isEmpty, let handle = iconv_open("UTF-8", encoding), Int(bitPattern: handle) != -1 else {
            throw EventStoreError.invalid(
                "iconv knows no encoding '\(encoding)'; names look like windows-1251 or shift_jis")
        }
        self.encoding = encoding
        self.handle = handle
    }

    deinit { iconv_close(handle) }

    /// Converts what fits in `space`, up to any invalid or incomplete character. No input marks the end of the text.
    func convert(_ input: Bytes, into space: UnsafeMutableRawBufferPointer) -> (used: Int, made: Int, isInvalid: Bool) {
        var from =
            input.isEmpty ? nil : UnsafeMutablePointer(mutating: input.assumingMemoryBound(to: CChar.self).baseAddress)
        var to = space.assumingMemoryBound(to: CChar.self).baseAddress
        var left = input.count
        var room = space.count
        let isInvalid = iconv(handle, &from, &left, &to, &room) < 0 && formats_errno() == EILSEQ
        return (input.count - left, space.count - room, isInvalid)
    }
}

/// Reads pieces of text that are UTF-8, or else Windows-1252.
package final class LenientDecoder {
    private var transcoder: Transcoder?
    private var converted = ByteBuffer()

    package init() {}

    /// Windows-1252 has a letter for nearly every byte, so text in any other encoding is garbled without an error.
    package func warning(about file: String) -> InputProblem? {
        guard transcoder != nil else { return nil }
        return InputProblem(
            "text that is not UTF-8 was read as Windows-1252; \(.encoding) names that encoding, or the right one",
            at: InputPlace(file: file))
    }

    /// The text as UTF-8, valid until the next call.
    package func utf8(of text: Bytes) throws -> Bytes {
        if text.isASCII || String(validating: text, as: UTF8.self) != nil { return text }
        let transcoder = try self.transcoder ?? Transcoder(from: "WINDOWS-1252")
        self.transcoder = transcoder
        converted.truncate()
        var rest = text[...]
        while !rest.isEmpty {
            converted.append(atMost: 3 * rest.count) { space in
                let step = transcoder.convert(Bytes(rebasing: rest), into: space)
                rest.removeFirst(step.used)
                return step.made
            }
            // iconv stops at the five bytes that the encoding leaves undefined. Windows reads them as Latin-1.
            if let undefined = rest.popFirst() { converted.append(utf8: String(Unicode.Scalar(undefined))) }
        }
        return converted.bytes
    }
}
