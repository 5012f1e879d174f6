import EventStoreCommandLine
import TodologTodos

extension Command {
    static let add = Command(
        name: "add",
        summary: "Add a todo",
        operands: Operands("TITLE...", count: 1...Int.max),
        options: [.subtitle, .priority, .session],
        examples: [
            Example("Add a todo", "todolog add Buy oat milk"),
            Example("Add an urgent one, and get its id", "todolog add 'File taxes' --priority high --json"),
        ]
    ) { call in
        let arguments = call.arguments
        let tags = try arguments.sessionTags()
        let change = TodoChange(
            title: arguments.operands.joined(separator: " "), subtitle: arguments.value(.subtitle),
            priority: arguments.priority)
        return try call.withTodoBus(for: .writing) { bus in
            try call.printWrite(in: bus.send(.requestWriteTodo(change), tags: tags), verb: "Added")
        }
    }
}
