/// One valid JSON value, borrowed from the bytes around it.
///
/// Nothing here checks the grammar again, which is what makes walking fast. Where an object repeats a key, `member`
/// finds the first. That is for our own documents, and `lastMember` for the data of events.
@usableFromInline
package struct JSONSlice {
    @usableFromInline
    package enum Kind: Sendable { case null, bool, number, string, array, object }

    /// The value's text, with the quotes if it is a string.
    @usableFromInline package let bytes: Bytes
    /// Whether there may be white space between the tokens.
    @usableFromInline package let needsCompacting: Bool
    /// When false, the `contents` of a string are its text.
    @usableFromInline package let mayHaveEscapes: Bool

    /// Wraps one value that passed the scanner earlier and is compact, as all stored JSON is.
    @inlinable package init(validated bytes: Bytes) {
        precondition(!bytes.isEmpty, "no bytes are not a JSON value")
        self.init(bytes, needsCompacting: false, mayHaveEscapes: true)
    }

    @inlinable init(_ bytes: Bytes, needsCompacting: Bool, mayHaveEscapes: Bool) {
        self.bytes = bytes
        self.needsCompacting = needsCompacting
        self.mayHaveEscapes = mayHaveEscapes
    }

    @inlinable @inline(__always) package var kind: Kind {
        switch bytes[0] {
        case .quote: .string
        case .openBrace: .object
        case .openBracket: .array
        case UInt8(ascii: "n"): .null
        case UInt8(ascii: "t"), UInt8(ascii: "f"): .bool
        default: .number
        }
    }

    /// What lies between a string's quotes, still escaped.
    @inlinable @inline(__always) package var contents: Bytes { bytes.part(from: 1, to: max(1, bytes.count &- 1)) }

    /// The text of a string, or nil for another kind of value.
    package var string: String? {
        kind == .string ? withText { String(decoding: $0, as: UTF8.self) } : nil
    }

    package var bool: Bool? { kind == .bool ? bytes[0] == UInt8(ascii: "t") : nil }

    /// The value of a number that is whole and fits, however it is spelled.
    package var int: Int? { kind == .number ? JSONNumber.integer(Int.self, from: bytes) : nil }

    package var double: Double? { kind == .number ? JSONNumber.double(from: bytes) : nil }

    /// Lends a string's unescaped UTF-8 to `body`. It allocates only if there are escapes.
    @inlinable @inline(__always)
    package func withText<Result>(_ body: (Bytes) throws -> Result) rethrows -> Result {
        guard mayHaveEscapes, JSONString.hasEscapes(contents) else { return try body(contents) }
        return try JSONString.unescaped(contents).withUnsafeBytes(body)
    }

    /// Whether a string's text is `text`.
    @inlinable @inline(__always)
    package func hasText(_ text: Bytes) -> Bool {
        _slowPath(mayHaveEscapes) ? hasEscapedText(text) : contents.hasSameBytes(as: text)
    }

    @usableFromInline @inline(never)
    func hasEscapedText(_ text: Bytes) -> Bool { withText { $0.hasSameBytes(as: text) } }

    @inlinable @inline(__always)
    package func hasText(_ text: StaticString) -> Bool {
        hasText(Bytes(start: text.utf8Start, count: text.utf8CodeUnitCount))
    }

    /// An object's members in written order. Other values have none.
    @inlinable package var members: Members { Members(walk: JSONWalk(inside: self, if: .openBrace)) }

    /// An array's elements. Other values have none.
    @inlinable package var elements: Elements { Elements(walk: JSONWalk(inside: self, if: .openBracket)) }

    /// The value of an object's member, by its unescaped key.
    package func member(_ key: Bytes) -> JSONSlice? {
        guard bytes[0] == .openBrace, !needsCompacting, let start = KeySearch.startOfValue(of: key, in: bytes) else {
            return walk(toMember: key)
        }
        var walk = JSONWalk(inside: self, if: .openBrace)
        walk.offset = start
        return walk.next()
    }

    @inline(never) private func walk(toMember key: Bytes) -> JSONSlice? {
        // Keys and values take turns at one call of `next`, which the compiler then inlines. It gives up on two.
        var walk = JSONWalk(inside: self, if: .openBrace)
        var isKey = true
        var keyMatched = false
        while let item = walk.next() {
            if keyMatched { return item }
            keyMatched = isKey && item.hasText(key)
            isKey.toggle()
        }
        return nil
    }

    /// The same as `member`, except that of a repeated key it gives the last value, as jq and JavaScript do.
    package func lastMember(_ key: Bytes) -> JSONSlice? {
        guard let first = member(key), let base = bytes.baseAddress, let found = first.bytes.baseAddress else {
            return nil
        }
        let mayRepeat = KeySearch.mayOccur(key, in: bytes, from: found - base + first.bytes.count)
        return mayRepeat ? walk(toLastMember: key) : first
    }

    @inline(never) private func walk(toLastMember key: Bytes) -> JSONSlice? {
        members.reduce(nil) { $1.key.hasText(key) ? $1.value : $0 }
    }

    package func member(_ key: String) -> JSONSlice? { key.withBytes { member($0) } }

    /// Appends the value without white space between its tokens.
    package func writeCompact(to output: inout ByteBuffer) {
        guard needsCompacting else { return output.append(bytes) }
        var runStart = 0
        var index = 0
        while index < bytes.count {
            if bytes[index] == .quote {
                index = JSONWalk.endOfString(in: bytes, at: index).end
                continue
            }
            if bytes[index].isJSONSpace {
                output.append(bytes.part(from: runStart, to: index))
                runStart = index + 1
            }
            index += 1
        }
        output.append(bytes.part(from: runStart, to: bytes.count))
    }

    @usableFromInline
    package struct Members: Sequence, IteratorProtocol {
        @usableFromInline var walk: JSONWalk

        @inlinable init(walk: JSONWalk) { self.walk = walk }

        @inlinable @inline(__always)
        package mutating func next() -> (key: JSONSlice, value: JSONSlice)? {
            guard let key = walk.next(), let value = walk.next() else { return nil }
            return (key, value)
        }
    }

    @usableFromInline
    package struct Elements: Sequence, IteratorProtocol {
        @usableFromInline var walk: JSONWalk

        @inlinable init(walk: JSONWalk) { self.walk = walk }

        @inlinable package mutating func next() -> JSONSlice? { walk.next() }
    }
}
