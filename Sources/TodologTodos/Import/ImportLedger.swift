import EventStore

/// The ids of the writes that imports have made. An id is free again once its event is pruned, so every prune keeps this.
/// Otherwise importing a file again would undo whatever has been done to its todos since.
package struct ImportLedger: EnvelopeProjection, Equatable {
    struct Writes: Codable, Equatable {
        /// Oldest first.
        var ids: [String] = []
        var lastPosition = 0
    }

    package static let name = "import-todos"
    package static let mayStartAfterPruning = true
    static let idPrefix = "import:"

    /// By the todo's id.
    private(set) var writes: [String: Writes] = [:]

    package init() {}

    package var filter: Query { .stream(TodoApp.stream).types(TodoEvent.Kind.requestWriteTodo.rawValue).inputs() }

    package mutating func apply(_ envelope: EventEnvelope) {
        guard case let id = envelope.id, id.hasPrefix(Self.idPrefix),
            let tag = envelope.tags.first(where: { $0.hasPrefix(TodoApp.tagPrefix) })
        else { return }
        let todo = String(tag.dropFirst(TodoApp.tagPrefix.count))
        writes[todo, default: Writes()].ids.append(id)
        writes[todo]?.lastPosition = envelope.position
    }

    func hasWritten(_ id: String, to todo: String) -> Bool { writes[todo]?.ids.contains(id) == true }

    /// The id of the todo's last import if that had this content, and otherwise one that is not taken. A task can return to
    /// a state that it had before, as when it is opened again, and then its write must not pass for a duplicate.
    func id(forContent contentID: String, of todo: String) -> String {
        guard hasWritten(contentID, to: todo), let known = writes[todo], let last = known.ids.last else {
            return contentID
        }
        return last.hasPrefix(contentID) ? last : "\(contentID):\(known.lastPosition)"
    }
}
