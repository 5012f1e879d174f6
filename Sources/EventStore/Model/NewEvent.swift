/// An event that is not in a log yet.
///
/// ```swift
/// try await log.append([
///     NewEvent(Account.withdrew(cents: 500), stream: "account-7", id: "transfer-19"),
///     NewEvent(type: "audit", stream: "audits", data: ["transfer": 19], tags: ["account:7"]),
/// ])
/// ```
public struct NewEvent: Sendable {
    /// What kind of thing happened. Like every name, it has 1 to 1,024 bytes.
    public var type: String
    /// The history that the event joins.
    public var stream: String
    /// Makes a retry safe: a stream takes each id once. If nil, the log generates one.
    public var id: String?
    /// When it happened. If nil, the time of the commit.
    public var time: Timestamp?
    /// Up to 64 labels for queries and conditions. They are stored as a sorted set.
    public var tags: [String]
    /// A JSON object about the event rather than of it.
    public var metadata: JSON
    /// The content: any JSON value, of up to 16 MiB together with the metadata.
    public var data: JSON
    /// The version of the data's shape, from 1.
    public var schemaVersion = 1

    package var lineage = Lineage.plain
    package var isErased = false
    /// Knows what a typed event was called, and looked like, in earlier versions of the app.
    package var schema: (any AnyEventSchema)?

    /// Makes an untyped event.
    public init(
        type: String, stream: String, data: JSON = [:], id: String? = nil, time: Timestamp? = nil,
        tags: [String] = [], metadata: JSON = [:]
    ) {
        self.type = type
        self.stream = stream
        self.data = data
        self.id = id
        self.time = time
        self.tags = tags
        self.metadata = metadata
    }

    /// Encodes a typed event. `tags` join the event's own.
    public init(
        _ event: some DomainEvent, stream: String, id: String? = nil, time: Timestamp? = nil,
        tags: [String] = [], metadata: JSON = [:]
    ) throws {
        let schema = Swift.type(of: event).schema
        (type, data, schemaVersion) = try schema.encode(event)
        self.stream = stream
        self.id = id
        self.time = time
        self.metadata = metadata
        self.schema = schema
        self.tags = tags.isEmpty ? event.eventTags : event.eventTags + tags
    }
}

extension NewEvent {
    /// An event that a server sent.
    package init(
        _ encoded: EncodedEvent, stream: String, time: Timestamp?, tags: [String], metadata: JSON, lineage: Lineage
    ) {
        (type, data, schemaVersion) = encoded
        self.stream = stream
        self.time = time
        self.tags = tags
        self.metadata = metadata
        self.lineage = lineage
    }
}

/// An event's part in a cascade.
package enum Role: UInt8, Sendable {
    /// No server has handled it.
    case plain
    /// It came from outside, and the events that it set off follow it directly.
    case input
    /// A server sent it.
    case derived
    /// A server sent it to report state. Its data is a count and a digest, so projections skip it.
    case report

    package var isFromServer: Bool { self == .derived || self == .report }
}

/// Where an event came from.
package struct Lineage: Hashable, Sendable {
    package var role: Role
    /// The direct cause's ordinal in the cascade. The input's is 0.
    package var cause: Int
    package var sender: String

    package init(role: Role, cause: Int = 0, sender: String = "") {
        self.role = role
        self.cause = cause
        self.sender = sender
    }

    package static let plain = Lineage(role: .plain)
    package static let input = Lineage(role: .input)
}
