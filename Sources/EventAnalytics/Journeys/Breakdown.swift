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
///
/// A label is in one group, or with the key `tags` in one for each of its tags.
struct LabelGroups: Sendable {
    /// The key of each group.
    private(set) var keys: [[JSON]] = []
    /// The groups of one label after another, and where those of each start.
    private var groups: [Int] = []
    private var starts = [0]

    /// - Parameter readRest: Gets the other values of each label, in the order of the labels' numbers.
    init(_ labels: KeyTable, keyCount: Int, readRest: (ArraySlice<Field.Value>) -> Void) {
        let parts = Array(labels.parts.prefix(keyCount))
        var spelled = NameList()
        var scratch = ByteBuffer()
        labels.withKeys(0..<labels.count) { table in
            for label in table {
                let values = ValueKey.values(in: label)
                readRest(values.dropFirst(keyCount))
                let tags = parts.firstIndex(where: \.isTags).map {
                    Array(JSONSlice(validated: values[$0].text).elements)
                }
                for index in 0..<max(tags?.count ?? 0, 1) {
                    scratch.truncate()
                    let tag = tags?.dropFirst(index).first.map { Field.Value($0, scratch: &scratch) }
                    for (part, value) in zip(parts, values) {
                        ValueKey.write(part.isTags ? tag : value, to: &spelled.bytes)
                    }
                    spelled.endName()
                }
                starts.append(spelled.count)
            }
        }
        groups = Array(repeating: 0, count: spelled.count)
        spelled.withNames { spelled in
            var previous = Bytes?.none
            for index in KeyOrder.sort(spelled) {
                if previous?.hasSameBytes(as: spelled[index]) != true {
                    keys.append(parts.json(of: spelled[index], scratch: &scratch))
                }
                groups[index] = keys.count - 1
                previous = spelled[index]
            }
        }
    }

    @inline(__always) func forEachGroup(of label: UInt32, _ body: (Int) -> Void) {
        for index in starts[Int(label)]..<starts[Int(label) + 1] { body(groups[index]) }
    }

    /// The first group of each label.
    var firstGroups: [Int] { starts.dropLast().map { groups[$0] } }
}
