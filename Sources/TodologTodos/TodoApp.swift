import EventBus
import EventStore

/// The todo app's names in a log, and its servers.
package enum TodoApp {
    /// The stream that the servers listen to.
    package static let stream = "todos"

    /// Marks the one response that tells a view of a refusal.
    package static let refusalTag = "refused"

    static let tagPrefix = "todo:"

    /// The tag of every event about one todo.
    package static func tag(for id: String) -> String { tagPrefix + id }

    /// The servers in their initial states.
    package static var servers: [any Server] { [ModelServer(), ViewModelServer()] }

    package static func serverSet() throws -> ServerSet { try ServerSet(servers, stream: stream) }

    /// All that a prune must keep.
    package static func keptStates() throws -> [KeptState] { [try serverSet().keptState, KeptState(ImportLedger())] }

    /// What takes an erase's target out of the base states. There are none unless it is one whole todo, or all of them.
    package static func amendments(for target: EraseTarget?) -> [Amendment] {
        // The ledger holds only ids, which an erase leaves anyway.
        let ledger = Amendment(ImportLedger.self) { _ in }
        func amending(_ edit: @escaping @Sendable (inout TodoTable) -> Void) -> [Amendment] {
            [
                Amendment(ModelServer.self) { edit(&$0.todos) }, Amendment(ViewModelServer.self) { edit(&$0.todos) },
                ledger,
            ]
        }
        switch target {
        case .stream(stream): return amending { $0 = TodoTable() }
        case .tag(let tag) where tag.hasPrefix(tagPrefix):
            return amending { $0.remove(String(tag.dropFirst(tagPrefix.count))) }
        default: return [ledger]
        }
    }

    /// Why the request that began a cascade was refused, if it was. A refusal ends its cascade.
    package static func refusal(in cascade: [Message]) throws -> TodoError? {
        try cascade.last?.value(as: TodoEvent.self)?.refusal
    }

    /// Opens the app's bus, for a view.
    package static func bus(on log: EventLog, session: String? = nil) async throws -> Bus {
        try await Bus(log, stream: stream, servers: servers, session: session, declaresNames: false)
    }

    /// The todos as of the end of `view`. It writes nothing.
    package static func todos(in view: LogView) throws -> TodoTable {
        var projector = Projector(try serverSet())
        try projector.catchUp(to: view)
        return projector.fold.todos
    }
}

extension ServerSet {
    /// The model's todos. A set without a ``ModelServer`` has none.
    package var todos: TodoTable { server(ModelServer.self)?.todos ?? TodoTable() }
}
