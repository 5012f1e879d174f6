import EventBus
import EventStore
import TodologTodos

/// The view's only contact with the rest of the app: requests go out, and all that comes back goes to one inbox.
final class BusLink: Sendable {
    /// How long to wait before trying again after trouble.
    private static let retryInterval = Duration.seconds(1)
    private static let writes = Query.stream(TodoApp.stream).types(TodoEvent.Kind.responseTodo.rawValue)

    let inbox = Inbox()

    private let bus: Bus
    private let subscription: ObserverToken
    private let recording = Guarded(false)

    /// Whether any request has gone into the log.
    var hasRecorded: Bool { recording.withLock { $0 } }

    init(_ bus: Bus) {
        self.bus = bus
        let kinds: [TodoEvent.Kind] = [.responseTodoViewModel, .responseTodoViewModels]
        subscription = bus.observe(TodoEvent.self, types: kinds.map(\.rawValue)) { [inbox] response, _ in
            inbox.post(.heard(response))
        } onError: { [inbox] error in
            inbox.post(.trouble(error))
        }
    }

    /// Observers have heard a cascade before its send returns, so the answer follows the rows that it speaks of.
    func perform(_ request: Request) async {
        do {
            switch request {
            case .send(let event): inbox.post(.answered(try await send(event)))
            case .travel(let destination):
                inbox.post(.arrived(try await bus.log.withView { try Self.moment(at: destination, in: $0) }))
            }
        } catch {
            inbox.post(.failed(error))
        }
    }

    /// Passes on other processes' changes until it is cancelled.
    func follow() async throws {
        try await persevere { try await bus.follow() }
    }

    /// Reports the list as stale after each erase, retraction or repair, and each sync that moves waiting events, until it is cancelled.
    func watchForAlterations() async throws {
        var hasWatched = false
        try await persevere {
            try await bus.log.onNews(matching: .all.through(0)) { news in
                // Trouble may have hidden one.
                if exchange(&hasWatched, with: true) || news != nil { inbox.post(.listIsStale) }
            }
        }
    }

    /// Reports which todos wait to be synced, until it is cancelled. It ends at once unless the log is a replica.
    func watchOutbox() async throws {
        guard try await bus.log.reading(\.isReplica) else { return }
        try await persevere {
            for try await outbox in bus.log.outboxes() {
                let ids = try await bus.log.reading { view in
                    try view.events(Self.writes.after(view.confirmedPosition)).compactMap { record -> String? in
                        if case .responseTodo(.success(let todo)) = try record.decodeIfKnown(TodoEvent.self) {
                            todo.id
                        } else {
                            nil
                        }
                    }
                }
                inbox.post(.outbox(.init(todoIDs: Set(ids), refusedCount: outbox.refused.count)))
            }
        }
    }

    /// Returns the last response. The store may be someone's analytics, so nothing is recorded until it has a todo.
    private func send(_ request: TodoEvent) async throws -> TodoEvent? {
        if !hasRecorded, try await !Self.hasTodos(bus) {
            // Servers with no todos answer alike in any log.
            let trial = try await TodoApp.bus(on: .inMemory())
            let answer = try await trial.send(request).responses.last
            if try await !Self.hasTodos(trial) {
                if let answer, case .responseTodoViewModels = answer { inbox.post(.heard(answer)) }
                // Another process may have just added the first todo, and the empty list would wipe its row.
                if try await Self.hasTodos(bus) { inbox.post(.listIsStale) }
                return answer
            }
        }
        let answer = try await bus.send(request).responses.last
        recording.withLock { $0 = true }
        return answer
    }

    private static func hasTodos(_ bus: Bus) async throws -> Bool {
        try await bus.state(of: ModelServer.self).todos.count > 0
    }

    private func persevere(_ attempt: () async throws -> Void) async throws {
        while true {
            do {
                try await attempt()
            } catch {
                inbox.post(.trouble(error))
            }
            try await Task.sleep(for: Self.retryInterval)
        }
    }

    static func moment(at destination: Request.Destination, in view: LogView) throws -> TodoMoment? {
        switch destination {
        case .first: return try .first(after: 0, in: view)
        case .latest: return try .last(before: view.position + 1, in: view)
        // Only the last step builds a list. If the steps run out, the journey ends at the furthest change.
        case .steps(let steps, let position) where steps < 0:
            let target = try view.events(writes.through(position - 1).backward().limit(-steps)).last
            return try target.flatMap { try .last(before: $0.position + 1, in: view) ?? .first(after: 0, in: view) }
        case .steps(let steps, let position):
            let target = try view.events(writes.after(position).limit(steps)).last
            return try target.flatMap { try .first(after: $0.position - 1, in: view) ?? moment(at: .latest, in: view) }
        }
    }
}
