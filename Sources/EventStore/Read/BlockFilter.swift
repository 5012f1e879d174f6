/// A query, made ready to be tried on many blocks.
///
/// A block names each of its streams, types and tags once, so most rows are decided by their numbers.
struct BlockFilter: Sendable {
    let query: Query
    private let stream: [UInt8]?
    /// Every match has one of these. Empty if an event without tags could match.
    private let tags: [[UInt8]]
    private let namesTypes: Bool
    /// Whether it asks about nothing but positions, times and roles.
    private let namesNothing: Bool
    /// Whether the stream, the tags and the types leave nothing else to test.
    private let isDecidedByNumbers: Bool

    init(_ query: Query, after lower: Int = 0, through upper: Int = .max) {
        self.query = query.between(lower, upper)
        stream = query.streams.first
        namesTypes = query.namesTypes
        tags = query.clausesWithTags?.map { $0.tags[0] } ?? []

        let namesStreams = stream != nil || !query.prefixes.isEmpty || query.limitsVersions
        namesNothing = !namesStreams && query.alternatives.isEmpty && !namesTypes

        // A row's numbers settle one stream, a list of types, and one choice among single tags.
        let tagged = query.alternatives.filter { $0.contains { !$0.tags.isEmpty } }
        let hasSimpleTags = tagged.count <= 1 && tagged.joined().allSatisfy { $0.tags.count == 1 && $0.types.isEmpty }
        let hasSimpleStream = query.streams.count <= 1 && query.prefixes.isEmpty && !query.limitsVersions
        isDecidedByNumbers = hasSimpleTags && hasSimpleStream && !query.onlyInputs && !query.limitsTimes
    }

    /// The rows that match, of those at these positions, in the query's order.
    func rows(of block: Block, at positions: Range<Int>) -> Picks {
        guard query.lowerPosition < block.last else { return Picks() }
        let first = max(query.lowerPosition + 1, block.first, positions.lowerBound)
        let last = min(query.upperPosition, block.last, positions.upperBound - 1)
        guard first <= last else { return Picks() }
        let rows = first - block.first..<last - block.first + 1
        var picks = matchesAll(of: block.envelope) ? Picks(rows) : search(block, among: rows)
        if query.isBackward { picks.reverse() }
        return picks
    }

    /// The same for a chunk of a copy. It may also hold another stream, whose name has the same hash.
    func rows(of events: LooseEvents, at positions: Range<Int>) -> Picks {
        let isDecidedByStream = isDecidedByNumbers && tags.isEmpty && !namesTypes
        let lower = max(query.lowerPosition, positions.lowerBound - 1)
        let upper = min(query.upperPosition, positions.upperBound - 1)
        var picks = Picks()
        (stream ?? []).withUnsafeBytes { stream in
            for row in events.rows.indices {
                let position = events.rows[row].position
                guard position > lower, position <= upper, events[events.rows[row].stream].hasSameBytes(as: stream)
                else { continue }
                if isDecidedByStream || query.matches(RecordedEvent(.loose(events), row: row)) { picks.append(row) }
            }
        }
        if query.isBackward { picks.reverse() }
        return picks
    }

    private func matchesAll(of envelope: Envelope) -> Bool {
        guard namesNothing, !query.onlyInputs || envelope.ordinals.isAllZeros else { return false }
        guard query.limitsTimes else { return true }
        return envelope.times.bounds.map { $0.lowerBound >= query.since && $0.upperBound < query.until } ?? false
    }

    private func search(_ block: Block, among rows: Range<Int>) -> Picks {
        let envelope = block.envelope
        let streamNumber = stream?.withUnsafeBytes(envelope.number(ofStream:))
        // The block does not name the stream.
        if streamNumber == nil && stream != nil { return Picks() }

        // Each of the block's tags and types is judged once, and each row then only looks the verdicts up.
        let tagCount = tags.isEmpty ? 0 : envelope.tagNameCount
        let labelCount = namesTypes ? envelope.labelCount : 0
        return withUnsafeTemporaryAllocation(of: Bool.self, capacity: tagCount + labelCount) { verdicts in
            let isWantedTag = verdicts.extracting(..<tagCount)
            let isAdmitted = verdicts.extracting(tagCount...)
            guard tags.isEmpty || markTags(of: envelope, in: isWantedTag) else { return Picks() }
            for number in 0..<labelCount { isAdmitted[number] = query.admits(type: envelope.label(numbered: number)) }

            var picks = Picks()
            func consider(_ row: Int) {
                guard labelCount == 0 || isAdmitted[envelope.types[row]],
                    tagCount == 0 || envelope.hasTag(at: row, where: { isWantedTag[$0] }),
                    isDecidedByNumbers || query.matches(RecordedEvent(block, row: row))
                else { return }
                picks.append(row)
            }
            if let streamNumber {
                envelope.streams.forEachIndex(of: streamNumber, among: rows, consider)
            } else {
                rows.forEach(consider)
            }
            return picks
        }
    }

    /// Returns whether the block has any of the tags.
    private func markTags(of envelope: Envelope, in isWanted: UnsafeMutableBufferPointer<Bool>) -> Bool {
        isWanted.initialize(repeating: false)
        var hasAny = false
        for tag in tags {
            let number = tag.withUnsafeBytes { tag in
                isWanted.indices.first { envelope.tag(numbered: $0).hasSameBytes(as: tag) }
            }
            if let number {
                isWanted[number] = true
                hasAny = true
            }
        }
        return hasAny
    }
}

extension Query {
    fileprivate var limitsTimes: Bool { since != .min || until != .max }
}
