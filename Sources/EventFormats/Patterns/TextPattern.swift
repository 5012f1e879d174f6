import EventStore

/// A POSIX extended regular expression over UTF-8 text.
///
/// The C library checks it, and says which characters each bracket takes. Its own search takes time by the square of a text's
/// length, and is ten times slower outside ASCII. So a ``PatternAutomaton`` searches, unless the pattern is beyond one.
final class TextPattern: Sendable {
    private let source: String
    /// Nil if the C library has to search.
    private let program: PatternProgram?
    /// A search changes its searcher, so each thread borrows one.
    private let idle = Guarded<[any PatternSearcher]>([])

    init(_ source: String) throws {
        if let escape = Self.foreignEscape(in: source) {
            throw EventStoreError.invalid(
                """
                the pattern '\(source)' has \\\(escape), which POSIX does not know there; use a class such as [0-9], \
                [[:alnum:]_] or [[:space:]], or the character itself
                """)
        }
        self.source = source
        _ = try SystemPattern(source)
        program = PatternSyntax(source).flatMap(PatternProgram.init)
    }

    /// Every match holds this.
    var requiredText: [UInt8] { program?.requiredText ?? [] }

    /// Whether the pattern matches anywhere in `text`.
    func occurs(in text: Bytes) -> Bool {
        if let program, !text.holds(program.requiredText) { return false }
        let searcher = idle.withLock { $0.popLast() } ?? makeSearcher()
        defer { idle.withLock { $0.append(searcher) } }
        return searcher.occurs(in: text)
    }

    private func makeSearcher() -> any PatternSearcher {
        if let program { PatternAutomaton(program) } else { SystemPattern(checked: source) }
    }

    /// The C library reads Perl's `\d` as a plain `d`, and `[\w]` as two characters, with no complaint.
    private static func foreignEscape(in source: String) -> Character? {
        var rest = source[...]
        var isInBrackets = false
        while let character = rest.popFirst() {
            switch character {
            case "[" where isInBrackets && rest.first == ":": rest = rest.drop { $0 != "]" }.dropFirst()
            case "[": isInBrackets = true
            case "]": isInBrackets = false
            case "\\" where isInBrackets: if let next = rest.first, "dDwWsS".contains(next) { return next }
            case "\\":
                if let next = rest.popFirst(), next.isASCII, next.isLetter, !"wWsSbB".contains(next) { return next }
            default: break
            }
        }
        return nil
    }
}

/// It is for one thread at a time.
protocol PatternSearcher: AnyObject, Sendable {
    func occurs(in text: Bytes) -> Bool
}
