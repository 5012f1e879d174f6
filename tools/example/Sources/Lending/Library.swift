import EventBus
import EventStore
import EventStoreSQLite

/// Why a decision added no event.
struct Refusal: Error, CustomStringConvertible {
    let description: String
}

/// A lending library that keeps to a megabyte, and can forget a member.
struct Library {
    let log: EventLog
    let bus: Bus
    let shelf: ReadModel<Shelf>

    init(clock: any LogClock) async throws {
        var options = EventLog.Options()
        options.clock = clock
        options.retention = Retention(bytes: 1 << 20, keeping: [KeptState(Item.self), KeptState(Member.self)])
        log = try await EventLog.open(at: "library.events", options: options)
        bus = try await Bus(log, stream: "members", servers: [Registrar()])
        shelf = try await ReadModel(Shelf(), of: log, at: "shelf.db")
    }

    func join(_ member: String, named name: String) async throws {
        try await log.readmit(subject(member))
        try await bus.send(Membership.join(member: member, name: Personal(name, about: subject(member))))
    }

    func forget(_ member: String) async throws { try await log.forget(subject(member)) }

    func add(_ id: String, title: String) async throws -> Receipt {
        try await change(id, by: .added(title: title), unless: "it is here already") { $0.title != nil }
    }

    func takeBack(_ id: String, condition: String) async throws -> Receipt {
        try await change(id, by: .returned(condition: condition), unless: "it is not out") { $0.borrower == nil }
    }

    func withdraw(_ id: String) async throws -> Receipt {
        try await change(id, by: .withdrawn, unless: "it is not on the shelf") { $0.title == nil || $0.borrower != nil }
    }

    func lend(_ id: String, to member: String) async throws -> Receipt {
        try await log.decide(on: Item(id: id), and: Member(id: member)) { item, member in
            guard item.title != nil, item.borrower == nil else { throw Refusal(description: "it is not on the shelf") }
            guard let name = member.name else { throw Refusal(description: "they are no member") }
            return [try NewEvent(ItemEvent.loan(to: name), stream: item.stream)]
        }
    }

    /// What `decide` sees of a book.
    func status(of id: String) async throws -> String {
        do {
            try await log.decide(on: Item(id: id)) { item in
                guard let title = item.title else { return [] }
                throw Refusal(description: "\(id) \(title) \(item.borrower.map { $0.value ?? "someone" } ?? "-")")
            }
            return ""
        } catch let seen as Refusal {
            return seen.description
        }
    }

    private func change(
        _ id: String, by event: ItemEvent, unless reason: String, _ isRefused: @escaping @Sendable (Item) -> Bool
    ) async throws -> Receipt {
        try await log.decide(on: Item(id: id)) { item in
            if isRefused(item) { throw Refusal(description: reason) }
            return [try NewEvent(event, stream: item.stream)]
        }
    }

    private func subject(_ member: String) -> String { "member:\(member)" }
}
