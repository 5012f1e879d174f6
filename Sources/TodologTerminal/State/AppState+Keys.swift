import TodologTodos

/// What each key does on each screen.
extension AppState {
    mutating func press(_ key: Key) {
        notice = nil
        switch (key, screen) {
        case (.control("c"), _): phase = .finished
        case (.control("z"), _): phase = .suspended
        case (.control("l"), _):
            repaints += 1
            isListStale = true
        case (_, .list): pressInList(key)
        case (_, .help(let top)): pressInHelp(key, top: top)
        case (_, .detail(let editor)): press(key, in: editor)
        case (_, .past(let moment, let cursor)): press(key, at: moment, cursor)
        }
    }

    private mutating func pressInList(_ key: Key) {
        switch key {
        case .character("a"): ask(.send(.requestNewTodoDetailViewModel))
        case .character("e"), .enter: sendAboutSelection(TodoEvent.requestTodoDetailViewModel)
        case .character(" "), .character("x"): sendAboutSelection(TodoEvent.requestToggleCompleteTodoViewModel)
        case .character("d"), .delete: sendAboutSelection(TodoEvent.requestDeleteTodoViewModel)
        case .character("u"):
            guard let id = deletedIDs.last else {
                notice = Notice(text: "Nothing was deleted here. Press t to find a todo in the past.")
                return
            }
            undelete(id)
        case .character("t"): ask(.travel(.latest))
        case .character("?"): screen = .help(top: 0)
        case .character("q"): phase = .finished
        case .paste: notice = Notice(text: "Press a to add a todo, then paste.")
        default: cursor.move(by: key, count: list.rows.count, height: bodyHeight)
        }
    }

    private mutating func pressInHelp(_ key: Key, top: Int) {
        switch key {
        case .up, .character("k"): screen = .help(top: max(min(top, hiddenHelpRows) - 1, 0))
        case .down, .character("j"): screen = .help(top: min(top + 1, hiddenHelpRows))
        default: screen = .list
        }
    }

    private mutating func press(_ key: Key, in editor: Editor) {
        var editor = editor
        switch key {
        case .escape: screen = .list
        case .enter, .control("s"):
            if let update = editor.update { ask(.send(.requestUpdateDetailViewModel(update))) } else { screen = .list }
        default:
            editor.press(key)
            screen = .detail(editor)
        }
    }

    private mutating func press(_ key: Key, at moment: TodoMoment, _ cursor: ListCursor) {
        switch key {
        case .escape, .character("t"), .character("q"): screen = .list
        case .home: ask(.travel(.first))
        case .end: ask(.travel(.latest))
        case .character("u"):
            guard let row = moment.row.deleted && cursor.isHidden ? moment.row : cursor.row(in: moment.rows) else {
                return
            }
            guard list.index(ofID: row.id) == nil else {
                notice = Notice(text: "That todo is not deleted.")
                return
            }
            undelete(row.id)
        default:
            if let steps = Self.steps(of: key) { return travel(steps, by: key, from: moment) }
            var cursor = cursor
            cursor.move(by: key, count: moment.rows.count, height: bodyHeight)
            screen = .past(moment, cursor)
        }
    }

    /// A held key repeats faster than a long list is rebuilt, so the repeats that are waiting make one journey.
    private mutating func travel(_ steps: Int, by key: Key, from moment: TodoMoment) {
        let repeats = typeahead.prefix { $0 == key }.count
        typeahead.removeFirst(repeats)
        ask(.travel(.steps(steps * (1 + repeats), from: moment.position)))
    }

    private static func steps(of key: Key) -> Int? {
        switch key {
        case .left, .character("h"): -1
        case .right, .character("l"): 1
        case .wordLeft, .character("H"): -10
        case .wordRight, .character("L"): 10
        default: nil
        }
    }

    private mutating func sendAboutSelection(_ request: (TodoReference) -> TodoEvent) {
        if let selectedRow { ask(.send(request(TodoReference(id: selectedRow.id)))) }
    }

    private mutating func undelete(_ id: String) {
        ask(.send(.requestUpdateDetailViewModel(TodoDetailUpdate(id: id, deleted: false))))
    }
}
