/// Looks up streams' versions and events' ids in one view, through the index.
struct EventFinder {
    private static var recentLimit: Int { 8 }

    private let view: LogView
    private var cursor: FrameCursor
    /// Lookups tend to come in the order of the log, as when a file is appended again.
    private var recentBlocks: [Block] = []

    init(_ view: LogView) {
        self.view = view
        cursor = view.log.cursor()
    }

    /// Versions are never reused, so those of pruned and retracted events count.
    mutating func version(of stream: Bytes) throws -> Int {
        try max(versionOfLastEvent(in: stream), view.log.prologue()?.tombstone(of: .stream, stream)?.version ?? 0)
    }

    private mutating func versionOfLastEvent(in stream: Bytes) throws -> Int {
        guard view.position > 0 else { return 0 }
        let key = view.keys.stream(stream)
        var limit = IndexKeys.bucket(holding: view.position)
        while limit >= 0,
            let bucket = try view.consultIndex(
                { try $0.lastBucket(of: key, through: limit) }, joining: { $0 ?? -1 > $1 ?? -1 ? $0 : $1 })
        {
            let found = try lastEvent(in: bucket) { block, rows in
                guard let number = block.envelope.number(ofStream: stream) else { return nil }
                var last: Int?
                block.envelope.streams.forEachIndex(of: number, among: rows) { last = $0 }
                return last
            }
            if let found { return found.block.version(at: found.row) }
            limit = bucket - 1
        }
        return 0
    }

    /// False for each of these events whose id is surely new to its stream. Most are, and this tells far sooner than a search.
    func mayHoldIDs(of batch: EventBatch, keys: [IndexKeys.Key], in range: Range<Int>) throws -> [Bool] {
        guard view.position > 0 else { return Array(repeating: false, count: range.count) }
        let limit = IndexKeys.bucket(holding: view.position)
        let rows = range.filter { batch.rows[$0].idCount > 0 }
        var verdicts = [Bool](repeating: false, count: range.count)
        let held = try view.consultIndex {
            try $0.holds(rows.map { keys[$0] }, through: limit)
        } joining: {
            zip($0, $1).map { $0 || $1 }
        }
        for (row, isHeld) in zip(rows, held) {
            verdicts[row - range.lowerBound] = isHeld || EventID.mayBeUnstored(batch.id(of: batch.rows[row]))
        }
        return verdicts
    }

    /// The event of the stream that has this id, be it given, generated or derived.
    mutating func event(withID id: Bytes, in stream: Bytes) throws -> RecordedEvent? {
        guard view.position > 0 else { return nil }
        if let position = try position(ofInput: id, in: stream) {
            return try event(at: position, withID: id, in: stream)
        }
        guard let (request, ordinal) = EventID.origin(ofDerived: id),
            let input = try position(ofInput: request, in: stream)
        else { return nil }
        return try event(at: input + ordinal, withID: id, in: stream)
    }

    mutating func position(ofInput id: Bytes, in stream: Bytes) throws -> Int? {
        guard view.position > 0 else { return nil }
        if let position = EventID.position(ofGenerated: id), try event(at: position, withID: id, in: stream) != nil {
            return position
        }
        let key = view.keys.id(id, stream: view.keys.stream(stream))
        let range = 0...IndexKeys.bucket(holding: view.position)
        for bucket in try view.consultIndex({ try $0.buckets(of: key, in: range) }, joining: +) {
            let found = try lastEvent(in: bucket) { block, rows in
                rows.last { row in
                    sameBytes(block.stream(at: row), stream)
                        && block.envelope.withGivenID(at: row) { sameBytes($0, id) }
                }
            }
            if let found { return found.block.first + found.row }
        }
        return nil
    }

    /// The event at `position`, if it has this id and stream.
    mutating func event(at position: Int, withID id: Bytes, in stream: Bytes) throws -> RecordedEvent? {
        guard (1...view.position).contains(position), let block = try block(holding: position, withPayload: true) else {
            return nil
        }
        var stored = ByteBuffer()
        let row = position - block.first
        block.writeID(at: row, to: &stored)
        return sameBytes(stored.bytes, id) && sameBytes(block.stream(at: row), stream)
            ? RecordedEvent(block, row: row) : nil
    }

    /// The event at `position`, and whatever it set off. Nil if it has gone.
    mutating func cascade(at position: Int) throws -> [RecordedEvent]? {
        guard position <= view.position, let block = try block(holding: position, withPayload: true) else { return nil }
        let row = position - block.first
        return (row...row + block.cascadeCount(at: row)).map { RecordedEvent(block, row: $0) }
    }

    /// Offers `pick` the bucket's rows, a block at a time from the newest, until it picks one.
    private mutating func lastEvent(in bucket: Int, _ pick: (Block, Range<Int>) -> Int?) throws -> (
        block: Block, row: Int
    )? {
        let positions = IndexKeys.positions(in: bucket).clamped(to: 1..<view.position + 1)
        var position = positions.upperBound - 1
        while position >= positions.lowerBound {
            guard let block = try block(holding: position, withPayload: false) else {
                position -= 1
                continue
            }
            if let row = pick(block, max(positions.lowerBound - block.first, 0)..<position - block.first + 1) {
                return (block, row)
            }
            position = block.first - 1
        }
        return nil
    }

    private mutating func block(holding position: Int, withPayload: Bool) throws -> Block? {
        let known = recentBlocks.last { $0.first <= position && position <= $0.last && ($0.hasPayload || !withPayload) }
        if let known { return known }
        guard let block = try cursor.block(holding: position, withPayload: withPayload) else { return nil }
        if recentBlocks.count == Self.recentLimit { recentBlocks.removeFirst() }
        recentBlocks.append(block)
        return block
    }
}
