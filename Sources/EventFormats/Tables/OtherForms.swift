import EventStore

/// Any text splits into cells somehow. These signs keep other forms from being loaded as a table of junk.
enum OtherForms {
    static func refuse(_ text: Bytes, at place: InputPlace, isFinal: Bool) throws {
        let whole = isFinal ? text.count : text.lastIndex(where: \.isLineBreak) ?? text.count
        let start = Bytes(rebasing: text.prefix(min(4096, whole)))
        let lines = start.split(whereSeparator: \.isLineBreak).prefix(5).map { Bytes(rebasing: $0).trimmingBlanks }
        guard let first = lines.first else { return }
        guard !first.contains(0) else { throw EventStoreError.invalid("\(place.file) is not a text file") }
        if lines.dropFirst().contains(where: opensJSON) {
            let line = (place.line ?? 1) + Bytes(rebasing: start.prefix(while: \.isLineBreak)).lineEnds
            throw EventStoreError.invalid(
                "expected an event as a JSON object, not \(first.excerpt)", in: place.file, line: line)
        }
        // One line of pairs could be a title, so it takes the next to tell.
        let isLogfmt = (lines.count > 1 || isFinal) && lines.prefix(2).allSatisfy(holdsPairs)
        guard
            let form = isMarkup(first)
                ? "XML or HTML" : isLogfmt ? "logfmt (KEY=VALUE pairs)" : isYAML(first) ? "YAML" : nil
        else { return }
        throw InputProblem(
            """
            this looks like \(form), which cannot be loaded; convert it to JSON Lines, or if it is a table, say so with \
            \(.tableFormat)
            """, at: InputPlace(file: place.file))
    }

    private static func opensJSON(_ line: Bytes) -> Bool {
        line.spells("[") || line.spells("{")
            || line.starts(with: #"{""#.utf8) && (try? JSONScanner.validate(line)) != nil
    }

    /// Some tables have a header such as `<DATE>,<OPEN>`, so brackets alone prove nothing.
    private static func isMarkup(_ line: Bytes) -> Bool {
        guard line.first == UInt8(ascii: "<") else { return false }
        let text = line.text
        let isOneTag = text.hasSuffix(">") && line.count { $0 == UInt8(ascii: ">") } == 1
        return isOneTag || ["<?", "<!", "</", "/>", "><", "=\""].contains { text.contains($0) }
    }

    private static func isYAML(_ line: Bytes) -> Bool {
        var cursor = TextCursor(line)
        return line.spells("---") || cursor.take("-") && cursor.take(" ") && takeName(&cursor) && cursor.take(":")
    }

    /// A line that starts with a pair, or has two after something else, such as a time.
    private static func holdsPairs(_ line: Bytes) -> Bool {
        let arePairs = line.split(whereSeparator: \.isBlank).map { word in
            var cursor = TextCursor(Bytes(rebasing: word))
            return takeName(&cursor) && cursor.take("=")
        }
        return arePairs.first == true || arePairs.count { $0 } >= 2
    }

    private static func takeName(_ cursor: inout TextCursor) -> Bool {
        !cursor.take { $0.isLetter || $0.isDigit || "_.-@".utf8.contains($0) }.isEmpty
    }
}
