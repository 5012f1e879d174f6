import EventStore

/// The text of a source in another encoding, as UTF-8.
final class TranscodedSource: ByteSource {
    private let encoded: InputWindow
    private let transcoder: Transcoder
    private var line = 1

    /// UTF-16 or UTF-32, going by the BOM, or else by the zeros around a first letter from ASCII.
    static func wideEncoding(of start: Bytes) -> String? {
        guard start.count >= 2 else { return nil }
        switch (start[0], start[1]) {
        case (0xFF, 0xFE), (1..., 0): return start.dropFirst(2).starts(with: [0, 0]) ? "UTF-32LE" : "UTF-16LE"
        case (0xFE, 0xFF), (0, 1...): return "UTF-16BE"
        case (0, 0) where start.count >= 4 && start[3] != 0: return "UTF-32BE"
        default: return nil
        }
    }

    init(_ encoded: InputWindow, encoding: String) throws {
        self.encoded = encoded
        transcoder = try Transcoder(from: encoding)
    }

    var name: String { encoded.name }

    func read(into space: UnsafeMutableRawBufferPointer) throws -> Int {
        while true {
            if encoded.bytes.isEmpty { try encoded.extend() }
            let step = transcoder.convert(encoded.bytes, into: space)
            encoded.consume(step.used)
            line += Bytes(rebasing: space[..<step.made]).lineBreaks
            if step.made > 0 || step.used == 0 && encoded.bytes.isEmpty { return step.made }
            guard try step.used > 0 || !step.isInvalid && encoded.extend() else {
                throw EventStoreError.invalid("the text is not valid \(transcoder.encoding)", in: name, line: line)
            }
        }
    }
}
