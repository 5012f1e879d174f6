import EventStore
import EventStoreTestSupport
import TodologTodos

/// The app's rules once more, as plainly as they can be put.
struct SimpleModel {
    var todos: [Todo] = []
    var refused = 0

    var list: [Todo] {
        todos.enumerated().filter { !$1.deleted }.sorted { ($0.1.createdAt, $0.0) > ($1.1.createdAt, $1.0) }.map(\.1)
    }

    mutating func take(_ request: TodoEvent, at time: Timestamp) {
        guard let id = request.todoID else { return }
        let index = todos.firstIndex { $0.id == id }
        var todo = index.map { todos[$0] } ?? Todo(id: id, createdAt: time, title: "")
        switch request {
        case .requestWriteTodo(let change):
            todo = Todo(
                id: id, createdAt: change.createdAt ?? todo.createdAt, title: change.title ?? todo.title,
                subtitle: change.subtitle ?? todo.subtitle, priority: change.priority ?? todo.priority,
                completedAt: change.completedAt ?? todo.completedAt, deleted: change.deleted ?? todo.deleted)
        case .requestUpdateDetailViewModel(let update):
            todo.title = update.title ?? todo.title
            todo.deleted = update.deleted ?? todo.deleted
            if let completed = update.completed { todo.completedAt = completed ? todo.completedAt ?? time : nil }
        case .requestToggleCompleteTodoViewModel: todo.completedAt = todo.completedAt == nil ? time : nil
        case .requestDeleteTodoViewModel: todo.deleted = true
        default: break
        }
        if todo.title.allSatisfy(\.isWhitespace) {
            refused += 1
        } else if let index {
            todos[index] = todo
        } else {
            todos.append(todo)
        }
    }
}

extension SeededGenerator {
    mutating func request() -> TodoEvent {
        let id = "t\(next() % 25)"
        let titles = ["Milk", "a title that is too long for a small string", "é\"\\", " ", "Tea"]
        switch next() % 10 {
        case 0..<4:
            return .requestWriteTodo(
                TodoChange(
                    id: id, title: pick(titles + [nil]), subtitle: maybe(titles),
                    priority: maybe(Todo.Priority.allCases), createdAt: maybe([second(1), second(2)]),
                    completedAt: maybe([nil, second(3)]), deleted: maybe([false, false, true])))
        case 4, 5:
            return .requestUpdateDetailViewModel(
                TodoDetailUpdate(
                    id: id, title: maybe(titles), completed: maybe([true, false]),
                    deleted: maybe([true, false])))
        default:
            return pick([.toggle(id), .toggle(id), .delete(id), .open(id), .requestTodoViewModels])
        }
    }
}
