import EventFormats
import EventStore
import EventStoreCommandLine
import TodologTodos

/// The list, now and in the past.
extension AppState {
    var listPage: Page {
        let counts = "\((list.rows.count - completedCount).grouped) open · \(completedCount.grouped) completed"
        let emptyText = hasLoaded ? "Nothing to do. Press a to add a todo." : "Loading…"
        var hints: [Page.Hint] = [("a", "Add")]
        if let row = selectedRow { hints += [("space", row.actionTitle), ("e", "Edit"), ("d", "Delete")] }
        return Page(
            heading: Line("Todos", [.bold]) + Line(hasLoaded ? "  " + counts : "", [.dim]) + unsyncedLine,
            body: lines(for: list.rows, cursor, accent: .cyan, marking: unsynced.todoIDs, ifEmpty: emptyText),
            place: Self.place(of: cursor, in: list.rows),
            hints: hints + [("t", "Time travel"), ("q", "Quit")], lastHint: ("?", "Help"))
    }

    func pastPage(at moment: TodoMoment, _ cursor: ListCursor) -> Page {
        let time = moment.time.description.prefix("2026-03-01T14:00:00".count) + "Z"
        let subject =
            moment.summary.hasPrefix("added") ? "" : moment.row.title.clipped(to: size.columns / 2) + ": "
        return Page(
            heading: Line("Time travel", [.bold, .magenta]) + Line("  \(time) · position \(moment.position)", [.dim]),
            body: lines(for: moment.rows, cursor, accent: .magenta, ifEmpty: "The list was empty."),
            status: Line(subject, [.bold]) + Line(moment.summary.clipped(to: size.columns), [.magenta]),
            place: Self.place(of: cursor, in: moment.rows),
            hints: [("←", "Earlier"), ("→", "Later"), ("home", "First"), ("end", "Latest"), ("u", "Undelete")],
            lastHint: ("esc", "Back to now"), accent: .magenta)
    }

    private var unsyncedLine: Line {
        let waiting = unsynced.todoIDs.isEmpty ? "" : " · \(unsynced.todoIDs.count.grouped) waiting ↑"
        let refused = unsynced.refusedCount == 0 ? "" : " · \(unsynced.refusedCount.grouped) refused"
        return Line(waiting, [.yellow]) + Line(refused, [.red])
    }

    private static func place(of cursor: ListCursor, in rows: [TodoViewModel]) -> String {
        cursor.row(in: rows) == nil ? "" : "\((cursor.index + 1).grouped) of \(rows.count.grouped)"
    }

    /// Only the rows in sight are drawn, so a long list costs no more than a short one.
    private func lines(
        for rows: [TodoViewModel], _ cursor: ListCursor, accent: Look, marking waiting: Set<String> = [],
        ifEmpty text: String
    ) -> [Line] {
        guard !rows.isEmpty else {
            let message = Line.spaces((size.columns - text.displayWidth) / 2) + Line(text, [.dim])
            return Array(repeating: "", count: (bodyHeight - 1) / 2) + [message]
        }
        return rows.indices.dropFirst(cursor.top).prefix(bodyHeight).map { index in
            rows[index].line(
                width: size.columns, isSelected: index == cursor.index && !cursor.isHidden,
                isWaiting: waiting.contains(rows[index].id), accent: accent)
        }
    }
}

extension TodoViewModel {
    /// Below this, the priority shrinks to a mark.
    private static let roomyColumns = 56

    fileprivate func line(width: Int, isSelected: Bool, isWaiting: Bool, accent: Look) -> Line {
        let pointer = isSelected ? Line(" ▸ ", [.bold, accent]) : "   "
        let box = completed ? Line("✓ ", [.green]) : Line("○ ", isSelected ? [accent] : [.dim])
        let looks: [Look] = (isSelected ? [.bold, accent] : completed ? [.dim] : []) + (completed ? [.struck] : [])
        let label = width >= Self.roomyColumns ? priority : isHighPriority ? "!" : ""
        let badge = Line(label + " ", isHighPriority && !completed ? [.bold, .red] : [.dim])
        return .spread(
            pointer + box + Line(title.clipped(to: width), looks), Line(isWaiting ? "↑ " : "", [.yellow]) + badge,
            width: width)
    }
}
