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
    private struct Entry: Sendable {
        /// The number itself or, for another kind, the nearest everyday number towards zero.
        let near: MeasureTotals.Everyday
        let group: UInt32
        /// The index among the other numbers, or -1.
        var other: Int32
        /// How many events have it.
        let count: Int
    }

    /// Entries wait in several arrays, since one would need up to three times its size while it grows.
    private var waiting: [[Entry]] = []
    /// By group, and in no order within each.
    private var entries: [Entry] = []
    private var groupEnds: [Int] = []
    private var others: [JSONNumber] = []

    /// Call this before adding that many numbers.
    mutating func makeRoom(for count: Int) {
        waiting.append([])
        waiting[waiting.count - 1].reserveCapacity(count)
    }

    mutating func add(_ number: MeasureTotals.Everyday, times count: Int, to group: UInt32) {
        waiting[waiting.count - 1].append(Entry(near: number, group: group, other: -1, count: count))
    }

    mutating func add(_ number: JSONNumber, times count: Int, to group: UInt32) {
        let entry = Entry(near: .init(near: number), group: group, other: Int32(others.count), count: count)
        waiting[waiting.count - 1].append(entry)
        others.append(number)
    }

    mutating func merge(_ other: consuming Distribution) {
        while var some = other.waiting.popLast() {
            for index in some.indices where some[index].other >= 0 { some[index].other += Int32(others.count) }
            waiting.append(some)
        }
        others += other.others
    }

    /// Call this once, after the last number and before the first question.
    mutating func finish(groups: Int) {
        guard !waiting.isEmpty else { return }
        entries.reserveCapacity(waiting.reduce(0) { $0 + $1.count })
        while let some = waiting.popLast() { entries += some }

        // A counting sort in place. Each of `groupEnds` starts at its group's start, and moves past the entries put there.
        groupEnds = Array(repeating: 0, count: groups)
        for entry in entries { groupEnds[Int(entry.group)] += 1 }
        let total = groupEnds.turnCountsIntoStarts()
        for (group, end) in (groupEnds.dropFirst() + [total]).enumerated() {
            while case let place = groupEnds[group], place < end {
                entries.swapAt(place, groupEnds.takePlace(at: Int(entries[place].group)))
            }
        }
    }

    /// It takes linear time, and leaves the group's entries nearer to their order.
    ///
    /// - Parameter rank: From 1 to the count of the group's numbers.
    mutating func number(atRank rank: Int, in group: Int) -> JSONNumber {
        var all = exchange(&entries, with: [])
        defer { entries = all }
        return all.withUnsafeMutableBufferPointer { all in
            var rest = all[(group == 0 ? 0 : groupEnds[group - 1])..<groupEnds[group]]
            var rank = rank
            while true {
                // The pivot decides only the time taken. A random one leaves no order of entries that is slow.
                let pivot = rest[.random(in: rest.indices)]
                let firstEqual = rest.partition { !precedes($0, pivot) }
                let below = rest[..<firstEqual].reduce(0) { $0 + $1.count }
                guard rank > below else {
                    rest = rest[..<firstEqual]
                    continue
                }
                var upper = rest[firstEqual...]
                let firstAbove = upper.partition { precedes(pivot, $0) }
                rank -= upper[..<firstAbove].reduce(below) { $0 + $1.count }
                guard rank > 0 else { return number(of: pivot) }
                rest = upper[firstAbove...]
            }
        }
    }

    @inline(__always) private func precedes(_ left: Entry, _ right: Entry) -> Bool {
        guard left.near == right.near else { return left.near < right.near }
        return (left.other >= 0 || right.other >= 0) && number(of: left) < number(of: right)
    }

    private func number(of entry: Entry) -> JSONNumber {
        entry.other < 0 ? entry.near.number : others[Int(entry.other)]
    }
}
