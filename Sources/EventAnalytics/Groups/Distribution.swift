import EventStore

/// A percentile, as the decimal that it was written as. As a `Double`, 99.9% of 1,000 would be above 999.
struct Percentile: Sendable {
    let value: Double
    private let (numerator, denominator): (Int128, Int128)

    init(_ value: Double) throws {
        guard (0...100).contains(value), let number = value.description.withBytes({ JSONNumber($0) }),
            number.exponent >= -18
        else { throw EventStoreError(.invalidInput, "a percentile is from 0 to 100, not \(value)") }
        func powerOfTen(_ exponent: Int) -> Int128 { (0..<max(exponent, 0)).reduce(1) { power, _ in power * 10 } }
        self.value = value
        numerator = number.digits.reduce(0) { $0 * 10 + Int128($1 - UInt8(ascii: "0")) } * powerOfTen(number.exponent)
        denominator = 100 * powerOfTen(-number.exponent)
    }

    /// The nearest rank, from 1.
    func rank(among count: Int) -> Int { max(1, Int((numerator * Int128(count) + denominator - 1) / denominator)) }
}

/// Every group's numbers with their counts, to find the one of a given rank.
struct Distribution: Sendable {
    /// 32 bytes. A number that is not an everyday one has its digits apart, which takes far more.
    fileprivate struct Entry: Sendable {
        /// The number itself or, for another kind, the nearest everyday number towards zero.
        let near: MeasureTotals.Everyday
        let group: UInt32
        /// The index among the other numbers, or -1.
        var other: Int32
        /// How many events have it. Once sorted, how many of the group's events have it or an earlier entry.
        var count: Int
    }

    /// The share of one batch.
    struct Histogram {
        fileprivate var entries: [Entry] = []
        fileprivate var others: [JSONNumber] = []

        mutating func add(_ number: MeasureTotals.Everyday, times count: Int, to group: UInt32) {
            entries.append(Entry(near: number, group: group, other: -1, count: count))
        }

        mutating func add(_ number: JSONNumber, times count: Int, to group: UInt32) {
            entries.append(Entry(near: .init(near: number), group: group, other: Int32(others.count), count: count))
            others.append(number)
        }
    }

    /// Entries wait in their batches' arrays, since one array would need up to three times its size while it grows.
    private var waiting: [[Entry]] = []
    private var entries: [Entry] = []
    private var others: [JSONNumber] = []

    mutating func add(_ histogram: Histogram) {
        waiting.append(
            histogram.entries.map { entry in
                var moved = entry
                if moved.other >= 0 { moved.other += Int32(others.count) }
                return moved
            })
        others += histogram.others
    }

    /// Call this once, after the last histogram and before the first question.
    mutating func sort() {
        var all: [Entry] = []
        all.reserveCapacity(waiting.reduce(0) { $0 + $1.count })
        while let some = waiting.popLast() { all += some }
        all.sort { left, right in
            guard left.group == right.group else { return left.group < right.group }
            guard left.near == right.near else { return left.near < right.near }
            return (left.other >= 0 || right.other >= 0) && number(of: left) < number(of: right)
        }
        for index in all.indices.dropFirst() where all[index].group == all[index - 1].group {
            all[index].count += all[index - 1].count
        }
        entries = all
    }

    /// - Parameter rank: From 1 to the count of the group's numbers.
    func number(atRank rank: Int, in group: Int) -> JSONNumber {
        let index = entries.indices.partitionPoint { (Int(entries[$0].group), entries[$0].count) >= (group, rank) }
        return number(of: entries[index])
    }

    private func number(of entry: Entry) -> JSONNumber {
        entry.other < 0 ? entry.near.number : others[Int(entry.other)]
    }
}
