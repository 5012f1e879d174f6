import EventStore

/// A write. It carries only the fields that change, so that two editors do not undo each other.
package struct TodoChange: TodoData {
    /// Nil makes a todo with a new id.
    package var id: String?
    package var title: String?
    package var subtitle: String?
    package var priority: Todo.Priority?
    package var createdAt: Timestamp?

    /// Nil keeps the value. `.some(nil)`, which is null in JSON, opens the todo again.
    package var completedAt: Timestamp??
    package var deleted: Bool?

    package init(
        id: String? = nil, title: String? = nil, subtitle: String? = nil, priority: Todo.Priority? = nil,
        createdAt: Timestamp? = nil, completedAt: Timestamp?? = .none, deleted: Bool? = nil
    ) {
        self.id = id
        self.title = title
        self.subtitle = subtitle
        self.priority = priority
        self.createdAt = createdAt
        self.completedAt = completedAt
        self.deleted = deleted
    }

    package init(_ json: JSONSlice) throws {
        try Member.forEach(in: json) { member in
            switch member.field {
            case .id: id = try member.string()
            case .title: title = try member.string()
            case .subtitle: subtitle = try member.optionalText()
            case .priority: priority = try member.priority()
            case .createdAt: createdAt = try member.time()
            case .completedAt: completedAt = .some(try member.optionalTime())
            case .deleted: deleted = try member.bool()
            default: break
            }
        }
    }

    package func write(to buffer: inout ByteBuffer) {
        buffer.object { object in
            if let completedAt { object.member("completedAt", orNull: completedAt) }
            object.member("createdAt", createdAt)
            object.member("deleted", deleted)
            object.member("id", id)
            object.member("priority", priority?.rawValue)
            object.member("subtitle", subtitle)
            object.member("title", title)
        }
    }
}
