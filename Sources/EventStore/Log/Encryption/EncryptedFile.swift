/// A file that is stored as ``FileCipher`` says, and that reads as its text.
///
/// One that is not as it was written reads as if it ended there, which its owner takes for damage as in a plain store.
final class EncryptedFile: File {
    /// A longer read is made in several parts.
    private static var mostPagesAtOnce: Int { 64 }

    private let stored: any File
    /// Nil if the file has no heading.
    private let cipher: FileCipher?
    private let count: Int

    init(_ stored: any File, key: FileKey) throws {
        let total = try stored.status().size
        let cipher = try stored.withBytes(FileCipher.headingSize, at: 0) {
            FileCipher(key.secret, suite: key.suite, reading: $0)
        }
        self.stored = stored
        self.cipher = cipher
        guard let cipher, let count = cipher.count(storedIn: total) else {
            count = 0
            return
        }
        // An empty last page has no text that a read would check.
        let end = FileCipher.headingSize + Pages.storedCount(of: count, size: cipher.pages.size)
        let isWhole =
            try !count.isMultiple(of: cipher.pages.size)
            || stored.withBytes(total - end, at: end) { cipher.isEnd($0, numbered: count / cipher.pages.size) }
        self.count = isWhole ? count : 0
    }

    func readSome(into buffer: UnsafeMutableRawBufferPointer, at offset: Int) throws -> Int {
        guard let pages = cipher?.pages, offset >= 0, offset < count, !buffer.isEmpty else { return 0 }
        let part = offset..<min(offset + buffer.count, count, (offset / pages.size + Self.mostPagesAtOnce) * pages.size)
        return try stored.decrypt(part, of: count, in: pages, at: FileCipher.headingSize, into: buffer) ? part.count : 0
    }

    func status() throws -> FileStatus {
        var status = try stored.status()
        status.size = count
        return status
    }

    func writeSome(_ bytes: Bytes, at offset: Int) -> Int { preconditionFailure("it is written once, as a draft") }
    func truncate(to size: Int) { preconditionFailure("it is written once, as a draft") }
    func sync() throws { try stored.sync() }
    func tryLock() throws -> Bool { try stored.tryLock() }
    func unlock() { stored.unlock() }
}

/// Encrypts what is appended to a draft.
struct FileEncrypter: ~Copyable {
    let key: FileKey
    private let cipher: FileCipher
    /// Less than a page of text that waits for more, and stored bytes that wait to be written.
    private var text = ByteBuffer()
    private var stored: ByteBuffer
    private var pageCount = 0
    private var written = 0
    private var checksum: UInt32

    init(_ key: FileKey, pageBytes: Int) {
        var heading = ByteBuffer()
        self.key = key
        cipher = FileCipher(key.secret, suite: key.suite, pageBytes: pageBytes, to: &heading)
        checksum = XXHash.checksum(heading.bytes)
        stored = heading
    }

    mutating func append(_ bytes: Bytes, to file: any File) throws {
        text.append(bytes)
        let full = text.count / cipher.pages.size
        guard full > 0 else { return }
        let start = stored.count
        cipher.pages.append(text[0..<full * cipher.pages.size], from: pageCount, to: &stored)
        text.removeFirst(full * cipher.pages.size)
        pageCount += full
        sum(from: start)
        try flush(to: file)
    }

    consuming func finish(in file: any File) throws {
        let start = stored.count
        cipher.append(last: text.bytes, numbered: pageCount, to: &stored)
        sum(from: start)
        stored.append(littleEndian: checksum)
        try flush(to: file)
    }

    private mutating func sum(from start: Int) {
        checksum = FileCipher.checksum(ofPages: stored[start..<stored.count], size: cipher.pages.size, after: checksum)
    }

    private mutating func flush(to file: any File) throws {
        try file.write(stored.bytes, at: written)
        written += stored.count
        stored.truncate()
    }
}

extension File {
    /// Reads a part of a text of `count` bytes, whose pages begin at `origin`. False if it is not as it was written.
    func decrypt(
        _ part: Range<Int>, of count: Int, in pages: Pages, at origin: Int, into output: UnsafeMutableRawBufferPointer
    ) throws -> Bool {
        let range = pages.storedRange(holding: part, of: count)
        return try withBytes(range.count, at: origin + range.lowerBound) { stored in
            pages.decrypt(stored, from: part.lowerBound, into: output.part(from: 0, count: part.count))
        }
    }
}
