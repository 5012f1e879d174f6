import EventFormats
import EventStore

extension Analysis {
    /// Counts the selected events. For the whole log in UTC, this usually reads only a snapshot and what came after it.
    public func counters() throws -> Counters {
        try requireWholeRange()
        // A snapshot knows a stream by its first event, so it miscounts once any event has been pruned, retracted or lost.
        if filter.query == .all, filter.tests.isEmpty, domainEvents.isEmpty, zone.name == Zone.utc.name,
            try view.hasEveryEvent, try upcasts.renames.isEmpty
        {
            return try view.state(of: Counters())
        }
        let selection = try Selection(self)
        let types = KeyTable([.field(.type)])
        let days = KeyTable([.period(.day, zone)])
        let totals = PerThread((counters: Counters(), types: GroupTotals(), days: GroupTotals()))
        try selection.forEachBatch(Selection.Needs(attributes: [.time, .isInput, .field(.type)])) { batch in
            var counters = Counters(times: batch.times())
            counters.inputs = batch[.isInput].rows(among: batch.rows, within: 1..<2).count
            try totals.withOwn { totals in
                totals.counters.merge(counters)
                totals.types.count(batch, by: try types.numbers(of: batch))
                totals.days.count(batch, by: try days.numbers(of: batch))
            }
        }
        var counters = Counters()
        let shares = totals.takeAll()
        for share in shares { counters.merge(share.counters) }
        types.forEachKey(countedIn: shares.map(\.types)) { counters.add($1, ofType: $0.text) }
        days.forEachKey(countedIn: shares.map(\.days)) { counters.add($1, onDay: $0.integer) }
        var quiet = self
        quiet.onWarning = { _ in }
        counters.streams = try quiet.groups(by: [], unique: "stream")[0].unique ?? 0
        return counters
    }
}

extension KeyTable {
    /// For a table of one part: gives `body` each value that events have, and how many do.
    fileprivate func forEachKey(countedIn totals: [GroupTotals], _ body: (Field.Value, Int) -> Void) {
        let counts = GroupFigures(totals, groups: count, amounts: nil).counts
        withKeys(counts.indices) { keys in
            for (key, count) in zip(keys, counts) where count > 0 { body(ValueKey.values(in: key)[0], count) }
        }
    }
}
