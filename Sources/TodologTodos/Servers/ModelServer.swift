import EventBus
import EventStore

/// Owns the todos: it reads the list, and decides every write.
package struct ModelServer: TodoKeeper {
    package typealias Event = TodoEvent

    package static let name = "ModelServer"
    /// Session files hold states of this version. Raising it needs a migration for them.
    package static let version = 1

    package var todos = TodoTable()

    package init() {}

    package func respond(to event: TodoEvent, _ context: Context) -> [TodoEvent] {
        switch event {
        case .requestReadTodos: [.responseTodos(TodoList(of: todos))]
        case .requestWriteTodo(let change): [.responseTodo(write(change, context))]
        default: []
        }
    }

    private func write(_ change: TodoChange, _ context: Context) -> Outcome<Todo> {
        let id = change.id ?? context.newID()
        let existing = todos[id]
        // To complete or delete by id alone is to speak of a todo that should be there, not to forget a title.
        if existing == nil, change.id != nil, change.title == nil, change.completedAt != nil || change.deleted != nil {
            return .failure(.unknownTodo(id: id))
        }
        var todo = existing ?? Todo(id: id, createdAt: context.time, title: "")
        todo.apply(change)
        return todo.title.isBlank ? .failure(.blankTitle(id: id)) : .success(todo)
    }
}
