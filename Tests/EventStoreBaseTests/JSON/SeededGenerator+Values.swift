import EventStoreTestSupport

extension SeededGenerator {
    mutating func pick<Element>(_ options: [Element]) -> Element { options[Int(next() % UInt64(options.count))] }

    mutating func list<Element>(upTo limit: Int, _ make: (inout Self) -> Element) -> [Element] {
        (0..<Int.random(in: 0...limit, using: &self)).map { _ in make(&self) }
    }

    mutating func text() -> String {
        let pieces = ["a", "plain words ", "\"", "\\", "/", "\n", "\0", "\u{1F}", "\u{7F}", "é", "€", "😀", "}", ","]
        return list(upTo: 8) { $0.pick(pieces) }.joined()
    }
}
