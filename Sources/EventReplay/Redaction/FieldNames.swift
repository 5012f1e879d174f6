/// The fields that the caller of a redaction named. `price.currency` matches wherever those keys follow each other.
package struct FieldNames {
    private let keeping: [[String]]
    private let replacing: [[String]]

    /// Words of the program, which stay wherever they stand. Unlike the names, they need not match anything.
    package var constants: [String] = []

    private var matched: Set<[String]> = []

    package init(keeping: [String], replacing: [String]) {
        func keys(_ name: String) -> [String] {
            name.split(separator: ".", omittingEmptySubsequences: false).map(String.init)
        }
        self.keeping = keeping.map(keys)
        self.replacing = replacing.map(keys)
    }

    /// What the caller wrote, which is no secret, and without which the named fields could not be found again.
    var words: [String] { constants + keeping.flatMap { $0 + [$0.joined(separator: ".")] } }

    /// Whether the path is in a field to keep.
    mutating func keeps(_ path: [String]) -> Bool { match(keeping, path) }

    /// Whether the path is in a field whose numbers and times must go.
    mutating func replaces(_ path: [String]) -> Bool { match(replacing, path) }

    func unmatched(isWord: (String) -> Bool) -> [String] {
        let unused = keeping.filter { !isWord($0.joined(separator: ".")) } + replacing
        return unused.filter { !matched.contains($0) }.map { $0.joined(separator: ".") }
    }

    private mutating func match(_ names: [[String]], _ path: [String]) -> Bool {
        guard !names.isEmpty else { return false }
        let found = names.filter { name in path.indices.contains { path[$0...].starts(with: name) } }
        matched.formUnion(found)
        return !found.isEmpty
    }
}
