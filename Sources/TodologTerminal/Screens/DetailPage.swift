import TodologTodos

/// The detail screen.
extension Editor {
    private static let labelColumns = 14
    private static let widestFieldColumns = 100

    /// Each field has two rows: its value, then its underline or its error.
    func page(width: Int, height: Int) -> Page {
        let room = min(width - Self.labelColumns - 2, Self.widestFieldColumns)
        let lines: [Line] =
            [""] + Field.allCases.flatMap { [line(for: $0, room: room), underline(for: $0, room: room)] }
        let focusRow = 1 + 2 * focus.rawValue
        let top = max(focusRow + 2 - height, 0)
        let text = text(of: focus)
        return Page(
            heading: Line(draft.isNew ? "New todo" : "Edit todo", [.bold])
                + Line(draft.isNew ? "" : "  " + draft.id, [.dim]),
            body: Array(lines.dropFirst(top)),
            cursor: text.map {
                Frame.Cursor(column: Self.labelColumns + $0.window(width: room).cursor, row: focusRow - top)
            },
            hints: [("enter", "Save"), ("tab", "Next field")] + (text == nil ? [("space", "Change")] : []),
            lastHint: ("esc", "Cancel"))
    }

    private func text(of field: Field) -> TextField? {
        switch field {
        case .title: title
        case .subtitle: subtitle
        case .priority, .completed, .deleted: nil
        }
    }

    private func line(for field: Field, room: Int) -> Line {
        func row(_ name: String, _ value: Line) -> Line {
            let label = field == focus ? Line(" ▸ " + name, [.bold, .cyan]) : Line("   " + name, [.dim])
            return label.padded(to: Self.labelColumns) + value
        }
        func row(_ name: String, _ text: TextField) -> Line {
            row(name, Line((field == focus ? text : text.rewound).window(width: room).text, []))
        }
        func choice(_ name: String, isChosen: Bool, _ looks: [Look]) -> Line {
            isChosen ? Line("● " + name, looks) : Line("○ " + name, [.dim])
        }
        let isHigh = draft.priority == .high
        switch field {
        case .title: return row("Title", title)
        case .subtitle: return row("Subtitle", subtitle)
        case .priority:
            let normal = choice("Normal", isChosen: !isHigh, [])
            let high = choice("High", isChosen: isHigh, [.bold, .red])
            let both = normal + "   " + high
            return row("Priority", both.width <= room ? both : isHigh ? high : normal)
        case .completed: return row("Completed", draft.completed ? Line("[✓]", [.bold, .green]) : Line("[ ]", []))
        case .deleted: return row("Deleted", draft.deleted ? Line("[✓]", [.bold, .red]) : Line("[ ]", []))
        }
    }

    private func underline(for field: Field, room: Int) -> Line {
        if let error, error.field == field {
            let message = Line(" \(error.message) ", [.bold, .red])
            guard message.width + 2 <= room else { return message }
            return .spaces(Self.labelColumns) + .rule(2, [.red]) + message + .rule(room - 2 - message.width, [.red])
        }
        return text(of: field) == nil ? "" : .spaces(Self.labelColumns) + .rule(room, field == focus ? [.cyan] : [.dim])
    }
}
