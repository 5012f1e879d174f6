import EventFormats
import EventStore

/// Something that a question works out from each value of one field. For a dictionary it does so once, however many batches
/// and threads ask.
final class PerValue<Result: Sendable>: Sendable {
    private let judge: @Sendable (Field.Value?) -> Result
    private let known = Guarded<[Result]>([])

    init(_ judge: @escaping @Sendable (Field.Value?) -> Result) { self.judge = judge }

    /// By code. There may be more than the list has values.
    func results(for values: ValueList) -> [Result] {
        guard values.isShared else { return values.map(judge) }
        return known.withLock { known in
            if known.count < values.count { known += values.map(from: known.count, judge) }
            return known
        }
    }
}

/// Up to eight things that may hold of each value of one field, as one bit each. It finds the rows that they hold of.
final class ValueFlags: Sendable {
    /// The flags of some values.
    private struct Summary {
        var count = 0
        var ofAny: UInt8 = 0
        var ofAll: UInt8 = .max

        mutating func extend(over flags: [UInt8]) {
            guard count < flags.count else { return }
            ofAny = flags[count...].reduce(ofAny, |)
            ofAll = flags[count...].reduce(ofAll, &)
            count = flags.count
        }
    }

    /// The flags of one column.
    struct Found {
        fileprivate let column: StoredColumn
        fileprivate let flags: [UInt8]
        fileprivate let ofAny, ofAll: UInt8

        /// Those that have one of the flags. Usually no value has it or all do, and then no row is looked at.
        func rows(among rows: Rows, with mask: UInt8 = 1) -> Rows {
            if ofAny & mask == 0 { return Rows(0..<0) }
            if ofAll & mask != 0 { return rows }
            return column.rows(among: rows) { [flags] in flags[$0] & mask == 0 ? 0 : 1 }
        }

        /// Those that have none of the flags.
        func rows(among rows: Rows, without mask: UInt8) -> Rows {
            if ofAny & mask == 0 { return rows }
            return column.rows(among: rows) { [flags] in flags[$0] & mask == 0 ? 1 : 0 }
        }

        func firstRow(among rows: Rows, with mask: UInt8 = 1) -> Int? {
            guard ofAny & mask != 0 else { return nil }
            return rows.pages(of: 1024).lazy.map { self.rows(among: $0, with: mask) }.first { !$0.isEmpty }?[0]
        }
    }

    let field: Field
    private let flags: PerValue<UInt8>
    private let ofDictionary = Guarded(Summary())

    init(of field: Field, flags: @escaping @Sendable (Field.Value?) -> UInt8) {
        self.field = field
        self.flags = PerValue(flags)
    }

    /// With one flag.
    convenience init(of field: Field, where holds: @escaping @Sendable (Field.Value?) -> Bool) {
        self.init(of: field, flags: { holds($0) ? 1 : 0 })
    }

    /// Its flag says that the value identifies somebody.
    static func identifying(_ field: Field) -> ValueFlags { ValueFlags(of: field, where: { $0?.isEmpty == false }) }

    subscript(batch: Batch) -> Found {
        let column = batch[field]
        let flags = flags.results(for: column.values)
        let summary = (column.values.isShared ? ofDictionary : Guarded(Summary())).withLock { summary in
            summary.extend(over: flags)
            return summary
        }
        return Found(column: column, flags: flags, ofAny: summary.ofAny, ofAll: summary.ofAll)
    }
}
