import EventStore

/// The rows of a batch that have ids.
struct IdentifiedRows: ~Copyable {
    struct Row {
        /// The event's place in the batch.
        let index: Int
        let line: Int
        let time: Timestamp?
        fileprivate let idEnd: Int
    }

    private(set) var rows: [Row] = []
    private var text = ByteBuffer()

    var isEmpty: Bool { rows.isEmpty }

    @inline(__always)
    mutating func add(_ id: Bytes, index: Int, time: Timestamp?, line: Int) {
        text.append(id)
        rows.append(Row(index: index, line: line, time: time, idEnd: text.count))
    }

    func id(ofRow number: Int) -> Bytes { text[(number == 0 ? 0 : rows[number - 1].idEnd)..<rows[number].idEnd] }

    mutating func removeAll() {
        rows.removeAll(keepingCapacity: true)
        text.truncate()
    }
}

/// An event is a duplicate whatever its time, so that a retry is safe. But rows of a file that differ in their times are
/// seldom retries: more often their `id` names a customer or an order, and skipping them loses events.
extension InputBatch {
    /// A row that would be skipped as a duplicate of an earlier row, or of an event at one of these positions, with another time.
    func duplicateWithAnotherTime(_ verdicts: [Verdict], among positions: ClosedRange<Int>?, in view: LogView) throws
        -> InputProblem?
    {
        var ofStored: [(position: Int, row: Int)] = []
        var ofEarlierRows: [Int] = []
        for (number, row) in ids.rows.enumerated() where row.time != nil {
            guard case .duplicate(let position) = verdicts[row.index] else { continue }
            if position == nil { ofEarlierRows.append(number) }
            if let position, positions?.contains(position) == true { ofStored.append((position, number)) }
        }
        guard let number = try differing(fromEarlierRows: ofEarlierRows) ?? differing(fromStored: ofStored, in: view),
            let place = place(ofEvent: ids.rows[number].index)
        else { return nil }
        return InputProblem(
            """
            this row counts as a duplicate, though the first event with the id \(ids.id(ofRow: number).excerpt) has \
            another time; if the ids name something other than events, use \(.map(.id, path: ""))
            """, at: place)
    }

    private func differing(fromEarlierRows duplicates: [Int]) -> Int? {
        guard !duplicates.isEmpty else { return nil }
        var names = NameTable()
        var key: [UInt8] = []
        func withKey<Result>(ofRow number: Int, _ body: (Bytes) -> Result) -> Result {
            key.removeAll(keepingCapacity: true)
            key += events.stream(at: ids.rows[number].index)
            key.append(0xFF)  // No text has this byte.
            key += ids.id(ofRow: number)
            return key.withUnsafeBytes(body)
        }
        for number in duplicates { _ = withKey(ofRow: number) { names.intern($0) } }
        var firstTimes: [Int: Timestamp] = [:]
        for (number, row) in ids.rows.enumerated() {
            guard let time = row.time, let name = withKey(ofRow: number, { names.find($0) }) else { continue }
            if firstTimes.updateValue(time, forKey: name) ?? time != time { return number }
        }
        return nil
    }

    private func differing(fromStored duplicates: [(position: Int, row: Int)], in view: LogView) throws -> Int? {
        var rest = duplicates.sorted { $0.position < $1.position }[...]
        while let first = rest.first?.position {
            // Neighbours share a scan. Across a wide gap, a new one is cheaper.
            let last =
                zip(rest, rest.dropFirst()).first { $1.position - $0.position > 4096 }?.0 ?? rest[rest.endIndex - 1]
            var scan = view.scan(Query.all.after(first - 1).through(last.position), payloads: false)
            while let run = try scan.next() {
                for event in run {
                    while let (position, number) = rest.first, position <= event.position {
                        if position == event.position, ids.rows[number].time != event.time { return number }
                        rest.removeFirst()
                    }
                }
            }
            rest = rest.drop { $0.position <= last.position }
        }
        return nil
    }
}
