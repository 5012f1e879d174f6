import EventStore
import EventStoreToolPlatform

/// A pattern as the C library has compiled it.
///
/// Sendable because it has one borrower at a time.
final class SystemPattern: PatternSearcher, @unchecked Sendable {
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

    /// For a pattern, or a part of one, that has compiled before.
    convenience init(checked source: String) {
        do { try self.init(source) } catch { preconditionFailure("out of memory") }
    }

    deinit { formats_pattern_free(expression) }

    func occurs(in text: Bytes) -> Bool { formats_pattern_occurs(expression, text.baseAddress, text.count) }
}
