import EventStoreBase

/// What the editor shows. A view changes a copy, and saves by sending ``changes(from:)``.
package struct TodoDetailViewModel: TodoSubject {
    package var id: String
    package var title = ""
    package var subtitle = ""
    package var priority = Todo.Priority.normal
    package var completed = false
    package var deleted = false

    /// Whether the todo is yet to be written.
    package var isNew: Bool

    /// An empty editor, for a todo that will get this id.
    package init(newID: String) {
        id = newID
        isNew = true
    }

    package init(_ todo: Todo) {
        id = todo.id
        title = todo.title
        subtitle = todo.subtitle
        priority = todo.priority
        completed = todo.completedAt != nil
        deleted = todo.deleted
        isNew = false
    }

    /// Only the fields that differ from what the editor opened with, so that saving undoes nobody else's edit.
    package func changes(from original: TodoDetailViewModel) -> TodoDetailUpdate {
        func changed<Value: Equatable>(_ field: (Self) -> Value) -> Value? {
            field(self) == field(original) ? nil : field(self)
        }
        return TodoDetailUpdate(
            id: id, title: isNew ? title : changed(\.title), subtitle: changed(\.subtitle),
            priority: changed(\.priority), completed: changed(\.completed), deleted: changed(\.deleted))
    }

    package init(_ json: JSONSlice) throws {
        let fields = try TodoDetailUpdate(json)
        id = fields.id
        title = try Field.title.required(fields.title)
        subtitle = fields.subtitle ?? ""
        priority = fields.priority ?? .normal
        completed = fields.completed ?? false
        deleted = fields.deleted ?? false
        isNew = json.member("isNew")?.bool ?? false
    }

    package func write(to buffer: inout ByteBuffer) {
        buffer.object { object in
            object.member("completed", completed)
            object.member("deleted", deleted)
            object.member("id", id)
            object.member("isNew", isNew)
            object.member("priority", priority.rawValue)
            object.member("subtitle", subtitle)
            object.member("title", title)
        }
    }
}

/// What an editor saves. A field that is nil keeps its value.
package struct TodoDetailUpdate: TodoSubject {
    package var id: String
    package var title: String?
    package var subtitle: String?
    package var priority: Todo.Priority?
    package var completed: Bool?
    package var deleted: Bool?

    package init(
        id: String, title: String? = nil, subtitle: String? = nil, priority: Todo.Priority? = nil,
        completed: Bool? = nil, deleted: Bool? = nil
    ) {
        self.id = id
        self.title = title
        self.subtitle = subtitle
        self.priority = priority
        self.completed = completed
        self.deleted = deleted
    }

    package init(_ json: JSONSlice) throws {
        var id: String?
        self.init(id: "")
        try Member.forEach(in: json) { member in
            switch member.field {
            case .id: id = try member.string()
            case .title: title = try member.string()
            case .subtitle: subtitle = try member.optionalText()
            case .priority: priority = try member.priority()
            case .completed: completed = try member.bool()
            case .deleted: deleted = try member.bool()
            default: break
            }
        }
        self.id = try Field.id.required(id)
    }

    package func write(to buffer: inout ByteBuffer) {
        buffer.object { object in
            object.member("completed", completed)
            object.member("deleted", deleted)
            object.member("id", id)
            object.member("priority", priority?.rawValue)
            object.member("subtitle", subtitle)
            object.member("title", title)
        }
    }
}
