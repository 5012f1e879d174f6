import EventStore

/// What happens to an account itself. Each has a stream of its own, and no bus is involved.
public enum Account: DomainEvent, Equatable {
    case opened(name: String, owner: String)
    case closed(name: String)

    /// The first release called it `created`. Those events are still in customers' logs.
    public static let formerNames = ["created": "opened"]

    public var eventTags: [String] {
        guard case .opened(_, let owner) = self else { return [] }
        return ["owner:\(owner)"]
    }
}

/// The owner of each open account.
public struct Directory: Projection {
    public private(set) var owners: [String: String] = [:]

    public init() {}

    public var filter: Query { .streams(prefix: "account-") }

    public mutating func apply(_ event: Account, _ record: RecordedEvent) {
        switch event {
        case .opened(let name, let owner): owners[name] = owner
        case .closed(let name): owners[name] = nil
        }
    }
}

extension EventLog {
    /// Opens an account, unless the name is taken or the owner has ever had one.
    ///
    /// The second rule spans streams, so it is a condition on a query. Both hold however many processes race.
    public func openAccount(_ name: String, for owner: String) async throws {
        let opened = try NewEvent(Account.opened(name: name, owner: owner), stream: "account-\(name)")
        try await append([opened], if: [.version(0, of: opened.stream), .noEvents(matching: .tags("owner:\(owner)"))])
    }

    /// Closes an account, if being opened is all that has happened to it.
    public func closeAccount(_ name: String) async throws {
        try await append(Account.closed(name: name), to: "account-\(name)", expecting: .version(1))
    }
}
