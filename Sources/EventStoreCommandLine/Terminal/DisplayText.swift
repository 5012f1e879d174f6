import EventStore
import EventStoreToolPlatform

extension String {
    /// The text with everything that could steer a terminal, or reorder a line, spelled out as an escape.
    package var escapingControls: String {
        guard unicodeScalars.contains(where: \.steersTerminal) else { return self }
        return unicodeScalars.map { scalar in
            switch scalar {
            case "\n": #"\n"#
            case "\r": #"\r"#
            case "\t": #"\t"#
            case _ where scalar.steersTerminal: "\\u{\(String(scalar.value, radix: 16))}"
            default: String(scalar)
            }
        }.joined()
    }

    /// The same for lines of data: line feeds and tabs stay, and the escapes are JSON's, so that JSON stays valid.
    var escapingControlsAsJSON: String {
        unicodeScalars.reduce(into: "") { text, scalar in
            guard scalar.steersTerminal, scalar != "\n", scalar != "\t" else {
                return text.unicodeScalars.append(scalar)
            }
            text += #"\u"# + String(0x10000 + scalar.value, radix: 16).dropFirst()
        }
    }

    /// The text as one word of a command that a user may paste into a shell.
    package var quotedForShell: String {
        let isPlain = !isEmpty && allSatisfy { $0.isLetter || $0.isNumber || "-_./:@%+=,".contains($0) }
        return isPlain ? self : "'" + unicodeScalars.map { $0 == "'" ? #"'\''"# : String($0) }.joined() + "'"
    }

    /// How many terminal cells the text takes.
    package var displayWidth: Int {
        withBytes(\.plainWidth) ?? reduce(0) { $0 + $1.displayWidth }
    }

    /// The text, or as much as fits with an ellipsis.
    package func truncated(toWidth width: Int) -> String {
        guard displayWidth > width else { return self }
        var room = width - 1
        let kept = prefix { character in
            room -= character.displayWidth
            return room >= 0
        }
        return width > 0 ? kept + "…" : ""
    }
}

extension Character {
    /// How many terminal cells the character takes.
    package var displayWidth: Int {
        // An emoji is one picture, however many scalars spell it.
        if unicodeScalars.first?.properties.isEmojiPresentation == true || unicodeScalars.contains("\u{FE0F}") {
            return 2
        }
        return unicodeScalars.reduce(0) { cells, scalar in
            let width = Int(formats_character_width(scalar.value))
            return cells + (width < 0 ? 1 : width)
        }
    }
}

extension Bytes {
    /// How many terminal cells the text takes. Nil if it needs escaping, or if some of its scalars may join into one emoji.
    var plainWidth: Int? {
        // Without a branch, the compiler can use vector instructions.
        guard reduce(0, { $0 | ($1 &- 0x20 < 0x5F ? 0 : 1 as UInt8) }) != 0 else { return count }
        return ScalarWidths.ofThread.value.width(of: self)
    }
}

/// Remembers each scalar's width. Looking one up in the system's tables takes fifty times as long.
private final class ScalarWidths {
    static let ofThread = ThreadLocal { ScalarWidths() }
    private static var unknown: UInt8 { .max }
    private static var notPlain: UInt8 { .max - 1 }

    /// By scalar value, as far as any has occurred.
    @exclusivity(unchecked) private var widths: [UInt8] = []

    func width(of text: Bytes) -> Int? {
        var total = 0
        var offset = 0
        while offset < text.count {
            let value = Int(text.nextScalar(at: &offset))
            let width = value < widths.count && widths[value] != Self.unknown ? widths[value] : learn(value)
            guard width != Self.notPlain else { return nil }
            total &+= Int(width)
        }
        return total
    }

    @inline(never) private func learn(_ value: Int) -> UInt8 {
        if value >= widths.count { widths += repeatElement(Self.unknown, count: value + 1 - widths.count) }
        let plain = Unicode.Scalar(value).flatMap { $0.steersTerminal || $0.mayJoinEmoji ? nil : $0 }
        widths[value] = plain.map { UInt8(Character($0).displayWidth) } ?? Self.notPlain
        return widths[value]
    }
}

extension Unicode.Scalar {
    /// The joiner, the selector that asks for a picture, the halves of flags, and the skin tones.
    fileprivate var mayJoinEmoji: Bool {
        switch value {
        case 0x200D, 0xFE0F, 0x1F1E6...0x1F1FF, 0x1F3FB...0x1F3FF: true
        default: false
        }
    }

    fileprivate var steersTerminal: Bool {
        switch value {
        case ..<0x20, 0x7F...0x9F, 0x2028...0x202E, 0x2066...0x2069: true
        default: false
        }
    }
}
