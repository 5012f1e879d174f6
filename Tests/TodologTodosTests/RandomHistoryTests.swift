import EventBus
import EventStore
import EventStoreTestSupport
import Testing
import TodologTodos

/// The app's rules once more, as plainly as they can be put.
private struct SimpleModel {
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

@Suite struct RandomHistoryTests {
    private func request(using random: inout SeededGenerator) -> TodoEvent {
        let id = "t\(random.next() % 25)"
        let titles = ["Milk", "a title that is too long for a small string", "é\"\\", " ", "Tea"]
        switch random.next() % 10 {
        case 0..<4:
            return .requestWriteTodo(
                TodoChange(
                    id: id, title: random.pick(titles + [nil]), subtitle: random.maybe(titles),
                    priority: random.maybe(Todo.Priority.allCases), createdAt: random.maybe([second(1), second(2)]),
                    completedAt: random.maybe([nil, second(3)]), deleted: random.maybe([false, false, true])))
        case 4, 5:
            return .requestUpdateDetailViewModel(
                TodoDetailUpdate(
                    id: id, title: random.maybe(titles), completed: random.maybe([true, false]),
                    deleted: random.maybe([true, false])))
        default:
            return random.pick([.toggle(id), .toggle(id), .delete(id), .open(id), .requestTodoViewModels])
        }
    }

    @Test(arguments: 1...8 as ClosedRange<UInt64>) func twoWritersARebuildAndAReplayAgreeWithTheModel(seed: UInt64)
        throws
    {
        var random = SeededGenerator(seed: seed)
        var model = SimpleModel()
        let store = Store.inMemory()
        let buses = [try TodoBus(store), try TodoBus(store)]
        for step in 0..<60 {
            let (batch, bus, refusedBefore) = (EventBatch(), random.pick(buses), model.refused)
            for _ in 0...random.next() % 6 {
                let request = request(using: &random)
                try batch.append(NewEvent(request, stream: TodoApp.stream, time: second(step / 4)))
                model.take(request, at: second(step / 4))
            }
            let refusals = try bus.append(batch, inputs: Array(0..<batch.count)).refusals
            try #require(refusals.count == model.refused - refusedBefore)
            try #require(bus.todos().list() == model.list)
            bus.finish()
        }
        let view = try store.view()
        #expect(try TodoApp.todos(in: view).all == model.todos)
        #expect(try TodoStatistics(in: view).refused == model.refused)
        try checkReplay(of: view.events(.all), against: model)
    }

    /// Replays the inputs, moving the servers through a snapshot or their JSON now and then.
    private func checkReplay(of records: [RecordedEvent], against model: SimpleModel) throws {
        var servers = try TodoApp.serverSet()
        var replayed: [RecordedEvent] = []
        var screen = TodoListViewModel()
        for input in records where input.role == .input {
            for message in try servers.run(input, lastVersion: { _ in 0 }) {
                replayed.append(message.record)
                if case .responseTodoViewModel(.success(let row)) = try message.value(as: TodoEvent.self) {
                    screen.take(row)
                }
            }
            let copy = try TodoApp.serverSet()
            var snapshot = ByteBuffer()
            try servers.pack(into: &snapshot)
            if input.position % 20 == 0 { try copy.restore(servers.states()) } else { try copy.unpack(snapshot.bytes) }
            if input.position % 5 == 0 { servers = copy }
        }
        #expect(replayed.map { "\($0.id) \($0.tags) \($0.data)" } == records.map { "\($0.id) \($0.tags) \($0.data)" })
        #expect(servers.todos.all == model.todos)
        #expect(screen.rows.map(\.createdAt) == model.list.map(\.createdAt))
        #expect(screen.rows.sorted { $0.id < $1.id } == model.list.map { TodoViewModel($0) }.sorted { $0.id < $1.id })
    }

    @Test func theTwoServersTablesAreStoredOnce() throws {
        let servers = try TodoApp.serverSet()
        let app = try App(TodoChange(id: "a", title: String(repeating: "x", count: 1000)))
        for record in try app.records { try servers.apply(record) }
        var snapshot = ByteBuffer()
        try servers.pack(into: &snapshot)
        let bytes = snapshot.count
        #expect((1000..<1200).contains(bytes))
    }
}
