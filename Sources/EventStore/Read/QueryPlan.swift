extension LogView {
    /// So few positions, as a follower usually asks for, are not worth a look at the index.
    package static var quickerReadThanIndexed: Int { 256 }

    /// How many positions a scan for the query would read, as far as the index tells.
    package func reach(of query: Query) throws -> Int { try candidates(for: query).reduce(0) { $0 + $1.count } }

    /// Ranges of positions, in order, outside which nothing matches the query.
    func candidates(for query: Query) throws -> [Range<Int>] {
        let last = min(query.upperPosition, position)
        guard query.lowerPosition < last else { return [] }
        let whole = query.lowerPosition + 1..<last + 1
        guard whole.count > Self.quickerReadThanIndexed, let plan = plan(for: query) else { return [whole] }
        let range = IndexKeys.bucket(holding: whole.lowerBound)...IndexKeys.bucket(holding: last)
        let buckets = try consultIndex {
            try $0.earliestEpoch <= log.epoch ? plan.buckets(in: range, $0) : nil
        } joining: { confirmed, waiting in
            confirmed.flatMap { confirmed in waiting.map { Set(confirmed + $0).sorted() } }
        }
        // An index of a later moment would pass over events that have gone since. The files show them, or say so.
        guard let buckets else { return [whole] }
        return buckets.reduce(into: []) { ranges, bucket in
            let next = IndexKeys.positions(in: bucket).clamped(to: whole)
            if let previous = ranges.last, previous.upperBound == next.lowerBound {
                ranges[ranges.count - 1] = previous.lowerBound..<next.upperBound
            } else {
                ranges.append(next)
            }
        }
    }

    /// The keys to look up. Streams and tags are selective; types and categories serve only where there is no other.
    private func plan(for query: Query) -> QueryPlan? {
        let keys = keys
        if let stream = query.streams.first { return .key(stream.withUnsafeBytes(keys.stream)) }
        func plan(for clause: Query.Clause) -> QueryPlan {
            clause.tags.isEmpty
                ? .any(clause.types.map { .key($0.withUnsafeBytes(keys.type)) })
                : .all(clause.tags.map { .key($0.withUnsafeBytes(keys.tag)) })
        }
        let tagged = query.alternatives.filter { $0.allSatisfy { !$0.tags.isEmpty } }
        var parts = (tagged.isEmpty ? query.alternatives : tagged).map { QueryPlan.any($0.map(plan)) }
        if tagged.isEmpty { parts += query.prefixes.compactMap { $0.withUnsafeBytes(keys.category) }.map { .key($0) } }
        return parts.isEmpty ? nil : .all(parts)
    }
}

private enum QueryPlan {
    case key(IndexKeys.Key)
    case any([QueryPlan])
    case all([QueryPlan])

    func buckets(in range: ClosedRange<Int>, _ index: borrowing IndexState) throws -> [Int] {
        switch self {
        case .key(let key):
            return try index.buckets(of: key, in: range)
        case .any(let parts):
            if parts.count == 1 { return try parts[0].buckets(in: range, index) }
            let found = try parts.flatMap { try $0.buckets(in: range, index) }.sorted()
            return found.indices.compactMap { $0 > 0 && found[$0 - 1] == found[$0] ? nil : found[$0] }
        case .all(let parts):
            var found = try parts[0].buckets(in: range, index)
            for part in parts.dropFirst() {
                guard let first = found.first, let last = found.last else { break }
                found = found.filter(Set(try part.buckets(in: first...last, index)).contains)
            }
            return found
        }
    }
}
