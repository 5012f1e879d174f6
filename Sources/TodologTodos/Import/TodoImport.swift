import EventBus
import EventFormats
import EventStore

/// A task from another program's file.
struct ImportedTask {
    /// The write that makes the todo. Its id follows from the task, so the same task is always the same todo.
    var change: TodoChange

    /// Whether the task is done although the file does not say since when.
    var isCompletedWithoutDate = false

    /// Tells this state of the task from an equal, earlier one, where the file can.
    var revision = ""
}

/// The tasks of a todo.txt file or a Taskwarrior export, told apart by content.
package struct TodoImport {
    package struct Summary: Equatable, Sendable {
        package let tasks: Int

        /// Tasks that were new, or had changed since an earlier import.
        package let imported: Int

        /// The end of the log afterwards.
        package let position: Int

        package var unchanged: Int { tasks - imported }
    }

    let tasks: [ImportedTask]
    package let warning: InputProblem?

    /// Reads and checks the whole file.
    package init(_ source: any ByteSource, encoding: String? = nil) throws {
        let window = try InputWindow.text(of: source, encoding: encoding)
        while try window.extend() {
            guard window.bytes.count <= Limits.commitBytes else {
                throw EventStoreError(.invalidInput, "\(source.name) is too large for one commit; split it")
            }
        }
        let decoder = LenientDecoder()
        tasks = try withExtendedLifetime(window) {
            let text = window.bytes
            return try TaskwarriorExport.recognises(text)
                ? TaskwarriorExport.tasks(in: text, file: source.name)
                : TodoText.tasks(in: text, file: source.name, decoder: decoder)
        }
        warning = decoder.warning(about: source.name)
    }

    /// Writes the tasks in one commit. Each write's id follows from its content, so a second import is all duplicates.
    package func run(on bus: TodoBus, tags: [String] = [], now: Timestamp = .now) throws -> Summary {
        let batch = EventBatch()
        let earlier = try EarlierImports(in: bus.view())
        let lastTasks = Dictionary(tasks.enumerated().map { ($1.change.id, $0) }) { $1 }
        for (index, task) in tasks.enumerated() {
            var change = task.change
            let content = change.json.bytes + task.revision.utf8 + [task.isCompletedWithoutDate ? 1 : 0]
            var id = EarlierImports.prefix + content.withUnsafeBytes { DerivedID.uuid(from: $0) }
            if task.revision.isEmpty, lastTasks[change.id] == index { id = earlier.id(forContent: id, of: change.id) }
            if task.isCompletedWithoutDate { change.completedAt = now }
            let request = TodoEvent.requestWriteTodo(change)
            try batch.append(NewEvent(request, stream: TodoApp.stream, id: id, tags: tags))
        }
        // A write that holds `now` differs from the last import's, and so counts as a conflict instead of a duplicate.
        let receipt = try bus.append(batch, inputs: Array(tasks.indices), skippingConflicts: true).receipt
        return Summary(tasks: tasks.count, imported: receipt.appended, position: receipt.position)
    }
}

/// The writes of earlier imports. A task can return to a state that it had before, as when it is opened again, and
/// then its write must not pass for a duplicate.
private struct EarlierImports {
    static let prefix = "import:"

    private var ids: Set<String> = []
    private var lastByTodo: [String?: (id: String, position: Int)] = [:]

    init(in view: LogView) throws {
        try view.forEach(Query.stream(TodoApp.stream).types(TodoEvent.Kind.requestWriteTodo.rawValue)) { record in
            guard record.role == .input, case let id = record.id, id.hasPrefix(Self.prefix) else { return }
            ids.insert(id)
            if let todo = record.data["id"]?.string { lastByTodo[todo] = (id, record.position) }
        }
    }

    /// The id of the todo's last import if that had this content, and otherwise one that is not taken.
    func id(forContent contentID: String, of todo: String?) -> String {
        guard ids.contains(contentID), let last = lastByTodo[todo] else { return contentID }
        return last.id.hasPrefix(contentID) ? last.id : "\(contentID):\(last.position)"
    }
}

/// Gives ids to tasks that have none. Tasks that read the same are still different todos.
struct TaskIdentities {
    private var seen: [String: UInt64] = [:]

    mutating func nextID(for content: String) -> String {
        let earlier = seen[content, default: 0]
        seen[content] = earlier + 1
        return content.withBytes { DerivedID.uuid(from: $0, seed: earlier * 2) }
    }
}

extension EventStoreError {
    init(_ cause: String, in file: String, text: Bytes, offset: Int) {
        let line = 1 + text.prefix(offset).count { $0 == UInt8(ascii: "\n") }
        self.init(.invalidInput, "\(file), line \(line): \(cause)")
    }
}
