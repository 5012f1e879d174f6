import EventBus
import EventStore

enum Sale: DomainEvent {
    case asked(cents: Int)
    case paid(cents: Int)
    case declined

    static var stream: String { "till" }
}

/// A server whose every answer depends on all that came before, on whichever replica.
struct Till: Server {
    var cents = 0

    mutating func apply(_ event: Sale, _ record: RecordedEvent) {
        if case .paid(let amount) = event { cents += amount }
    }

    func respond(to event: Sale, _ context: Context) -> [Sale] {
        guard case .asked(let amount) = event else { return [] }
        return [cents + amount >= 0 ? .paid(cents: amount) : .declined]
    }
}

/// A defect: it answers as if it had heard nothing.
struct ForgetfulTill: Server {
    static var mayStartAfterPruning: Bool { true }

    func apply(_ event: Sale, _ record: RecordedEvent) {}
    func respond(to event: Sale, _ context: Context) -> [Sale] { Till().respond(to: event, context) }
}

/// The writes that a log holds, in order.
struct Writes: EnvelopeProjection {
    static var mayStartAfterPruning: Bool { true }

    var names: [String] = []

    mutating func apply(_ envelope: EventEnvelope) {
        if let name = envelope.tags.first(prefix: "write:") { names.append(name) }
    }
}

extension RecordedEvent {
    /// Each simulated write has a name of its own in a tag, which no erase takes.
    var write: String? { tags.first(prefix: "write:") }
}

extension [String] {
    func first(prefix: String) -> String? { first { $0.hasPrefix(prefix) }.map { String($0.dropFirst(prefix.count)) } }
}
