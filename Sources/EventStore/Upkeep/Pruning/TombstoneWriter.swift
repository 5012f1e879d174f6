/// Writes the tombstones that a log has, together with those of events that are about to go.
///
/// It needs no room on the disk beyond its result, and bounded memory. If the events have more names than fit, it deals
/// with one range of hashes at a time, and reads their envelopes again for the next.
struct TombstoneWriter {
    let log: LogReader
    let going: Range<Int>
    /// A retraction leaves only streams' versions behind. For all else, its events never came.
    let isPruning: Bool
    var namesInMemory = 1 << 20

    /// Returns how many frames it has added.
    func write(to emit: (Frame) throws -> Void) throws -> Int {
        var old = OldTombstones(try log.prologue())
        var (page, frames) = ([Tombstone](), 0)
        func flush() throws {
            guard !page.isEmpty else { return }
            try emit(Tombstone.frame(of: page))
            (page, frames) = ([], frames + 1)
        }
        func add(_ tombstone: Tombstone) throws {
            if page.last?.key == tombstone.key { return page[page.count - 1].merge(tombstone) }
            if page.count == Tombstone.perFrame { try flush() }
            page.append(tombstone)
        }

        var lowest = UInt64?.some(0)
        while let floor = lowest {
            let (fresh, ceiling) = try gather(from: floor)
            for tombstone in fresh {
                while let earlier = try old.next(through: tombstone.key.hash, check: tombstone.key.check) {
                    try add(earlier)
                }
                try add(tombstone)
            }
            lowest = ceiling == .max ? nil : ceiling + 1
        }
        while let rest = try old.next(through: .max, check: .max) { try add(rest) }
        try flush()
        return frames
    }

    /// The new tombstones with hashes from `floor` through the returned ceiling, in order.
    private func gather(from floor: UInt64) throws -> (tombstones: [Tombstone], ceiling: UInt64) {
        var (found, ceiling) = ([Tombstone.Key: (version: Int, position: Int)](), UInt64.max)
        var (cursor, next) = (log.cursor(), going.lowerBound)
        while next < going.upperBound {
            guard let block = try cursor.block(holding: next, withPayload: false, orLostThrough: { next = $0 + 1 })
            else { continue }
            forEachName(in: block, rows: next - block.first..<min(going.upperBound - block.first, block.count)) {
                subject, name, row in
                let key = Tombstone.Key(subject, name, store: log.storeID)
                guard (floor...ceiling).contains(key.hash) else { return }
                let position = isPruning ? max(block.first + row, found[key]?.position ?? 0) : 0
                found[key] = (subject == .stream ? block.version(at: row) : 0, position)
            }
            while found.count > namesInMemory {
                ceiling = floor + (ceiling - floor) / 2
                found = found.filter { $0.key.hash <= ceiling }
            }
            next = block.last + 1
        }
        let tombstones = found.map { Tombstone(key: $0.key, version: $0.value.version, position: $0.value.position) }
        return (tombstones.sorted { $0.key < $1.key }, ceiling)
    }

    /// Visits each name of some rows, with the last row that has it.
    private func forEachName(in block: Block, rows: Range<Int>, _ visit: (Tombstone.Subject, Bytes, Int) -> Void) {
        var streams = [Bool](repeating: false, count: block.envelope.streamCount)
        var types = [Bool](repeating: false, count: block.envelope.labelCount)
        var tags = [Bool](repeating: false, count: block.envelope.tagNameCount)
        var categories = NameTable()
        var pairs = Set<Int>()
        var categoryNumbers = [Int?](repeating: nil, count: streams.count)
        for row in rows.reversed() {
            let (stream, type) = (block.envelope.streams[row], block.envelope.types[row])
            if !exchange(&streams[stream], with: true) {
                visit(.stream, block.stream(at: row), row)
                if isPruning, let category = block.stream(at: row).category, Tombstone.isKept(forCategory: category) {
                    let known = categories.count
                    categoryNumbers[stream] = categories.intern(category)
                    if categories.count > known { visit(.category, category, row) }
                }
            }
            guard isPruning else { continue }
            if let category = categoryNumbers[stream], pairs.insert(category * types.count + type).inserted {
                (Array(categories[category]) + block.type(at: row)).withUnsafeBytes { visit(.typeInCategory, $0, row) }
            }
            if !exchange(&types[type], with: true) { visit(.type, block.type(at: row), row) }
            for index in 0..<block.tagCount(at: row)
            where !exchange(&tags[block.envelope.tags[block.envelope.tagStarts[row] + index]], with: true) {
                let tag = block.tag(index, at: row)
                if Tombstone.isKept(forTag: tag) { visit(.tag, tag, row) }
            }
        }
    }
}

/// A log's tombstones in order, read a frame at a time.
private struct OldTombstones {
    private let prologue: Prologue?
    private var (page, nextPage) = (ArraySlice<Tombstone>(), 0)

    init(_ prologue: Prologue?) { self.prologue = prologue }

    /// The next one, unless its key is above the given one.
    mutating func next(through hash: UInt64, check: UInt32) throws -> Tombstone? {
        if page.isEmpty, let prologue, nextPage < prologue.pageCount {
            (page, nextPage) = (try prologue.page(nextPage)[...], nextPage + 1)
        }
        guard let first = page.first, first.key <= Tombstone.Key(hash: hash, check: check) else { return nil }
        return page.removeFirst()
    }
}
