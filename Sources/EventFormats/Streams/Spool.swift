import EventStoreBase

/// Records that are put aside and then taken back in order. When they outgrow memory, they go to a nameless file.
struct Spool: ~Copyable {
    private static let memoryBytes = 8 << 20

    private var buffer = ByteBuffer()
    private var file: Descriptor?
    /// Where taking back has got to: in the buffer, or in the file.
    private var offset: Int = 0
    private var window: InputWindow? = nil

    mutating func add(_ record: Bytes, line: Int) throws {
        buffer.append(littleEndian: line)
        buffer.append(littleEndian: record.count)
        buffer.append(record)
        guard buffer.count >= Self.memoryBytes else { return }
        file = try file ?? .temporary()
        try file?.write(buffer.bytes)
        buffer.truncate()
    }

    /// The next record, valid until the next call. After the last, the spool is empty and can be filled again.
    mutating func next() throws -> (record: Bytes, line: Int)? {
        if let file = file.take() { window = InputWindow(try file.rewound()) }
        if let window {
            try window.extend(to: 16)
            if !window.bytes.isEmpty {
                try window.extend(to: 16 + Self.number(in: window.bytes, at: 8))
                let found = Self.record(at: window.bytes)
                window.consume(16 + found.record.count)
                return found
            }
            self.window = nil
        }
        guard offset < buffer.count else {
            offset = 0
            buffer.truncate()
            return nil
        }
        let found = Self.record(at: buffer[offset..<buffer.count])
        offset += 16 + found.record.count
        return found
    }

    private static func record(at start: Bytes) -> (record: Bytes, line: Int) {
        (Bytes(rebasing: start[16..<16 + number(in: start, at: 8)]), number(in: start, at: 0))
    }

    private static func number(in bytes: Bytes, at offset: Int) -> Int {
        Int(littleEndian: bytes.loadUnaligned(fromByteOffset: offset, as: Int.self))
    }
}
