extension String {
    /// Its words, by a shell's rules for blanks, quotes, backslashes and comments. Nothing else is special: `$`, `*`, `>` and
    /// the like are text.
    package func shellWords() throws(Failure) -> [String] {
        var words: [String] = []
        // Nil between words, which differs from the empty word `''`.
        var word: String?
        var quote: Unicode.Scalar?
        var rest = unicodeScalars[...]
        while let scalar = rest.popFirst() {
            switch (quote, scalar) {
            case (scalar, _): quote = nil
            case (nil, "\\"):
                guard let escaped = rest.popFirst() else {
                    throw Failure("it ends in a backslash; keep it on one line")
                }
                word = (word ?? "") + String(escaped)
            case ("\"", "\\") where rest.first.map(#""\$`"#.unicodeScalars.contains) == true:
                word?.unicodeScalars.append(rest.removeFirst())
            case (nil, "'"), (nil, "\""):
                quote = scalar
                word = word ?? ""
            case (nil, "‘") where word == nil, (nil, "“") where word == nil, (nil, "„") where word == nil:
                throw Failure("\(scalar) is a typographic quote; use ' or \"")
            case (nil, "#") where word == nil: return words
            case (nil, _) where scalar.properties.isWhitespace: if let finished = word.take() { words.append(finished) }
            default: word = (word ?? "") + String(scalar)
            }
        }
        if let quote { throw Failure("a \(quote) is never closed") }
        return words + (word.map { [$0] } ?? [])
    }
}
