import EventFormats
import EventStore

/// The answer for the actors who share a key.
public struct Breakdown<Answer: Sendable>: Sendable {
    /// One value for each key that was asked for. Actors whose event lacks a field go under null.
    public let key: [JSON]
    /// The answer for just those actors.
    public let answer: Answer
}

/// The groups of a breakdown, for labels that start with its keys. Groups are numbered in the order of their keys.
struct LabelGroups: Sendable {
    /// The group of each label.
    private(set) var groups: [Int] = []
    /// The key of each group.
    private(set) var keys: [[JSON]] = []

    /// - Parameter readRest: Gets the other values of each label, in the order of the labels' numbers.
    init(_ labels: KeyTable, keyCount: Int, readRest: (ArraySlice<Field.Value>) -> Void) {
        let parts = Array(labels.parts.prefix(keyCount))
        var scratch = ByteBuffer()
        (groups, keys) = labels.withKeys(0..<labels.count) { table in
            let starts = table.indices.map { label in
                let values = ValueKey.values(in: table[label])
                readRest(values.dropFirst(keyCount))
                // Each value lies between a tag and a terminator.
                return Bytes(
                    rebasing: table[label].prefix(values.prefix(keyCount).reduce(0) { $0 + $1.text.count + 2 }))
            }
            var groups = [Int](repeating: 0, count: starts.count)
            var keys = [[JSON]]()
            var previous = Bytes?.none
            for label in KeyOrder.sort(starts) {
                if previous?.hasSameBytes(as: starts[label]) != true {
                    keys.append(parts.json(of: starts[label], scratch: &scratch))
                }
                groups[label] = keys.count - 1
                previous = starts[label]
            }
            return (groups, keys)
        }
    }
}
