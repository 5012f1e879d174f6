import EventStore
import EventStoreToolPlatform

/// Turns text in another encoding into UTF-8, with iconv.
final class Transcoder {
    /// These labels mean what they mean on the web. iconv takes them for older encodings, which lack the euro sign or turn a
    /// backslash into a yen sign.
    private static let webLabels = [
        "WINDOWS-1252": "latin1 l1 iso88591 ascii usascii", "WINDOWS-1254": "latin5 l5 iso88599",
        "WINDOWS-874": "tis620 iso885911", "CP932": "shiftjis sjis xsjis mskanji", "CP949": "euckr ksc56011987",
        "GB18030": "gb2312 gbk", "BIG5-HKSCS": "big5", "UTF-16LE": "utf16",
    ]

    let encoding: String
    private let handle: iconv_t

    init(from encoding: String) throws {
        let label = encoding.lowercased().filter { $0 != "-" && $0 != "_" }
        let name = Self.webLabels.first { $0.value.split(separator: " ").contains(label[...]) }?.key ?? encoding
        guard !name.isEmpty, let handle = iconv_open("UTF-8", name), Int(bitPattern: handle) != -1 else {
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
