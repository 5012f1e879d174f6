import EventStoreBase

/// Puts the braces and commas around the members of a compact JSON object.
struct ObjectWriter {
    private(set) var isEmpty = true

    init(to output: inout ByteBuffer) { output.append(literal: "{") }

    /// Starts a member. The caller appends its value.
    mutating func key(_ key: String, to output: inout ByteBuffer) {
        separate(&output)
        JSONString.write(key, to: &output)
        output.append(literal: ":")
    }

    /// Starts a member whose key is JSON already.
    @inline(__always)
    mutating func key(quoted key: Bytes, to output: inout ByteBuffer) {
        separate(&output)
        output.append(key)
        output.append(literal: ":")
    }

    @inline(__always)
    mutating func add(_ member: Row.Member, to output: inout ByteBuffer) {
        key(quoted: member.key.bytes, to: &output)
        member.value.writeCompact(to: &output)
    }

    func end(to output: inout ByteBuffer) { output.append(literal: "}") }

    @inline(__always)
    private mutating func separate(_ output: inout ByteBuffer) {
        if !isEmpty { output.append(literal: ",") }
        isEmpty = false
    }
}
