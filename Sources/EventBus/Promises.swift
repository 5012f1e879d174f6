import EventStore

// A bus hears these members on any event or server, and never asks for the protocols below. Each takes a default away, so
// that a misspelled member is an error at compile time.

/// A server that is sure to ask for timers or effects.
public protocol SchedulingServer: Server {}

extension SchedulingServer {
    /// Has no default here.
    @available(*, unavailable, message: "Return the timers and effects that the event calls for.")
    public func work(after event: Event, _ context: Context) -> [Work<Event>] { [] }
}

/// A server that is sure to have a binary form for its snapshots.
public protocol PackedServer: Server {}

extension PackedServer {
    /// Has no default here.
    @available(*, unavailable, message: "Return the whole state as bytes.")
    public func packed() throws -> [UInt8] { [] }
    /// Has no default here.
    @available(*, unavailable, message: "Read what `packed()` returned.")
    public init(packed bytes: [UInt8]) throws { preconditionFailure("it is unavailable") }
}

/// An event type that is sure to name the streams of its entities.
public protocol EntityEvent: DomainEvent {}

extension EntityEvent {
    /// Has no default here.
    @available(*, unavailable, message: "List how the names of the entities' streams begin.")
    public static var streamPrefixes: [String] { [] }
    /// Has no default here.
    @available(*, unavailable, message: "Name the stream of this event, as a `String?`.")
    public var eventStream: String? { nil }
}

/// An event type that is sure to say which of its responses only report state.
public protocol ReportingEvent: DomainEvent {}

extension ReportingEvent {
    /// Has no default here.
    @available(*, unavailable, message: "Return what to record in place of the data, or nil.")
    public func report() throws -> Report? { nil }
}

/// An event type that is sure to tag its requests with the things that they make.
public protocol SubjectNamingEvent: DomainEvent {}

extension SubjectNamingEvent {
    /// Has no default here.
    @available(*, unavailable, message: "Return the tags of this event as an input.")
    public func tags(asInputIn context: Context) -> [String] { [] }
}
