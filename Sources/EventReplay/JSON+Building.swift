import EventStore

extension JSON {
    package static func string(_ text: String) -> JSON { JSON(stringLiteral: text) }

    package static func number(_ value: Int?) -> JSON { value.map { JSON(integerLiteral: $0) } ?? .null }

    /// An object whose members stay in the given order, where a literal would sort them.
    package static func object(_ members: [(key: String, value: JSON)]) -> JSON {
        JSON { output in
            output.append(literal: "{")
            for (index, member) in members.enumerated() {
                if index > 0 { output.append(literal: ",") }
                JSONString.write(member.key, to: &output)
                output.append(literal: ":")
                output.append(member.value)
            }
            output.append(literal: "}")
        }
    }
}

extension ByteBuffer {
    mutating func append(_ json: JSON) { json.bytes.withUnsafeBytes { append($0) } }
}
