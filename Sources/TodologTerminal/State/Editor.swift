import EventFormats
import TodologTodos

/// The detail screen's form. Nothing in it reaches the log until it is saved.
struct Editor: Sendable {
    enum Field: Int, CaseIterable {
        case title, subtitle, priority, completed, deleted
    }

    private let original: TodoDetailViewModel
    /// Holds the choices. The two texts are in their fields.
    private(set) var draft: TodoDetailViewModel
    private(set) var title: TextField
    private(set) var subtitle: TextField
    private(set) var focus = Field.title
    private(set) var error: (field: Field, message: String)?

    init(_ detail: TodoDetailViewModel) {
        original = detail
        draft = detail
        title = TextField(detail.title)
        subtitle = TextField(detail.subtitle)
    }

    /// What saving would send, or nil if nothing has changed.
    var update: TodoDetailUpdate? {
        var edited = draft
        edited.title = title.text
        edited.subtitle = subtitle.text
        return edited == original && !original.isNew ? nil : edited.changes(from: original)
    }

    mutating func press(_ key: Key) {
        switch key {
        case .tab, .down: moveFocus(by: 1)
        case .backTab, .up: moveFocus(by: -1)
        default: edit(with: key)
        }
    }

    mutating func refuseTitle(_ message: String) {
        error = (.title, message)
        focus = .title
    }

    private mutating func moveFocus(by step: Int) {
        let fields = Field.allCases
        focus = fields[(focus.rawValue + step + fields.count) % fields.count]
    }

    private mutating func edit(with key: Key) {
        if error?.field == focus { error = nil }
        let toggles = [.character(" "), .left, .right].contains(key)
        var fits = true
        switch focus {
        case .title: fits = title.press(key)
        case .subtitle: fits = subtitle.press(key)
        case .priority: if toggles { draft.priority = draft.priority == .high ? .normal : .high }
        case .completed: if toggles { draft.completed.toggle() }
        case .deleted: if toggles { draft.deleted.toggle() }
        }
        if !fits { error = (focus, "That is too long. The limit here is \(TextField.limitBytes.grouped) bytes.") }
    }
}
