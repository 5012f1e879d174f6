import EventFormats
import EventStore

/// The number of each event's key.
struct KeyNumbers {
    let all: [UInt32]
    /// They are all below this.
    let limit: Int

    @inline(__always) subscript(event: Int) -> UInt32 { all[event] }
}

/// Numbers the distinct keys of all batches from 0: groups, actors or unique values. Any thread may add to it.
///
/// Each part of a key has a table of its own, and a key of several parts is a pair of numbers: that of its last part, and that
/// of all before. So it works on numbers alone, and spells only the keys that it is asked for.
final class KeyTable: Sendable {
    let parts: [KeyPart]
    private let tables: [any PartTable]
    /// One for each part after the first.
    private let pairs: [Guarded<PairTable>]
    private let slice: Slice
    /// What the question keeps for each key, beside the key itself.
    private let bytesEach: Int

    /// - Parameter isExact: Whether some event must have each key. That costs a key of one field a lookup for each event.
    init(_ parts: [KeyPart], slice: Slice = .whole, bytesEach: Int = 0, isExact: Bool = false) {
        self.parts = parts
        self.slice = slice
        self.bytesEach = bytesEach
        let borrowLimit =
            if slice.count > 1 { 0 } else if parts.count > 1 { Int.max } else if isExact { 0 } else {
                slice.byteLimit / max(bytesEach, 1)
            }
        tables = parts.map { part in
            switch part {
            case .field(let field): ValueTable(field, asNames: false, borrowLimit: borrowLimit)
            case .name(let field, let aliases):
                ValueTable(field, asNames: true, aliases: aliases, borrowLimit: borrowLimit)
            case .period(let period, let zone): PeriodTable(period, in: zone)
            case .test(let test): TestTable(test)
            }
        }
        pairs = parts.dropFirst().map { _ in Guarded(PairTable()) }
    }

    /// With no parts there is one key.
    var count: Int { pairs.last?.withLock { $0.count } ?? tables.first?.count ?? 1 }

    /// The events whose keys lie in its slice.
    func inSlice(_ batch: Batch) -> Batch {
        guard slice.count > 1, batch.count > 0 else { return batch }
        var hashes = [UInt64](repeating: 0, count: batch.count)
        for table in tables {
            for (event, hash) in table.hashes(of: batch).enumerated() {
                hashes[event] = XXHash.hash(UInt64(hash), seed: hashes[event])
            }
        }
        var remaining = hashes.makeIterator()
        var kept = batch
        kept.rows = batch.rows.filter { _ in remaining.next().map(slice.holds) == true ? 1 : 0 }
        return kept
    }

    /// Throws `Slice.Overfull` if the table has outgrown its slice.
    func numbers(of batch: Batch) throws -> KeyNumbers {
        guard batch.count > 0 else { return KeyNumbers(all: [], limit: 0) }
        var numbers = tables.first?.numbers(of: batch) ?? Array(repeating: 0, count: batch.count)
        for (table, pairs) in zip(tables.dropFirst(), pairs) {
            let next = table.numbers(of: batch)
            numbers = pairs.withLock { $0.numbers(numbers, next) }
        }
        let byteCount = tables.reduce(0) { $0 + $1.byteCount } + pairs.reduce(0) { $0 + $1.withLock { $0.byteCount } }
        let count = count
        guard byteCount + count * bytesEach <= slice.byteLimit || count == 1 else {
            throw Slice.Overfull(slice: slice.owner)
        }
        return KeyNumbers(all: numbers, limit: count)
    }

    /// Lends `body` these keys, as ``ValueKey`` spells them.
    func withKeys<Result>(_ numbers: some Sequence<Int>, _ body: ([Bytes]) throws -> Result) rethrows -> Result {
        var keys = NameList()
        if tables.count == 1 {
            tables[0].write(Array(numbers), to: &keys)
        } else {
            for number in numbers {
                write(number, throughPart: parts.count - 1, to: &keys.bytes)
                keys.endName()
            }
        }
        return try keys.withNames(body)
    }

    /// The values of every key, by number. `read` must not keep them.
    func mapKeys<Result>(_ read: ([Field.Value]) -> Result) -> [Result] {
        withKeys(0..<count) { $0.map { read(ValueKey.values(in: $0)) } }
    }

    private func write(_ number: Int, throughPart part: Int, to key: inout ByteBuffer) {
        guard part > 0 else { return tables.first?.write(number, to: &key) ?? () }
        let (earlier, last) = pairs[part - 1].withLock { $0[number] }
        write(Int(earlier), throughPart: part - 1, to: &key)
        tables[part].write(Int(last), to: &key)
    }
}
