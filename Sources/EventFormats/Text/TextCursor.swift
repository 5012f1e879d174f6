import EventStoreBase

/// Steps through short ASCII text, such as a time. A step that fails takes nothing.
struct TextCursor {
    private var rest: Slice<Bytes>

    init(_ text: Bytes) { rest = text[...] }

    var isAtEnd: Bool { rest.isEmpty }
    var next: UInt8? { rest.first }

    mutating func take(_ character: Unicode.Scalar) -> Bool { take(anyOf: CollectionOfOne(UInt8(ascii: character))) }

    mutating func take(anyOf characters: some Sequence<UInt8>) -> Bool {
        guard let next, characters.contains(next) else { return false }
        rest.removeFirst()
        return true
    }

    @discardableResult mutating func take(while belongs: (UInt8) -> Bool) -> Bytes {
        let run = rest.prefix(while: belongs)
        rest = rest[run.endIndex...]
        return Bytes(rebasing: run)
    }

    mutating func skipBlanks() { take(while: \.isBlank) }

    /// Takes as many digits as `digits` allows, if there are enough.
    mutating func number(digits: ClosedRange<Int>) -> Int? {
        let run = rest.prefix(digits.upperBound).prefix(while: \.isDigit)
        guard run.count >= digits.lowerBound else { return nil }
        rest = rest[run.endIndex...]
        return run.reduce(0) { $0 * 10 + Int($1 - 0x30) }
    }

    /// Takes the digits after a decimal point, as millionths.
    mutating func millionths() -> Int? {
        let digits = take(while: \.isDigit)
        guard !digits.isEmpty else { return nil }
        return (0..<6).reduce(0) { $0 * 10 + ($1 < digits.count ? Int(digits[$1] - 0x30) : 0) }
    }

    /// Takes a run of letters if it is one of `words`, or `abbreviates` it to three or more, in any letter case.
    mutating func word(among words: [String], abbreviates: Bool = false) -> Int? {
        let letters = rest.prefix(while: \.isLetter)
        guard letters.count >= (abbreviates ? 3 : 1) else { return nil }
        let typed = letters.lazy.map(\.lowercased)
        let index = words.firstIndex { abbreviates ? $0.utf8.starts(with: typed) : $0.utf8.elementsEqual(typed) }
        if index != nil { rest = rest[letters.endIndex...] }
        return index
    }

    /// Takes `+`, giving 1, or `-`, giving -1.
    mutating func sign() -> Int? { take("+") ? 1 : take("-") ? -1 : nil }

    /// Runs several steps as one.
    mutating func attempt<Value>(_ steps: (inout TextCursor) -> Value?) -> Value? {
        var copy = self
        guard let value = steps(&copy) else { return nil }
        self = copy
        return value
    }
}
