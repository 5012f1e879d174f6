import EventJSON

/// The events of one block that match a query, in the query's order.
package struct EventRun: RandomAccessCollection, Sendable {
    /// What the scan's preparation made of these events, before any limit cut them short.
    package internal(set) var prepared: (any Sendable)?

    private let block: Block
    private var rows: Range<Int>
    /// If not nil, `rows` counts within this list.
    private var picks: [UInt16]?

    package var startIndex: Int { 0 }
    package var endIndex: Int { rows.count }

    package subscript(index: Int) -> RecordedEvent {
        precondition(index >= 0 && index < rows.count)
        let row = rows.lowerBound &+ index
        return RecordedEvent(block, row: picks.map { Int($0[row]) } ?? row)
    }

    /// Faster than iterating, since the block is retained once and not for each event.
    @inline(__always) package func forEachEvent(_ body: (RecordedEvent) throws -> Void) rethrows {
        var event = RecordedEvent(block, row: 0)
        for index in rows {
            event.row = picks.map { Int($0[index]) } ?? index
            try body(event)
        }
    }

    /// Nil if no event of the block matches.
    init?(_ block: Block, matching query: Query) {
        guard query.lowerPosition < block.last, query.upperPosition >= block.first else { return nil }
        let first = Swift.max(query.lowerPosition + 1, block.first)
        let last = Swift.min(query.upperPosition, block.last)
        guard first <= last else { return nil }
        self.block = block
        rows = first - block.first..<last - block.first + 1
        if query.isBackward || !query.matchesAll(of: block) {
            let matching = query.rows(of: block, among: rows)
            guard !matching.isEmpty else { return nil }
            (picks, rows) = (query.isBackward ? matching.reversed() : matching, matching.indices)
        }
    }

    /// Unpacks as little of the block's payload as these events need.
    func unpackPayloads(of frame: Frame) throws(Malformed) {
        let lastRow = picks.map { Int(Swift.max($0[rows.lowerBound], $0[rows.upperBound - 1])) } ?? rows.upperBound - 1
        try block.unpackPayload(of: frame, picks: picks, through: lastRow)
    }

    package mutating func keep(where isKept: (RecordedEvent) -> Bool) {
        var kept: [UInt16] = []
        forEachEvent { if isKept($0) { kept.append(UInt16($0.row)) } }
        (picks, rows) = (kept, kept.indices)
    }

    mutating func keepFirst(_ count: Int) { rows = rows.prefix(count) }
}

extension Query {
    private var filtersOnlyByStream: Bool {
        prefixes.isEmpty && alternatives.isEmpty && !onlyInputs && since == .min && until == .max
    }

    fileprivate func matchesAll(of block: Block) -> Bool {
        guard streams.isEmpty, prefixes.isEmpty, alternatives.isEmpty, !onlyInputs || block.envelope.ordinals.isAllZeros
        else { return false }
        if since == .min && until == .max { return true }
        return block.envelope.times.bounds.map { $0.lowerBound >= since && $0.upperBound < until } ?? false
    }

    fileprivate func rows(of block: Block, among rows: Range<Int>) -> [UInt16] {
        var matching: [UInt16] = []
        guard let name = streams.first else {
            matching.reserveCapacity(rows.count)
            for row in rows where matches(RecordedEvent(block, row: row)) { matching.append(UInt16(row)) }
            return matching
        }
        // A block names each of its streams once, so most rows are ruled out by comparing a number.
        guard let number = name.withUnsafeBytes({ block.envelope.number(ofStream: $0) }) else { return [] }
        let isDecided = streams.count == 1 && filtersOnlyByStream
        matching.reserveCapacity(16)
        block.envelope.streams.forEachIndex(of: number, among: rows) { row in
            if isDecided || matches(RecordedEvent(block, row: row)) { matching.append(UInt16(row)) }
        }
        return matching
    }
}
