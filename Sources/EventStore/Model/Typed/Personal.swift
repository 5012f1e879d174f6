/// A value that the log can forget, wherever it has been copied to.
///
/// ```swift
/// case joined(member: String, name: Personal<String>)    // Personal(name, about: "member:7")
/// try await log.forget("member:7")                       // every name.value is now nil
/// ```
///
/// Copy it whole into responses, effects, timers and states. Whatever is taken out of it with ``value`` is plain data again,
/// which no forgetting reaches. In JSON it is `{"$personal":"member:7","value":"Ann"}`, and later lacks its `value`.
public struct Personal<Value: Codable & Sendable>: Sendable {
    /// Whom it is about. This stays in the log, as a tag does, so make it an id.
    public let subject: String
    /// Nil once the subject has been forgotten.
    public let value: Value?

    /// Marks a value as being about a subject.
    public init(_ value: Value, about subject: String) {
        self.subject = subject
        self.value = value
    }

    /// Makes one that has lost its value, as a test may expect.
    public init(forgotten subject: String) {
        self.subject = subject
        value = nil
    }

    /// Another value about the same subject, which is forgotten along with this one.
    public func map<Other>(_ transform: (Value) throws -> Other) rethrows -> Personal<Other> {
        try value.map { Personal<Other>(try transform($0), about: subject) } ?? Personal<Other>(forgotten: subject)
    }
}

extension Personal: Equatable where Value: Equatable {}
extension Personal: Hashable where Value: Hashable {}

extension Personal: Codable {
    private enum CodingKeys: String, CodingKey {
        case subject = "$personal"
        case value
    }

    /// Decodes the subject, and the value if it is still there.
    public init(from decoder: any Decoder) throws {
        let container = try decoder.container(keyedBy: CodingKeys.self)
        subject = try container.decode(String.self, forKey: .subject)
        value = container.contains(.value) ? .some(try container.decode(Value.self, forKey: .value)) : .none
    }

    /// Throws if the subject is empty, since that could never be forgotten.
    public func encode(to encoder: any Encoder) throws {
        guard !subject.isEmpty else {
            let reason = "a personal value needs a subject"
            throw EncodingError.invalidValue(self, .init(codingPath: encoder.codingPath, debugDescription: reason))
        }
        var container = encoder.container(keyedBy: CodingKeys.self)
        try container.encode(subject, forKey: .subject)
        if let value { try container.encode(value, forKey: .value) }
    }
}

extension Personal: CustomStringConvertible {
    /// Names the subject and never the value, so that printing an event copies nothing to where it cannot be forgotten.
    public var description: String { value == nil ? "Personal(forgotten: \(subject))" : "Personal(about: \(subject))" }
}
