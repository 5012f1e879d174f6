/// In events and snapshots the text passes through unchanged. Other coders get a number as an integer or a `Double`.
extension JSON: Codable {
    /// Decodes any value.
    public init(from decoder: any Decoder) throws {
        if let decoder = decoder as? ByteDecoder {
            self.init(validated: decoder.copyBytes())
        } else if let object = try? decoder.container(keyedBy: AnyKey.self) {
            self.init(members: try object.allKeys.map { ($0.stringValue, try object.decode(JSON.self, forKey: $0)) })
        } else if (try? decoder.unkeyedContainer()) != nil {
            self.init(elements: try [JSON](from: decoder))
        } else {
            try self.init(scalar: decoder.singleValueContainer())
        }
    }

    /// Encodes the value itself, not its text.
    public func encode(to encoder: any Encoder) throws {
        if let encoder = encoder as? ByteEncoder { return bytes.withUnsafeBytes(encoder.encode(validated:)) }
        var container = encoder.singleValueContainer()
        switch withSlice(\.kind) {
        case .null: try container.encodeNil()
        case .bool: try container.encode(bool)
        case .string: try container.encode(string)
        case .array: try container.encode(array)
        case .object: try container.encode(object)
        case .number:
            if let int { return try container.encode(int) }
            if let large = UInt64(description) { return try container.encode(large) }
            try container.encode(decode(Double.self))
        }
    }

    private init(scalar container: any SingleValueDecodingContainer) throws {
        if container.decodeNil() {
            self = .null
        } else if let string = try? container.decode(String.self) {
            self.init(stringLiteral: string)
        } else if let bool = try? container.decode(Bool.self) {
            self.init(booleanLiteral: bool)
        } else if let int = try? container.decode(Int.self) {
            self.init(integerLiteral: int)
        } else if let large = try? container.decode(UInt64.self) {
            try self.init(encoding: large)
        } else {
            try self.init(encoding: container.decode(Double.self))
        }
    }
}
