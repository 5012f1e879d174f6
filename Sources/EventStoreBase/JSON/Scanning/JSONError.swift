/// Why some bytes are not JSON, and where.
@usableFromInline
package struct JSONError: Error, Equatable, CustomStringConvertible {
    @usableFromInline
    package enum Cause: Equatable, Sendable {
        case endedEarly
        case expectedValue, expectedKey, expectedColon, expectedCommaOrBrace, expectedCommaOrBracket, expectedObject
        case invalidNumber, invalidEscape, invalidUTF8, controlCharacter
        case tooDeep
        case trailingContent
    }

    package let cause: Cause
    /// The offset of the offending byte from the start of the scanned bytes.
    package let offset: Int

    package init(_ cause: Cause, at offset: Int) {
        self.cause = cause
        self.offset = offset
    }

    /// Whether more input could still make the text valid.
    package var endedEarly: Bool { cause == .endedEarly }

    /// The cause in words, without the place.
    package var reason: String {
        switch cause {
        case .endedEarly: "the JSON ends before its value is complete"
        case .expectedValue: "expected a JSON value"
        case .expectedKey: "expected a key in double quotes"
        case .expectedColon: "expected ':' after the key"
        case .expectedCommaOrBrace: "expected ',' or '}'"
        case .expectedCommaOrBracket: "expected ',' or ']'"
        case .expectedObject: "expected a JSON object"
        case .invalidNumber: "invalid number"
        case .invalidEscape: "invalid escape in a string"
        case .invalidUTF8: "invalid UTF-8 in a string"
        case .controlCharacter: "a line break or other control character in a string must be escaped"
        case .tooDeep: "the JSON is nested more than \(JSONScanner.nestingLimit) deep"
        case .trailingContent: "unexpected text after the JSON value"
        }
    }

    @usableFromInline package var description: String { "\(reason) at byte \(offset + 1)" }
}
