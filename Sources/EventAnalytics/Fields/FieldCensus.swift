import EventFormats
import EventStore

/// Counts the fields of event after event, in the order of the log.
struct FieldCensus: ~Copyable {
    struct Tally: Sendable {
        private static var exampleCount: Int { 3 }
        private static var kindNames: [String] { ["null", "boolean", "number", "string", "array", "object"] }

        private(set) var count = 0
        private(set) var examples: [(position: Int, value: JSON)] = []
        /// A bit for each `ValueTag`.
        private var kinds: UInt8 = 0

        var kindNames: [String] { Self.kindNames.enumerated().filter { kinds >> $0.0 & 1 == 1 }.map(\.1).sorted() }

        mutating func add(_ value: JSONSlice, at position: Int) {
            count += 1
            kinds |= 1 << ValueTag(value.kind).rawValue
            guard examples.count < Self.exampleCount, value.kind != .null, value.bytes.count <= 200 else { return }
            // A field with few values comes here for every event, so the quick comparison goes first.
            for index in examples.indices
            where examples[index].value.bytes.withUnsafeBytes({ $0.hasSameBytes(as: value.bytes) }) { return }
            addExample((position, JSON(value)))
        }

        mutating func merge(_ other: Tally) {
            count += other.count
            kinds |= other.kinds
            let all = (examples + other.examples).sorted { $0.position < $1.position }
            examples = []
            for example in all where examples.count < Self.exampleCount { addExample(example) }
        }

        private mutating func addExample(_ example: (position: Int, value: JSON)) {
            if !examples.contains(where: { $0.value == example.value }) { examples.append(example) }
        }
    }

    private static let roots = [Field(root: .data), Field(root: .metadata)]

    /// The names of fields, and of the objects that hold them.
    private var paths = NameTable()
    private var byPath: [Tally] = []
    /// The position of the last event that had each path.
    private var lastSeen: [Int] = []

    private var name = ByteBuffer()
    private var scratch = ByteBuffer()
    /// The fields of the event in hand.
    private var leaves: [(path: Int, value: JSONSlice)] = []
    private var hasRepeats = false

    var pathCount: Int { byPath.count }

    var tallies: [(name: [UInt8], tally: Tally)] {
        byPath.indices.filter { byPath[$0].count > 0 }.map { (Array(paths[$0]), byPath[$0]) }
    }

    mutating func count(_ event: RecordedEvent) {
        let position = event.position
        for root in Self.roots where root.root == .metadata || event.hasContent {
            guard let value = root.value(in: event, scratch: &scratch) else { continue }
            // Any other value is its own JSON, but a string comes without its quotes and escapes.
            let whole = JSONSlice(validated: value.kind == .string ? event.dataBytes : value.text)
            guard whole.kind != .object || whole.bytes.count > 2 else { continue }
            name.truncate()
            name.append(literal: root.root == .data ? "data" : "metadata")
            let rootLength = name.count
            hasRepeats = false
            leaves.removeAll(keepingCapacity: true)
            collect(whole, at: position)
            if hasRepeats { keepReachableLeaves(in: whole, rootLength: rootLength) }
            for leaf in leaves { byPath[leaf.path].add(leaf.value, at: position) }
        }
    }

    private mutating func collect(_ value: JSONSlice, at position: Int) {
        let path = paths.intern(name.bytes)
        if path == byPath.count {
            byPath.append(Tally())
            lastSeen.append(0)
        }
        if lastSeen[path] == position { hasRepeats = true }
        lastSeen[path] = position
        guard value.kind == .object, value.bytes.count > 2 else { return leaves.append((path, value)) }
        let length = name.count
        for (key, member) in value.members {
            name.append(UInt8(ascii: "."))
            key.withText { name.append($0) }
            collect(member, at: position)
            name.truncate(to: length)
        }
    }

    /// A key that is repeated, or that holds dots, gave one name to several values. Only the one that a question would
    /// find under that name counts.
    private mutating func keepReachableLeaves(in whole: JSONSlice, rootLength: Int) {
        leaves = leaves.filter { leaf in
            let path = JSONPath(String(decoding: paths[leaf.path].dropFirst(rootLength + 1), as: UTF8.self))
            return path.find(in: whole)?.bytes.baseAddress == leaf.value.bytes.baseAddress
        }
    }
}
