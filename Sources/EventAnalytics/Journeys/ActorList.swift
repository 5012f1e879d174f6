import EventFormats
import EventStore

/// The actors that a question picked.
public struct ActorList: Sendable {
    /// Sorted by their UTF-8 bytes. A name that is no string in the events, such as a number, is its JSON text.
    public private(set) var names: [String] = []
    /// How many actors were left after each step that narrowed the list.
    package internal(set) var narrowing: [Int]

    /// The number of actors.
    public var count: Int { names.count }

    init(stepCount: Int) { narrowing = Array(repeating: 0, count: stepCount) }

    /// Adds some actors of one slice.
    mutating func add(_ numbers: [Int], of actors: KeyTable) {
        guard !numbers.isEmpty else { return }
        var texts = NameList()
        actors.withKeys(numbers) { keys in
            for key in keys {
                ValueKey.forEachValue(in: key) {
                    ValueKey.write(Field.Value(kind: .string, text: $0.text), to: &texts.bytes)
                }
                texts.endName()
            }
        }
        // Each text lies between a tag and a terminator.
        let added = texts.withNames { keys in
            KeyOrder.sort(keys).map { String(decoding: keys[$0].dropFirst().dropLast(), as: UTF8.self) }
        }
        names = names.isEmpty ? added : Self.merged(names, added)
    }

    private static func merged(_ first: [String], _ second: [String]) -> [String] {
        var all: [String] = []
        all.reserveCapacity(first.count + second.count)
        var rest = second[...]
        for name in first {
            while let other = rest.first, other.utf8.lexicographicallyPrecedes(name.utf8) {
                all.append(rest.removeFirst())
            }
            all.append(name)
        }
        all += rest
        return all
    }
}
