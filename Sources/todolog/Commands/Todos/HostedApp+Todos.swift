import EventBus
import EventFormats
import EventStore
import EventStoreCommandLine
import TodologTodos

extension HostedApp {
    static let todos = HostedApp(
        requests: .todos,
        servers: TodoApp.serverSet,
        keptStates: TodoApp.keptStates,
        amendments: TodoApp.amendments,
        refusal: { try TodoApp.refusal(in: $0)?.message },
        partlyRemoved: { query, view in
            try TodoHistory.todoPartlyErased(by: query, in: view).map { ("todo \($0)", TodoApp.tag(for: $0)) }
        },
        summary: { Summary(try TodoStatistics(in: $0)) })
}

extension LoadOptions.Requests {
    static let todos = Self(
        stream: TodoApp.stream,
        includes: { TodoEvent.Kind(type: $0) != nil },
        check: { type, data in
            if let kind = TodoEvent.Kind(type: type) { try TodoEvent.checkInput(kind, data: data) }
        })
}

extension HostedApp.Summary {
    fileprivate init(_ todos: TodoStatistics) {
        let live = todos.open + todos.completed
        let figures = [
            ["open", todos.open.grouped], ["completed", todos.completed.grouped], ["deleted", todos.deleted.grouped],
            ["completion rate", todos.completed.percent(of: live)],
            ["median time to complete", todos.medianTimeToComplete?.brief ?? ""],
            ["refused requests", todos.refused.grouped],
        ]
        self.init(
            name: "todos",
            counts: [
                ("open", JSON(todos.open)), ("completed", JSON(todos.completed)), ("deleted", JSON(todos.deleted)),
            ],
            outcomes: [
                ("completionRate", JSON(todos.completed.fraction(of: live))),
                ("medianSecondsToComplete", JSON(secondsOf: todos.medianTimeToComplete)),
                ("refused", JSON(todos.refused)),
            ],
            figures: live + todos.deleted + todos.refused > 0 ? figures.filter { !$0[1].isEmpty } : [])
    }
}
