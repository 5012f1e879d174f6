import EventStore
import EventStoreCommandLine
import TodologTodos

extension Command {
    static let history = Command(
        name: "history",
        summary: "Show every change to a todo",
        operands: .todoID,
        details: """
            ID is a todo's id, or a start of it that no other has. With --json, each line holds a write's position, \
            its time, its changes in words, and the todo as it left it. Nothing is written.
            """,
        examples: [
            Example("See what happened to a todo", "todolog history 3f2a"),
            Example("See the whole list just after the change at position 17", "todolog list --at 17"),
        ]
    ) { call in
        let typed = call.arguments.operands[0]
        let (revisions, isShortened) = try call.withLog(for: .reading, "Reading") { log, _ in
            try await log.withView { view in
                guard let todo = try TodoApp.todos(in: view).find(typed) else {
                    throw Failure(TodoError.unknownTodo(id: typed).message, code: .no)
                }
                return try (
                    TodoHistory.revisions(of: todo.id, in: view), TodoHistory.isShortened(for: todo.id, in: view)
                )
            }
        }
        if isShortened { Console.note("Its earlier changes have been pruned.") }
        if call.wantsJSON {
            for revision in revisions { try call.output.line(json: JSON(encoding: HistoryLine(revision))) }
            return .done
        }
        var table = Table([.number("POSITION"), .dim("TIME"), "CHANGE"])
        for revision in revisions {
            table.add([String(revision.position), revision.time.wholeSeconds.description, revision.summary])
        }
        try call.output.table(table)
        return .done
    }
}

private struct HistoryLine: Encodable {
    let position: Int
    let time: Timestamp
    let changes: [String]
    let todo: Todo

    init(_ revision: TodoRevision) {
        position = revision.position
        time = revision.time
        changes = revision.changes
        todo = revision.todo
    }
}
