import EventBus
import EventStore
import Synchronization
import Testing
import TodologTodos

@Suite struct ViewModelServerTests {
    let app: App

    init() throws { app = try App(TodoChange(id: "a", title: "Milk", priority: .high)) }

    private func editor(_ request: TodoEvent) throws -> TodoDetailViewModel {
        guard case .responseTodoDetailViewModel(let outcome) = try app.send(request).last else {
            throw CancellationError()
        }
        return try #require(outcome.value)
    }

    @Test func askingForRowsGoesThroughTheModel() throws {
        let responses = try app.bus.send(.requestTodoViewModels)
        #expect(responses.map(\.kind) == [.requestReadTodos, .responseTodos, .responseTodoViewModels])
        guard case .responseTodoViewModels(let rows) = responses[2] else { throw CancellationError() }
        #expect(
            rows.items.map { [$0.title, $0.priority, $0.actionTitle] } == [["Milk", "Priority: HIGH", "Complete"]])
    }

    @Test func aToggleWritesOnlyCompletedAt() throws {
        let completing = try app.send(.toggle("a"), at: 5)
        #expect(completing[0] == .requestWriteTodo(TodoChange(id: "a", completedAt: second(5))))
        guard case .responseTodoViewModel(let row) = completing[2] else { throw CancellationError() }
        #expect(row.value?.actionTitle == "Uncomplete")
        #expect(try app.send(.toggle("a"))[0] == .requestWriteTodo(TodoChange(id: "a", completedAt: .some(nil))))
    }

    @Test func deletingSetsTheFlag() throws {
        #expect(try app.send(.delete("a"))[0] == .requestWriteTodo(TodoChange(id: "a", deleted: true)))
        #expect(try app.todo("a")?.deleted == true)
    }

    @Test func anUnknownIDIsRefusedOnceWhateverTheRequest() throws {
        let update = TodoEvent.requestUpdateDetailViewModel(TodoDetailUpdate(id: "x", completed: true))
        for request in [.toggle("x"), .delete("x"), .open("x"), update] {
            #expect(try app.send(request).compactMap(\.refusal?.code) == [.unknownTodo])
        }
        #expect(try TodoStatistics(in: app.store.view()).refused == 4)
        #expect(try app.bus.todos().count == 1)
    }

    @Test func aNewEditorCreatesATodoOnlyOnceItHasATitle() throws {
        let original = try editor(.requestNewTodoDetailViewModel)
        #expect(try app.records.suffix(2).map(\.tags) == [["todo:\(original.id)"], ["todo:\(original.id)"]])
        let refused = try app.send(.requestUpdateDetailViewModel(original.changes(from: original)))
        #expect(refused.map(\.refusal?.message) == ["Please add a title."])
        var edited = original
        edited.title = "Tax"
        let saved = try app.send(.requestUpdateDetailViewModel(edited.changes(from: original)))
        #expect(
            saved.map(\.kind) == [
                .responseUpdateDetailViewModel, .requestWriteTodo, .responseTodo, .responseTodoViewModel,
            ])
        #expect(try app.todo(original.id)?.title == "Tax")
    }

    @Test func twoEditorsDoNotUndoEachOther() throws {
        let original = try editor(.open("a"))
        var (one, other) = (original, original)
        one.title = "Oat milk"
        other.subtitle = "Two litres"
        for editor in [one, other] { try app.send(.requestUpdateDetailViewModel(editor.changes(from: original))) }
        let todo = try #require(try app.todo("a"))
        #expect([todo.title, todo.subtitle] == ["Oat milk", "Two litres"])
    }

    @Test func savingACompletedTodoKeepsItsTime() throws {
        try app.send(.toggle("a"), at: 5)
        try app.send(.requestUpdateDetailViewModel(TodoDetailUpdate(id: "a", title: "Tea", completed: true)), at: 9)
        #expect(try app.todo("a")?.completedAt == second(5))
    }

    @Test func theEditorHearsOfItsSaveOnlyAfterTheWriteCommitsAndARefusalEndsNoSubscription() async throws {
        let bus = try await TodoApp.bus(on: EventLog(app.store))
        let titlesInLog = Mutex<[String?]>([])
        let types = [TodoEvent.Kind.responseUpdateDetailViewModel.rawValue]
        let token = bus.observe(TodoEvent.self, types: types) { [store = app.store] _, _ in
            let title = try? TodoApp.todos(in: store.view())["a"]?.title
            titlesInLog.withLock { $0.append(title) }
        }
        for title in [" ", "Tea"] {
            try await bus.send(TodoEvent.requestUpdateDetailViewModel(TodoDetailUpdate(id: "a", title: title)))
        }
        token.cancel()
        let titles = titlesInLog.withLock { $0 }
        #expect(titles == ["Milk", "Tea"])
    }
}
