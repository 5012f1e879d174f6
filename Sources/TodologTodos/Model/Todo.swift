import EventStore

/// One thing to do. Its JSON is what `list --json` prints.
package struct Todo: TodoSubject {
    package enum Priority: String, CaseIterable, Sendable {
        case normal, high
    }

    package var id: String
    package var createdAt: Timestamp
    package var title: String
    package var subtitle: String
    package var priority: Priority
    package var completedAt: Timestamp?

    /// A deleted todo leaves the list but stays in the model, so that it can come back.
    package var deleted: Bool

    package init(
        id: String, createdAt: Timestamp, title: String, subtitle: String = "", priority: Priority = .normal,
        completedAt: Timestamp? = nil, deleted: Bool = false
    ) {
        self.id = id
        self.createdAt = createdAt
        self.title = title
        self.subtitle = subtitle
        self.priority = priority
        self.completedAt = completedAt
        self.deleted = deleted
    }

    package init(_ json: JSONSlice) throws {
        let fields = try TodoChange(json)
        try self.init(
            id: Field.id.required(fields.id), createdAt: Field.createdAt.required(fields.createdAt),
            title: Field.title.required(fields.title))
        apply(fields)
    }

    package func write(to buffer: inout ByteBuffer) {
        TodoChange(
            id: id, title: title, subtitle: subtitle, priority: priority, createdAt: createdAt,
            completedAt: .some(completedAt), deleted: deleted
        ).write(to: &buffer)
    }

    /// Takes the fields that `change` has, and keeps the rest.
    mutating func apply(_ change: TodoChange) {
        if let title = change.title { self.title = title }
        if let subtitle = change.subtitle { self.subtitle = subtitle }
        if let priority = change.priority { self.priority = priority }
        if let createdAt = change.createdAt { self.createdAt = createdAt }
        if let completedAt = change.completedAt { self.completedAt = completedAt }
        if let deleted = change.deleted { self.deleted = deleted }
    }
}

extension String {
    var isBlank: Bool {
        if let first = utf8.first, (0x21..<0x80).contains(first) { return false }
        return unicodeScalars.allSatisfy(\.properties.isWhitespace)
    }
}
