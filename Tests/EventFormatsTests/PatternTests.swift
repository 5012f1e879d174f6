import EventStore
import EventStoreTestSupport
import Testing

@testable import EventFormats

@Suite struct PatternTests {
    private static let atoms = [
        "a", "b", "я", "語", "📦", " ", "_", ".", "[ab]", "[^aя]", "[]a]", "[[:alpha:]]", "[[:upper:]語]", #"\w"#, #"\S"#,
        #"\."#,
    ]
    private static let boundaries = ["^", "$", #"\b"#, #"\<"#, #"\>"#]

    private func pattern(depth: Int, _ dice: inout SeededGenerator) -> String {
        func pick(_ texts: [String]) -> String { texts[Int(dice.next() % UInt64(texts.count))] }
        return (0...dice.next() % 3).map { _ in
            // The C library gets boundaries wrong within a repeated group, so they stay outside.
            if depth == 0, dice.next() % 5 == 0 { return pick(Self.boundaries) }
            let isGroup = depth < 2 && dice.next() % 4 == 0
            let item =
                isGroup ? "(\(pattern(depth: depth + 1, &dice))|\(pattern(depth: depth + 1, &dice)))" : pick(Self.atoms)
            return item + pick(["", "", "", "*", "+", "?", "{2}", "{1,2}", "{2,}"])
        }.joined()
    }

    @Test(arguments: UInt64(1)...4) func randomPatternsMatchAsTheCLibraryDoes(seed: UInt64) throws {
        var dice = SeededGenerator(seed: seed)
        let characters = Array("aabя Я語📦_.]")
        var outcomes: Set<Bool> = []
        for _ in 0..<150 {
            let source = pattern(depth: 0, &dice)
            let (ours, theirs) = (try TextPattern(source), try SystemPattern(source))
            #expect(PatternSyntax(source) != nil)
            for _ in 0..<20 {
                let text = String(
                    (0..<dice.next() % 8).map { _ in characters[Int(dice.next() % UInt64(characters.count))] })
                let expected = text.withBytes(theirs.occurs)
                #expect(text.withBytes(ours.occurs) == expected, "'\(source)' in '\(text)'")
                outcomes.insert(expected)
            }
        }
        #expect(outcomes.count == 2)
    }

    @Test(arguments: [
        (#"^(ab)\1$"#, "abab", "abba"), ("^(a{300}){300}b|c", "c", "ab"), ("a)", "(a)", "a"), ("^(|a)b", "b", "cb"),
        ("^a{,2}$", "aa", "aaa"), (#"a\Bb"#, "ab", "a b"), ("[[.].]x]", "]", "."),
    ])
    func unusualPatternsMatchToo(source: String, found: String, missed: String) throws {
        let pattern = try TextPattern(source)
        #expect(found.withBytes(pattern.occurs))
        #expect(!missed.withBytes(pattern.occurs))
    }

    /// It must remember the last seventeen characters, which takes more states than its table holds.
    @Test func aSearchOutlastsItsTable() throws {
        var dice = SeededGenerator(seed: 1)
        let text = String((0..<150_000).map { _ in dice.next() % 2 == 0 ? "a" : "b" })
        let pattern = try TextPattern("a[ab]{16}$")
        let tail = String(repeating: "b", count: 16)
        #expect((text + "a" + tail).withBytes(pattern.occurs))
        #expect(!("a" + tail + "b").withBytes(pattern.occurs))
    }
}
