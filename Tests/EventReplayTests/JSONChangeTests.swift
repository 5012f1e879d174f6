import EventReplay
import EventStore
import Testing

@Suite struct JSONChangeTests {
    private func changes(from before: String, to after: String) throws -> [String] {
        try JSONChange.all(from: JSON(parsing: before), to: JSON(parsing: after)).map { change in
            "\(change.dottedPath) \(change.before?.description ?? "-") \(change.after?.description ?? "-")"
        }
    }

    @Test func everyChangedAddedAndRemovedMemberIsListed() throws {
        let found = try changes(
            from: #"{"a":{"b":1,"c":2},"d":null,"e":1.0}"#, to: #"{"e":1,"a":{"b":3,"c":2},"f":[]}"#)
        #expect(found == ["a.b 1 3", "f - []", "d null -"])
    }

    @Test func arraysGrowForwardAndShrinkFromTheEnd() throws {
        #expect(try changes(from: "[1]", to: "[1,2,3]") == ["1 - 2", "2 - 3"])
        #expect(try changes(from: "[1,2,3]", to: "[4]") == ["0 1 4", "2 3 -", "1 2 -"])
    }
}
