import EventFormats
import EventStore
import EventStoreCommandLine
import TodologTodos

extension Option {
    fileprivate static let all = Option("all", help: "Include deleted todos", short: "a")
    fileprivate static let at = Option("at", "POSITION|TIME", help: "Show the list as it was then, and write nothing")
}

extension Command {
    static let list = Command(
        name: "list",
        summary: "List the todos, newest first",
        details: """
            Once the store has a todo, the request is recorded like any other, and its answer as a count and a digest. \
            For --at, a whole number is a position, and a time goes by when events were recorded.
            """,
        options: [.all, .at, .session],
        examples: [
            Example("List the todos", "todolog list"),
            Example("All of them, for a script", "todolog list --all --json"),
            Example("The list two hours ago", "todolog list --at 2h"),
        ]
    ) { call in
        let listing = Listing(call: call, includesDeleted: call.arguments.has(.all))
        if let moment = try call.arguments.value(.at, as: Listing.Moment.init) {
            try listing.printPast(at: moment)
        } else {
            try listing.printPresent()
        }
        return .done
    }
}

private struct Listing {
    enum Moment {
        case position(Int)
        case time(Timestamp)

        init(_ text: String) throws {
            guard let position = Int(text) else {
                self = .time(try TimeParser(zone: .utc).moment(text))
                return
            }
            guard position >= 0 else { throw Failure("a position cannot be negative") }
            self = .position(position)
        }
    }

    let call: Invocation
    let includesDeleted: Bool

    func printPresent() throws {
        let tags = try call.arguments.sessionTags()
        try call.withTodoBus(for: .reading) { bus in
            // The store may be someone's analytics, which a look at no todos should leave as they are.
            guard try bus.todos().count > 0 else { return try print([], from: TodoTable()) }
            var answer: [Todo]?
            do {
                if case .responseTodos(let todos) = try bus.send(.requestReadTodos, tags: tags).first {
                    answer = todos.items
                }
            } catch let error as EventStoreError where Failure(error).code == .unavailable {
                // Read-only media and full disks keep nobody from their list.
                Console.warn("this look at the list is not recorded: \(error.message)")
            }
            try print(includesDeleted ? nil : answer, from: bus.todos())
        }
    }

    func printPast(at moment: Moment) throws {
        let store = try call.store(for: .reading)
        let (todos, end) = try store.read { view in
            let position =
                switch moment {
                case .position(let position): position
                case .time(let time): try view.position(at: time, now: store.now)
                }
            return (try TodoApp.todos(in: view.upTo(position)), view.position)
        }
        if case .position(let position) = moment, position > end { Console.warn("the log ends at position \(end)") }
        try print(nil, from: todos)
    }

    private func print(_ answer: [Todo]?, from table: TodoTable) throws {
        let todos = answer ?? table.list(includingDeleted: includesDeleted)
        if call.wantsJSON {
            todos.write(to: &call.output.buffer)
            try call.output.endLine()
        } else if todos.isEmpty {
            Console.note("No todos.")
        } else {
            try call.output.table(Table(todos: todos, among: table))
        }
    }
}

extension Table {
    /// Shows a short id only where no other todo of `table` shares it.
    init(todos: [Todo], among table: TodoTable) {
        let uses = Dictionary(table.all.map { ($0.shortID, 1) }, uniquingKeysWith: +)
        let hasSubtitles = todos.contains { !$0.subtitle.isEmpty }
        self.init(
            [.dim("ID"), "STATUS", "PRIORITY", .shrinking("TITLE")] + (hasSubtitles ? [.shrinking("SUBTITLE")] : []))
        for todo in todos {
            let id = uses[todo.shortID] == 1 ? todo.shortID : todo.id
            let status = todo.deleted ? "deleted" : todo.completedAt == nil ? "open" : "done"
            add([id, status, todo.priority.rawValue, todo.title] + (hasSubtitles ? [todo.subtitle] : []))
        }
    }
}
