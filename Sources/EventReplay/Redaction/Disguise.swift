import EventBus
import EventStore

/// A way to make a stand-in for a text. Each gives away more than the one before, and more types accept it.
enum Disguise: CaseIterable {
    /// A word of eight letters, which is also valid Base64. A UUID, a web address and an e-mail address stay such.
    case word
    /// Other letters and digits, in the same places and between the same punctuation.
    case shape
    /// As `shape`, but for the start, such as the `ord_` of an order's number.
    case shapeAfterPrefix
    /// As `shape`, but for the end, such as a file's extension or an address's domain.
    case shapeBeforeSuffix
    case shapeBetweenBoth

    /// A shape with fewer letters and digits than this could be another value of the same enum by chance.
    private static let fewestChanges = 4
    private static let consonants = Array("bdfghklmnprstvwz".utf8)
    private static let vowels = Array("aeiou".utf8)

    /// Whether the disguise may be tried on a type that refuses a word.
    func suits(_ text: String) -> Bool {
        let scalars = Array(text.unicodeScalars)
        return changingPart(of: scalars).map { scalars[$0].count { !$0.isPunctuation } >= Self.fewestChanges } ?? false
    }

    /// The start and the end that a stand-in has in common with the text, where the disguise leaves any.
    func remains(of text: String) -> [String] {
        let scalars = Array(text.unicodeScalars)
        guard self != .word, let part = changingPart(of: scalars) else { return [] }
        return [scalars[..<part.lowerBound], scalars[part.upperBound...]].filter { !$0.isEmpty }
            .map { String(String.UnicodeScalarView($0)) }
    }

    func standIn(for text: String, dice: inout SplitMix) -> String {
        var scalars = Array(text.unicodeScalars)
        guard self != .word, let part = changingPart(of: scalars) else { return Self.word(like: text, dice: &dice) }
        let isHexadecimal = scalars[part].allSatisfy { $0.isPunctuation || $0.properties.isASCIIHexDigit }
        for index in part where !scalars[index].isPunctuation {
            // In Base64, the last character before the padding has bits that must be zero.
            let endsBase64 = scalars.count.isMultiple(of: 4) && scalars[(index + 1)...].allSatisfy { $0 == "=" }
            let range = scalars[index].lookalikes(inHexadecimal: isHexadecimal)
            let value = range.lowerBound + UInt32(dice.below(range.count))
            scalars[index] = endsBase64 && scalars.last == "=" ? "A" : Unicode.Scalar(value) ?? "x"
        }
        return String(String.UnicodeScalarView(scalars))
    }

    private func changingPart(of scalars: [Unicode.Scalar]) -> Range<Int>? {
        let prefixEnd = scalars.firstIndex(where: \.isPunctuation)
        let suffixStart = scalars.lastIndex(of: "@") ?? scalars.lastIndex(where: \.isPunctuation)
        let start = self == .shapeAfterPrefix || self == .shapeBetweenBoth ? prefixEnd : 0
        let end = self == .shapeBeforeSuffix || self == .shapeBetweenBoth ? suffixStart : scalars.count
        guard let start, let end, start < end else { return nil }
        return start..<end
    }

    private static func word(like text: String, dice: inout SplitMix) -> String {
        guard !text.isUUID else {
            return text.matchingCase(of: withUnsafeBytes(of: (dice.next(), dice.next())) { DerivedID.uuid(from: $0) })
        }
        let word = String(unsafeUninitializedCapacity: 8) { word in
            for index in 0..<8 { word[index] = dice.pick(index.isMultiple(of: 2) ? consonants : vowels) }
            return 8
        }
        guard text.utf8.contains(where: { $0 == UInt8(ascii: ":") || $0 == UInt8(ascii: "@") }) else { return word }
        if let scheme = ["https://", "http://"].first(where: text.hasPrefix) { return "\(scheme)\(word).example/" }
        let parts = text.split(separator: "@", omittingEmptySubsequences: false)
        let isAddress = parts.count == 2 && parts[1].contains(".") && !text.contains(where: \.isWhitespace)
        return isAddress ? word + "@example.com" : word
    }
}

extension String {
    var isBlank: Bool { unicodeScalars.allSatisfy(\.isSpace) }

    var isUUID: Bool {
        utf8.count == 36
            && withBytes { bytes in
                bytes.indices.allSatisfy {
                    $0 == 8 || $0 == 13 || $0 == 18 || $0 == 23
                        ? bytes[$0] == UInt8(ascii: "-") : bytes[$0].isHexadecimal
                }
            }
    }

    /// This UUID in one case.
    func uuid(inLowerCase isLower: Bool) -> String {
        String(unsafeUninitializedCapacity: utf8.count) { copy in
            let count = copy.initialize(fromContentsOf: utf8)
            for index in 0..<count where copy[index] >= 0x41 {
                copy[index] = isLower ? copy[index] | 0x20 : copy[index] & ~0x20
            }
            return count
        }
    }

    /// Whether it is an RFC 3339 time, or the date of one.
    var isTime: Bool {
        (utf8.count == 10 ? self + "T00:00:00Z" : self).withBytes { Timestamp(rfc3339: $0) != nil }
    }

    /// `uuid` in the case of this one. Foundation writes upper case, so that is the case of one without letters.
    func matchingCase(of uuid: String) -> String {
        uuid.uuid(inLowerCase: utf8.contains { $0 >= UInt8(ascii: "a") })
    }
}

extension UInt8 {
    fileprivate var isHexadecimal: Bool { self &- 0x30 < 10 || (self | 0x20) &- 0x61 < 6 }
}

extension Unicode.Scalar {
    /// Looking up a scalar's properties takes long, so this leaves out the letters of the most common scripts.
    fileprivate var isSpace: Bool { !(0x21..<0x85 ~= value || 0xA1..<0x1680 ~= value) && properties.isWhitespace }

    /// White space, and all of ASCII but its letters and digits.
    fileprivate var isPunctuation: Bool {
        isSpace || isASCII && !properties.isAlphabetic && !properties.isASCIIHexDigit
    }

    /// The scalars that may take this one's place. They have its length in UTF-8.
    fileprivate func lookalikes(inHexadecimal: Bool) -> ClosedRange<UInt32> {
        switch value {
        case 0x30...0x39: 0x31...0x39
        case 0x41...0x5A: inHexadecimal ? 0x41...0x46 : 0x41...0x5A
        case 0x61...0x7A: inHexadecimal ? 0x61...0x66 : 0x61...0x7A
        case 0x300...0x36F: 0x300...0x304  // Combining accents.
        case ..<0x800: 0x430...0x44F  // Cyrillic letters.
        case ..<0x10000: 0x4E00...0x4FFF  // Chinese characters.
        default: 0x1F400...0x1F43E  // Animals.
        }
    }
}
