/// Byte strings end to end, with no allocation for each.
package struct NameList: ~Copyable, Sendable {
    /// A name is written here and then closed with `endName`.
    package var bytes = ByteBuffer()
    private var ends: [Int] = []

    package init() {}

    package var count: Int { ends.count }

    /// Valid until the next change.
    package subscript(index: Int) -> Bytes { bytes[(index == 0 ? 0 : ends[index - 1])..<ends[index]] }

    /// Lends `body` all the names.
    package func withNames<Result>(_ body: ([Bytes]) throws -> Result) rethrows -> Result {
        try body((0..<count).map { self[$0] })
    }

    package mutating func endName() { ends.append(bytes.count) }

    package mutating func append(_ name: Bytes) {
        bytes.append(name)
        endName()
    }

    /// Forgets the names and keeps the memory.
    package mutating func removeAll() {
        bytes.truncate()
        ends.removeAll(keepingCapacity: true)
    }
}
