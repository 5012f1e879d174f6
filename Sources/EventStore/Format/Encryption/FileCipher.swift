/// The one way in which anything but a segment is encrypted: caches, cursors, kept inputs and a shared log's messages.
///
/// It is a heading with a random salt, the text in pages, and a checksum of all that for whoever has no key. Each text has a
/// key of its own, which follows from its heading, so a page's number can be its nonce. The last page is never full, so a text
/// that has been cut short at a page's end is found out too.
package struct FileCipher: Sendable {
    static var headingSize: Int { FileKind.preambleSize + Salt.size + 4 }
    static var checksumSize: Int { 4 }
    /// For a file that is read whole, and for one that is read a few hundred bytes at a time.
    static var largePage: Int { 16 << 10 }
    static var smallPage: Int { 1 << 10 }

    let pages: Pages

    /// Starts a new text, and appends its heading.
    init(_ secret: Secret, suite: any CipherSuite, pageBytes: Int, to output: inout ByteBuffer) {
        let start = output.count
        FileKind.encrypted.writePreamble(to: &output)
        Salt(randomFrom: suite).write(to: &output)
        output.append(u32: pageBytes)
        self.init(secret, suite: suite, heading: output[start..<output.count], pageBytes: pageBytes)
    }

    /// Nil unless the bytes begin with a heading.
    init?(_ secret: Secret, suite: any CipherSuite, reading stored: Bytes) {
        guard let pageBytes = Self.pageBytes(in: stored) else { return nil }
        self.init(secret, suite: suite, heading: stored.part(from: 0, count: Self.headingSize), pageBytes: pageBytes)
    }

    private init(_ secret: Secret, suite: any CipherSuite, heading: Bytes, pageBytes: Int) {
        let key = suite.derive(from: secret, salt: heading, purpose: "file")
        pages = Pages(cipher: suite.cipher(for: key), nonce: .zero, size: pageBytes)
    }

    /// Nil unless the bytes begin with a heading.
    static func pageBytes(in stored: Bytes) -> Int? {
        guard stored.count >= headingSize, stored.starts(with: FileKind.encrypted.rawValue.utf8) else { return nil }
        var reader = ByteReader(stored.part(from: headingSize - 4))
        return (try? reader.u32()).flatMap { $0 == largePage || $0 == smallPage ? $0 : nil }
    }

    /// Appends the last page, which holds less than a full one and may be empty.
    func append(last text: Bytes, numbered page: Int, to output: inout ByteBuffer) {
        pages.cipher.append(text, nonce: pages.nonce.numbered(page + 1), to: &output)
    }

    /// The size of the text in this many stored bytes. Nil if no text takes that many.
    func count(storedIn total: Int) -> Int? {
        let (full, rest) = (total - Self.headingSize - Self.checksumSize).quotientAndRemainder(
            dividingBy: pages.size + Nonce.tagSize)
        return full >= 0 && rest >= Nonce.tagSize ? full * pages.size + rest - Nonce.tagSize : nil
    }

    /// Whether the stored bytes after the last full page are the last page of this text. They end with the checksum.
    func isEnd(_ stored: Bytes, numbered page: Int) -> Bool {
        let last = stored.part(from: 0, count: max(stored.count - Self.checksumSize, 0))
        guard last.count >= Nonce.tagSize else { return false }
        return withUnsafeTemporaryAllocation(byteCount: last.count, alignment: 16) { room in
            pages.cipher.decrypt(
                last, nonce: pages.nonce.numbered(page + 1), context: .none,
                into: room.part(from: 0, count: last.count - Nonce.tagSize))
        }
    }

    /// The checksum goes from the heading through each page, with the one so far as the seed. So a file can be written in pieces.
    static func checksum(ofPages stored: Bytes, size: Int, after seed: UInt32) -> UInt32 {
        stride(from: 0, to: stored.count, by: size + Nonce.tagSize).reduce(seed) { seed, start in
            XXHash.checksum(
                stored.part(from: start, count: min(size + Nonce.tagSize, stored.count - start)), seed: UInt64(seed))
        }
    }

    /// Whether a whole stored text has the checksum that it ends with. That takes no key.
    static func passesChecksum(_ stored: Bytes) -> Bool {
        guard let size = pageBytes(in: stored), stored.count >= headingSize + checksumSize else { return false }
        var trailer = ByteReader(stored.part(from: stored.count - checksumSize))
        let pages = stored.part(from: headingSize, count: stored.count - headingSize - checksumSize)
        return (try? trailer.read())
            == checksum(ofPages: pages, size: size, after: XXHash.checksum(stored.part(from: 0, count: headingSize)))
    }
}

/// The secret that some files or records are encrypted under.
package struct FileKey: Sendable {
    let secret: Secret
    let suite: any CipherSuite

    /// Appends a whole text, encrypted.
    package func encrypt(_ text: Bytes, to output: inout ByteBuffer) {
        let start = output.count
        let cipher = FileCipher(secret, suite: suite, pageBytes: FileCipher.largePage, to: &output)
        let body = output.count
        let full = text.count / cipher.pages.size
        cipher.pages.append(text.part(from: 0, count: full * cipher.pages.size), to: &output)
        cipher.append(last: text.part(from: full * cipher.pages.size), numbered: full, to: &output)
        let seed = XXHash.checksum(output[start..<body])
        output.append(
            littleEndian: FileCipher.checksum(
                ofPages: output[body..<output.count], size: cipher.pages.size, after: seed))
    }

    /// Nil unless `encrypt` made these very bytes under this secret.
    package func decrypt(_ stored: Bytes) -> [UInt8]? {
        guard let cipher = FileCipher(secret, suite: suite, reading: stored),
            let count = cipher.count(storedIn: stored.count)
        else {
            return nil
        }
        let body = stored.part(from: FileCipher.headingSize)
        let size = cipher.pages.size
        var text = [UInt8](repeating: 0, count: count)
        let isAuthentic = text.withUnsafeMutableBytes { room in
            cipher.pages.decrypt(body.part(from: 0, count: Pages.storedCount(of: count, size: size)), into: room)
        }
        // An empty last page has no text that would have been checked.
        let isWhole =
            !count.isMultiple(of: size)
            || cipher.isEnd(body.part(from: Pages.storedCount(of: count, size: size)), numbered: count / size)
        return isAuthentic && isWhole ? text : nil
    }
}
