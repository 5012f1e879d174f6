/// An object's member, with the canonical form of its key to sort by.
struct SortedMember {
    let order: [UInt8]
    let key: JSONSlice
    let value: JSONSlice
}

extension JSONSlice {
    /// Whether the two values mean the same. See ``JSONDifference``.
    package func isEquivalent(to other: JSONSlice) -> Bool { JSONDifference.first(between: self, and: other) == nil }

    /// Appends the one spelling that all equivalent values share.
    package func writeCanonical(to output: inout ByteBuffer) {
        switch kind {
        case .null, .bool: output.append(bytes)
        case .number:
            guard let number = JSONNumber(bytes) else { return output.append(bytes) }
            output.append(utf8: number.text)
        case .string:
            guard mayHaveEscapes, JSONString.hasEscapes(contents) else { return output.append(bytes) }
            var text = ByteBuffer(capacity: bytes.count)
            // Different halves of surrogate pairs must not become equal by turning into U+FFFD.
            guard JSONString.unescape(contents, to: &text) else { return output.append(bytes) }
            JSONString.write(text.bytes, to: &output)
        case .array:
            output.append(.openBracket)
            for (index, element) in elements.enumerated() {
                if index > 0 { output.append(.comma) }
                element.writeCanonical(to: &output)
            }
            output.append(.closeBracket)
        case .object:
            output.append(.openBrace)
            for (index, member) in sortedMembers.enumerated() {
                if index > 0 { output.append(.comma) }
                member.key.writeCanonical(to: &output)
                output.append(.colon)
                member.value.writeCanonical(to: &output)
            }
            output.append(.closeBrace)
        }
    }

    package var canonicalBytes: [UInt8] {
        var output = ByteBuffer(capacity: bytes.count)
        writeCanonical(to: &output)
        return output.copyBytes()
    }

    /// Of members with the same key, only the last.
    var sortedMembers: [SortedMember] {
        let sorted = members.map { SortedMember(order: $0.key.canonicalBytes.dropLast(), key: $0.key, value: $0.value) }
            .sorted { $0.order.lexicographicallyPrecedes($1.order) }
        return sorted.indices.filter { $0 + 1 == sorted.count || sorted[$0].order != sorted[$0 + 1].order }
            .map { sorted[$0] }
    }
}
