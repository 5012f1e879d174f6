import EventStore
import EventStoreToolPlatform

/// A POSIX extended regular expression over UTF-8 text, from the C library.
final class TextPattern: Sendable {
    private let source: String
    /// glibc locks an expression while it matches, so each thread borrows a copy.
    private let idle = Guarded<[Compiled]>([])

    init(_ source: String) throws {
        if let escape = Self.foreignEscape(in: source) {
            throw EventStoreError.invalid(
                """
                the pattern '\(source)' has \\\(escape), which POSIX does not know there; use a class such as [0-9], \
                [[:alnum:]_] or [[:space:]], or the character itself
                """)
        }
        self.source = source
        let first = try Compiled(source)
        idle.withLock { $0.append(first) }
    }

    /// Whether the pattern matches anywhere in `text`.
    func occurs(in text: Bytes) -> Bool {
        guard let copy = idle.withLock({ $0.popLast() }) ?? (try? Compiled(source)) else {
            preconditionFailure("out of memory")
        }
        defer { idle.withLock { $0.append(copy) } }
        return copy.occurs(in: text)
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

/// Sendable because it has one borrower at a time.
private final class Compiled: @unchecked Sendable {
    private let expression: OpaquePointer

    init(_ source: String) throws {
        var reason = [UInt8](repeating: 0, count: 200)
        // Some systems refuse an empty expression.
        guard let expression = formats_pattern_compile(source.isEmpty ? "^" : source, &reason, reason.count) else {
            let cause = String(decoding: reason.prefix { $0 != 0 }, as: UTF8.self)
            throw EventStoreError.invalid("'\(source)' is not a POSIX extended regular expression: \(cause)")
        }
        self.expression = expression
    }

    deinit { formats_pattern_free(expression) }

    func occurs(in text: Bytes) -> Bool { formats_pattern_occurs(expression, text.baseAddress, text.count) }
}
