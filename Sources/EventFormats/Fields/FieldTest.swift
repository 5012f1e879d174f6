import EventStore

/// A test on one field, such as `data.total>=100`, `data.version="1.10"` or `data.page~^/docs/`.
///
/// Numbers and numeric strings compare exactly, as numbers, and other values by their bytes. A missing field, or text
/// beside a number, is unequal and neither smaller nor larger. A missing field matches no pattern. A test on an array holds if
/// it holds for an element, and `!=` and `!~` hold if no element matches.
package struct FieldTest: Sendable {
    private enum Order { case below, equal, above, unrelated }

    /// What a field's value is held against. A value that a pattern matches counts as equal to it.
    private enum Operand {
        case text([UInt8])
        /// Text that may have been meant as a number, such as `1,000` or `10k`. It is unrelated to numbers.
        case nearNumber([UInt8], isAmount: Bool)
        case number(JSONNumber, short: Double?)
        case pattern(TextPattern)
        /// Any of some names, or any that has one of some starts.
        case names(whole: [[UInt8]], starts: [[UInt8]])
    }

    private static let relations: [(sign: String, orders: [Order])] = [
        ("!=", [.below, .above, .unrelated]), ("<=", [.below, .equal]), (">=", [.above, .equal]),
        ("==", [.equal]), ("=", [.equal]), ("<", [.below]), (">", [.above]), ("!~", [.unrelated]), ("~", [.equal]),
    ]

    package let field: Field
    /// How the strings that are held against a number are written. The test's own number always has a point.
    package var decimalMark: DecimalMark?
    private let accepted: [Order]
    private let operand: Operand
    /// The data of an event that passes holds this text, unless it spells some of it with escapes.
    private(set) var requiredText: [UInt8] = []

    package init(anyOfTypes types: [String], orStarting starts: [String]) {
        field = Field(root: .type)
        accepted = [.equal]
        operand = .names(whole: types.map { Array($0.utf8) }, starts: starts.map { Array($0.utf8) })
    }

    package init(_ typed: String) throws {
        let bytes = Array(typed.utf8)
        guard let (index, relation) = Self.firstSign(in: bytes) else {
            throw EventStoreError.invalid("'\(typed)' is not FIELD=VALUE; the signs are =, !=, <, <=, >, >=, ~ and !~")
        }
        guard !bytes[index...].starts(with: "<>".utf8) else {
            throw EventStoreError.invalid("'\(typed)' has the sign <>; write != for unequal")
        }
        // In `data.n > 3` and `data.n> 3` the blanks are layout. In `data.name= x` the blank is data.
        let isSpaced = bytes[..<index].last?.isBlank == true
        field = try Field(bytes[..<index].withUnsafeBytes { $0.trimmingBlanks.text })
        accepted = relation.orders

        let written = bytes[(index + relation.sign.count)...].drop { isSpaced && $0.isBlank }
        let isQuoted = written.count >= 2 && written.first == UInt8(ascii: "\"") && written.last == written.first
        let text = Array(isQuoted ? written.dropFirst().dropLast() : written)
        // The streams `007` and `7` are two streams.
        let picksName = !field.needsPayload && ["=", "==", "!="].contains(relation.sign)
        if relation.sign.hasSuffix("~") {
            operand = .pattern(try TextPattern(String(decoding: text, as: UTF8.self)))
        } else if isQuoted || picksName {
            operand = .text(text)
        } else {
            operand = text.withUnsafeBytes { Self.operand(unquoted: $0, ranks: Self.ranks(relation.orders)) }
        }
        guard field.root == .data, accepted == [.equal] else { return }
        if case .text(let text) = operand { requiredText = text }
        if case .pattern(let pattern) = operand { requiredText = pattern.requiredText }
    }

    private static func operand(unquoted text: Bytes, ranks: Bool) -> Operand {
        let digits = ranks ? text.trimmingBlanks : text
        if let number = JSONNumber(digits) { return .number(number, short: shortDecimal(digits)) }
        // The signs `=>` and `=<` leave their second half here.
        let amount = Bytes(rebasing: text.drop { "<>".utf8.contains($0) })
        let isAmount = [DecimalMark.point, .comma].contains { $0.number(in: amount) != nil }
        // With `=` and `!=` the field may well hold codes, such as `5` and `5b`.
        guard isAmount || ranks && text.contains(where: \.isDigit) else { return .text(Array(text)) }
        return .nearNumber(Array(text), isAmount: isAmount)
    }

    /// Whether a sign asks which is greater, and not just whether two are equal.
    private static func ranks(_ orders: [Order]) -> Bool { orders.contains(.below) != orders.contains(.above) }

    /// What would make its answer wrong.
    package var doubts: [NumberDoubt] {
        guard field.needsPayload else { return [] }
        return switch operand {
        case .number: Self.ranks(accepted) ? NumberDoubt.ofStrings : [.needsMark]
        case .nearNumber: [.heldAgainstText]
        case .text, .pattern, .names: []
        }
    }

    /// Why a value may not have been compared as was meant.
    package func doubt(about value: Field.Value) -> NumberDoubt? {
        if value.kind == .array { return Self.mapElements(of: value, doubt).lazy.compactMap(\.self).first }
        switch operand {
        case .number: return value.doubt(with: decimalMark).flatMap { doubts.contains($0) ? $0 : nil }
        case .nearNumber(_, let isAmount) where field.needsPayload:
            let isNumber =
                value.kind == .number || isAmount && Self.ranks(accepted) && value.number(with: decimalMark) != nil
            return isNumber ? .heldAgainstText : nil
        default: return nil
        }
    }

    /// Throws at a value that it has a doubt about.
    package func matches(_ event: RecordedEvent, scratch: inout ByteBuffer) throws -> Bool {
        let value = field.value(in: event, scratch: &scratch)
        if let value, let doubt = doubt(about: value) {
            throw doubt.refusal(field: field, example: value.text.text, mark: decimalMark)
        }
        return matches(value)
    }

    /// Whether an event passes if its field holds `value`. Nil stands for an event that lacks the field.
    package func matches(_ value: Field.Value?) -> Bool {
        guard let value else { return accepted.contains(.unrelated) }
        guard value.kind == .array else { return accepted.contains(order(of: value)) }
        if case .text(let text) = operand, value.text.elementsEqual(text) { return accepted.contains(.equal) }
        let passes = Self.mapElements(of: value, matches)
        return accepted.contains(.unrelated) ? !passes.contains(false) : passes.contains(true)
    }

    private static func mapElements<Result>(of array: Field.Value, _ judge: (Field.Value) -> Result) -> [Result] {
        var scratch = ByteBuffer()
        return JSONSlice(validated: array.text).elements.map { judge(Field.Value($0, scratch: &scratch)) }
    }

    private static func firstSign(in bytes: [UInt8]) -> (index: Int, relation: (sign: String, orders: [Order]))? {
        for index in bytes.indices {
            // A tilde that starts a key, as in `data.~campaign`, is part of it.
            if index > 0, bytes[(index - 1)...].starts(with: ".~".utf8) { continue }
            if let found = relations.first(where: { bytes[index...].starts(with: $0.sign.utf8) }) {
                return (index, found)
            }
        }
        return nil
    }

    private func order(of found: Field.Value) -> Order {
        let value = found.text
        switch operand {
        case .text(let text), .nearNumber(let text, _):
            if value.elementsEqual(text) { return .equal }
            return value.lexicographicallyPrecedes(text) ? .below : .above
        case .number(let number, let shortNumber):
            if decimalMark == nil, let shortNumber, let short = Self.shortDecimal(value) {
                return Self.order(short, shortNumber)
            }
            return found.number(with: decimalMark).map { Self.order($0, number) } ?? .unrelated
        case .names(let whole, let starts):
            return whole.contains(where: value.elementsEqual) || starts.contains(where: value.starts)
                ? .equal : .unrelated
        case .pattern(let pattern):
            return pattern.occurs(in: value) ? .equal : .unrelated
        }
    }

    private static func order<Number: Comparable>(_ value: Number, _ other: Number) -> Order {
        value == other ? .equal : value < other ? .below : .above
    }

    /// Decimals of up to 15 digits keep their order and equality as doubles, and need no allocation.
    private static func shortDecimal(_ text: Bytes) -> Double? {
        guard text.count <= 15 else { return nil }
        var cursor = TextCursor(text)
        let sign = cursor.sign() ?? 1
        guard var digits = cursor.number(digits: 1...15) else { return nil }
        var divisor = 1
        if cursor.take(".") {
            while let digit = cursor.number(digits: 1...1) {
                digits = digits * 10 + digit
                divisor *= 10
            }
        }
        return cursor.isAtEnd ? Double(sign * digits) / Double(divisor) : nil
    }
}
