import EventStore

/// The text of a source in another encoding, as UTF-8.
final class TranscodedSource: ByteSource {
    private let encoded: InputWindow
    private let transcoder: Transcoder
    private var line = 1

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
