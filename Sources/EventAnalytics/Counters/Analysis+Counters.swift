import EventFormats
import EventStore

extension Analysis {
    /// Counts the selected events. For the whole log in UTC, this usually reads only a snapshot and what came after it.
    public func counters() throws -> Counters {
        try requireWholeRange()
        // A snapshot knows a stream by its first event, so it miscounts once any event has been pruned, retracted or lost.
        if filter.query == .all, filter.tests.isEmpty, domainEvents.isEmpty, zone.name == Zone.utc.name,
            try view.hasEveryEvent
        {
            return try view.state(of: Counters())
        }
        let selection = try Selection(self)
        let types = KeyTable([.field(.type)])
        let days = KeyTable([.period(.day, zone)])
        let total = Guarded(Counters())
        try selection.forEachBatch(Selection.Needs(attributes: [.time, .isInput, .field(.type)])) { batch in
            var counters = Counters(times: batch.times())
            counters.inputs = batch[.isInput].rows(among: batch.rows, within: 1..<2).count
            try types.forEachKey(of: batch) { counters.add($1, ofType: $0.text) }
            try days.forEachKey(of: batch) { counters.add($1, onDay: $0.integer) }
            total.withLock { $0.merge(counters) }
        }
        var counters = total.withLock { $0 }
        var quiet = self
        quiet.onWarning = { _ in }
        counters.streams = try quiet.groups(by: [], unique: "stream")[0].unique ?? 0
        return counters
    }
}

extension KeyTable {
    /// For a table of one part: gives `body` each value in the batch, and how many events have it.
    fileprivate func forEachKey(of batch: Batch, _ body: (Field.Value, Int) -> Void) throws {
        let found = try keys(of: batch, onlyCounts: true)
        withKeys { keys in
            for (number, count) in zip(found.numbers, found.counts) where count > 0 {
                body(ValueKey.values(in: keys[Int(number)])[0], Int(count))
            }
        }
    }
}
