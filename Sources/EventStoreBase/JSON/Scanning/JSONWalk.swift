/// Steps over the keys and values directly inside a valid container.
///
/// It trusts the grammar but never the bounds: wrong bytes give wrong slices, not a read past the end.
@usableFromInline
struct JSONWalk {
    @usableFromInline let container: JSONSlice
    @usableFromInline var offset: Int

    @inlinable init(inside container: JSONSlice, if opener: UInt8) {
        self.container = container
        offset = container.bytes[0] == opener ? 1 : container.bytes.count
    }

    @inlinable @inline(__always)
    mutating func next() -> JSONSlice? {
        let bytes = container.bytes
        let closer = bytes.count &- 1
        if _slowPath(container.needsCompacting) {
            while offset < closer, bytes[offset] <= 0x20 || bytes[offset] == .comma || bytes[offset] == .colon {
                offset &+= 1
            }
        }
        let start = offset
        guard start < closer else { return nil }
        var end = start
        var hasEscapes = true
        if bytes[start] == .quote {
            (end, hasEscapes) = Self.endOfString(in: bytes, at: start)
        } else if bytes[start].opensContainer {
            end = Self.endOfContainer(in: bytes, at: start)
        } else {
            end = Self.endOfWord(in: bytes, at: start)
        }
        // In compact text exactly one separator follows.
        offset = end &+ 1
        return JSONSlice(
            bytes.part(from: start, to: end), needsCompacting: container.needsCompacting, mayHaveEscapes: hasEscapes)
    }

    @inlinable @inline(__always)
    static func endOfString(in bytes: Bytes, at start: Int) -> (end: Int, hasEscapes: Bool) {
        let stop = ByteSearch.quoteOrBackslash(in: bytes, from: start &+ 1)
        if _fastPath(stop < bytes.count && bytes[stop] == .quote) { return (stop &+ 1, false) }
        return (endOfString(in: bytes, fromEscapeAt: stop), true)
    }

    @usableFromInline @inline(never)
    static func endOfString(in bytes: Bytes, fromEscapeAt escape: Int) -> Int {
        var index = escape
        while index < bytes.count, bytes[index] == .backslash {
            index = ByteSearch.quoteOrBackslash(in: bytes, from: index &+ 2)
        }
        return min(index &+ 1, bytes.count)
    }

    /// The end of a number, `true`, `false` or `null`.
    @inlinable @inline(__always)
    static func endOfWord(in bytes: Bytes, at start: Int) -> Int {
        var index = start &+ 1
        while index < bytes.count, bytes[index] > 0x20, bytes[index] != .comma, !bytes[index].closesContainer {
            index &+= 1
        }
        return index
    }

    @usableFromInline
    static func endOfContainer(in bytes: Bytes, at start: Int) -> Int {
        var index = start &+ 1
        var depth = 1
        while depth > 0, index < bytes.count {
            let byte = bytes[index]
            if byte == .quote {
                index = endOfString(in: bytes, at: index).end
                continue
            }
            if byte.opensContainer { depth &+= 1 } else if byte.closesContainer { depth &-= 1 }
            index &+= 1
        }
        return index
    }
}
