import EventStore

/// The parts of a POSIX extended regular expression, with the GNU escapes for words.
indirect enum PatternSyntax {
    /// What matches one character.
    enum Atom: Hashable {
        case scalar(Unicode.Scalar)
        /// A dot, a bracket or an escape such as `\w`, as it is written.
        case set(String)
    }

    /// What matches between two characters.
    enum Boundary {
        case textStart, textEnd, wordStart, wordEnd, wordEdge, noWordEdge
    }

    case atom(Atom)
    case boundary(Boundary)
    case sequence([PatternSyntax])
    case choice([PatternSyntax])
    /// `most` is nil for no limit.
    case repeated(PatternSyntax, least: Int, most: Int?)

    /// The C library has accepted the source. Nil if it refers back to a group, or has something else that is not listed here.
    init?(_ source: String) {
        var parser = Parser(rest: Array(source.unicodeScalars)[...])
        guard let whole = parser.choice(depth: 0), parser.rest.isEmpty else { return nil }
        self = whole
    }
}

private struct Parser {
    /// Each level takes some of the stack.
    private static var depthLimit: Int { 64 }

    var rest: ArraySlice<Unicode.Scalar>

    mutating func choice(depth: Int) -> PatternSyntax? {
        guard depth < Self.depthLimit else { return nil }
        var choices: [PatternSyntax] = []
        repeat {
            var parts: [PatternSyntax] = []
            // A parenthesis that closes nothing is a character.
            while let next = rest.first, next != "|", next != ")" || depth == 0 {
                guard let part = item(depth: depth).flatMap({ repeats(of: $0, depth: depth) }) else { return nil }
                parts.append(part)
            }
            choices.append(.sequence(parts))
        } while take("|")
        return choices.count == 1 ? choices[0] : .choice(choices)
    }

    private mutating func item(depth: Int) -> PatternSyntax? {
        let start = rest
        switch rest.removeFirst() {
        case "(": return choice(depth: depth + 1).flatMap { take(")") ? $0 : nil }
        case "^": return .boundary(.textStart)
        case "$": return .boundary(.textEnd)
        case ".": return .atom(.set("."))
        case "[": return skipBracket() ? .atom(.set(String(String.UnicodeScalarView(start[..<rest.startIndex])))) : nil
        case "\\": return rest.popFirst().flatMap(Self.escaped)
        case "*", "+", "?", "{": return nil
        case let scalar: return .atom(.scalar(scalar))
        }
    }

    private static func escaped(_ scalar: Unicode.Scalar) -> PatternSyntax? {
        switch scalar {
        case "1"..."9": nil
        case "w", "W", "s", "S": .atom(.set("\\\(scalar)"))
        case "`": .boundary(.textStart)
        case "'": .boundary(.textEnd)
        case "<": .boundary(.wordStart)
        case ">": .boundary(.wordEnd)
        case "b": .boundary(.wordEdge)
        case "B": .boundary(.noWordEdge)
        default: .atom(.scalar(scalar))
        }
    }

    /// Moves past the end of a bracket. A `]` that comes first is a member, and so is one within `[:name:]` and its like.
    private mutating func skipBracket() -> Bool {
        _ = take("^")
        _ = take("]")
        while let next = rest.popFirst() {
            if next == "]" { return true }
            guard next == "[", let mark = rest.first, [":", ".", "="].contains(mark) else { continue }
            guard let end = rest.dropFirst().firstRange(of: [mark, "]"]) else { return false }
            rest = rest[end.upperBound...]
        }
        return false
    }

    private mutating func repeats(of item: PatternSyntax, depth: Int) -> PatternSyntax? {
        guard depth < Self.depthLimit else { return nil }
        var least: Int
        var most: Int?
        if take("*") {
            least = 0
        } else if take("+") {
            least = 1
        } else if take("?") {
            (least, most) = (0, 1)
        } else if take("{") {
            least = number() ?? 0
            most = take(",") ? number() : least
            guard take("}") else { return nil }
        } else {
            return item
        }
        return repeats(of: .repeated(item, least: least, most: most), depth: depth + 1)
    }

    private mutating func number() -> Int? {
        let digits = rest.prefix { ("0"..."9").contains($0) }
        rest.removeFirst(digits.count)
        return Int(String(String.UnicodeScalarView(digits)))
    }

    private mutating func take(_ scalar: Unicode.Scalar) -> Bool {
        guard rest.first == scalar else { return false }
        rest.removeFirst()
        return true
    }
}
