/// Numbers distinct byte strings from 0, in order of first sight, with no allocation for each.
package struct NameTable: ~Copyable, Sendable {
    private var storage = ByteBuffer()
    private var ends: [Int] = []
    /// Open addressing. A slot holds half of the name's hash above its number plus one; 0 is free.
    private var slots = [UInt64](repeating: 0, count: 16)

    package init() {}

    package var count: Int { ends.count }

    /// All names, end to end.
    package var bytes: Bytes { storage.bytes }

    /// The name with this number, valid until the next change.
    @inline(__always) package subscript(number: Int) -> Bytes {
        storage[(number == 0 ? 0 : ends[number - 1])..<ends[number]]
    }

    package func find(_ name: Bytes) -> Int? {
        probe(for: name, hash: UInt64(name.quickHash())).number
    }

    /// The name's number. It equals the earlier `count` if the name is new.
    @discardableResult package mutating func intern(_ name: Bytes) -> Int {
        let hash = UInt64(name.quickHash())
        let (slot, known) = probe(for: name, hash: hash)
        return known ?? add(name, hash: hash, in: slot)
    }

    /// The number of each name. In a large table this is several times faster than one at a time.
    package mutating func intern(_ names: [Bytes]) -> [Int] {
        guard count >= 4096 else { return names.map { intern($0) } }
        var numbers: [Int] = []
        numbers.reserveCapacity(names.count)
        for start in stride(from: 0, to: names.count, by: 256) {
            numbers += findLikely(names[start..<min(start + 256, names.count)])
        }
        for index in numbers.indices where numbers[index] < 0 { numbers[index] = intern(names[index]) }
        return numbers
    }

    /// The number of each name, or -1 if it is new or shares its hash with another.
    ///
    /// A search waits for memory three times: for the slot, for where the name lies, and for the name. Each step is
    /// taken for all names before the next, with no branch that is hard to guess, so that the waits overlap.
    private func findLikely(_ names: ArraySlice<Bytes>) -> [Int] {
        let mask = slots.count - 1
        let hashes = names.map { Int($0.quickHash()) }
        let homes = hashes.map { slots[$0 & mask] }
        var numbers = hashes.indices.map { index in
            var slot = hashes[index]
            var entry = homes[index]
            while entry != 0, entry >> 32 != hashes[index] {
                slot &+= 1
                entry = slots[slot & mask]
            }
            return Int(entry & 0xFFFF_FFFF) &- 1
        }
        let found = numbers.map { self[max($0, 0)] }
        for name in found { System.prefetch(name) }
        for index in found.indices where !found[index].hasSameBytes(as: names[names.startIndex &+ index]) {
            numbers[index] = -1
        }
        return numbers
    }

    /// Brings the slots of names into the processor's cache. Reads that depend on nothing fetch them all at once.
    @inline(__always) func prefetch(_ names: some Sequence<Bytes>) {
        guard slots.count >= 1 << 14 else { return }
        let homes = names.map { Int($0.quickHash()) & (slots.count - 1) }
        // The check uses their result, or the compiler would drop them.
        precondition(Int32(truncatingIfNeeded: homes.reduce(0) { $0 | slots[$1] }) >= 0)
    }

    private mutating func add(_ name: Bytes, hash: UInt64, in slot: Int) -> Int {
        storage.append(name)
        ends.append(storage.count)
        slots[slot] = hash << 32 | UInt64(ends.count)
        // A small table can afford to be emptier, so that few searches take a second step.
        if ends.count * (slots.count < 4096 ? 8 : 2) > slots.count { grow() }
        return ends.count - 1
    }

    /// Forgets the names and keeps the memory.
    package mutating func removeAll() {
        storage.truncate()
        ends.removeAll(keepingCapacity: true)
        slots.withUnsafeMutableBufferPointer { $0.update(repeating: 0) }
    }

    @inline(__always) private func probe(for name: Bytes, hash: UInt64) -> (slot: Int, number: Int?) {
        var slot = Int(hash) & (slots.count - 1)
        while slots[slot] != 0 {
            let number = Int(slots[slot] & 0xFFFF_FFFF) - 1
            if slots[slot] >> 32 == hash, self[number].hasSameBytes(as: name) { return (slot, number) }
            slot = (slot + 1) & (slots.count - 1)
        }
        return (slot, nil)
    }

    private mutating func grow() {
        var larger = [UInt64](repeating: 0, count: slots.count * (slots.count < 4096 ? 4 : 2))
        for entry in slots where entry != 0 {
            var slot = Int(entry >> 32) & (larger.count - 1)
            while larger[slot] != 0 { slot = (slot + 1) & (larger.count - 1) }
            larger[slot] = entry
        }
        slots = larger
    }
}
