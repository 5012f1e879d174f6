import EventBus
import EventStore

enum Membership: DomainEvent {
    case join(member: String, name: Personal<String>)
    case timeRanOut(member: String, name: Personal<String>)
    case joined(member: String, name: Personal<String>)
    case expired(member: String, farewell: Personal<String>)

    static let streamPrefixes = ["member-"]

    var eventStream: String? {
        switch self {
        case .join, .timeRanOut: nil
        case .joined(let member, _), .expired(let member, _): "member-\(member)"
        }
    }
}

/// Ends each membership after 30 days, unless it is renewed. It only copies names, so forgetting one changes no answer.
struct Registrar: Server {
    mutating func apply(_ event: Membership, _ record: RecordedEvent) {}

    func respond(to event: Membership, _ context: Context) -> [Membership] {
        switch event {
        case .join(let member, let name): [.joined(member: member, name: name)]
        case .timeRanOut(let member, let name): [.expired(member: member, farewell: name.map { "Goodbye, \($0)" })]
        case .joined, .expired: []
        }
    }

    func work(after event: Membership, _ context: Context) -> [Work<Membership>] {
        guard case .joined(let member, let name) = event else { return [] }
        return [.timer(member, after: .seconds(30 * 86_400), send: .timeRanOut(member: member, name: name))]
    }
}

/// What a loan needs to know of one member.
struct Member: Projection {
    static let entities = Entities(streamPrefix: "member-") { Member(id: $0) }

    let id: String
    /// Nil unless the membership is running.
    var name: Personal<String>?

    var filter: Query { .stream("member-\(id)") }
    var isFinished: Bool { name == nil }

    mutating func apply(_ event: Membership, _ record: RecordedEvent) {
        if case .joined(_, let given) = event { name = given }
        if case .expired = event { name = nil }
    }
}
