/// The ids that the log derives instead of storing. Each leads back to its event, so none needs an index entry.
package enum EventID {
    private static var separator: UInt8 { UInt8(ascii: "#") }
    private static var lowBits: UInt64 { .max >> 2 }

    /// Appends a version 8 UUID: 60 bits of the commit's fingerprint, then the position masked by their hash.
    static func writeGenerated(position: Int, commit: Commit, to output: inout ByteBuffer) {
        let high = commit.fingerprint(at: position) & ~0xF000 | 0x8000
        let low = (UInt64(position) ^ XXHash.hash(high, seed: 0)) & lowBits | 1 << 63
        CanonicalUUID(high: high, low: low, letters: .lower).write(textTo: &output)
    }

    static func generated(position: Int, commit: Commit) -> String {
        var buffer = ByteBuffer(capacity: 36)
        writeGenerated(position: position, commit: commit, to: &buffer)
        return buffer.bytes.text
    }

    /// Whether `id` looks generated or derived. The index knows of no such id.
    static func mayBeUnstored(_ id: Bytes) -> Bool { looksGenerated(id) || origin(ofDerived: id) != nil }

    private static func looksGenerated(_ id: Bytes) -> Bool { id.count == 36 && id[14] == UInt8(ascii: "8") }

    /// The one position whose generated id could be `id`.
    static func position(ofGenerated id: Bytes) -> Int? {
        guard looksGenerated(id) else { return nil }
        let digits = id.filter { $0 != UInt8(ascii: "-") }
        guard let high = UInt64(String(decoding: digits.prefix(16), as: UTF8.self), radix: 16),
            let low = UInt64(String(decoding: digits.dropFirst(16), as: UTF8.self), radix: 16)
        else { return nil }
        return Int((low ^ XXHash.hash(high, seed: 0)) & lowBits)
    }

    /// The id of the event with this ordinal in the cascade of `request`.
    package static func derived(from request: String, ordinal: Int) -> String {
        guard ordinal > 0 else { return request }
        var id = ByteBuffer(capacity: request.utf8.count + 8)
        id.append(utf8: request)
        write(suffixOf: ordinal, to: &id)
        return id.bytes.text
    }

    /// Appends what turns an input's id into that of the event with this ordinal in its cascade.
    static func write(suffixOf ordinal: Int, to output: inout ByteBuffer) {
        output.append(separator)
        output.append(decimal: ordinal)
    }

    /// The request and the ordinal that `id` would be derived from.
    package static func origin(ofDerived id: Bytes) -> (request: Bytes, ordinal: Int)? {
        guard id.offset(of: separator) != nil, let mark = id.lastIndex(of: separator),
            case let digits = id.part(from: mark + 1).text, let ordinal = UInt16(digits), ordinal > 0,
            digits == String(ordinal)
        else { return nil }
        return (id.part(from: 0, count: mark), Int(ordinal))
    }
}
