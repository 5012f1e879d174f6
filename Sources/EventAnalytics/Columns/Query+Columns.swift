import EventStore

extension Query {
    /// The filters that columns can decide.
    struct ColumnFilters: Sendable {
        /// In microseconds, or nil for all times.
        let times: Range<Int>?
        let namesTypes: Bool
        let onlyInputs: Bool
    }

    /// Nil if it also filters by stream, tag or version, which takes the index or the envelopes.
    var columnFilters: ColumnFilters? {
        guard !namesStreamsOrTags, !limitsVersions else { return nil }
        let times = since == .min && until == .max ? nil : Int(since)..<Int(max(since, until))
        return ColumnFilters(times: times, namesTypes: namesTypes, onlyInputs: onlyInputs)
    }

    /// The same events, oldest first, with the limit turned into a range of positions. Parts of it can be read apart.
    func bounded(in view: LogView) throws -> Query {
        guard maximumCount < .max else { return unordered.through(view.position) }
        var scan = view.scan(self, payloads: false)
        var last: Int?
        while let run = try scan.next() { last = run.last?.position ?? last }
        guard let last else { return unordered.through(0) }
        return isBackward ? unordered.after(last - 1).through(view.position) : unordered.through(last)
    }
}
