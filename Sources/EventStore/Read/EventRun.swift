/// The events of one block, or of one chunk of a copy, that match a query, in the query's order.
package struct EventRun: RandomAccessCollection, Sendable {
    /// What the scan's preparation made of these events, before any limit cut them short.
    package internal(set) var prepared: (any AnyObject & Sendable)?

    private let storage: RecordedEvent.Storage
    private var rows: Picks

    package var startIndex: Int { 0 }
    package var endIndex: Int { rows.count }

    @inline(__always) package subscript(index: Int) -> RecordedEvent { RecordedEvent(storage, row: rows[index]) }

    /// Faster than iterating, since the block is retained once and not for each event.
    @inline(__always) package func forEachEvent(_ body: (RecordedEvent) throws -> Void) rethrows {
        var event = RecordedEvent(storage, row: 0)
        for index in rows.indices {
            event.row = rows[index]
            try body(event)
        }
    }

    /// Nil if the events come from a copy.
    private var block: Block? { if case .block(let block) = storage { block } else { nil } }

    package var isCopied: Bool { if case .loose = storage { true } else { false } }

    /// Each event's `time`, in microseconds.
    package var times: [Int] { block.map { numbers(in: $0.envelope.times) } ?? map { Int($0.time.microseconds) } }
    /// Each event's stream, as a small number that is equal for equal streams within this run. Only a block has those.
    package var streamNumbers: [Int]? { block.map { numbers(in: $0.envelope.streams) } }
    /// The same for types.
    package var typeNumbers: [Int]? { block.map { numbers(in: $0.envelope.types) } }

    private func numbers(in column: Column) -> [Int] {
        Array(unsafeUninitializedCapacity: count) { numbers, filled in
            rows.forEachRow { row in
                numbers.initializeElement(at: filled, to: column[row])
                filled &+= 1
            }
        }
    }

    /// Nil if no event of the block at these positions matches.
    @inline(__always) init?(_ block: consuming Block, matching filter: borrowing BlockFilter, at positions: Range<Int>)
    {
        let rows = filter.rows(of: block, at: positions)
        guard !rows.isEmpty else { return nil }
        storage = .block(block)
        self.rows = rows
    }

    init?(_ events: LooseEvents, matching filter: borrowing BlockFilter, at positions: Range<Int>) {
        let rows = filter.rows(of: events, at: positions)
        guard !rows.isEmpty else { return nil }
        storage = .loose(events)
        self.rows = rows
    }

    init?(_ block: Block, matching query: Query) { self.init(block, matching: BlockFilter(query), at: 0..<Int.max) }

    /// Unpacks as little of the block's payload as these events need.
    func unpackPayloads(of frame: borrowing Frame) throws {
        try block?.unpackPayload(of: frame, picks: rows)
    }

    /// The same for a block whose envelope was kept.
    @inline(__always) func unpackPayloads(fetch: Block.Fetch) throws {
        try block?.unpackPayload(picks: rows, fetch: fetch)
    }

    package mutating func keep(where isKept: (RecordedEvent) -> Bool) {
        var kept = Picks()
        forEachEvent { if isKept($0) { kept.append($0.row) } }
        rows = kept
    }

    /// Shows the events as they will be once an alteration has finished. The block must be this run's alone.
    mutating func hide(whatIsRemovedBy alteration: Alteration) {
        guard let block else { preconditionFailure("no copy is read while an alteration is under way") }
        if let retracted = alteration.retracted {
            keep { !retracted.contains($0.position) }
        } else if !alteration.blanks {
            block.replace(block.rows(concernedBy: alteration), by: alteration)
        } else if block.hasPayload {
            // Only this run's own rows have been unpacked.
            let concerned = alteration.forgotten == nil ? Set(block.rows(concernedBy: alteration)) : nil
            block.replace(rows.filter { concerned?.contains($0) ?? true }, by: alteration)
        }
    }

    mutating func keepFirst(_ count: Int) { rows.keepFirst(count) }
}
