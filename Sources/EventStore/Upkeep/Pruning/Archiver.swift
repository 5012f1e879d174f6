/// Copies events that are about to be pruned into a store of their own, at the same positions.
///
/// It only ever appends, so one archive can take prune after prune, and a copy that was interrupted goes on.
struct Archiver {
    private static var lockTimeout: Duration { .seconds(60) }
    private static var segmentBytes: Int { 32 << 20 }
    /// This many bytes share a sync. They are all that an interrupted copy has to do again.
    private static var writeBytes: Int { 4 << 20 }

    private let archive: OpenLog

    private var folder: Folder { archive.folder }

    /// Prunes and erases empty the store's folders, and would take an archive in there along.
    static func requireOutside(_ path: String, of store: Folder) throws {
        guard !path.isEmpty else { throw EventStoreError(.invalidInput, "An archive needs the name of a folder.") }
        guard try Folder(store: path, in: store.files).lies(in: store) else { return }
        throw EventStoreError(
            .invalidInput,
            "An archive cannot be the store's own folder, or lie within it. Choose one outside \(store.path). "
                + "Nothing was pruned.")
    }

    /// Throws what a copy to this folder would, and makes no archive.
    static func check(_ path: String, for log: LogReader, from source: OpenLog) throws {
        guard try Folder(store: path, in: source.folder.files).holdsStore(mayCreate: true) else { return }
        let archiver = try Archiver(to: path, from: source)
        try archiver.requireContinuation(of: archiver.archive.reader(), by: log)
    }

    init(to path: String, from source: OpenLog) throws {
        let keyring = source.folder.keyring.forAnotherStore(isLenient: false)
        let folder = try Folder(store: path, in: source.folder.files, keyring: keyring)
        do {
            try folder.requireFittingKey()
        } catch let error as EventStoreError where error.refusesKey {
            let job = error.kind == .missingKey ? "Decrypt" : error.kind == .wrongKey ? "Rekey" : "Encrypt"
            throw EventStoreError(
                .invalidInput,
                "The archive \(folder.path) does not have the same key as the store. \(job) it too, or choose a new folder. "
                    + "Nothing was pruned.")
        }
        if try !folder.holdsStore(mayCreate: true) { try folder.createDurably() }
        let lock = try StoreLock(folder, timeout: Self.lockTimeout, diagnostics: source.diagnostics)
        archive = OpenLog(folder, lock: lock, segmentBytes: Self.segmentBytes, diagnostics: source.diagnostics)
    }

    /// Returns once the archive durably holds the log through `last`.
    func copy(_ log: LogReader, through last: Int) throws {
        try archive.withWriter { writer in
            if try Segment.list(in: folder).isEmpty { try create(for: log) }
            try writer.resume()
            try requireContinuation(of: archive.reader(at: writer.active), by: log)

            try writer.remember(log.active.names().families)

            var frames: [Frame] = []
            var bytes = 0
            func write() throws {
                guard !frames.isEmpty else { return }
                let lastBlock = try frames.last { $0.header.kind == .events }.map {
                    try Block(envelopeOf: $0)
                }
                try writer.writeCommits(frames, endingWith: lastBlock.map { $0.commit(at: $0.count - 1) })
                frames = []
                bytes = 0
            }
            let repacker = Repacker { frame in
                // A prune may cut a commit in two, so here each frame counts as a whole one.
                var whole = frame
                whole.header.continuesCommit = false
                whole.header.leavesCommitOpen = false
                frames.append(whole)
                bytes += whole.header.frameSize
                if bytes >= Self.writeBytes { try write() }
            }
            var cursor = log.cursor()
            var next = writer.active.end.position + 1
            while next <= last {
                let (frame, segment) = try cursor.frame(holding: next, aim: last, withPayload: true)
                guard frame.isIntact else { throw segment.damage(in: frame.header) }
                try repacker.keep(next..<last + 1, of: frame)
                next = frame.header.last + 1
            }
            try repacker.flush()
            try write()
        }
    }

    /// Like a backup, it has the log's id. It begins where the log does, with the same prologue.
    private func create(for log: LogReader) throws {
        let bases = try log.prologue()?.baseStates().map(\.purging) ?? []
        let first = try FirstSegment(in: log, bases: bases, merging: .everythingIntoSegment)
        let header = SegmentHeader(
            store: log.logID, id: folder.files.random(), features: first.features.subtracting(.replica))
        // Its first keys are the log's, so that the same user's key opens it.
        let keyed = folder.with(log.files.folder.keyring)
        let draft = try SegmentDraft(header, in: keyed)
        for file in try first.writePrologue(to: draft, in: keyed, of: header.store) { try file.publish() }
        try draft.publish()
    }

    private func requireContinuation(of copy: LogReader, by log: LogReader) throws {
        let first = try log.prunedThrough() + 1
        let flaw: String? =
            if copy.logID != log.logID {
                "holds another store"
            } else if try copy.active.segment.header.belongsToCache || copy.origin() == log.origin() {
                // An update of that backup would drop the only copy of the pruned events.
                "is a backup of this store"
            } else if copy.position + 1 < first {
                "ends at position \(copy.position), and the log now begins at \(first)"
            } else if try copy.epoch.isUnfinished || !log.confirms(copy.historyPoint(at: copy.position))
                || !copy.active.segment.header.features.contains(.format2)
            {
                "has been changed since it was last added to"
            } else if let position = try firstRemoval(from: log, missedBy: copy) {
                "already holds event \(position), which the log has since erased or retracted, in whole or in part"
            } else {
                nil
            }
        guard let flaw else { return }
        throw EventStoreError(
            .invalidInput, "\(folder.path) \(flaw). Choose a new folder for the archive. Nothing was pruned.")
    }

    /// An archive that is ahead of the cut shares some events with the log. This is the first of those whose content
    /// only the archive still has.
    private func firstRemoval(from log: LogReader, missedBy copy: LogReader) throws -> Int? {
        func removed(from reader: LogReader, _ positions: Range<Int>) throws -> RangeSet<Int> {
            var cursor = reader.cursor()
            var next = positions.lowerBound
            var found = RangeSet<Int>()
            while next < positions.upperBound {
                let frame = try cursor.frame(holding: next, withPayload: false).frame
                if frame.header.kind == .retracted { found.insert(contentsOf: next..<frame.header.last + 1) }
                if frame.header.kind == .events, case let block = try Block(envelopeOf: frame) {
                    for row in 0..<block.count where block.isErased(at: row) {
                        found.insert(contentsOf: block.first + row..<block.first + row + 1)
                    }
                }
                next = frame.header.last + 1
            }
            return found.intersection(RangeSet(positions))
        }
        let shared = try log.prunedThrough() + 1..<copy.position + 1
        if let whole = try removed(from: log, shared).subtracting(removed(from: copy, shared)).ranges.first {
            return whole.lowerBound
        }
        let blankings = ErasureTable(try log.alterations().filter(\.blanks))
        var cursor = copy.cursor()
        var next = shared.lowerBound
        while !blankings.isEmpty, next < shared.upperBound {
            guard let block = try cursor.block(holding: next, withPayload: true, orLostThrough: { next = $0 + 1 })
            else {
                continue
            }
            let rows = blankings.outstanding(in: block).flatMap(block.unerased)
            if let position = rows.map({ block.first + $0 }).filter(shared.contains).min() { return position }
            next = block.last + 1
        }
        return nil
    }
}
