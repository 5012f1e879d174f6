import EventFormats
import EventStore

extension Stripe {
    /// A tally is kept if it is at most one part in this many of the rows.
    private static var rowsPerValue: Int { 16 }

    /// For a question that only counts one field's values in all of the stripe, a row for each value will do. This gives
    /// those where an earlier question has left them. Otherwise it gives what `read` does, and leaves them for the next.
    func tallied(matching query: Query, otherwise read: () throws -> Batch?) throws -> Batch? {
        guard let field = counted, query == Query.all.after(first - 1).through(last) else { return try read() }
        var talliedRows = 0
        if let tally = saved.load(.tally(field), from: first) {
            let valueCount = tally.rowCount / 2
            let weights = tally.numbers(at: Rows(valueCount..<tally.rowCount))
            talliedRows = weights.reduce(0, +)
            if talliedRows == rowCount {
                return Batch(
                    origin: first, columns: [.field(field): tally], rows: Rows(0..<valueCount), weights: weights)
            }
        }

        // Only a stripe without gaps has one, so that the sum tells how far it goes.
        guard let batch = try read() else { return nil }
        let values = batch[field].values
        guard batch.count == rowCount, values.isShared, values.count <= rowCount / Self.rowsPerValue,
            isWorthSaving(after: talliedRows)
        else { return batch }
        var counts = [Int](repeating: 0, count: values.count)
        for code in batch.codes(of: field) { counts[Int(code)] += 1 }
        let codes = counts.indices.filter { counts[$0] > 0 }
        let builder = ColumnBuilder(shared: codes + codes.map { counts[$0] })
        let tally = builder.finish(rows: 2 * codes.count, in: saved.dictionary(of: .field(field)))
        saved.save(tally, of: .tally(field), from: first)
        return batch
    }
}
