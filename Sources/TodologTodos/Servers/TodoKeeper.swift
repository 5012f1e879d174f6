import EventBus
import EventStore

/// A server whose state is the todos as `ResponseTodo` has told of them.
///
/// Each server keeps a table of its own, since servers never know each other. Equal tables share a snapshot's bytes.
package protocol TodoKeeper: PackedServer where Event == TodoEvent {
    var todos: TodoTable { get set }
    init()
}

extension TodoKeeper {
    package var filter: Query { .types(TodoEvent.Kind.responseTodo.rawValue) }

    package mutating func apply(_ event: TodoEvent, _ record: RecordedEvent) {
        if case .responseTodo(.success(let todo)) = event { todos.store(todo) }
    }

    package func packed() -> [UInt8] { todos.packed() }

    package init(packed bytes: [UInt8]) throws {
        self.init()
        todos = try TodoTable(unpacking: bytes)
    }
}
