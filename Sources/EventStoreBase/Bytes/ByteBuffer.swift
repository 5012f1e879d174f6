/// Borrowed bytes. They are valid only while their owner is alive and unchanged.
@usableFromInline package typealias Bytes = UnsafeRawBufferPointer

/// A growable run of bytes with one owner, so that appending pays for no copy-on-write check.
///
/// Sendable because it cannot be copied: whoever holds it holds the only path to its memory.
@usableFromInline
package struct ByteBuffer: ~Copyable, @unchecked Sendable {
    @usableFromInline var storage: UnsafeMutableRawPointer
    @usableFromInline var capacity: Int
    @usableFromInline var length = 0

    @usableFromInline package init(capacity: Int = 256) {
        self.capacity = max(capacity, 16)
        storage = .allocate(byteCount: self.capacity, alignment: 16)
    }

    deinit { storage.deallocate() }

    @inlinable package var count: Int { length }
    @inlinable package var isEmpty: Bool { length == 0 }

    /// The contents, valid until the next change.
    @inlinable package var bytes: Bytes { Bytes(start: storage, count: length) }

    @inlinable package subscript(range: Range<Int>) -> Bytes {
        precondition(range.lowerBound >= 0 && range.upperBound <= length)
        return Bytes(start: storage + range.lowerBound, count: range.count)
    }

    @inlinable @inline(__always) package mutating func append(_ byte: UInt8) {
        reserve(1)
        storage.storeBytes(of: byte, toByteOffset: length, as: UInt8.self)
        length &+= 1
    }

    /// Appends bytes that lie outside this buffer.
    @inlinable @inline(__always) package mutating func append(_ bytes: Bytes) {
        guard let source = bytes.baseAddress else { return }
        reserve(bytes.count)
        let target = storage + length
        let count = bytes.count
        func copyEnds<Word: BitwiseCopyable>(_: Word.Type) {
            let last = count &- MemoryLayout<Word>.size
            target.storeBytes(of: source.loadUnaligned(as: Word.self), as: Word.self)
            target.storeBytes(
                of: source.loadUnaligned(fromByteOffset: last, as: Word.self), toByteOffset: last, as: Word.self)
        }
        // Most pieces are short names, which two overlapping words copy in less time than a call takes.
        switch count {
        case 4..<8: copyEnds(UInt32.self)
        case 8...16: copyEnds(UInt64.self)
        default: target.copyMemory(from: source, byteCount: count)
        }
        length &+= count
    }

    @inlinable @inline(__always) package mutating func append(literal: StaticString) {
        append(Bytes(start: literal.utf8Start, count: literal.utf8CodeUnitCount))
    }

    @inlinable package mutating func append(utf8 text: String) {
        text.withBytes { append($0) }
    }

    @inlinable package mutating func append<Integer: FixedWidthInteger & BitwiseCopyable>(littleEndian value: Integer) {
        reserve(MemoryLayout<Integer>.size)
        storage.storeBytes(of: value.littleEndian, toByteOffset: length, as: Integer.self)
        length &+= MemoryLayout<Integer>.size
    }

    /// Lets `fill` write up to `limit` bytes at the end. It returns how many it wrote.
    @inlinable package mutating func append<Failure>(
        atMost limit: Int, _ fill: (UnsafeMutableRawBufferPointer) throws(Failure) -> Int
    ) throws(Failure) {
        reserve(limit)
        let written = try fill(UnsafeMutableRawBufferPointer(start: storage + length, count: limit))
        precondition(written >= 0 && written <= limit)
        length &+= written
    }

    /// Replaces bytes that were appended earlier.
    @inlinable package mutating func overwrite(at offset: Int, with bytes: Bytes) {
        precondition(offset >= 0 && offset + bytes.count <= length)
        UnsafeMutableRawBufferPointer(start: storage + offset, count: bytes.count).copyMemory(from: bytes)
    }

    /// Keeps the first `count` bytes, and the memory.
    @inlinable package mutating func truncate(to count: Int = 0) {
        precondition(count >= 0 && count <= length)
        length = count
    }

    /// Moves what follows the first `count` bytes to the front.
    package mutating func removeFirst(_ count: Int) {
        precondition(count >= 0 && count <= length)
        length -= count
        storage.copyMemory(from: storage + count, byteCount: length)
    }

    /// Makes room for `extra` more bytes.
    @inlinable @inline(__always) package mutating func reserve(_ extra: Int) {
        if _slowPath(capacity &- length < extra) { grow(toHold: length + extra) }
    }

    /// Out of line, or every `append` would be too large to inline.
    @usableFromInline @inline(never) mutating func grow(toHold needed: Int) {
        capacity = max(needed, capacity * 2)
        let larger = UnsafeMutableRawPointer.allocate(byteCount: capacity, alignment: 16)
        larger.copyMemory(from: storage, byteCount: length)
        storage.deallocate()
        storage = larger
    }
}

extension String {
    /// Lends the string's UTF-8 to `body`.
    @inlinable package func withBytes<Result>(_ body: (Bytes) throws -> Result) rethrows -> Result {
        var text = self
        return try text.withUTF8 { try body(Bytes($0)) }
    }
}
