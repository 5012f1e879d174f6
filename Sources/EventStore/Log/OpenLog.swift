/// A store's segments as one handle has them open: readers for anyone, and the writer for whoever holds the lock.
final class OpenLog: Sendable {
    /// A read that has been overtaken this often keeps writers out of its next try, if it may.
    private static var triesWithoutLock: Int { 8 }

    let folder: Folder
    let lock: StoreLock
    let diagnostics: Diagnostics
    let history: HistoryGuard

    private let writer: LogWriter
    private let ends: EndFinder
    private let files: LogFiles
    private let idleness: IdleWatch?
    private let closed = Guarded(false)

    /// - Parameter closesIdleFiles: For a handle that may live long. It would otherwise keep segments that another process
    ///   has replaced, with their room on the disk and the text that was erased from them.
    init(_ folder: Folder, lock: StoreLock, segmentBytes: Int, diagnostics: Diagnostics, closesIdleFiles: Bool = false)
    {
        self.folder = folder
        self.lock = lock
        self.diagnostics = diagnostics
        writer = LogWriter(folder, lock: lock, segmentBytes: segmentBytes, diagnostics: diagnostics)
        history = HistoryGuard(folder)
        ends = EndFinder(folder, lock: lock, writer: writer)
        files = LogFiles(in: folder, durableEnd: ends.file)
        idleness = closesIdleFiles ? IdleWatch() : nil
        idleness?.onTick { [weak self] isIdle in self?.closeFiles(all: isIdle) ?? true }
    }

    /// The log up to the last commit that any process has acknowledged.
    func reader() throws -> LogReader {
        try requireOpen()
        var log = reader(at: try history.confirming(findEnd))
        // Between finding the end and reading the prologue, a prune or a retraction may have gone past that end.
        while log.active.segment.header.features.contains(.removals), try log.isOvertaken() {
            let later = reader(at: try history.confirming(findEnd))
            guard later.epoch > log.epoch else { break }
            log = later
        }
        return log
    }

    private func findEnd() throws -> ActiveSegment {
        let active = try ends.find()
        try active.segment.requireKey(in: folder)
        guard !folder.keyring.isLenient, let conversion = try active.unfinishedConversion() else { return active }
        throw folder.isBeing(conversion)
    }

    func reader(at active: ActiveSegment) -> LogReader {
        idleness?.noteUse()
        return LogReader(active, from: files)
    }

    /// A reader that shares no sealed segment with any other, for a job that replaces them.
    func freshReader(at active: ActiveSegment) -> LogReader {
        LogReader(active, from: LogFiles(in: folder, durableEnd: files.durableEnd))
    }

    /// Runs work that reads without the lock, and runs it again on a later reader whenever an alteration has overtaken it.
    ///
    /// - Parameters:
    ///   - mayLock: Whether the work can run under the lock, so that no stream of alterations can starve it.
    ///   - mayRepeat: Is asked before each further try.
    func read<Result>(
        mayLock: Bool = false, mayRepeat: () -> Bool = { true },
        _ work: (LogReader, _ isUnderLock: Bool) throws -> Result
    ) throws -> Result {
        var tries = 0
        while true {
            let log = try reader()
            if mayLock, tries >= Self.triesWithoutLock { return try lock.holding { try work(log.latest(), true) } }
            tries += 1
            do {
                if tries > 1 { try log.holdFiles() }
                return try work(log, false)
            } catch  where mayRepeat() && log.mayBlameAlteration(for: error) {
                guard log.epoch.isUnfinished else { continue }
                // The alteration may be at work, or its process may have died. In the second case its files stand still
                // from now on, so an error that comes again is a true one.
                try lock.holding {}
                guard try tries == 1 || log.isOvertaken() else { throw error }
            }
        }
    }

    /// Lends the writer under the lock. It must resume, or carry out a recovery plan, before it writes.
    func withWriter<Result>(_ body: (LogWriter) throws -> Result) throws -> Result {
        defer { idleness?.noteUse() }
        return try lock.holding { try body(writer) }
    }

    /// Readers may go on in files that another handle has merged away. Work that replaces files may not, so it calls
    /// this first, under the lock.
    func closeSealedSegments() { files.closeSealedSegments() }

    /// Returns false if the writer was in use.
    private func closeFiles(all: Bool) -> Bool {
        guard all else { return lock.ifFreeInThisHandle(writer.closeReplacedFiles) }
        files.durableEnd.closeFiles()
        files.closeSealedSegments()
        return lock.ifFreeInThisHandle(writer.closeFiles)
    }

    var isClosed: Bool { closed.withLock { $0 } }

    func requireOpen() throws {
        if isClosed { throw EventStoreError(closed: folder.path) }
    }

    /// Lets go of every file that no reader is using.
    func close() {
        closed.withLock { $0 = true }
        lock.close(then: writer.closeFiles)
        files.durableEnd.closeFiles()
        files.closeSealedSegments()
    }
}

extension Folder {
    /// Whether this is a store. Throws if it is not and cannot become one.
    func holdsStore(mayCreate: Bool) throws -> Bool {
        let names: [String]
        do {
            names = try list()
        } catch let error as EventStoreError where error.isNotADirectory {
            throw EventStoreError(.notAStore, "\(path) is not a folder, so it cannot hold a store.")
        }
        if names.contains(where: { Segment.first(named: $0) != nil }) { return true }
        // With every segment gone, the durable end still shows that this is a store, and a damaged one.
        if names.contains(DurableEnd.fileName), try DurableEnd.read(in: self) != nil { return true }
        guard mayCreate else { throw EventStoreError(.notAStore, "There is no store at \(path).") }
        guard names.allSatisfy({ $0.hasPrefix(Segment.name(first: 1)) || $0.firstRange(of: EntityFile.suffix) != nil })
        else {
            throw EventStoreError(.notAStore, "\(path) holds other files and no store. Choose a new or empty folder.")
        }
        return false
    }

    /// Writes a store's first segment, under its lock. Returns false if another process got there first.
    ///
    /// - Parameter origin: The start of the shared log that the store is to be a cache of.
    func createStore(cacheOf origin: SharedEnd?) throws -> Bool {
        guard try Segment.list(in: self).isEmpty else { return false }
        var header = SegmentHeader(store: LogID(low: files.random(), high: files.random()), id: files.random())
        if let origin {
            header.sharedLog = origin.log
            header.sequence = origin.sequence
        }
        try SegmentDraft(header, under: keyring.makeKeys(numbered: 0), in: self).publish()
        return true
    }
}
