import EventStore

/// How the todos stand. A deleted todo counts as neither open nor completed.
package struct TodoStatistics: Equatable, Sendable {
    package private(set) var open = 0
    package private(set) var completed = 0
    package private(set) var deleted = 0

    /// Requests that a server refused, leaving out erased ones.
    package private(set) var refused = 0

    /// From creation to completion, over the completed todos. Nil if there is none.
    package private(set) var medianTimeToComplete: Duration?

    package init(in view: LogView) throws {
        var durations: [Duration] = []
        for todo in try TodoApp.todos(in: view).all {
            if todo.deleted {
                deleted += 1
            } else if let completedAt = todo.completedAt {
                // An imported todo may be completed before it is created here, which says nothing of how long it took.
                if completedAt >= todo.createdAt { durations.append(completedAt - todo.createdAt) }
                completed += 1
            } else {
                open += 1
            }
        }
        if !durations.isEmpty {
            durations.sort()
            medianTimeToComplete = (durations[(durations.count - 1) / 2] + durations[durations.count / 2]) / 2
        }
        var scan = view.scan(.stream(TodoApp.stream).tags(TodoApp.refusalTag), payloads: false)
        while let run = try scan.next() { refused += run.count { $0.role == .derived && !$0.isErased } }
    }
}
