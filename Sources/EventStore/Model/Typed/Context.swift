/// What a server may know about the event that it answers. A replay gives it the same values again.
public struct Context: Sendable {
    /// When the input that began the cascade happened. Use it in place of the system's clock.
    public let time: Timestamp

    /// The id of the input that began the cascade.
    public let request: String

    /// The event's place in its cascade, where the input is 0.
    package let ordinal: Int

    /// The input's stream, unless that is the bus's own.
    package let entityStream: String?

    /// Makes the context of an input, to call a server's `respond` from a test.
    public init(time: Timestamp, request: String) {
        self.init(time: time, request: request, ordinal: 0, entityStream: nil)
    }

    package init(time: Timestamp, request: String, ordinal: Int, entityStream: String?) {
        self.time = time
        self.request = request
        self.ordinal = ordinal
        self.entityStream = entityStream
    }
}
