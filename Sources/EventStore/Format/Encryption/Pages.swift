/// A long text as pages that are each encrypted by themselves, so that a part can be read without the rest.
///
/// Each page is followed by its tag, and its nonce has its number in it. The last page may be shorter.
struct Pages: Sendable {
    let cipher: any Cipher
    /// Page `n` has this one, numbered `n + 1`.
    let nonce: Nonce
    /// The bytes of text in a full page.
    let size: Int

    private var storedSize: Int { size + Nonce.tagSize }

    static func storedCount(of count: Int, size: Int) -> Int { count + (count + size - 1) / size * Nonce.tagSize }

    /// Undoes `storedCount`. Nil if no text takes that many bytes.
    static func count(storedIn stored: Int, size: Int) -> Int? {
        let count = stored - (stored + size + Nonce.tagSize - 1) / (size + Nonce.tagSize) * Nonce.tagSize
        return count >= 0 && storedCount(of: count, size: size) == stored ? count : nil
    }

    /// Appends a text that begins where this page does.
    func append(_ text: Bytes, from firstPage: Int = 0, to output: inout ByteBuffer) {
        for (index, start) in stride(from: 0, to: text.count, by: size).enumerated() {
            let page = text.part(from: start, count: min(size, text.count - start))
            cipher.append(page, nonce: nonce.numbered(firstPage + index + 1), to: &output)
        }
    }

    /// Where the pages lie that hold a part of a text of `count` bytes.
    func storedRange(holding part: Range<Int>, of count: Int) -> Range<Int> {
        let end = min((part.upperBound + size - 1) / size * size, count)
        return part.lowerBound / size * storedSize..<Self.storedCount(of: end, size: size)
    }

    /// Fills `output` with the text from `start` on. False if any of it is not as it was written.
    ///
    /// - Parameter stored: The bytes at `storedRange(holding:of:)`.
    func decrypt(_ stored: Bytes, from start: Int = 0, into output: UnsafeMutableRawBufferPointer) -> Bool {
        var filled = 0
        for (index, offset) in stride(from: 0, to: stored.count, by: storedSize).enumerated() {
            let page = stored.part(from: offset, count: min(storedSize, stored.count - offset))
            let nonce = nonce.numbered(start / size + index + 1)
            let count = page.count - Nonce.tagSize
            let skipped = index == 0 ? start % size : 0
            let wanted = min(count - skipped, output.count - filled)
            guard wanted > 0 else { return false }
            let target = output.part(from: filled, count: wanted)
            let isAuthentic =
                wanted == count
                ? cipher.decrypt(page, nonce: nonce, context: .none, into: target)
                : withUnsafeTemporaryAllocation(byteCount: count, alignment: 16) { room in
                    defer { target.copyMemory(from: Bytes(room).part(from: skipped, count: wanted)) }
                    return cipher.decrypt(page, nonce: nonce, context: .none, into: room.part(from: 0, count: count))
                }
            guard isAuthentic else { return false }
            filled += wanted
        }
        return filled == output.count
    }
}
