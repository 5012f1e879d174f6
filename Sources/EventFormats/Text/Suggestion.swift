/// Finds what a mistyped name was meant to be.
package enum Suggestion {
    /// The nearest candidate, or nil if none is near enough to be worth naming.
    package static func closest(to name: String, among candidates: some Sequence<String>) -> String? {
        let typed = Array(name.lowercased().unicodeScalars)
        let tolerance = max(1, (typed.count + 1) / 3)
        let scored = candidates.map { (name: $0, distance: distance(typed, Array($0.lowercased().unicodeScalars))) }
        let near = scored.filter { $0.distance <= tolerance || (typed.count > 1 && $0.name.hasPrefix(name)) }
        return near.min { ($0.distance, $0.name) < ($1.distance, $1.name) }?.name
    }

    /// The fewest insertions, deletions, replacements and swaps of neighbours that turn one into the other.
    private static func distance(_ one: [Unicode.Scalar], _ other: [Unicode.Scalar]) -> Int {
        var older: [Int] = []
        var previous = Array(0...other.count)
        for (i, mine) in one.enumerated() {
            var row = [i + 1]
            for (j, theirs) in other.enumerated() {
                var best = min(previous[j] + (mine == theirs ? 0 : 1), previous[j + 1] + 1, row[j] + 1)
                if i > 0, j > 0, mine == other[j - 1], theirs == one[i - 1] { best = min(best, older[j - 1] + 1) }
                row.append(best)
            }
            older = previous
            previous = row
        }
        return previous[other.count]
    }
}
