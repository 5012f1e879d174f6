import TodologTodos

/// The selected row of a list, and how far the list is scrolled.
struct ListCursor: Equatable, Sendable {
    var index = 0
    private(set) var top = 0
    /// No row is marked until the next move, as when the change on show took its row away.
    var isHidden = false

    func row(in rows: [TodoViewModel]) -> TodoViewModel? {
        !isHidden && rows.indices.contains(index) ? rows[index] : nil
    }

    mutating func move(by key: Key, count: Int, height: Int) {
        switch key {
        case .up, .character("k"): index -= 1
        case .down, .character("j"): index += 1
        case .pageUp:
            index -= height
            top -= height
        case .pageDown:
            index += height
            top += height
        case .home, .character("g"): index = 0
        case .end, .character("G"): index = count - 1
        default: return
        }
        isHidden = false
        settle(count: count, height: height)
    }

    /// Moves the selection into the list, and scrolls as little as it takes to show it and to fill the screen.
    mutating func settle(count: Int, height: Int) {
        index = max(min(index, count - 1), 0)
        top = max(min(top, index, count - height), index - height + 1, 0)
    }
}
