import EventStore

/// Records that are put aside and then taken back in order. When they outgrow memory, they go to a nameless file.
/// In a process that has opened an encrypted log, that is encrypted too, under a key that ends with the spool.
package struct Spool: ~Copyable {
    private static let memoryBytes = 8 << 20
    /// Once there is a file, records go to it while they are still in a core's cache.
    private static let writeBytes = 256 << 10

    private var buffer = ByteBuffer()
    private var file: Descriptor?
    private var key: FileKey?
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
        try write(to: file)
        buffer.truncate()
    }

    /// Moves what it holds in memory to the file.
    package mutating func spill() throws {
        if file == nil { key = EncryptionKey.forScratchFile() }
        let file = try file ?? .temporary()
        self.file = file
        try write(to: file)
        buffer = ByteBuffer()
    }

    private func write(to file: Descriptor) throws {
        guard let key else { return try file.write(buffer.bytes) }
        // In pieces, since many spools may be read back at once.
        for start in stride(from: 0, to: buffer.count, by: DecryptingSource.pieceBytes) {
            var stored = ByteBuffer()
            RecordRow.append(
                buffer[start..<min(start + DecryptingSource.pieceBytes, buffer.count)], under: key, to: &stored)
            try file.write(stored.bytes)
        }
    }

    /// The next record, valid until the next call. After the last, the spool is empty and can be filled again.
    package mutating func next() throws -> (record: Bytes, key: Int)? {
        if let file = file.take() {
            let stored = InputWindow(try file.rewound())
            window = key.map { InputWindow(DecryptingSource(stored, key: $0)) } ?? stored
        }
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

/// Reads back what a spool has encrypted.
private final class DecryptingSource: ByteSource {
    static var pieceBytes: Int { 64 << 10 }

    private let stored: InputWindow
    private let key: FileKey
    private var piece = MemorySource([], name: "")

    init(_ stored: InputWindow, key: FileKey) {
        self.stored = stored
        self.key = key
    }

    var name: String { stored.name }

    func read(into space: UnsafeMutableRawBufferPointer) throws -> Int {
        if case let count = piece.read(into: space), count > 0 { return count }
        try stored.extend(to: 4)
        var reader = ByteReader(stored.bytes)
        guard let size = try? 4 + reader.u32() else { return 0 }
        try stored.extend(to: size)
        guard stored.bytes.count >= size, let text = key.decrypt(Bytes(rebasing: stored.bytes[4..<size])) else {
            throw EventStoreError(.io, "\(name) did not read back as it was written")
        }
        stored.consume(size)
        piece = MemorySource(text, name: name)
        return piece.read(into: space)
    }
}
