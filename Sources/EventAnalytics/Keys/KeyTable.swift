import EventStore

/// The keys of one batch's events.
struct BatchKeys {
    /// In place of the number of a key that is left out.
    static var none: UInt32 { .max }

    /// For each event, a code of this batch. It may be empty if only counts were asked for.
    let codes: [UInt32]
    /// For each code, how many events have it.
    let counts: [UInt32]
    /// For each code, its key's number in the table.
    let numbers: [UInt32]

    /// The number of an event's key.
    @inline(__always) subscript(event: Int) -> UInt32 { numbers[Int(codes[event])] }
}

/// Numbers the distinct keys of all batches from 0: groups, actors or unique values. Any thread may add to it.
///
/// A key is read at most once for each batch that has it, however many of the batch's events do.
final class KeyTable: Sendable {
    /// Turns a key into the one to count it under, or into nil to leave it out.
    typealias Renaming = @Sendable (Bytes) -> Bytes?

    /// Leaves out null, `""`, `[]` and `{}`, in a table of one part.
    static let leavingOutEmpty: Renaming = { ValueKey.identifies($0) ? $0 : nil }

    let parts: [KeyPart]
    private let slice: Slice
    private let rename: Renaming?
    /// What the question keeps for each key, beside the key itself.
    private let bytesEach: Int
    private let state = Guarded(State())
    /// For a key of one field with few values: an earlier batch's column, and the number that each of its codes got.
    private let earlier = Guarded<(column: StoredColumn, numbers: [UInt32])?>(nil)

    private struct State: ~Copyable {
        var keys = NameTable()
        var bytes = 0
    }

    init(_ parts: [KeyPart], slice: Slice = .whole, bytesEach: Int = 0, renaming rename: Renaming? = nil) {
        self.parts = parts
        self.slice = slice
        self.bytesEach = bytesEach
        self.rename = rename
    }

    var count: Int { state.withLock { $0.keys.count } }

    /// Throws `Slice.Overfull` if the table has outgrown its slice.
    func keys(of batch: Batch, onlyCounts: Bool = false) throws -> BatchKeys {
        let column = parts.count == 1 ? parts[0].field.map { batch[$0] } : nil
        let coded: KeyCodes
        let counts: [UInt32]
        if onlyCounts, let column {
            coded = KeyCodes(withoutEventsOf: column, asNames: parts[0].isName)
            counts = column.counts(at: batch.rows)
        } else {
            coded = KeyCodes(parts, in: batch)
            counts = coded.counts()
        }

        var numbers = [UInt32](repeating: BatchKeys.none, count: coded.limit)
        // Such a field has much the same values in every batch, which then need not be spelled and looked up again.
        if let column, column.hasFewValues, let earlier = earlier.withLock({ $0 }) {
            column.forEachValue(sharedWith: earlier.column) { if counts[$0] > 0 { numbers[$0] = earlier.numbers[$1] } }
        }
        let used = counts.indices.filter { counts[$0] > 0 && numbers[$0] == BatchKeys.none }
        try coded.keys(of: used).withNames { keys in
            let (kept, names) = admit(keys, of: used)
            for (code, number) in zip(kept, try add(names)) { numbers[code] = UInt32(number) }
        }
        if let column, column.hasFewValues { earlier.withLock { [numbers] in $0 = (column, numbers) } }
        return BatchKeys(codes: coded.codes, counts: counts, numbers: numbers)
    }

    /// Renames keys, and leaves out those that this table does not hold.
    private func admit(_ keys: [Bytes], of codes: [Int]) -> (codes: [Int], keys: [Bytes]) {
        guard rename != nil || slice.count > 1 else { return (codes, keys) }
        let rename = rename ?? { $0 }
        let slice = slice
        var admitted: (codes: [Int], keys: [Bytes]) = ([], [])
        admitted.codes.reserveCapacity(codes.count)
        admitted.keys.reserveCapacity(codes.count)
        for index in codes.indices {
            guard let name = rename(keys[index]), slice.holds(name) else { continue }
            admitted.codes.append(codes[index])
            admitted.keys.append(name)
        }
        return admitted
    }

    /// Lends `body` the keys, by number. It must not use this table.
    func withKeys<Result>(_ body: (borrowing NameTable) throws -> Result) rethrows -> Result {
        try state.withLock { try body($0.keys) }
    }

    private func add(_ keys: [Bytes]) throws -> [Int] {
        try state.withLock { state in
            let known = state.keys.count
            let numbers = state.keys.intern(keys)
            for number in known..<state.keys.count { state.bytes += state.keys[number].count + 32 + bytesEach }
            if state.bytes > slice.byteLimit, state.keys.count > max(known, 1) {
                throw Slice.Overfull(slice: slice.owner)
            }
            return numbers
        }
    }
}
