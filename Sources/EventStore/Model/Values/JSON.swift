/// Any JSON value, kept as its text so that no digit of a number is lost.
///
///     var order: JSON = ["item": "tea", "cents": 450]
///     order["paid"] = true
///     let cents = order["cents"]?.int
///
/// Two values are equal when they mean the same: key order, escapes and the spelling of numbers do not count.
/// Where an object repeats a key, the last value counts. Reading a member scans the text, so to read many, use ``decode(_:)`` or ``object``.
public struct JSON: Sendable {
    /// Valid JSON with no white space between its tokens.
    package let bytes: [UInt8]

    package init(validated bytes: [UInt8]) { self.bytes = bytes }
    package init(validated bytes: Bytes) { self.bytes = Array(bytes) }

    package init(_ slice: JSONSlice) {
        self = slice.needsCompacting ? JSON { slice.writeCompact(to: &$0) } : JSON(validated: slice.bytes)
    }

    /// Takes the valid, compact JSON that `write` appends.
    package init(expecting byteCount: Int = 256, writing write: (inout ByteBuffer) throws -> Void) rethrows {
        var output = ByteBuffer(capacity: byteCount)
        try write(&output)
        bytes = output.copyBytes()
    }

    /// Reads JSON text strictly, to a depth of 512.
    ///
    /// - Throws: `DecodingError.dataCorrupted`, with the cause and its place.
    public init(parsing text: String) throws {
        do {
            self = try text.withBytes { JSON(try JSONScanner.validate($0)) }
        } catch {
            throw DecodingError.dataCorrupted(
                .init(codingPath: [], debugDescription: String(describing: error), underlyingError: error))
        }
    }

    /// Encodes a value as events are stored: keys and sets sorted, dates in RFC 3339 and `Data` in Base64.
    public init(encoding value: some Encodable) throws {
        try self.init { try ByteEncoder.encode(value, to: &$0) }
    }

    /// Decodes a value, with the conventions of ``init(encoding:)``.
    public func decode<Value: Decodable>(_ type: Value.Type) throws -> Value {
        try bytes.withUnsafeBytes { try ByteDecoder.decode(type, fromValidated: $0) }
    }

    /// JSON's `null`.
    public static let null = JSON(validated: Array("null".utf8))

    /// The text, if this is a string.
    public var string: String? { withSlice { $0.string } }

    /// The value, if this is a whole number that fits.
    public var int: Int? { withSlice { $0.int } }

    /// The nearest value, if this is a number within range.
    public var double: Double? { withSlice { $0.double } }

    /// The value, if this is `true` or `false`.
    public var bool: Bool? { withSlice { $0.bool } }

    /// The elements, if this is an array.
    public var array: [JSON]? { withSlice { $0.kind == .array ? $0.elements.map { JSON($0) } : nil } }

    /// The members, if this is an object.
    public var object: [String: JSON]? {
        withSlice { $0.kind == .object ? Dictionary(members) { _, last in last } : nil }
    }

    /// An object's member. Setting nil removes it, and setting one on any other kind of value makes a new object.
    public subscript(key: String) -> JSON? {
        get { withSlice { slice in key.withBytes { slice.lastMember($0) }.map { JSON($0) } } }
        set {
            let others = members.filter { !$0.key.utf8.elementsEqual(key.utf8) }
            self = JSON(members: newValue.map { others + [(key, $0)] } ?? others)
        }
    }

    /// An array's element, or nil if there is none at that index.
    public subscript(index: Int) -> JSON? {
        withSlice { $0.elements.enumerated().first { $0.offset == index }.map { JSON($0.element) } }
    }

    package func withSlice<Result>(_ body: (JSONSlice) throws -> Result) rethrows -> Result {
        try bytes.withUnsafeBytes { try body(JSONSlice(validated: $0)) }
    }

    private var members: [(key: String, value: JSON)] {
        withSlice { $0.members.map { ($0.key.string ?? "", JSON($0.value)) } }
    }
}

extension JSON: Hashable, CustomStringConvertible {
    /// Whether the two values mean the same.
    public static func == (left: JSON, right: JSON) -> Bool {
        left.withSlice { left in right.withSlice(left.isEquivalent) }
    }

    /// Hashes the meaning, not the spelling.
    public func hash(into hasher: inout Hasher) { hasher.combine(withSlice { $0.canonicalBytes }) }

    /// The JSON text, on one line.
    public var description: String { String(decoding: bytes, as: UTF8.self) }

    /// Whether two valid, compact texts mean the same.
    package static func equal(_ left: Bytes, _ right: Bytes) -> Bool {
        JSONSlice(validated: left).isEquivalent(to: JSONSlice(validated: right))
    }
}
