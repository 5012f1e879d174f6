/// What a file holds. Every file starts with its magic, the format version, and a checksum of the two.
package enum FileKind: String {
    case segment = "EVSTLOG\n"
    case durableEnd = "EVSTEND\n"
    case index = "EVSTIDC\n"
    case cache = "EVSTCAC\n"
    case cursor = "EVSTCUR\n"
    case parkedEvent = "EVSTPRK\n"
    case dependant = "EVSTDEP\n"
    case setAside = "EVSTBAD\n"
    case pendingInputs = "EVSTINP\n"
    case reserve = "EVSTRES\n"
    case outbox = "EVSTOUT\n"
    case storedCommits = "EVSTSTO\n"
    /// Any of those but a segment, the durable end and the reserve, in an encrypted store.
    case encrypted = "EVSTENC\n"
    /// Not a file, but one message of a shared log.
    case message = "EVSTMSG\n"

    /// A message of format 2 may begin with a catalog of names, one of format 3 may state an intent, one of format 4 is
    /// encrypted, one of format 5 has been revised or comes with a revision, and one of format 6 comes from a replica.
    private var newestFormat: Int { self == .message ? 6 : 1 }
    static var preambleSize: Int { 16 }

    package func writePreamble(format: Int = 1, to output: inout ByteBuffer) {
        let start = output.count
        output.append(utf8: rawValue)
        output.append(u32: format)
        output.append(littleEndian: XXHash.checksum(output[start..<output.count]))
    }

    /// The preamble, whatever `fill` appends, and a checksum of both.
    func record(format: Int = 1, _ fill: (inout ByteBuffer) throws -> Void) rethrows -> ByteBuffer {
        var output = ByteBuffer()
        writePreamble(format: format, to: &output)
        try fill(&output)
        output.append(littleEndian: XXHash.checksum(output.bytes))
        return output
    }

    /// The format that a preamble claims.
    static func format(of bytes: Bytes) -> Int? {
        var reader = ByteReader(bytes)
        return (try? reader.bytes(8)) == nil ? nil : try? reader.u32()
    }

    /// Parses what `record` made. Nil if the bytes are anything else; throws if they are of a newer format.
    package func parse<Value>(_ bytes: Bytes, from name: String, _ body: (inout ByteReader) throws -> Value) throws
        -> Value?
    {
        var preamble = ByteReader(bytes)
        guard let magic = try? preamble.bytes(8), rawValue.withBytes({ sameBytes($0, magic) }),
            let format = try? preamble.u32(), (try? preamble.read()) == XXHash.checksum(bytes.part(from: 0, count: 12))
        else { return nil }
        guard format <= newestFormat else {
            throw EventStoreError(
                .unsupportedFormat,
                "\(name) is in format \(format), and this version reads up to format \(newestFormat). Upgrade to open it."
            )
        }
        guard preamble.rest.count >= 4 else { return nil }
        let covered = bytes.part(from: 0, count: bytes.count - 4)
        var trailer = ByteReader(bytes.part(from: covered.count))
        guard try trailer.read() == XXHash.checksum(covered) else { return nil }
        var reader = ByteReader(covered.part(from: Self.preambleSize))
        do {
            return try body(&reader)
        } catch is Malformed {
            return nil
        }
    }
}

extension ByteBuffer {
    /// A 32-bit length and the UTF-8.
    package mutating func append(counted text: String) {
        append(u32: text.utf8.count)
        append(utf8: text)
    }

    /// A 32-bit count, and that many counted texts.
    mutating func append(list texts: [String]) {
        append(u32: texts.count)
        for text in texts { append(counted: text) }
    }
}

extension ByteReader {
    package mutating func countedText() throws(Malformed) -> String { try bytes(u32()).text }

    mutating func textList() throws(Malformed) -> [String] {
        var texts: [String] = []
        for _ in 0..<(try u32()) { texts.append(try countedText()) }
        return texts
    }
}
