import EventStore
import TodologTodos

/// What the bus's responses do to the screens.
extension AppState {
    mutating func take(_ news: [News]) {
        for item in news {
            switch item {
            case .heard(let response): hear(response)
            case .flooded:
                if !isFlooded {
                    isFlooded = true
                    isListStale = true
                }
            case .listIsStale: isListStale = true
            case .outbox(let found): unsynced = found
            case .trouble(let error): notice = Notice(error)
            case .answered(let response): if case .send(let request) = settle() { take(response, answering: request) }
            case .arrived(let moment): if case .travel(let destination) = settle() { arrive(at: moment, destination) }
            case .failed(let error): fail(with: error)
            }
        }
        completedCount = list.rows.count(where: \.completed)
    }

    /// The selection stays with its todo, wherever that moves.
    private mutating func hear(_ response: TodoEvent) {
        let selected = selectedRow
        switch response {
        case .responseTodoViewModel(.success(let row)):
            if !isFlooded { list.take(row) }
            if !row.deleted { deletedIDs.removeAll { $0.utf8.elementsEqual(row.id.utf8) } }
        case .responseTodoViewModels(let rows):
            list.take(rows.items)
            hasLoaded = true
            isFlooded = false
        default: return
        }
        if let selected { select(selected.id) }
    }

    private mutating func take(_ response: TodoEvent?, answering request: TodoEvent) {
        if let refusal = response?.refusal { return show(refusal) }
        switch response {
        case .responseTodoDetailViewModel(.success(let detail)): screen = .detail(Editor(detail))
        case .responseTodoViewModel(.success(let row)): finish(request, with: row)
        default: break
        }
    }

    /// Only now, with the write committed, does the editor close.
    private mutating func finish(_ request: TodoEvent, with row: TodoViewModel) {
        // A row that was deleted before the list was read has no known place among those of the same age.
        if case .past = screen { isListStale = true }
        screen = .list
        select(row.id)
        let title = row.title.clipped(to: max(size.columns - 36, 12))
        if row.deleted {
            deletedIDs.append(row.id)
            notice = Notice(text: "Deleted “\(title)”. Press u to undelete.")
        } else if case .requestUpdateDetailViewModel(let update) = request {
            notice = Notice(text: "\(update.deleted == false ? "Undeleted" : "Saved") “\(title)”.")
        }
    }

    private mutating func show(_ refusal: TodoError) {
        if case .detail(var editor) = screen, refusal.code == .blankTitle {
            editor.refuseTitle(refusal.message)
            screen = .detail(editor)
        } else {
            // The todo is gone, so the row that led here is out of date.
            deletedIDs.removeAll { $0 == refusal.id }
            isListStale = true
            interrupt(with: Notice(text: refusal.message, isError: true))
        }
    }

    private mutating func arrive(at moment: TodoMoment?, _ destination: Request.Destination) {
        guard let moment else {
            guard case .steps(let steps, _) = destination else {
                notice = Notice(text: "There is no past yet.")
                return
            }
            notice = Notice(text: steps < 0 ? "This is the first change." : "This is the latest change.")
            return
        }
        var cursor = if case .past(_, let cursor) = screen { cursor } else { self.cursor }
        let index = moment.rows.firstIndex { $0.isSameTodo(as: moment.row) }
        cursor.index = index ?? cursor.index
        cursor.isHidden = index == nil
        screen = .past(moment, cursor)
    }

    private mutating func fail(with error: any Error) {
        if settle() == .send(.requestTodoViewModels) { isFlooded = false }
        if !hasLoaded {
            phase = .finished
            failure = error
        }
        interrupt(with: Notice(error))
    }

    /// Keys that were typed ahead were meant for a screen that has not come, and could do harm on this one.
    private mutating func interrupt(with notice: Notice) {
        self.notice = notice
        typeahead = typeahead.filter { $0 == .control("c") || $0 == .control("z") }[...]
    }

    private mutating func select(_ id: String) {
        cursor.index = list.index(ofID: id) ?? cursor.index
    }
}

extension AppState.Notice {
    fileprivate init(_ error: any Error) {
        self.init(text: (error as? EventStoreError)?.message ?? "\(error)", isError: true)
    }
}
