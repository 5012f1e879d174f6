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

        /// Tasks that differ from their todos and were left alone, since a prune has taken all record of their import.
        package var undecided = 0

        package var unchanged: Int { tasks - imported }
    }

    let tasks: [ImportedTask]

    /// One commit takes about 5 KB of memory for each task.
    private static var limits: (bytes: Int, tasks: Int) { (64 << 20, 200_000) }

    /// Reads and checks the whole file.
    ///
    /// - Parameter isTodoText: Whether the user has said that it is a todo.txt file, whatever it looks like.
    package init(_ source: any ByteSource, encoding: String? = nil, isTodoText: Bool = false) throws {
        let window = try InputWindow.text(of: source, encoding: encoding)
        let tooLarge = EventStoreError(
            .invalidInput, "\(source.name) is over the limit of 64 MiB or 200,000 tasks; split it")
        while try window.extend() {
            guard window.bytes.count <= Self.limits.bytes else { throw tooLarge }
        }
        tasks = try withExtendedLifetime(window) {
            let text = window.bytes
            try window.requireText(text, line: 1)
            return try !isTodoText && TaskwarriorExport.recognises(text)
                ? TaskwarriorExport.tasks(in: text, file: source.name, atMost: Self.limits.tasks + 1)
                : TodoText.tasks(in: text, file: source.name, atMost: Self.limits.tasks + 1, isCertain: isTodoText)
        }
        guard tasks.count <= Self.limits.tasks else { throw tooLarge }
    }

    /// Writes the tasks in one commit. Each write's id follows from its content, so a second import is all duplicates.
    package func run(on bus: TodoBus, tags: [String] = [], now: Timestamp = .now) throws -> Summary {
        let (ledger, orphans) = try bus.store.read { view in
            let ledger = try view.state(of: ImportLedger())
            return (ledger, try orphanedTodos(in: view, ledger: ledger))
        }
        let lastTasks = Dictionary(tasks.enumerated().map { ($1.change.id, $0) }) { $1 }
        let batch = EventBatch()
        var undecided = 0
        for (index, task) in tasks.enumerated() {
            var change = task.change
            let todo = change.id ?? ""
            let content = change.json.bytes + task.revision.utf8 + [task.isCompletedWithoutDate ? 1 : 0]
            var id = ImportLedger.idPrefix + content.withUnsafeBytes { DerivedID.uuid(from: $0) }
            if task.revision.isEmpty, lastTasks[change.id] == index { id = ledger.id(forContent: id, of: todo) }
            guard !ledger.hasWritten(id, to: todo) else { continue }
            if task.isCompletedWithoutDate { change.completedAt = orphans[todo]?.completedAt ?? now }
            if let present = orphans[todo] {
                var changed = present
                changed.apply(change)
                if changed != present { undecided += 1 }
                continue
            }
            try batch.append(NewEvent(TodoEvent.requestWriteTodo(change), stream: TodoApp.stream, id: id, tags: tags))
        }
        // Another process may be importing the same file. A write that holds `now` then differs from that one's, and so
        // counts as a conflict instead of a duplicate.
        let receipt = try bus.append(batch, inputs: Array(0..<batch.count), skippingConflicts: true).receipt
        return Summary(tasks: tasks.count, imported: receipt.appended, position: receipt.position, undecided: undecided)
    }

    /// The todos of these tasks whose imports were pruned without the ledger. Nothing tells whether the file or the todo
    /// has changed since.
    private func orphanedTodos(in view: LogView, ledger: ImportLedger) throws -> [String: Todo] {
        guard try view.mayHavePruned(ImportLedger().filter) else { return [:] }
        let todos = try TodoApp.todos(in: view)
        var orphans: [String: Todo] = [:]
        for case let id? in tasks.map(\.change.id) where ledger.writes[id] == nil {
            if try view.mayHavePruned(.tags(TodoApp.tag(for: id))) { orphans[id] = todos[id] }
        }
        return orphans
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
