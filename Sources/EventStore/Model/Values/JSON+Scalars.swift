extension JSON {
    /// Creates a JSON string. To read JSON text, use ``init(parsing:)``.
    public init(_ value: String) { self.init(stringLiteral: value) }

    /// Creates a whole number.
    public init(_ value: Int) { self.init(integerLiteral: value) }

    /// Creates `true` or `false`.
    public init(_ value: Bool) { self.init(booleanLiteral: value) }
}

extension JSON {
    /// An object's members in their written order.
    package var orderedMembers: [(key: String, value: JSON)] {
        withSlice { $0.members.map { ($0.key.string ?? "", JSON($0.value)) } }
    }
}
