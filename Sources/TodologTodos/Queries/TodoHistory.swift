import EventStore

/// One write of one todo.
package struct TodoRevision: Equatable, Sendable {
    package let position: Int
    package let time: Timestamp
    package let todo: Todo

    /// The todo before this write, or nil if this write created it.
    package let previous: Todo?

    /// What the write did, in words. It is empty for a write that changed nothing.
    package var changes: [String] {
        let before = previous ?? Todo(id: todo.id, createdAt: todo.createdAt, title: todo.title)
        var changes = previous == nil ? ["added \"\(todo.title)\""] : []
        if todo.title != before.title { changes.append("title \"\(before.title)\" → \"\(todo.title)\"") }
        if todo.subtitle != before.subtitle {
            changes.append(todo.subtitle.isEmpty ? "subtitle removed" : "subtitle \"\(todo.subtitle)\"")
        }
        if todo.priority != before.priority { changes.append("priority \(todo.priority.rawValue)") }
        if todo.createdAt != before.createdAt { changes.append("created \(todo.createdAt)") }
        if todo.completedAt != before.completedAt { changes.append(todo.completedAt == nil ? "reopened" : "completed") }
        if todo.deleted != before.deleted { changes.append(todo.deleted ? "deleted" : "undeleted") }
        return changes
    }

    package var summary: String { changes.isEmpty ? "saved unchanged" : changes.joined(separator: ", ") }
}

/// The past of the todos, as the log has it.
package enum TodoHistory {
    static let writes = Query.stream(TodoApp.stream).types(TodoEvent.Kind.responseTodo.rawValue)

    /// Whether some of a todo's writes may have been pruned.
    package static func isShortened(for id: String, in view: LogView) throws -> Bool {
        try view.mayHavePruned(writes.tags(TodoApp.tag(for: id)))
    }

    /// Every write of one todo that the log still has, oldest first.
    package static func revisions(of id: String, in view: LogView) throws -> [TodoRevision] {
        let atCut = try isShortened(for: id, in: view) ? TodoApp.todos(in: view.upTo(view.firstPosition - 1))[id] : nil
        var revisions: [TodoRevision] = []
        for record in try view.events(writes.tags(TodoApp.tag(for: id))) {
            guard let todo = try writtenTodo(in: record) else { continue }
            revisions.append(
                TodoRevision(
                    position: record.position, time: record.time, todo: todo, previous: revisions.last?.todo ?? atCut))
        }
        return revisions
    }

    /// A todo of which erasing the events that match `query` would take some events and leave others.
    ///
    /// What is left would keep its text, or would rebuild to a state that never was. Nil if there is no such todo.
    package static func todoPartlyErased(by query: Query, in view: LogView) throws -> String? {
        var touched: Set<[UInt8]> = []
        try forEachTodoTag(in: view, matching: query) { _, tag in touched.insert(tag) }
        guard !touched.isEmpty else { return nil }
        var split: [UInt8]?
        try forEachTodoTag(in: view, matching: .stream(TodoApp.stream)) { record, tag in
            if split == nil, touched.contains(tag), !query.matches(record) { split = tag }
        }
        // Its pruned events live on in the base states, which only an erase of the whole todo or of all todos amends.
        for tag in touched.sorted(by: { $0.lexicographicallyPrecedes($1) }) where split == nil {
            let whole = Query.tags(String(decoding: tag, as: UTF8.self))
            if query != whole, query != .stream(TodoApp.stream), try view.mayHavePruned(whole.stream(TodoApp.stream)) {
                split = tag
            }
        }
        return split.map { String(decoding: $0.dropFirst(TodoApp.tagPrefix.utf8.count), as: UTF8.self) }
    }

    private static func forEachTodoTag(
        in view: LogView, matching query: Query, _ body: (RecordedEvent, [UInt8]) -> Void
    ) throws {
        try view.forEach(query) { record in
            guard !record.isErased, record.streamBytes.elementsEqual(TodoApp.stream.utf8),
                TodoEvent.Kind(type: record.typeBytes) != nil
            else { return }
            for index in 0..<record.tagCount where record.tagBytes(at: index).starts(with: TodoApp.tagPrefix.utf8) {
                body(record, Array(record.tagBytes(at: index)))
            }
        }
    }

    /// Nil for a refusal, and for an erased event.
    static func writtenTodo(in record: RecordedEvent) throws -> Todo? {
        guard case .responseTodo(let outcome) = try record.decodeIfKnown(TodoEvent.self) else { return nil }
        return outcome.value
    }
}
