/// Tells readers where the durable log ends.
///
/// Nearly always the `durable` file has the answer, and no lock is needed. If bytes lie past the end that it gives,
/// either a writer is at work or one has died. Only in the second case is the lock free, and then the reader recovers.
final class EndFinder: Sendable {
    let file: DurableEndFile

    private let folder: Folder
    private let lock: StoreLock
    private let writer: LogWriter
    /// Whether this handle has once checked the whole rest of the segment and the folder. From then on it checks only
    /// the place of the next frame.
    private let hasCheckedFully = Guarded(false)

    init(_ folder: Folder, lock: StoreLock, writer: LogWriter) {
        self.folder = folder
        self.lock = lock
        self.writer = writer
        file = DurableEndFile(in: folder)
    }

    func find() throws -> ActiveSegment {
        guard let (active, record) = try file.read() else {
            return try lock.holding { try recover(fallingBackOn: nil) }
        }
        if try !record.isRolling && nothingFollows(active) { return active }
        // The file is never synced. After a restart it may be older than commits that were acknowledged.
        guard record.bootID == folder.files.bootID else { return try lock.holding { try recover(fallingBackOn: nil) } }
        // Within one boot it covers them all, so there is no need to wait for a writer that is at work.
        return try lock.holding(ifFreeWithin: 0) {
            // A busy writer has often finished since the look above, and has then left nothing to recover.
            if let (latest, record) = try file.read(), !record.isRolling, try nothingFollows(latest) { return latest }
            return try recover(fallingBackOn: active)
        } ?? active
    }

    /// Whether the log ends where `active` says, with no frame and no segment after it.
    private func nothingFollows(_ active: ActiveSegment) throws -> Bool {
        guard try active.segment.hasNoFrame(at: active.end.offset) else { return false }
        if hasCheckedFully.withLock({ $0 }) { return true }
        var window = active.segment.window(limit: try active.segment.file.status().size)
        guard try Segment.list(in: folder).last == active.segment.first, try window.isBlank(from: active.end.offset)
        else { return false }
        hasCheckedFully.withLock { $0 = true }
        return true
    }

    /// The caller holds the lock. `recordedEnd` is what a `durable` file of this boot gave, if one did.
    private func recover(fallingBackOn recordedEnd: ActiveSegment?) throws -> ActiveSegment {
        file.closeFiles()
        let plan = try RecoveryPlan(folder, under: lock)
        guard !plan.isClean else { return plan.active }
        do {
            try writer.carryOut(plan)
            return plan.active
        } catch let error as EventStoreError where error.kind == .io || error.kind == .missingKey {
            let recordedEnd = recordedEnd ?? plan.recordedEnd(inBoot: folder.files.bootID)
            return try end(withoutRecovering: plan, recordedEnd: recordedEnd, mayWrite: !error.isReadOnly)
        }
    }

    /// A full or read-only disk must not stop readers, but they may show only commits that are on the disk.
    private func end(withoutRecovering plan: RecoveryPlan, recordedEnd: ActiveSegment?, mayWrite: Bool) throws
        -> ActiveSegment
    {
        // No writer has recorded an end since the machine started. The restart emptied the page cache, so the commits
        // that the plan found were read from the disk itself.
        guard let recordedEnd else {
            try? plan.active.segment.file.sync()
            return plan.active
        }
        // A copy of a live store can hold acknowledged commits past its recorded end. A reader that may not write can
        // still sync them, and then show them.
        if !mayWrite, (try? plan.active.segment.file.sync()) != nil { return plan.active }
        // Whatever follows the recorded end was never acknowledged, and the other readers stop there too.
        return try file.read()?.active ?? recordedEnd
    }
}
