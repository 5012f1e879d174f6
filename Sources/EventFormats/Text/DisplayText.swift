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

    /// How many terminal cells the text takes.
    package var displayWidth: Int {
        utf8.allSatisfy { $0 < 0x80 } ? utf8.count : reduce(0) { $0 + $1.displayWidth }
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

    /// What stands on either side of the first `separator`.
    package func splitOnce(at separator: Unicode.Scalar) -> (before: String, after: String)? {
        unicodeScalars.firstIndex(of: separator).map {
            (String(unicodeScalars[..<$0]), String(unicodeScalars[$0...].dropFirst()))
        }
    }
}

extension Character {
    package var displayWidth: Int {
        let first = unicodeScalars[unicodeScalars.startIndex]
        if first.properties.isEmojiPresentation || unicodeScalars.contains("\u{FE0F}") { return 2 }
        switch first.properties.generalCategory {
        case .nonspacingMark, .enclosingMark, .format: return 0
        default: return first.isEastAsianWide ? 2 : 1
        }
    }
}

extension Unicode.Scalar {
    fileprivate var steersTerminal: Bool {
        switch value {
        case ..<0x20, 0x7F...0x9F, 0x2028...0x202E, 0x2066...0x2069: true
        default: false
        }
    }

    fileprivate var isEastAsianWide: Bool {
        switch value {
        case 0x1100...0x115F, 0x2E80...0x303E, 0x3041...0xA4CF, 0xAC00...0xD7A3, 0xF900...0xFAFF, 0xFE30...0xFE6F,
            0xFF01...0xFF60, 0xFFE0...0xFFE6, 0x20000...0x3FFFD:
            true
        default: false
        }
    }
}

extension Int {
    /// "15,214".
    package var grouped: String {
        var digits = Array(String(magnitude))
        for index in stride(from: digits.count - 3, to: 0, by: -3) { digits.insert(",", at: index) }
        return (self < 0 ? "-" : "") + String(digits)
    }

    /// "1 event", "2,000 events".
    package func counting(_ singular: String, _ plural: String? = nil) -> String {
        "\(grouped) \(self == 1 ? singular : plural ?? singular + "s")"
    }

    /// "512 B", "1.4 MB".
    package var asByteSize: String {
        guard self >= 1000 else { return "\(self) B" }
        var tenths = self / 100
        var units = ["kB", "MB", "GB", "TB"][...]
        while tenths >= 10_000, units.count > 1 {
            tenths /= 1000
            units.removeFirst()
        }
        return "\(tenths / 10).\(tenths % 10) \(units[units.startIndex])"
    }
}
