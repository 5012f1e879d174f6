import EventStore

/// One row of the list, ready to show. `==` tests for an equal value, and ``isSameTodo(as:)`` for identity.
package struct TodoViewModel: TodoSubject {
    package var id: String
    package var title: String

    /// "Priority: HIGH" or "Priority: NORMAL".
    package var priority: String

    /// "Complete" or "Uncomplete".
    package var actionTitle: String

    /// Where the row belongs in the list.
    package var createdAt: Timestamp
    package var completed: Bool
    package var deleted: Bool

    private static let highPriority = "Priority: HIGH"

    package init(_ todo: Todo) {
        id = todo.id
        title = todo.title
        priority = todo.priority == .high ? Self.highPriority : "Priority: NORMAL"
        actionTitle = todo.completedAt == nil ? "Complete" : "Uncomplete"
        createdAt = todo.createdAt
        completed = todo.completedAt != nil
        deleted = todo.deleted
    }

    package var isHighPriority: Bool { priority == Self.highPriority }

    package func isSameTodo(as other: TodoViewModel) -> Bool { id.utf8.elementsEqual(other.id.utf8) }

    package init(_ json: JSONSlice) throws {
        var id: String?
        var createdAt: Timestamp?
        var row = (title: "", priority: "", actionTitle: "", completed: false, deleted: false)
        try Member.forEach(in: json) { member in
            switch member.field {
            case .id: id = try member.string()
            case .title: row.title = try member.string()
            case .priority: row.priority = try member.string()
            case .actionTitle: row.actionTitle = try member.string()
            case .createdAt: createdAt = try member.time()
            case .completed: row.completed = try member.bool()
            case .deleted: row.deleted = try member.bool()
            default: break
            }
        }
        self.id = try Field.id.required(id)
        self.createdAt = try Field.createdAt.required(createdAt)
        (title, priority, actionTitle, completed, deleted) = row
    }

    package func write(to buffer: inout ByteBuffer) {
        buffer.object { object in
            object.member("actionTitle", actionTitle)
            object.member("completed", completed)
            object.member("createdAt", createdAt)
            object.member("deleted", deleted)
            object.member("id", id)
            object.member("priority", priority)
            object.member("title", title)
        }
    }
}
