import EventFormats
import EventStore
import EventStoreCommandLine
import TodologTodos

// What the todo commands share.

extension Option {
    static let subtitle = Option("subtitle", "TEXT", help: "A second line")
    static let priority = Option("priority", choices: Todo.Priority.allCases.map(\.rawValue), help: "The priority")
}

extension Command.Operands {
    static let todoID = Self("ID")
}

extension Arguments {
    var priority: Todo.Priority? { value(.priority).flatMap(Todo.Priority.init) }
}

extension Invocation {
    /// Lends the todo servers to `body`, and then saves their snapshot if one is due.
    func withTodoBus<Result>(for access: StoreLocation.Access, _ body: (TodoBus) throws -> Result) throws -> Result {
        let bus = try TodoBus(store(for: access))
        let result = try body(bus)
        try output.flush()
        bus.finish()
        return result
    }

    /// Sends a request about the todo that the operand names, and prints that todo.
    func changeTodo(verb: String, _ request: (_ id: String) -> TodoEvent) throws -> ExitCode {
        let typed = arguments.operands[0]
        let tags = try arguments.sessionTags()
        return try withTodoBus(for: .reading) { bus in
            // Saving an unknown id with a title would create a todo. Asking to see it gets the refusal on record.
            let event = try bus.todos().find(typed).map { request($0.id) }
            let responses = try bus.send(event ?? .requestTodoDetailViewModel(TodoReference(id: typed)), tags: tags)
            return try printWrite(in: responses, verb: verb)
        }
    }

    func printWrite(in responses: [TodoEvent], verb: String) throws -> ExitCode {
        if let refusal = responses.last?.refusal { throw Failure(refusal.message, code: .no) }
        for case .responseTodo(.success(let todo)) in responses {
            if wantsJSON {
                try output.line(json: todo.json)
            } else {
                let id = output.style.dim(todo.shortID.escapingControls)
                try output.line("\(verb) \(id)  \(todo.title.escapingControls)")
            }
            return .done
        }
        throw Failure("another program has just added that todo; try again", code: .conflict)
    }
}

extension Todo {
    /// The start of a UUID. Any other id was chosen by a person, and shows whole.
    var shortID: String { id.utf8.count == 36 && id.utf8.count(where: { $0 == 0x2D }) == 4 ? String(id.prefix(8)) : id }
}

extension TodoTable {
    /// The todo with this id or this unique prefix, or nil if there is none.
    func find(_ typed: String) throws -> Todo? {
        let matches = todos(matching: typed)
        guard matches.count > 1 else { return matches.first }
        var lines = ["'\(typed)' starts the ids of \(matches.count.grouped) todos; type more of one:"]
        lines += matches.prefix(10).map { "  \($0.id)  \($0.title.truncated(toWidth: 60))".escapingControls }
        if matches.count > 10 { lines.append("  and \((matches.count - 10).grouped) more") }
        throw Failure(lines.joined(separator: "\n"))
    }
}

extension Timestamp {
    /// Without the fraction, which people do not read.
    var wholeSeconds: Timestamp {
        Timestamp(microseconds: Int64(Int(microseconds).dividedRoundingDown(by: 1_000_000)) * 1_000_000)
    }
}
