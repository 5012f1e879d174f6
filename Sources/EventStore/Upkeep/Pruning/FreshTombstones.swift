/// The tombstones of events that are about to go.
///
/// It needs bounded memory. If the events have more names than fit, it deals with one range of hashes at a time, and reads
/// their envelopes again for the next.
struct FreshTombstones {
    let log: LogReader
    let going: Range<Int>
    /// A retraction leaves only streams' versions behind. For all else, its events never came.
    let isPruning: Bool
    /// The streams whose tags get a second tombstone, which names the stream too.
    var watchedStreams: [[UInt8]] = []
    /// How the tags begin that get no tombstone.
    var unkeptTags: [String] = []
    /// This many take about 150 MB.
    var namesInMemory = 3 << 20

    /// Those from this pile on, as far as they fit.
    func batch(from firstPile: Int) throws -> TombstonePiles {
        var found = TombstonePiles(from: firstPile, limit: namesInMemory)
        let store = log.logID
        func add(_ subject: Tombstone.Subject, _ name: Bytes, version: Int = 0, position: Int) {
            guard found.wants(hash: Tombstone.Key.hash(of: subject, name, store: store)) else { return }
            let key = Tombstone.Key(subject, name, store: store)
            found.add(Tombstone(key: key, version: version, position: isPruning ? position : 0))
        }
        for tombstone in try ofSubjects() + ofErases() { found.add(tombstone) }
        let cut = going.upperBound - 1
        for stream in watchedStreams { stream.withUnsafeBytes { add(.watchedStream, $0, position: cut) } }
        for prefix in unkeptTags { prefix.withBytes { add(.unkeptTags, $0, position: cut) } }

        var cursor = log.cursor()
        var next = going.lowerBound
        while next < going.upperBound {
            guard let block = try cursor.block(holding: next, withPayload: false, orLostThrough: { next = $0 + 1 })
            else { continue }
            let rows = next - block.first..<min(going.upperBound - block.first, block.count)
            forEachName(in: block, rows: rows) { subject, name, row in
                add(
                    subject, name, version: subject == .stream ? block.version(at: row) : 0, position: block.first + row
                )
            }
            next = block.last + 1
            found.keepWithinLimit(at: Double(min(next, going.upperBound) - going.lowerBound) / Double(going.count))
        }
        found.sort()
        return found
    }

    /// All that a prune keeps if it forgets names, of the log's tombstones too.
    func lastingBatch() throws -> TombstonePiles {
        var found = try ofSubjects() + ofErases()
        if log.active.segment.header.features.contains(.blanking), let prologue = try log.prologue() {
            for pages in prologue.filedPages + [prologue.ownPages] {
                for number in 0..<pages.count {
                    found += try pages.page(number).filter { $0.position == Tombstone.lastingPosition }
                }
            }
        }
        var piles = TombstonePiles(limit: .max)
        for tombstone in found { piles.add(tombstone) }
        piles.sort()
        return piles
    }

    /// The intents among the events go with them, so these say whom the log had forgotten or readmitted.
    private func ofSubjects() throws -> [Tombstone] {
        guard isPruning, log.active.segment.header.features.contains(.blanking) else { return [] }
        return try log.alterations(whenEndWas: 0..<going.upperBound).compactMap { intent in
            guard let (subject, isForgotten) = intent.verdictOnSubject else { return nil }
            let key = subject.withBytes {
                Tombstone.Key(isForgotten ? .forgotten : .readmitted, $0, store: log.logID)
            }
            // Each cache of a shared log counts epochs for itself.
            let turn = intent.sequence > 0 ? intent.sequence : intent.epoch.number
            try requireRoom(toRaise: turn)
            return Tombstone(key: key, version: turn, position: Tombstone.lastingPosition)
        }
    }

    /// An erase that began just at the cut keeps its intent.
    private func ofErases() throws -> [Tombstone] {
        guard isPruning, log.active.segment.header.belongsToCache else { return [] }
        return try log.alterations(whenEndWas: 0..<going.upperBound - 1).flatMap { intent -> [Tombstone] in
            guard let target = intent.target, let time = intent.time else { return [] }
            return PrunedErase(target, ofFields: intent.blanks)?.tombstones(at: time, in: log.logID) ?? []
        }
    }

    private func isKept(tag: Bytes) -> Bool {
        !tag.starts(with: Tombstone.decisionTagPrefix.utf8) && !unkeptTags.contains { tag.starts(with: $0.utf8) }
    }

    /// Visits each name of some rows, with the last row that has it.
    private func forEachName(in block: Block, rows: Range<Int>, _ visit: (Tombstone.Subject, Bytes, Int) -> Void) {
        var streams = [Bool](repeating: false, count: block.envelope.streamCount)
        var types = [Bool](repeating: false, count: block.envelope.labelCount)
        var tags = [Bool](repeating: false, count: block.envelope.tagNameCount)
        var categories = NameTable()
        // For each category, whether it has been seen with each type.
        var pairs: [Bool] = []
        var categoryNumbers = [Int?](repeating: nil, count: streams.count)
        let watched = watchedStreams.compactMap { $0.withUnsafeBytes(block.envelope.number(ofStream:)) }
        for row in rows.reversed() {
            let stream = block.envelope.streams[row]
            let type = block.envelope.types[row]
            if !exchange(&streams[stream], with: true) {
                visit(.stream, block.stream(at: row), row)
                if isPruning, let category = block.stream(at: row).category, Tombstone.isKept(forCategory: category) {
                    let known = categories.count
                    categoryNumbers[stream] = categories.intern(category)
                    if categories.count > known {
                        visit(.category, category, row)
                        pairs += repeatElement(false, count: types.count)
                    }
                }
            }
            guard isPruning else { continue }
            if let category = categoryNumbers[stream], !exchange(&pairs[category * types.count + type], with: true) {
                (Array(categories[category]) + block.type(at: row)).withUnsafeBytes { visit(.typeInCategory, $0, row) }
            }
            if !exchange(&types[type], with: true) { visit(.type, block.type(at: row), row) }
            for index in 0..<block.tagCount(at: row)
            where !exchange(&tags[block.envelope.tags[block.envelope.tagStarts[row] + index]], with: true) {
                let tag = block.tag(index, at: row)
                if isKept(tag: tag) { visit(.tag, tag, row) }
            }
            guard watched.contains(stream) else { continue }
            for index in 0..<block.tagCount(at: row) where isKept(tag: block.tag(index, at: row)) {
                let name = Tombstone.name(ofTag: block.tag(index, at: row), in: block.stream(at: row))
                name.withUnsafeBytes { visit(.tagInStream, $0, row) }
            }
        }
    }
}
