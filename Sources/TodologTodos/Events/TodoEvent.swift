import EventBus
import EventStore

/// Everything that the parts of the todo app say to each other.
///
/// It is indirect because the bus copies an event often, and a copy is then one retain.
package indirect enum TodoEvent: DomainEvent, Equatable {
    // Between the servers.
    case requestReadTodos
    case responseTodos(TodoList<Todo>)
    case requestWriteTodo(TodoChange)
    case responseTodo(Outcome<Todo>)

    // The list screen.
    case requestTodoViewModels
    case responseTodoViewModels(TodoList<TodoViewModel>)
    case requestToggleCompleteTodoViewModel(TodoReference)
    case requestDeleteTodoViewModel(TodoReference)
    case responseTodoViewModel(Outcome<TodoViewModel>)

    // The detail screen.
    case requestNewTodoDetailViewModel
    case requestTodoDetailViewModel(TodoReference)
    case responseTodoDetailViewModel(Outcome<TodoDetailViewModel>)
    case requestUpdateDetailViewModel(TodoDetailUpdate)
    case responseUpdateDetailViewModel(Outcome<TodoDetailUpdate>)

    /// A case without its data. The raw value is its stored type.
    package typealias Kind = CodingKeys

    package enum CodingKeys: String, CodingKey, CaseIterable {
        case requestReadTodos = "RequestReadTodos"
        case responseTodos = "ResponseTodos"
        case requestWriteTodo = "RequestWriteTodo"
        case responseTodo = "ResponseTodo"
        case requestTodoViewModels = "RequestTodoViewModels"
        case responseTodoViewModels = "ResponseTodoViewModels"
        case requestToggleCompleteTodoViewModel = "RequestToggleCompleteTodoViewModel"
        case requestDeleteTodoViewModel = "RequestDeleteTodoViewModel"
        case responseTodoViewModel = "ResponseTodoViewModel"
        case requestNewTodoDetailViewModel = "RequestNewTodoDetailViewModel"
        case requestTodoDetailViewModel = "RequestTodoDetailViewModel"
        case responseTodoDetailViewModel = "ResponseTodoDetailViewModel"
        case requestUpdateDetailViewModel = "RequestUpdateDetailViewModel"
        case responseUpdateDetailViewModel = "ResponseUpdateDetailViewModel"
    }

    package var kind: Kind {
        switch self {
        case .requestReadTodos: .requestReadTodos
        case .responseTodos: .responseTodos
        case .requestWriteTodo: .requestWriteTodo
        case .responseTodo: .responseTodo
        case .requestTodoViewModels: .requestTodoViewModels
        case .responseTodoViewModels: .responseTodoViewModels
        case .requestToggleCompleteTodoViewModel: .requestToggleCompleteTodoViewModel
        case .requestDeleteTodoViewModel: .requestDeleteTodoViewModel
        case .responseTodoViewModel: .responseTodoViewModel
        case .requestNewTodoDetailViewModel: .requestNewTodoDetailViewModel
        case .requestTodoDetailViewModel: .requestTodoDetailViewModel
        case .responseTodoDetailViewModel: .responseTodoDetailViewModel
        case .requestUpdateDetailViewModel: .requestUpdateDetailViewModel
        case .responseUpdateDetailViewModel: .responseUpdateDetailViewModel
        }
    }

    /// The one todo that the event is about, if it names one.
    package var todoID: String? {
        switch self {
        case .requestReadTodos, .responseTodos, .requestTodoViewModels, .responseTodoViewModels,
            .requestNewTodoDetailViewModel:
            nil
        case .requestToggleCompleteTodoViewModel(let todo), .requestDeleteTodoViewModel(let todo),
            .requestTodoDetailViewModel(let todo):
            todo.id
        case .requestWriteTodo(let change): change.id
        case .requestUpdateDetailViewModel(let update): update.id
        case .responseTodo(let outcome): outcome.id
        case .responseTodoViewModel(let outcome): outcome.id
        case .responseTodoDetailViewModel(let outcome): outcome.id
        case .responseUpdateDetailViewModel(let outcome): outcome.id
        }
    }

    /// The error of a response that tells a view of a refusal. A refused request's cascade has exactly one.
    package var refusal: TodoError? {
        switch self {
        case .responseTodoViewModel(let outcome): outcome.error
        case .responseTodoDetailViewModel(let outcome): outcome.error
        case .responseUpdateDetailViewModel(let outcome): outcome.error
        default: nil
        }
    }

    package var eventTags: [String] {
        guard let tag = todoID.map(TodoApp.tag) else { return [] }
        return refusal == nil ? [tag] : [TodoApp.refusalTag, tag]
    }
}

extension TodoEvent: SubjectNamingEvent {
    /// A request for a new todo is tagged with the id that it will get, so that erasing the todo erases the request.
    package func tags(asInputIn context: Context) -> [String] {
        let createsTodo = todoID == nil && (kind == .requestWriteTodo || kind == .requestNewTodoDetailViewModel)
        return createsTodo ? [TodoApp.tag(for: context.newID())] : eventTags
    }
}

extension TodoEvent: ReportingEvent {
    package func report() -> Report? {
        switch self {
        case .responseTodos(let todos): todos.report
        case .responseTodoViewModels(let rows): rows.report
        default: nil
        }
    }
}
