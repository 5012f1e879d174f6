/// Makes frames durable at the end of the log. It decides nothing about what they hold.
///
/// Sendable because only the holder of the store's lock touches it.
final class LogWriter: @unchecked Sendable {
    /// What commits have left for background work.
    struct Backlog {
        /// In events, with each block counted as 32 more.
        var unindexed = 0
        var hasSealedSegment = false
        var bytes = 0
    }

    private struct OpenFiles {
        var active: ActiveSegment
        let segment: any File
        let durableEnd: any File
        /// Past the end of the log, the segment may hold zeros.
        var segmentSize: Int
    }

    private let folder: Folder
    private let lock: StoreLock
    private let segmentBytes: Int
    private let diagnostics: Diagnostics
    /// Each step takes these out, and puts them back only if it succeeds. So after any failure, the next use recovers.
    private var files: OpenFiles?
    private var output = ByteBuffer()
    private var backlog = Backlog()

    init(_ folder: Folder, lock: StoreLock, segmentBytes: Int, diagnostics: Diagnostics) {
        self.folder = folder
        self.lock = lock
        self.segmentBytes = segmentBytes
        self.diagnostics = diagnostics
    }

    /// The end of the log, as of `resume` and this writer's own work since.
    var active: ActiveSegment {
        guard let files else { preconditionFailure("the writer has not resumed") }
        return files.active
    }

    /// Nil after a failure, until the next `resume`.
    var activeIfResumed: ActiveSegment? { files?.active }

    func closeFiles() { files = nil }

    /// Lets go of a segment that another handle has replaced.
    func closeReplacedFiles() { if (try? files?.segment.status().isLinked) == false { files = nil } }

    func takeBacklog() -> Backlog { exchange(&backlog, with: Backlog()) }

    // MARK: Taking over

    /// Learns what other writers did since this one last held the lock, and recovers if one of them was interrupted.
    func resume() throws {
        files = try files.take().flatMap(updated)
        if files == nil { try carryOut(RecoveryPlan(folder, under: lock)) }
    }

    /// The same files with the end that is now recorded. Nil unless all that has happened to them is whole commits.
    private func updated(_ files: OpenFiles) throws -> OpenFiles? {
        // The log must still end in our segment, with no roll under way.
        guard let record = try DurableEnd.read(from: files.durableEnd), !record.isRolling,
            record.describes(files.active.segment)
        else { return nil }
        // Neither file may have been deleted or replaced.
        guard try files.durableEnd.status().isLinked, case let status = try files.segment.status(), status.isLinked
        else { return nil }
        // A frame past the recorded end is the work of a writer that died.
        guard try status.size == record.end.offset || files.active.segment.hasNoFrame(at: record.end.offset) else {
            return nil
        }
        var updated = files
        updated.active.end = record.end
        updated.segmentSize = status.size
        return updated
    }

    /// Recovers. A crash at any step leaves a store whose next plan holds the remaining steps.
    func carryOut(_ plan: RecoveryPlan) throws {
        files = nil
        let segment = try folder.open(plan.active.segment.name, for: .writing)
        // The store's maker may have died before it synced the folder. A power cut must then not keep the record of the
        // end, which is made next, and lose the segment.
        if plan.record == nil { try folder.sync() }
        let durableEnd = try folder.open(DurableEnd.fileName, for: .creating)

        if !plan.isClean {
            // A roll may have died between giving the new segment its name and syncing that name.
            try folder.sync()
            switch plan.unfinishedRoll {
            case .sealIsMissing(let previous): try seal(previous, next: plan.active.segment.header)
            case .sealMayBeUnsynced(let previous): try syncSeal(of: previous)
            case nil: break
            }
            if let torn = plan.tornBytes {
                try folder.setAside(torn, of: segment, named: plan.active.segment.name)
                try segment.truncate(to: torn.lowerBound)
            }
            try segment.rewriteAndSync(plan.adoptedBytes)
            if let account = plan.account { diagnostics.report(Diagnostic(.recovery, "\(folder.path): \(account)")) }
        }
        // Readers trust whatever follows a record of an earlier boot, so that must be replaced before anything is written.
        if !plan.isClean || plan.record?.bootID != folder.files.bootID { try record(plan.active, in: durableEnd) }
        files = OpenFiles(
            active: plan.active, segment: segment, durableEnd: durableEnd, segmentSize: try segment.status().size)
    }

    /// Recovers, and leaves no byte past the end of the log. A failed commit stays on the disk itself until its
    /// truncation has been synced, which an erase must not allow.
    func clearTail() throws {
        try carryOut(RecoveryPlan(folder, under: lock))
        let open = takeFiles()
        try open.segment.sync()
        files = open
    }

    // MARK: Writing

    /// Makes the frames of whole commits durable, in a new segment if the active one is full.
    func writeCommits(_ frames: [Frame], endingWith lastCommit: Commit?) throws {
        try adopt(.format2)
        if active.end.offset >= segmentBytes && active.hasEvents {
            try roll()
        }
        try writeAndSync(frames, endingWith: lastCommit)
        backlog.bytes += frames.reduce(0) { $0 + $1.header.frameSize }
        backlog.unindexed += frames.reduce(0) { $0 + 32 + $1.header.count }
    }

    /// Writes frames, syncs them, and only then records the new end, which is what lets readers see them.
    func writeAndSync(_ frames: [Frame], endingWith lastCommit: Commit? = nil) throws {
        let key = try active.segment.keyForWriting(in: folder)
        var open = takeFiles()
        let before = open.active.end
        output.truncate()
        for frame in frames {
            open.active.end.write(
                frame, headerChecksum: open.active.segment.headerChecksum, key: key, durable: before.position,
                to: &output)
            if frame.header.kind != .events { try open.active.end.learn(from: frame) }
        }
        if let lastCommit { open.active.end.learn(from: lastCommit) }
        do {
            try open.segment.write(output.bytes, at: before.offset)
            addSpareRoom(to: &open, afterWriting: output.count)
            try open.segment.sync()
        } catch {
            // After a failed sync, the page cache may hold bytes that the disk never will, so they are cut off.
            // If even that fails, recovery adopts them only after writing them again.
            if (try? open.segment.truncate(to: before.offset)) != nil { try? open.segment.sync() }
            throw error
        }
        if output.count > 4 << 20 { output = ByteBuffer() }
        try record(open.active, in: open.durableEnd)
        files = open
    }

    /// Gives the store these features, unless it has them. A store of format 1 is upgraded in this way.
    func adopt(_ features: Features) throws {
        if !active.segment.header.features.isSuperset(of: features) { try beginSegment(adding: features) }
    }

    /// Adds to the families of events that the log remembers, unless it has them.
    func remember(_ families: [EventFamily]) throws {
        guard !families.isEmpty, let names = try active.names().adding(families) else { return }
        try beginSegment(adding: .eventNames)
        try writeAndSync([names.frame(before: active.end.position + 1)])
    }

    /// Leaves an active segment that has these features, no events, and no byte past its end.
    func beginSegment(adding given: Features = []) throws {
        let features = given.union(.format2)
        if active.hasEvents { return try roll(adding: features) }
        try clearTail()
        guard !active.segment.header.features.isSuperset(of: features) else { return }

        // A next segment would have this one's name, so this one is written again with another header.
        try rewriteActiveSegment(adding: features, under: folder.keyring.current)
    }

    /// Records that a cache has had a message which has left it no frame.
    func pass(message sequence: Int) throws {
        try beginSegment()
        files?.active.end.sequence = sequence
        try rewriteActiveSegment(under: folder.keyring.current)
    }

    /// Makes a replica that has never reached its server the cache of that server's log.
    func becomeCache(of origin: SharedEnd) throws {
        precondition(active.end.position == 0, "it has a log of its own")
        files?.active.end.sequence = origin.sequence
        try rewriteActiveSegment(under: folder.keyring.current, cacheOf: origin.log)
    }

    /// Replaces an active segment that has no events.
    ///
    /// - Parameter keys: Nil leaves it plain.
    func rewriteActiveSegment(
        adding features: Features = [], under keys: Keyring.Current?, cacheOf sharedLog: LogID? = nil
    ) throws {
        let open = takeFiles()
        try record(open.active, in: open.durableEnd, isRolling: true)
        var header = open.active.segment.nextGeneration
        header.features.formUnion(features)
        header.sequence = open.active.end.sequence
        header.sharedLog = sharedLog ?? header.sharedLog
        let draft = try SegmentDraft(header, under: keys, in: folder)
        try open.active.segment.forEachFrame(
            upTo: open.active.end.offset, through: open.active.end.position, draft.append)
        try draft.publish()
        var end = open.active.end
        end.offset = draft.end.offset
        end.lastChecksum = draft.end.lastChecksum
        try takeUp(segmentAt: header.first, endingAt: end, durableEnd: open.durableEnd)
    }

    /// Starts the next segment and seals the active one. The seal comes last, so it proves that the next one exists.
    func roll(adding features: Features = []) throws {
        let open = takeFiles()
        precondition(open.active.hasEvents, "the next segment would take this one's name")
        try lock.confirmFolder()
        let names = try open.active.names()
        // Should this writer die, the flag keeps others from appending here while a next segment exists.
        try record(open.active, in: open.durableEnd, isRolling: true)
        var header = open.active.segment.header
        let end = open.active.end
        header.id = folder.files.random()
        header.first = end.position + 1
        header.generation = 0
        header.epoch = end.epoch
        header.recorded = end.recorded
        header.sequence = end.sequence
        header.features.formUnion(features)
        let draft = try SegmentDraft(header, in: folder)
        if !names.families.isEmpty { try draft.append(names.frame(before: header.first)) }
        try draft.publish()
        try seal(open.active, next: header)
        try takeUp(segmentAt: header.first, endingAt: draft.end, durableEnd: open.durableEnd)
        backlog.hasSealedSegment = true
    }

    /// Makes a segment that has just been published the active one.
    private func takeUp(segmentAt first: Int, endingAt end: LogEnd, durableEnd: any File) throws {
        let next = try Segment(first: first, through: 0, in: folder)
        let active = ActiveSegment(segment: next, end: end)
        try record(active, in: durableEnd)
        files = OpenFiles(
            active: active, segment: try folder.open(next.name, for: .writing), durableEnd: durableEnd,
            segmentSize: active.end.offset)
    }

    private func takeFiles() -> OpenFiles {
        guard let open = files.take() else { preconditionFailure("the writer has not resumed") }
        return open
    }

    private func seal(_ full: ActiveSegment, next: SegmentHeader) throws {
        var end = full.end
        let seal = Seal(next: next.first, nextID: next.id, blocks: end.blocks, rawBytes: end.rawBytes)
        output.truncate()
        let key = try full.segment.keyForWriting(in: folder)
        end.write(seal.frame, headerChecksum: full.segment.headerChecksum, key: key, durable: end.position, to: &output)
        let file = try folder.open(full.segment.name, for: .writing)
        try file.truncate(to: full.end.offset)
        try file.write(output.bytes, at: full.end.offset)
        try file.sync()
    }

    private func syncSeal(of segment: Segment) throws {
        let file = try folder.open(segment.name, for: .writing)
        let size = try file.status().size
        try file.rewriteAndSync(size - segment.sealSize..<size)
    }

    private static var pageBytes: Int { 4096 }
    /// A segment gets as much spare room as it holds already, within these bounds.
    static var leastSpareBytes: Int { 2 * pageBytes }
    private static var mostSpareBytes: Int { 64 * pageBytes }

    /// A sync that does not grow the file skips the file system's journal, which nearly halves a small commit's time.
    /// So a small commit that does grow it adds zeros for the next ones to overwrite.
    private func addSpareRoom(to open: inout OpenFiles, afterWriting count: Int) {
        let end = open.active.end.offset
        guard end > open.segmentSize else { return }
        open.segmentSize = end
        guard count < 16 << 10 else { return }
        // A page at a time, because the kernel caches a large write in large pages, which are slower to sync.
        var page = ByteBuffer()
        page.append(zeros: Self.pageBytes)
        for _ in 0..<min(max(end, Self.leastSpareBytes), Self.mostSpareBytes) / Self.pageBytes {
            // Spare room only saves time, so a commit that fits on the disk does not fail for want of it.
            guard (try? open.segment.write(page.bytes, at: open.segmentSize)) != nil else { return }
            open.segmentSize += page.count
        }
    }

    private func record(_ active: ActiveSegment, in file: any File, isRolling: Bool = false) throws {
        try DurableEnd(active, bootID: folder.files.bootID, isRolling: isRolling).write(to: file)
    }
}

extension File {
    /// Syncs bytes that another writer left. If its own sync failed, the kernel counts them as synced until they are
    /// written again, so they are.
    func rewriteAndSync(_ range: Range<Int>) throws {
        var window = FrameWindow(self, headerChecksum: nil, limit: range.upperBound)
        try window.forEachPiece(of: range) { try write($0, at: $1) }
        try sync()
    }
}

extension Folder {
    /// Keeps a durable copy of bytes that are about to leave a segment.
    func setAside(_ range: Range<Int>, of file: any File, named name: String) throws {
        try setAside.createDurably()
        let copy = try setAside.draft("\(name)-\(range.lowerBound)-\(files.now().microseconds)")
        var preamble = ByteBuffer()
        FileKind.setAside.writePreamble(to: &preamble)
        try copy.append(preamble.bytes)
        try copy.append(range, of: file)
        try copy.publishDurably()
    }
}

extension DraftFile {
    func append(_ range: Range<Int>, of file: any File) throws {
        var window = FrameWindow(file, headerChecksum: nil, limit: range.upperBound)
        try window.forEachPiece(of: range) { piece, _ in try append(piece) }
    }
}
