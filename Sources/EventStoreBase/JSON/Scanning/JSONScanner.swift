/// Validates untrusted JSON (RFC 8259) in one pass, without allocating.
///
///     var scanner = JSONScanner(line)
///     var more = try scanner.beginObject()
///     while more {
///         let key = try scanner.scanKey()
///         let value = try scanner.scanValue()
///         more = try scanner.nextMember()
///     }
///     try scanner.expectEnd()
///
/// The scanner and its slices borrow the bytes. After an error, `offset` means nothing.
@usableFromInline
package struct JSONScanner {
    /// How many arrays and objects may be open at once.
    @inlinable package static var nestingLimit: Int { 512 }

    @usableFromInline let bytes: Bytes
    /// The next byte to read.
    @usableFromInline package var offset: Int
    @usableFromInline var sawSpace = false

    @inlinable package init(_ bytes: Bytes, offset: Int = 0) {
        precondition(offset >= 0 && offset <= bytes.count)
        self.bytes = bytes
        self.offset = offset
    }

    /// Checks that `bytes` hold exactly one value, and returns it without the space around it.
    package static func validate(_ bytes: Bytes, depthLimit: Int = nestingLimit) throws(JSONError) -> JSONSlice {
        var scanner = JSONScanner(bytes)
        let value = try scanner.scanValue(depthLimit: depthLimit)
        try scanner.expectEnd()
        return value
    }

    /// Skips white space and returns the next byte without taking it, or nil at the end.
    @inlinable @inline(__always)
    package mutating func peek() -> UInt8? {
        while offset < bytes.count {
            let byte = bytes[offset]
            if _fastPath(!byte.isJSONSpace) { return byte }
            sawSpace = true
            offset &+= 1
        }
        return nil
    }

    /// Takes `byte` if it comes next, after any white space.
    @inlinable @inline(__always)
    package mutating func take(_ byte: UInt8) -> Bool {
        guard peek() == byte else { return false }
        offset &+= 1
        return true
    }

    @inlinable package mutating func expectEnd() throws(JSONError) {
        if peek() != nil { throw failure(.trailingContent) }
    }

    /// Takes `{` and says whether a member follows. If none does, it takes the `}` too.
    @inlinable @inline(__always)
    package mutating func beginObject() throws(JSONError) -> Bool {
        guard take(.openBrace) else { throw failure(.expectedObject) }
        return !take(.closeBrace)
    }

    /// Takes a key and its colon.
    @inlinable @inline(__always)
    package mutating func scanKey() throws(JSONError) -> JSONSlice {
        guard peek() == .quote else { throw failure(.expectedKey) }
        let key = try scanString()
        guard take(.colon) else { throw failure(.expectedColon) }
        return key
    }

    /// After a member's value: takes `,` and returns true, or takes `}` and returns false.
    @inlinable @inline(__always)
    package mutating func nextMember() throws(JSONError) -> Bool {
        if take(.comma) { return true }
        guard take(.closeBrace) else { throw failure(.expectedCommaOrBrace) }
        return false
    }

    /// After an element: takes `,` and returns true, or takes `]` and returns false.
    @inlinable @inline(__always)
    package mutating func nextElement() throws(JSONError) -> Bool {
        if take(.comma) { return true }
        guard take(.closeBracket) else { throw failure(.expectedCommaOrBracket) }
        return false
    }

    /// Takes one value of any kind. A number that touches the end of the bytes counts as complete.
    @inlinable @inline(__always)
    package mutating func scanValue(depthLimit: Int = nestingLimit) throws(JSONError) -> JSONSlice {
        if peek() == .quote { return try scanString() }
        return try scanOtherValue(depthLimit: depthLimit)
    }

    @inlinable @inline(__always)
    mutating func scanString() throws(JSONError) -> JSONSlice {
        let start = offset
        var sawEscape = false
        offset = ByteSearch.endOfPlainASCII(in: bytes, from: start &+ 1)
        if _fastPath(offset < bytes.count && bytes[offset] == .quote) {
            offset &+= 1
        } else {
            (offset, sawEscape) = try Self.finishString(in: bytes, from: offset)
        }
        return JSONSlice(bytes.part(from: start, to: offset), needsCompacting: false, mayHaveEscapes: sawEscape)
    }

    @usableFromInline
    mutating func scanOtherValue(depthLimit: Int) throws(JSONError) -> JSONSlice {
        // A local copy stays in registers; `self` would be stored to memory at every step.
        var scanner = JSONScanner(bytes, offset: offset)
        try scanner.skipValue(depthLimit: depthLimit)
        defer { offset = scanner.offset }
        return JSONSlice(
            bytes.part(from: offset, to: scanner.offset), needsCompacting: scanner.sawSpace, mayHaveEscapes: true)
    }

    /// The open containers are a stack of bits, 1 for an object, so recursion is needed only every 64 levels.
    @inline(__always)
    private mutating func skipValue(depthLimit: Int) throws(JSONError) {
        var open: UInt64 = 0
        var depth = 0
        var wantsKey = false
        repeat {
            guard let byte = peek() else { throw failure(.endedEarly) }
            if byte == .quote {
                // Keys and values share this call, which the compiler then inlines. It gives up on two.
                _ = try scanString()
                if wantsKey {
                    guard take(.colon) else { throw failure(.expectedColon) }
                    wantsKey = false
                    continue
                }
            } else if wantsKey {
                throw failure(.expectedKey)
            } else if !byte.opensContainer {
                try skipWord(startingWith: byte)
            } else if depth >= depthLimit {
                throw failure(.tooDeep)
            } else if depth == UInt64.bitWidth {
                var inner = JSONScanner(bytes, offset: offset)
                if try inner.scanOtherValue(depthLimit: depthLimit - depth).needsCompacting { sawSpace = true }
                offset = inner.offset
            } else {
                offset &+= 1
                if !take(byte == .openBrace ? .closeBrace : .closeBracket) {
                    wantsKey = byte == .openBrace
                    open = open &<< 1 | (wantsKey ? 1 : 0)
                    depth &+= 1
                    continue
                }
            }
            while depth > 0, try !(open & 1 == 1 ? nextMember() : nextElement()) {
                open &>>= 1
                depth &-= 1
            }
            wantsKey = open & 1 == 1
        } while depth > 0
    }

    /// The error for the current byte. Whatever was expected, running out of bytes is its own cause.
    @inlinable @inline(__always)
    func failure(_ cause: JSONError.Cause) -> JSONError { Self.failure(cause, in: bytes, at: offset) }

    @usableFromInline @inline(never)
    static func failure(_ cause: JSONError.Cause, in bytes: Bytes, at offset: Int) -> JSONError {
        offset < bytes.count ? JSONError(cause, at: offset) : JSONError(.endedEarly, at: bytes.count)
    }
}
