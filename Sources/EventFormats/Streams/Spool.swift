import EventStoreBase

/// Records that are put aside and then taken back in order. When they outgrow memory, they go to a nameless file.
package struct Spool: ~Copyable {
    private static let memoryBytes = 8 << 20
    /// Once there is a file, records go to it while they are still in a core's cache.
    private static let writeBytes = 256 << 10

    private var buffer = ByteBuffer()
    private var file: Descriptor?
    /// Where taking back has got to: in the buffer, or in the file.
    private var offset: Int = 0
    private var window: InputWindow? = nil

    package init() {}

    /// - Parameter key: Any number that is to come back with the record.
    package mutating func add(_ record: Bytes, key: Int) throws {
        buffer.append(littleEndian: key)
        buffer.append(littleEndian: record.count)
        buffer.append(record)
        guard let file else { return buffer.count >= Self.memoryBytes ? try spill() : () }
        guard buffer.count >= Self.writeBytes else { return }
        try file.write(buffer.bytes)
        buffer.truncate()
    }

    /// Moves what it holds in memory to the file.
    package mutating func spill() throws {
        file = try file ?? .temporary()
        try file?.write(buffer.bytes)
        buffer = ByteBuffer()
    }

    /// The next record, valid until the next call. After the last, the spool is empty and can be filled again.
    package mutating func next() throws -> (record: Bytes, key: Int)? {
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

    private static func record(at start: Bytes) -> (record: Bytes, key: Int) {
        (Bytes(rebasing: start[16..<16 + number(in: start, at: 8)]), number(in: start, at: 0))
    }

    private static func number(in bytes: Bytes, at offset: Int) -> Int {
        Int(littleEndian: bytes.loadUnaligned(fromByteOffset: offset, as: Int.self))
    }
}
