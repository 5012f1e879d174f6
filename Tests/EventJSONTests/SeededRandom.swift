/// SplitMix64, so that a failure repeats.
struct SeededRandom: RandomNumberGenerator {
    var seed: UInt64

    mutating func next() -> UInt64 {
        seed &+= 0x9E37_79B9_7F4A_7C15
        let mixed = (seed ^ seed >> 30) &* 0xBF58_476D_1CE4_E5B9
        let remixed = (mixed ^ mixed >> 27) &* 0x94D0_49BB_1331_11EB
        return remixed ^ remixed >> 31
    }

    mutating func pick<Element>(_ options: [Element]) -> Element { options[Int(next() % UInt64(options.count))] }

    mutating func list<Element>(upTo limit: Int, _ make: (inout Self) -> Element) -> [Element] {
        (0..<Int.random(in: 0...limit, using: &self)).map { _ in make(&self) }
    }

    mutating func text() -> String {
        let pieces = ["a", "plain words ", "\"", "\\", "/", "\n", "\0", "\u{1F}", "\u{7F}", "é", "€", "😀", "}", ","]
        return list(upTo: 8) { $0.pick(pieces) }.joined()
    }
}
