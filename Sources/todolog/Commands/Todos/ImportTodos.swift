import EventFormats
import EventStore
import EventStoreCommandLine
import TodologTodos

extension Command {
    static let importTodos = Command(
        name: "import-todos",
        summary: "Import a todo.txt file or a Taskwarrior export",
        operands: Operands("FILE", completion: .files),
        details: """
            Every task becomes a todo, all in one commit. Priority A or H is high, and what has no field of its own \
            stays in the title or the subtitle. Importing the same file again changes nothing. FILE may be - for stdin.

            A time that the file lacks is the time of the import. In todo.txt, a line that was completed or given \
            another priority is the same task.
            """,
        options: [.todoFormat, .encoding, .session],
        examples: [
            Example("From todo.txt", "todolog import-todos ~/todo.txt"),
            Example("From Taskwarrior", "task export | todolog import-todos -"),
        ]
    ) { call in
        let tags = try call.arguments.sessionTags()
        let tasks = try Failure.namingFlags {
            try TodoImport(
                Descriptor.reading(call.arguments.operands[0]), encoding: call.arguments.value(.encoding),
                isTodoText: call.arguments.value(.todoFormat) == "todo.txt")
        }
        try call.withTodoBus(for: .writing) { bus in
            let summary = try Progress.show("Importing") { _ in
                try call.withoutStopping { try tasks.run(on: bus, tags: tags) }
            }
            if summary.tasks == 0 { Console.warn("the file holds no tasks") }
            if summary.undecided > 0 {
                Console.warn(
                    "left \(summary.undecided.counting("todo")) unlike the file: a prune has taken the record of the last "
                        + "import, so nothing tells which of the two is newer")
            }
            if call.wantsJSON {
                let counts = [
                    "tasks": summary.tasks, "imported": summary.imported, "unchanged": summary.unchanged,
                    "position": summary.position,
                ]
                try call.output.line(json: JSON(encoding: counts))
            } else {
                let rest = summary.unchanged == 0 ? "" : "; \(summary.unchanged.grouped) unchanged"
                try call.output.line("Imported \(summary.imported.counting("task"))\(rest)")
            }
        }
        return .done
    }
}

extension Option {
    fileprivate static let todoFormat = Option(
        "input-format", choices: ["todo.txt", "auto"], help: "By default, told from the content")
}
