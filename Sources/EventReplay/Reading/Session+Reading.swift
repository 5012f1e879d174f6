import EventFormats
import EventStore

extension Session {
    /// Opens a session file, plain or compressed. It also takes printed events without a header, or bare requests.
    ///
    /// Only the first line is read now. A file that is cut short is found out when it is used.
    ///
    /// - Throws: `EventStoreError` if the file cannot be read, is empty, or is of a newer format.
    public init(contentsOf path: String) throws {
        try self.init(SessionFile(path: path, isReadOnce: false), requests: nil)
    }

    /// - Parameter requests: For a file without a header: the servers' stream, and the types that default to it.
    package init(_ file: SessionFile, requests: LoadOptions.Requests?) throws {
        let lines = try LineReader(file.peek())
        let header = try Self.header(of: lines, stream: requests?.stream)
        let now = Timestamp.now
        self.init(header: header) {
            ReadAhead(checksToEnd: header.events != nil) { emit in
                if header.isBare {
                    try BareRequests(requests: requests, now: now).read(file.open(), emit)
                } else {
                    try RecordedLines(LineReader(file.open()), promised: header.events).read(emit)
                }
            }
        }
    }

    /// For a session file that is in memory.
    init(text: ArraySlice<UInt8>, named name: String) throws {
        let header = try Self.header(of: LineReader(MemorySource(text, name: name)), stream: nil)
        self.init(header: header) {
            ReadAhead(checksToEnd: false) { emit in
                try RecordedLines(LineReader(MemorySource(text, name: name)), promised: header.events).read(emit)
            }
        }
    }

    /// Tells the three kinds of file apart by their first line.
    private static func header(of lines: LineReader, stream: String?) throws -> SessionHeader {
        guard let line = try lines.nextWithText() else {
            throw EventStoreError(.invalidInput, "\(lines.name) is empty, so there is nothing to replay")
        }
        let first: JSONSlice
        do throws(JSONError) {
            // A server's state lies three levels down.
            first = try JSONScanner.validate(line, depthLimit: JSONScanner.nestingLimit + 3)
        } catch {
            guard line.starts(with: #"{"todolog""#.utf8) else {
                return SessionHeader(stream: stream ?? "default", isBare: true)
            }
            throw lines.error(error.endedEarly ? "the file is cut short inside its header" : error.description)
        }
        do throws(SessionHeader.Flaw) {
            if let header = try SessionHeader(first) { return header }
        } catch {
            throw EventStoreError(error.kind, lines.error(error.cause).message)
        }
        let isRecorded = ["position", "version", "recorded"].allSatisfy { first.member($0) != nil }
        return SessionHeader(stream: stream ?? first.member("stream")?.string ?? "default", isBare: !isRecorded)
    }
}

extension LineReader {
    func nextWithText() throws -> Bytes? {
        while let line = try next() {
            if line.contains(where: { $0 > UInt8(ascii: " ") }) { return line }
        }
        return nil
    }
}
