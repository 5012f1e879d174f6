import EventStoreCommandLine
import TodologTodos

extension Command {
    static let add = Command(
        name: "add",
        summary: "Add a todo",
        operands: Operands("TITLE"),
        options: [.subtitle, .priority, .session],
        examples: [
            Example("Add a todo", "todolog add 'Buy milk'"),
            Example("Add an urgent one, and get its id", "todolog add 'File taxes' --priority high --json"),
        ]
    ) { call in
        let arguments = call.arguments
        let tags = try arguments.sessionTags()
        let change = TodoChange(
            title: arguments.operands[0], subtitle: arguments.value(.subtitle), priority: arguments.priority)
        return try call.withTodoBus(for: .writing) { bus in
            try call.printWrite(in: bus.send(.requestWriteTodo(change), tags: tags), verb: "Added")
        }
    }
}
