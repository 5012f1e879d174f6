import EventStore
import Testing
import TodologTodos

@Suite struct ModelServerTests {
    @Test func aNewTodoGetsItsIDAndTimeFromItsRequestAndTagsItsWholeCascade() throws {
        let app = try App()
        try app.send(.requestWriteTodo(TodoChange(title: "Milk")), at: 7)
        let todo = try #require(app.bus.todos().all.first)
        #expect(todo == Todo(id: todo.id, createdAt: second(7), title: "Milk"))
        #expect(try app.records.map(\.tags) == Array(repeating: ["todo:\(todo.id)"], count: 3))
    }

    @Test(arguments: ["", " \t\n", "\u{A0}\u{3000}"]) func aBlankTitleIsRefused(title: String) throws {
        let app = try App(TodoChange(id: "a", title: "Milk"))
        for id in ["a", "b"] {
            let refusal = try app.send(.requestWriteTodo(TodoChange(id: id, title: title))).last?.refusal
            #expect(refusal?.message == "Please add a title.")
            #expect(refusal?.code == .blankTitle)
        }
        #expect(try app.bus.todos().all.map(\.title) == ["Milk"])
    }

    @Test func nullAndAbsentDifferInAWrite() throws {
        let app = try App(TodoChange(id: "a", title: "Milk", completedAt: second(5)))
        func write(_ data: String) throws {
            let event = NewEvent(type: "RequestWriteTodo", stream: "todos", data: try JSON(parsing: data))
            _ = try app.bus.append(EventBatch([event]), inputs: [0])
        }
        try write(#"{"id":"a","title":"Oat milk"}"#)
        #expect(try app.todo("a")?.completedAt == second(5))
        try write(#"{"id":"a","completedAt":null}"#)
        #expect(try app.todo("a") == Todo(id: "a", createdAt: second(1), title: "Oat milk"))
    }

    @Test func theListIsNewestFirstThenLaterFirstWithoutDeletedTodos() throws {
        let app = try App(
            TodoChange(id: "new", title: "t", createdAt: second(9)), TodoChange(id: "a", title: "t"),
            TodoChange(id: "b", title: "t"), TodoChange(id: "gone", title: "t", deleted: true),
            TodoChange(id: "a", title: "edited"))
        let responses = try app.bus.send(.requestReadTodos)
        guard case .responseTodos(let todos) = responses[0] else { throw CancellationError() }
        #expect(todos.items.map(\.id) == ["new", "b", "a"])
        #expect(try app.bus.todos().list(includingDeleted: true).map(\.id) == ["new", "gone", "b", "a"])
    }

    @Test func idsCompareByTheirBytes() throws {
        let app = try App(TodoChange(id: "\u{E9}", title: "One"), TodoChange(id: "e\u{301}", title: "Two"))
        #expect(try app.bus.todos().count == 2)
        #expect(
            try TodoListViewModel(rows: app.bus.todos().list().map { TodoViewModel($0) }).index(ofID: "\u{E9}") == 1)
    }

    @Test func aWholeIDWinsOverAPrefix() throws {
        let todos = try App(TodoChange(id: "ab", title: "t"), TodoChange(id: "abc", title: "t")).bus.todos()
        #expect(todos.todos(matching: "ab").map(\.id) == ["ab"])
        #expect(todos.todos(matching: "a").map(\.id) == ["ab", "abc"])
        #expect(todos.todos(matching: "").isEmpty)
    }
}
