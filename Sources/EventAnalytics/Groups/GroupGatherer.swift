import EventFormats
import EventJSON
import EventStore

/// Numbers each distinct key, and keeps each group's figures in arrays under that number.
struct GroupGatherer: Gatherer, ~Copyable {
    private(set) var plan: Grouping

    private var keys = NameTable()
    private var counts: [Int] = []
    /// A group's number followed by a value, for each pair seen.
    private var groupValues = NameTable()
    private var measures: [MeasureTotals] = []

    private var key = ByteBuffer()
    private var scratch = ByteBuffer()

    init(_ plan: Grouping) {
        self.plan = plan
        if plan.keys.isEmpty { _ = groupOfKey() }
    }

    var sawEvents: Bool { counts.contains { $0 > 0 } }

    mutating func take(_ event: RecordedEvent) {
        key.truncate()
        for index in plan.keys.indices {
            switch plan.keys[index] {
            case .period(let period): ValueKey.write(period.number(at: event.time, in: plan.zone), to: &key)
            case .field(let reader): ValueKey.write(plan.readers[reader].value(in: event, scratch: &scratch), to: &key)
            }
            key.append(ValueKey.terminator)
        }
        let group = groupOfKey()
        counts[group] += 1

        if let reader = plan.unique, let value = plan.readers[reader].value(in: event, scratch: &scratch),
            !value.isEmpty
        {
            key.truncate()
            key.append(littleEndian: UInt32(group))
            ValueKey.write(value, to: &key)
            groupValues.intern(key.bytes)
        }
        if let reader = plan.measure, let value = plan.readers[reader].value(in: event, scratch: &scratch) {
            measures[group].add(value.text)
        }
    }

    mutating func merge(_ other: consuming GroupGatherer) {
        for index in plan.readers.indices { plan.readers[index].merge(other.plan.readers[index]) }
        var groups: [Int] = []
        for theirs in other.counts.indices {
            key.truncate()
            key.append(other.keys[theirs])
            let group = groupOfKey()
            groups.append(group)
            counts[group] += other.counts[theirs]
            if plan.measure != nil { measures[group].merge(other.measures[theirs]) }
        }
        for number in 0..<other.groupValues.count {
            let (theirs, value) = Self.split(other.groupValues[number])
            key.truncate()
            key.append(littleEndian: UInt32(groups[theirs]))
            key.append(value)
            groupValues.intern(key.bytes)
        }
    }

    func sortedGroups() -> [Group] {
        var uniques = [Int](repeating: 0, count: counts.count)
        for number in 0..<groupValues.count { uniques[Self.split(groupValues[number]).group] += 1 }
        let values = counts.indices.map { group in
            keys[group].split(separator: ValueKey.terminator).map { ValueKey(Bytes(rebasing: $0)) }
        }
        return counts.indices.sorted { values[$0].lexicographicallyPrecedes(values[$1]) }.map { group in
            Group(
                key: zip(plan.keys, values[group]).map(Self.printed), count: counts[group],
                unique: plan.unique == nil ? nil : uniques[group],
                measure: plan.measure == nil ? nil : measures[group].measure(ofEvents: counts[group]))
        }
    }

    /// The number of the group whose key is in `key`.
    @inline(__always)
    private mutating func groupOfKey() -> Int {
        let group = keys.intern(key.bytes)
        if group == counts.count {
            counts.append(0)
            if plan.measure != nil { measures.append(MeasureTotals()) }
        }
        return group
    }

    private static func split(_ pair: Bytes) -> (group: Int, value: Bytes) {
        (Int(UInt32(littleEndian: pair.loadUnaligned(as: UInt32.self))), Bytes(rebasing: pair[4...]))
    }

    private static func printed(_ key: Grouping.Key, _ value: ValueKey) -> JSON {
        guard case .period(let period) = key, let number = value.json.int else { return value.json }
        return JSON(stringLiteral: period.label(of: number))
    }
}
