/// A document being encoded: a tree in one array, with its keys and scalars in one buffer.
///
/// `Encodable` types may fill their containers in any order, and keys must come out sorted, so nothing can be
/// written until the end.
final class Draft {
    enum Shape { case object, array, text }

    struct Node {
        /// A value that encodes nothing is `{}`.
        var shape = Shape.object
        var key = 0..<0
        var text = 0..<0
        var parent = 0
        /// Children are linked from the newest back. The root is nobody's child, so 0 ends a list.
        var lastChild = 0
        var previous = 0
        var childCount = 0
        /// If not 0, an array's elements have no order of their own, and are sorted in groups of this many.
        var unorderedGroup: UInt8 = 0
        var holdsSoleUnlabelledValue = false
    }

    // No access to these overlaps another, so the run-time check would be pure cost.
    @exclusivity(unchecked) var nodes: ContiguousArray<Node> = []
    @exclusivity(unchecked) var texts = ByteBuffer()

    /// Whether infinities and NaN are written, as strings.
    let allowsNonFinite: Bool

    init(allowsNonFinite: Bool = false) {
        self.allowsNonFinite = allowsNonFinite
        nodes.reserveCapacity(12)
        nodes.append(Node())
    }

    func addChild(to parent: Int, key: String = "") -> Int {
        let start = texts.count
        texts.append(utf8: key)
        nodes.append(Node(key: start..<texts.count, parent: parent, previous: nodes[parent].lastChild))
        nodes[parent].lastChild = nodes.count - 1
        nodes[parent].childCount += 1
        return nodes.count - 1
    }

    func child(of parent: Int, key: String) -> Int? {
        key.withBytes { name in children(of: parent).first { self.key(of: $0).hasSameBytes(as: name) } }
    }

    @inline(__always)
    func setText(of node: Int, _ write: (inout ByteBuffer) -> Void) {
        let start = texts.count
        write(&texts)
        nodes[node].shape = .text
        nodes[node].text = start..<texts.count
    }

    func key(of node: Int) -> Bytes { texts[nodes[node].key] }

    func isString(_ node: Int) -> Bool { nodes[node].shape == .text && texts[nodes[node].text][0] == .quote }

    func codingPath(of node: Int) -> [any CodingKey] {
        guard node > 0 else { return [] }
        let parent = nodes[node].parent
        let step =
            nodes[parent].shape == .array
            ? AnyKey(intValue: children(of: parent).count { $0 < node })
            : AnyKey(stringValue: String(decoding: key(of: node), as: UTF8.self))
        return codingPath(of: parent) + [step]
    }

    /// Newest first.
    private func children(of node: Int) -> some Sequence<Int> {
        sequence(first: nodes[node].lastChild) { self.nodes[$0].previous }.prefix(while: { $0 != 0 })
    }

    // MARK: Writing

    func write(_ node: Int, to output: inout ByteBuffer, depthLimit: Int = JSONScanner.nestingLimit) throws {
        if nodes[node].shape == .text {
            let text = texts[nodes[node].text]
            if text[0].opensContainer, text.count / 2 > depthLimit,
                (try? JSONScanner.validate(text, depthLimit: depthLimit)) == nil
            {
                throw tooDeep()
            }
            return output.append(text)
        }
        guard depthLimit > 0 else { throw tooDeep() }
        let count = nodes[node].childCount
        try withUnsafeTemporaryAllocation(of: Int.self, capacity: count) { space in
            let children = UnsafeMutableBufferPointer(rebasing: space[..<count])
            var child = nodes[node].lastChild
            for index in (0..<count).reversed() {
                children.initializeElement(at: index, to: child)
                child = nodes[child].previous
            }
            if nodes[node].shape == .object {
                try write(members: children, to: &output, depthLimit: depthLimit - 1)
            } else {
                let group = Int(nodes[node].unorderedGroup)
                try write(elements: children, unorderedGroup: group, to: &output, depthLimit: depthLimit - 1)
            }
        }
    }

    private func write(members: UnsafeMutableBufferPointer<Int>, to output: inout ByteBuffer, depthLimit: Int) throws {
        var members = members
        members.sort { key(of: $0).lexicographicallyPrecedes(key(of: $1)) }
        output.append(.openBrace)
        for index in members.indices {
            let name = key(of: members[index])
            let isLast = index == members.count - 1
            // The sort is stable, so of two values for one key the later is kept.
            if !isLast, name.hasSameBytes(as: key(of: members[index + 1])) { continue }
            JSONString.write(name, to: &output)
            output.append(.colon)
            try write(members[index], to: &output, depthLimit: depthLimit)
            if !isLast { output.append(.comma) }
        }
        output.append(.closeBrace)
    }

    private func write(
        elements: UnsafeMutableBufferPointer<Int>, unorderedGroup: Int, to output: inout ByteBuffer, depthLimit: Int
    ) throws {
        output.append(.openBracket)
        let start = output.count
        var groups: [Range<Int>] = []
        for index in elements.indices {
            if index > 0 { output.append(.comma) }
            try write(elements[index], to: &output, depthLimit: depthLimit)
            if unorderedGroup > 0, (index + 1) % unorderedGroup == 0 {
                groups.append((groups.last.map { $0.upperBound + 1 } ?? 0)..<output.count - start)
            }
        }
        if groups.count > 1 {
            let unsorted = Array(output[start..<output.count])
            output.truncate(to: start)
            for group in groups.sorted(by: { unsorted[$0].lexicographicallyPrecedes(unsorted[$1]) }) {
                if output.count > start { output.append(.comma) }
                unsorted[group].withUnsafeBytes { output.append($0) }
            }
        }
        output.append(.closeBracket)
    }

    private func tooDeep() -> EncodingError {
        .invalidValue((), .init(codingPath: [], debugDescription: JSONError(.tooDeep, at: 0).reason))
    }
}
