/// A copy of one valid, compact document and an index of its values, in written order.
///
/// It owns its bytes because a `Decodable` type may keep its decoder.
final class Tape {
    struct Node {
        /// The value's text is `start..<end`. In an object, its key and a colon are `keyStart..<start`.
        var keyStart, start, end: UInt32
        var parent: UInt32
        /// The node after this value and everything in it.
        var next: UInt32
        var childCount: UInt32 = 0
        /// The value before this one in its container, and this one's own last value. 0 if there is none.
        var previous: UInt32 = 0
        var lastChild: UInt32 = 0
        /// Where in a large object the last lookup ended. 0 before the first.
        var lastFound: UInt32 = 0
        /// Whether a later member of its object has the same key. Only the members of large objects are marked.
        var isRepeated = false
        var keyHasEscapes: Bool
        var hasEscapes: Bool
    }

    /// Objects with more members are searched from the last hit, which makes decoding a dictionary linear.
    private static var smallObjectMembers: UInt32 { 12 }

    @exclusivity(unchecked) private var copy: ByteBuffer
    @exclusivity(unchecked) private var nodes: UnsafeMutablePointer<Node>
    @exclusivity(unchecked) private var capacity: Int

    /// Whether a string may stand for an infinity or NaN.
    var allowsNonFinite = false

    private var text: Bytes { copy.bytes }

    init(validated bytes: Bytes) throws {
        copy = ByteBuffer(capacity: bytes.count)
        capacity = max(16, bytes.count / 12)
        nodes = .allocate(capacity: capacity)
        try load(bytes)
    }

    deinit { nodes.deallocate() }

    /// Makes a tape for `bytes`, from `spare` if nothing else holds that. A small one is left there for the next time.
    static func reusing(_ spare: inout Tape?, validated bytes: Bytes) throws -> Tape {
        guard bytes.count <= 2048 else { return try Tape(validated: bytes) }
        if isKnownUniquelyReferenced(&spare), let spare {
            try spare.load(bytes)
            return spare
        }
        let tape = try Tape(validated: bytes)
        spare = tape
        return tape
    }

    private func load(_ bytes: Bytes) throws {
        guard !bytes.isEmpty, bytes.count < UInt32.max else { throw Self.refusal(ofByteCount: bytes.count) }
        copy.truncate()
        copy.append(bytes)
        (nodes, capacity) = Self.index(bytes, into: nodes, capacity: capacity)
    }

    @inline(never)
    private static func refusal(ofByteCount count: Int) -> any Error {
        DecodingError.dataCorrupted(.init(codingPath: [], debugDescription: "cannot decode \(count) bytes of JSON"))
    }

    subscript(node: Int) -> JSONSlice {
        JSONSlice(
            text.part(from: Int(nodes[node].start), to: Int(nodes[node].end)),
            needsCompacting: false, mayHaveEscapes: nodes[node].hasEscapes)
    }

    func key(of node: Int) -> JSONSlice {
        JSONSlice(
            text.part(from: Int(nodes[node].keyStart), to: Int(nodes[node].start) &- 1),
            needsCompacting: false, mayHaveEscapes: nodes[node].keyHasEscapes)
    }

    func childCount(of node: Int) -> Int { Int(nodes[node].childCount) }
    func next(after node: Int) -> Int { Int(nodes[node].next) }

    func children(of node: Int) -> some Sequence<Int> {
        sequence(first: node + 1, next: next(after:)).prefix(while: { $0 < self.next(after: node) })
    }

    /// Where an object repeats a key, the last value counts.
    func member(_ name: Bytes, of object: Int) -> Int? {
        guard nodes[object].childCount <= Self.smallObjectMembers else { return member(name, ofLarge: object) }
        var child = Int(nodes[object].lastChild)
        while child != 0, !key(of: child).hasText(name) { child = Int(nodes[child].previous) }
        return child == 0 ? nil : child
    }

    @inline(never)
    private func member(_ name: Bytes, ofLarge object: Int) -> Int? {
        let first = object + 1
        if nodes[object].lastFound == 0 {
            markRepeatedKeys(of: object)
            nodes[object].lastFound = UInt32(first)
        }
        let end = next(after: object)
        var child = Int(nodes[object].lastFound)
        for _ in 0..<nodes[object].childCount {
            if !nodes[child].isRepeated, key(of: child).hasText(name) {
                nodes[object].lastFound = UInt32(truncatingIfNeeded: child)
                return child
            }
            child = next(after: child)
            if child == end { child = first }
        }
        return nil
    }

    private func markRepeatedKeys(of object: Int) {
        // The encoder sorts keys, and those cannot repeat.
        let areSorted = children(of: object).allSatisfy { child in
            guard !nodes[child].keyHasEscapes else { return false }
            let previous = Int(nodes[child].previous)
            return previous == 0 || key(of: previous).contents.lexicographicallyPrecedes(key(of: child).contents)
        }
        guard !areSorted else { return }
        var latest: [[UInt8]: Int] = [:]
        for child in children(of: object) {
            if let earlier = latest.updateValue(child, forKey: key(of: child).withText(Array.init)) {
                nodes[earlier].isRepeated = true
            }
        }
    }

    /// Worked out on demand, since only errors need it.
    func codingPath(of node: Int) -> [any CodingKey] {
        guard node > 0 else { return [] }
        let parent = Int(nodes[node].parent)
        let step =
            self[parent].kind == .object
            ? AnyKey(stringValue: key(of: node).string ?? "")
            : AnyKey(intValue: children(of: parent).count { $0 < node })
        return codingPath(of: parent) + [step]
    }

    private static func index(_ text: Bytes, into room: UnsafeMutablePointer<Node>, capacity: Int)
        -> (nodes: UnsafeMutablePointer<Node>, capacity: Int)
    {
        var nodes = room
        var capacity = capacity
        var count = 0
        var offset = 0
        var parent = 0
        var inObject = false
        while offset < text.count {
            if text[offset].closesContainer, count > 0 {
                offset &+= 1
                nodes[parent].end = UInt32(offset)
                nodes[parent].next = UInt32(count)
                parent = Int(nodes[parent].parent)
                inObject = text[Int(nodes[parent].start)] == .openBrace
            } else {
                if count == capacity { grow(&nodes, capacity: &capacity) }
                let node = readNode(in: text, at: offset, hasKey: inObject, number: count, parent: parent)
                (nodes + count).initialize(to: node)
                if count > 0 {
                    nodes[count].previous = exchange(&nodes[parent].lastChild, with: UInt32(truncatingIfNeeded: count))
                    nodes[parent].childCount &+= 1
                }
                let first = text[Int(node.start)]
                if first.opensContainer {
                    parent = count
                    inObject = first == .openBrace
                }
                count &+= 1
                offset = Int(node.end)
            }
            if offset < text.count, text[offset] == .comma { offset &+= 1 }
        }
        return (nodes, capacity)
    }

    /// A container's `end` and `next` are put right when it closes.
    @inline(__always)
    private static func readNode(in text: Bytes, at offset: Int, hasKey: Bool, number: Int, parent: Int) -> Node {
        var start = offset
        var keyHasEscapes = false
        if hasKey {
            (start, keyHasEscapes) = JSONWalk.endOfString(in: text, at: offset)
            start &+= 1
            precondition(start < text.count, "the JSON was not validated")
        }
        var end = start &+ 1
        var hasEscapes = true
        if text[start] == .quote {
            (end, hasEscapes) = JSONWalk.endOfString(in: text, at: start)
        } else if !text[start].opensContainer {
            end = JSONWalk.endOfWord(in: text, at: start)
        }
        return Node(
            keyStart: UInt32(offset), start: UInt32(start), end: UInt32(end), parent: UInt32(parent),
            next: UInt32(number &+ 1), keyHasEscapes: keyHasEscapes, hasEscapes: hasEscapes)
    }

    private static func grow(_ nodes: inout UnsafeMutablePointer<Node>, capacity: inout Int) {
        let larger = UnsafeMutablePointer<Node>.allocate(capacity: capacity * 2)
        larger.moveInitialize(from: nodes, count: capacity)
        nodes.deallocate()
        nodes = larger
        capacity *= 2
    }
}
