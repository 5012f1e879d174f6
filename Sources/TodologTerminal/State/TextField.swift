import EventStoreCommandLine

/// One line of text being edited, with the shell's usual keys.
struct TextField: Equatable, Sendable {
    /// Keeps a paste of the wrong thing out of a log that never forgets.
    static let limitBytes = 64 * 1024

    /// The text on either side of the cursor. Keeping strings lets a typed accent join the letter before it.
    private var before: String
    private var after = ""

    init(_ text: String) {
        before = text
    }

    var text: String { before + after }

    /// The same text with the cursor at its start.
    var rewound: TextField {
        var field = TextField("")
        field.after = text
        return field
    }

    /// Returns false, and changes nothing, if the key would make the text too long.
    mutating func press(_ key: Key) -> Bool {
        switch key {
        case .character(let character): return insert(String(character))
        case .paste(let text): return insert(Self.singleLine(text))
        case .left, .control("b"): moveLeft(1)
        case .right, .control("f"): moveRight(1)
        case .wordLeft: moveLeft(Self.wordLength(before.reversed()))
        case .wordRight: moveRight(Self.wordLength(after))
        case .home, .control("a"): self = rewound
        case .end, .control("e"):
            before = text
            after = ""
        case .backspace: _ = before.popLast()
        case .delete, .control("d"): after = String(after.dropFirst())
        case .control("u"): before = ""
        case .control("k"): after = ""
        case .control("w"): before.removeLast(Self.wordLength(before.reversed()))
        case .deleteWord: after.removeFirst(Self.wordLength(after))
        default: break
        }
        return true
    }

    /// The part around the cursor that fits in `width` cells, and the cursor's cell within it.
    func window(width: Int) -> (text: String, cursor: Int) {
        var head = String(before.suffix(width)).escapingControls
        let tail = String(after.prefix(width + 1)).escapingControls
        // Some of what follows stays in sight, and the cursor itself needs a cell.
        let room = width - max(1, min(tail.displayWidth, width / 3))
        if head.displayWidth > room {
            var excess = head.displayWidth - (room - 1)
            while excess > 0, !head.isEmpty { excess -= head.removeFirst().displayWidth }
            head = "…" + head
        }
        return (head + tail.truncated(toWidth: width - head.displayWidth), head.displayWidth)
    }

    private mutating func insert(_ addition: String) -> Bool {
        guard before.utf8.count + addition.utf8.count + after.utf8.count <= Self.limitBytes else { return false }
        before += addition
        return true
    }

    private mutating func moveLeft(_ count: Int) {
        after = before.suffix(count) + after
        before = String(before.dropLast(count))
    }

    private mutating func moveRight(_ count: Int) {
        before = before + after.prefix(count)
        after = String(after.dropFirst(count))
    }

    /// The length of the first word, with any spaces before it.
    private static func wordLength(_ text: some Collection<Character>) -> Int {
        let spaces = text.prefix(while: \.isWhitespace).count
        return spaces + text.dropFirst(spaces).prefix { !$0.isWhitespace }.count
    }

    private static func singleLine(_ text: String) -> String {
        text.split { $0.isNewline || $0 == "\t" }.joined(separator: " ")
    }
}
