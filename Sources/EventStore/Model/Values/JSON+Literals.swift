extension JSON: ExpressibleByStringInterpolation, ExpressibleByIntegerLiteral, ExpressibleByFloatLiteral,
    ExpressibleByBooleanLiteral, ExpressibleByArrayLiteral, ExpressibleByDictionaryLiteral
{
    /// Creates a JSON string. To read JSON text, use ``init(parsing:)``.
    public init(stringLiteral value: String) { self.init { JSONString.write(value, to: &$0) } }

    /// Creates a whole number.
    public init(integerLiteral value: Int) { self.init { $0.append(decimal: value) } }

    /// Creates a number, or `null` for an infinity, which JSON lacks.
    public init(floatLiteral value: Double) { self = (try? JSON(encoding: value)) ?? .null }

    /// Creates `true` or `false`.
    public init(booleanLiteral value: Bool) { self.init { $0.append(literal: value ? "true" : "false") } }

    /// Creates an array.
    public init(arrayLiteral elements: JSON...) { self.init(elements: elements) }

    /// Creates an object, with its keys sorted.
    public init(dictionaryLiteral members: (String, JSON)...) {
        self = members.isEmpty ? JSON(validated: [UInt8(ascii: "{"), UInt8(ascii: "}")]) : JSON(members: members)
    }

    package init(elements: [JSON]) {
        self.init(validated: [UInt8(ascii: "[")] + elements.map(\.bytes).joined(separator: ",".utf8) + "]".utf8)
    }

    package init(members: [(key: String, value: JSON)]) {
        let sorted = members.sorted { $0.key.utf8.lexicographicallyPrecedes($1.key.utf8) }
        self.init { output in
            output.append(literal: "{")
            for (index, member) in sorted.enumerated() {
                if index > 0 { output.append(literal: ",") }
                JSONString.write(member.key, to: &output)
                output.append(literal: ":")
                member.value.bytes.withUnsafeBytes { output.append($0) }
            }
            output.append(literal: "}")
        }
    }
}
