import EventStore

/// Counts by name. Unlike a dictionary of strings, it compares UTF-8 bytes and needs no `String` for a lookup.
struct Tally: Sendable {
    private struct Entry {
        let name: [UInt8]
        var count: Int
    }

    /// Open addressing, at most half full.
    private var slots = [Entry?](repeating: nil, count: 32)
    private var nameCount = 0

    /// Equal counts are in the order of their names.
    var commonestFirst: [(name: String, count: Int)] {
        slots.compactMap { $0 }
            .sorted { $0.count != $1.count ? $0.count > $1.count : $0.name.lexicographicallyPrecedes($1.name) }
            .map { (String(decoding: $0.name, as: UTF8.self), $0.count) }
    }

    mutating func add(_ count: Int, to name: Bytes) {
        let slot = slot(for: name)
        if slots[slot] == nil {
            slots[slot] = Entry(name: Array(name), count: 0)
            nameCount += 1
        }
        slots[slot]?.count += count
        if nameCount * 2 > slots.count { grow() }
    }

    private func slot(for name: Bytes) -> Int {
        var slot = Int(name.quickHash()) & (slots.count - 1)
        while slots[slot]?.name.withUnsafeBytes({ sameBytes($0, name) }) == false {
            slot = (slot + 1) & (slots.count - 1)
        }
        return slot
    }

    private mutating func grow() {
        let old = slots
        slots = Array(repeating: nil, count: old.count * 2)
        for case let entry? in old { slots[entry.name.withUnsafeBytes(slot(for:))] = entry }
    }
}

/// As JSON, a tally is an object of names and counts.
extension Tally: Codable, Equatable {
    init(from decoder: any Decoder) throws {
        let object = try decoder.container(keyedBy: AnyKey.self)
        for key in object.allKeys {
            let count = try object.decode(Int.self, forKey: key)
            key.stringValue.withBytes { add(count, to: $0) }
        }
    }

    func encode(to encoder: any Encoder) throws {
        var object = encoder.container(keyedBy: AnyKey.self)
        for (name, count) in commonestFirst { try object.encode(count, forKey: AnyKey(stringValue: name)) }
    }

    static func == (left: Tally, right: Tally) -> Bool {
        left.commonestFirst.elementsEqual(right.commonestFirst, by: ==)
    }
}
