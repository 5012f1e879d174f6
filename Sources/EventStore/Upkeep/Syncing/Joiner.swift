/// Makes a store a replica. It needs no server.
///
/// A store that has events of its own gets them as its outbox. That is written beside the log, and counts for nothing until the
/// log is exchanged for an empty one that says it is a replica. The exchange is a backup's, so a crash leaves one or the other.
struct Joiner {
    let gate: WriteGate
    let outbox: OutboxFiles
    let caches: Caches

    private var folder: Folder { gate.log.folder }

    /// Afterwards, every handle on a store that had events must be opened anew.
    func join() throws {
        try gate.withWriter { writer in
            let log = gate.log.freshReader(at: writer.active)
            guard !log.isReplica else { return }
            guard
                try log.prologue()?.baseStates().allSatisfy(\.isBlank) != false
                    || log.active.segment.header.belongsToCache
            else {
                throw EventStoreError(
                    .pruned,
                    "\(folder.path) cannot become a replica: it has been pruned, and its base states stand for events that could not "
                        + "be run again on the shared log. Nothing was changed.")
            }
            var record = OutboxRecord(epoch: log.epoch)
            try outbox.replace(with: record)
            guard log.active.segment.header.belongsToCache || log.position == 0 && log.epoch == .first else {
                record = try copyToOutbox(log)
                try outbox.replace(with: record)
                return try exchangeLog(like: log)
            }
            // A cache's cursors were in the shared log.
            try folder.cursors.removeDurably { $0 == AbsentShelf.signName }
            try writer.adopt(.replica)
        }
    }

    private func copyToOutbox(_ log: LogReader) throws -> OutboxRecord {
        var record = OutboxRecord(log: 1, lastNumber: 1)
        var isOpen = false
        try WaitingLog(numbered: record.log, after: 0, beside: gate.log).create(beside: log, names: log.names()) {
            draft in
            var cursor = log.cursor()
            while draft.end.position < log.position {
                var (frame, segment) = try cursor.frame(
                    holding: draft.end.position + 1, aim: log.position, withPayload: true)
                guard frame.isIntact else { throw segment.damage(in: frame.header) }
                if frame.header.kind != .events {
                    frame = Frame(.lost, first: draft.end.position + 1, count: frame.header.last - draft.end.position)
                    // An epoch that the new log lacks has the first reader close the gaps.
                    record.epoch = Epoch.first.nextBeginning
                }
                frame.header.continuesCommit = isOpen
                isOpen = frame.header.leavesCommitOpen && frame.header.last < log.position
                frame.header.leavesCommitOpen = isOpen
                try draft.append(frame)
            }
        }
        return record
    }

    private func exchangeLog(like log: LogReader) throws {
        try caches.discard()
        try folder.removeDurably(where: Folder.isTemporary)
        var target = BackupFolder(folder)
        let name = Segment.name(first: 1)
        let header = SegmentHeader(store: log.storeID, id: folder.files.random(), features: .replica)
        try SegmentDraft(header, named: BackupFolder.staged(name), in: folder).publish()
        let empty = try Segment(first: 1, through: 0, named: BackupFolder.staged(name), in: folder)
        target.keep([name, BackupFolder.staged(name)].map(folder.path(of:)))
        target.keep(try folder.list().filter(\.isFileOfOutbox).map(folder.path(of:)))
        target.keep(try folder.cursors.list().map(folder.cursors.path(of:)))
        try target.finishStaging(
            endingAt: DurableEnd(ActiveSegment(segment: empty, end: empty.start), bootID: folder.files.bootID))
        try target.commit()
        try target.finishSwitching()
    }
}
