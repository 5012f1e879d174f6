/// What an update of a backup did.
public struct BackupUpdate: Hashable, Sendable {
    /// The backup's last position.
    public let position: Int
    /// The size of the files that had to be copied.
    public let copiedBytes: Int
}

/// Copies the log as of one commit, and its list of dependants, to a folder, while writers go on.
/// Every frame is checked on the way.
///
/// An alteration or a merge may overtake it. It then tries again, and reads only the segments that have changed. From the
/// fourth try on it makes writers wait for that, so that not even a log that prunes all the time can starve it.
struct Backup {
    /// A segment that has been checked and staged. Each rewrite gives it another header checksum.
    private struct Copy {
        let headerChecksum: UInt32
        /// A change of the key alters only these.
        let slots: [KeySlot?]
        let bytes: Int
        let paths: [String]
    }

    private let gate: WriteGate
    private let outbox: OutboxFiles
    private let lockTimeout: Duration
    private var target: BackupFolder
    private var copies: [Int: Copy] = [:]

    private var folder: Folder { gate.log.folder }
    private var lock: StoreLock { gate.log.lock }
    private var diagnostics: Diagnostics { gate.log.diagnostics }

    init(gate: WriteGate, outbox: OutboxFiles, to path: String, in files: any FileSystem, lockTimeout: Duration) throws
    {
        self.outbox = outbox
        self.gate = gate
        self.lockTimeout = lockTimeout
        target = BackupFolder(try Folder(store: path, in: files))
        try gate.log.requireOpen()
        let notAFolder = EventStoreError(
            .invalidInput, "\(path.debugDescription) is not a folder, which a backup needs.")
        guard !path.isEmpty, !path.utf8.contains(0) else { throw notAFolder }
        do {
            _ = try target.root.list()
        } catch let error as EventStoreError where error.isNotADirectory {
            throw notAFolder
        }
    }

    /// - Parameter mayUpdate: Whether the folder may hold a finished backup of this store.
    mutating func make(mayUpdate: Bool, progress: ProgressHandler) throws -> BackupUpdate {
        // Erases and prunes empty these.
        for own in [folder.index, folder.snapshots, folder.cursors, folder.setAside] where try target.root.lies(in: own)
        {
            throw EventStoreError(.invalidInput, "\(own.path) belongs to the store. Choose another folder.")
        }
        try target.root.createDurably()
        guard try target.root.identity() != folder.identity() else {
            throw EventStoreError(.invalidInput, "\(target.root.path) is the store itself. Choose another folder.")
        }
        let targetLock = try StoreLock(target.root, timeout: lockTimeout, diagnostics: diagnostics)
        return try targetLock.holding {
            let earlier = try earlierBackup(mayUpdate: mayUpdate, under: targetLock)
            // A folder that is refused stays as it is.
            try gate.log.read { _, _ in try earlier?.requireContinued(by: settledLog()) }
            for attempt in 1...8 {
                let log =
                    try attempt < 4
                    ? copyWhileWritersGoOn(replacing: earlier, under: targetLock, progress: progress)
                    : copyWhileWritersWait(replacing: earlier, under: targetLock)
                guard let log else { continue }
                try target.finishSwitching()
                return BackupUpdate(position: log.position, copiedBytes: target.copiedBytes)
            }
            throw EventStoreError(
                .lockTimeout, "Writers of \(folder.path) kept being interrupted. Back it up when they have recovered.")
        }
    }

    private func earlierBackup(mayUpdate: Bool, under targetLock: StoreLock) throws -> EarlierBackup? {
        let wasCutShort = try target.isSwitching()
        if wasCutShort { try target.finishSwitching() }
        guard try !target.isVacant() else { return nil }
        guard mayUpdate || wasCutShort else {
            throw EventStoreError(
                .invalidInput, "\(target.root.path) is not a new or empty folder, which a first backup needs.",
                remedy: try target.root.list().compactMap(Segment.first).isEmpty ? nil : .updateBackup)
        }
        return try EarlierBackup(in: target.root, with: folder.keyring, under: targetLock)
    }

    /// Returns the log that it has committed to the folder, or nil if that was altered or merged meanwhile.
    private mutating func copyWhileWritersGoOn(
        replacing earlier: EarlierBackup?, under targetLock: StoreLock, progress: ProgressHandler
    ) throws -> LogReader? {
        guard
            let log = try stage(
                { [self] in try settledLog() }, replacing: earlier, under: targetLock, progress: progress)
        else { return nil }
        return try lock.holding {
            // The copy could hold what an alteration has removed.
            guard try RecoveryPlan(folder, under: lock).active.end.epoch == log.epoch else { return nil }
            try target.commit()
            return log
        }
    }

    /// Nil only if a writer has just died in the middle of its work.
    private mutating func copyWhileWritersWait(replacing earlier: EarlierBackup?, under targetLock: StoreLock) throws
        -> LogReader?
    {
        let settled = try settledLog()
        return try lock.holding {
            let log = try settled.latest()
            let plan = try RecoveryPlan(folder, under: lock)
            guard !log.epoch.isUnfinished, plan.active.end.epoch == log.epoch, !plan.lacksSeal,
                try stage({ log }, replacing: earlier, under: targetLock, isUnderLock: true, progress: { _ in }) != nil
            else { return nil }
            try target.commit()
            return log
        }
    }

    /// Returns the log that it has staged, or nil if segments were altered or merged under it, which looks like damage.
    private mutating func stage(
        _ find: () throws -> LogReader, replacing earlier: EarlierBackup?, under targetLock: StoreLock,
        isUnderLock: Bool = false, progress: ProgressHandler
    ) throws -> LogReader? {
        let listed = try Segment.list(in: folder)
        try target.begin()
        // Cursors come first, so that none is ahead of the copied log.
        try stageCursors()
        var log: LogReader?
        do {
            let beside = try FilesBesideLog(of: outbox, isUnderLock: isUnderLock)
            let found = try find()
            log = found
            let isWhole = try showsOneMoment(found)
            guard try beside.areUnchanged else { return nil }
            guard isWhole else { throw AwaitedMessage(folder: folder).refusal }
            for (name, file, count) in beside.files { try target.stage(count, of: file, as: name, in: target.root) }
            try earlier?.requireContinued(by: found)
            guard try stageSegments(of: found, progress: progress) else { return nil }
        } catch let error as EventStoreError where [.damaged, .pruned, .overtaken].contains(error.kind) {
            guard error.kind != .overtaken, try log?.isOvertaken() != true,
                try Segment.list(in: folder).starts(with: listed)
            else { return nil }
            // Any other failure leaves what is staged for the next run. Damage would only stop that one too.
            try target.abandon()
            throw error
        }
        if earlier != nil { try discardDerivedFiles(under: targetLock) }
        return log
    }

    /// False while a cache is halfway through an erase or a prune of its shared log. Its copy could not be read without that log.
    private func showsOneMoment(_ log: LogReader) throws -> Bool {
        try AwaitedMessage(folder: folder).isReached(by: log)
            || log.isReplica && outbox.isReadable(outbox.state(), with: log)
    }

    /// False if a segment turns out to reach over another that is part of the copy.
    private mutating func stageSegments(of log: LogReader, progress: ProgressHandler) throws -> Bool {
        let segments = SealedSegments(in: folder)
        let erased = ErasureTable(try log.alterations())
        var next = 1
        while true {
            let span = try segments.span(holding: next, before: log.active)
            guard span.segment.first == next else { return false }
            if let copy = copies[next], copy.headerChecksum == span.segment.headerChecksum, copy.bytes == span.limit,
                copy.slots == span.segment.slots
            {
                target.keep(copy.paths)
            } else {
                try check(span, isSealed: span.segment !== log.active.segment, lacks: erased)
                let paths = try target.stage(span.limit, of: span.segment.file, as: span.segment.name, in: target.root)
                copies[next] = Copy(
                    headerChecksum: span.segment.headerChecksum, slots: span.segment.slots, bytes: span.limit,
                    paths: paths)
            }
            progress(Double(span.last + 1) / Double(log.position + 1))
            if span.segment === log.active.segment { break }
            next = span.last + 1
        }
        for pages in try log.prologue()?.filedPages ?? [] {
            guard let named = pages.file else { continue }
            let opened = try pages.segment()
            try named.check(opened)
            try opened.startOnDisk()
            try target.stage(opened.file.status().size, of: opened.file, as: named.name, in: target.root)
        }
        for file in try log.prologue()?.entityBases().flatMap(\.files) ?? [] {
            let opened = try file.checked()
            try opened.startOnDisk()
            try target.stage(opened.file.status().size, of: opened.file, as: opened.name, in: target.root)
        }
        try target.finishStaging(endingAt: DurableEnd(log.active, bootID: DurableEnd.backupBootID))
        return true
    }

    /// An event is parked before its consumer's cursor passes it, so the parked ones are listed after the cursors.
    private mutating func stageCursors() throws {
        try stageCursorFiles { !ParkingLot.isParked($0) && !$0.hasSuffix(Cursors.claimSuffix) }
        try stageCursorFiles(where: ParkingLot.isParked)
    }

    private mutating func stageCursorFiles(where isWanted: (String) -> Bool) throws {
        for name in try folder.cursors.list() where isWanted(name) && !Folder.isTemporary(name) {
            guard let file = try unlessMissing({ try folder.cursors.asStored.open(name, for: .reading) }) else {
                continue
            }
            try target.stage(file.status().size, of: file, as: name, in: target.root.cursors)
        }
    }

    /// The log, once no interrupted writer's work is left in it.
    private func settledLog() throws -> LogReader {
        let log = try gate.log.reader()
        guard try log.epoch.isUnfinished || lacksSeal(before: log.active) else { return log }
        guard gate.isLocked else { return try gate.withWriter { gate.log.reader(at: $0.active) } }
        // Without the key it can finish nothing, but it can wait for a writer that is at work.
        let plan = try lock.holding { try RecoveryPlan(folder, under: lock) }
        guard !plan.active.end.epoch.isUnfinished, !plan.lacksSeal else { throw folder.needsKeyToFinish }
        return try gate.log.reader()
    }

    /// A reader that could not finish a dead writer's roll reads on regardless, but a copy needs the seal.
    private func lacksSeal(before active: ActiveSegment) throws -> Bool {
        guard try active.end.offset == active.segment.sizeAtRoll() else { return false }
        return try lock.holding { try RecoveryPlan(folder, under: lock).lacksSeal }
    }

    private func check(_ span: SealedSegments.Span, isSealed: Bool, lacks erased: ErasureTable) throws {
        let slots = try span.segment.startOnDisk().slots
        guard slots.first == slots.last else {
            throw EventStoreError(Damage(unequalSlotsIn: span.segment.first))
        }
        try span.segment.forEachFrame(upTo: isSealed ? nil : span.limit, through: span.last) { frame in
            guard frame.header.kind == .events, frame.header.protection != .outline, !erased.isEmpty else { return }
            let block = erased.needsPayloads ? try Block(whole: frame) : try Block(envelopeOf: frame)
            guard erased.outstanding(in: block).isEmpty else {
                throw EventStoreError(Damage(staleSegment: span.segment.first))
            }
        }
    }

    /// Whoever has looked into the earlier backup has left caches there, which may hold what has since been erased.
    private func discardDerivedFiles(under targetLock: StoreLock) throws {
        try Caches(in: target.root, lock: targetLock, diagnostics: diagnostics).discard()
        try target.root.setAside.removeDurably()
    }
}

extension RecoveryPlan {
    fileprivate var lacksSeal: Bool { if case .sealIsMissing = unfinishedRoll { true } else { false } }
}

extension Segment {
    /// Reads the header and the slots again, and throws if the header has rotted since the file was opened.
    @discardableResult fileprivate func startOnDisk() throws -> SegmentStart {
        guard let start = try SegmentStart(file, named: name), start.headerChecksum == headerChecksum else {
            throw EventStoreError(Damage(file: name, from: first, through: 0, "has a bad header"))
        }
        return start
    }
}
