import EventBus
import EventStore

/// Stands between views and the model: it turns gestures into writes, and todos into view models.
package struct ViewModelServer: TodoKeeper {
    package typealias Event = TodoEvent

    package static let name = "ViewModelServer"
    /// Session files hold states of this version. Raising it needs a migration for them.
    package static let version = 1

    package var todos = TodoTable()

    package init() {}

    package func respond(to event: TodoEvent, _ context: Context) -> [TodoEvent] {
        switch event {
        case .requestTodoViewModels:
            [.requestReadTodos]
        case .responseTodos(let todos):
            [.responseTodoViewModels(TodoList(showing: todos))]
        case .responseTodo(let outcome):
            [.responseTodoViewModel(outcome.map { TodoViewModel($0) })]
        case .requestToggleCompleteTodoViewModel(let row):
            [.requestWriteTodo(toggle(row.id, at: context.time))]
        case .requestDeleteTodoViewModel(let row):
            [.requestWriteTodo(TodoChange(id: row.id, deleted: true))]
        case .requestNewTodoDetailViewModel:
            [.responseTodoDetailViewModel(.success(TodoDetailViewModel(newID: context.newID())))]
        case .requestTodoDetailViewModel(let row):
            [.responseTodoDetailViewModel(detail(of: row.id))]
        case .requestUpdateDetailViewModel(let update):
            [.responseUpdateDetailViewModel(validate(update))]
        case .responseUpdateDetailViewModel(.success(let update)):
            [.requestWriteTodo(change(for: update, at: context.time))]
        default:
            []
        }
    }

    private func toggle(_ id: String, at time: Timestamp) -> TodoChange {
        TodoChange(id: id, completedAt: .some(todos.isCompleted(id) == true ? nil : time))
    }

    private func detail(of id: String) -> Outcome<TodoDetailViewModel> {
        todos[id].map { .success(TodoDetailViewModel($0)) } ?? .failure(.unknownTodo(id: id))
    }

    private func validate(_ update: TodoDetailUpdate) -> Outcome<TodoDetailUpdate> {
        guard let title = update.title else {
            return todos.contains(update.id) ? .success(update) : .failure(.unknownTodo(id: update.id))
        }
        return title.isBlank ? .failure(.blankTitle(id: update.id)) : .success(update)
    }

    private func change(for update: TodoDetailUpdate, at time: Timestamp) -> TodoChange {
        var change = TodoChange(
            id: update.id, title: update.title, subtitle: update.subtitle, priority: update.priority,
            deleted: update.deleted)
        // Saving a todo that is completed already keeps the time at which it was.
        if let completed = update.completed, completed != (todos.isCompleted(update.id) ?? false) {
            change.completedAt = .some(completed ? time : nil)
        }
        return change
    }
}
