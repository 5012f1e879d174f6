/// Files that each hold something made from the log up to a checkpoint: projections' snapshots, copies by stream, or
/// the files that are lent to other modules. Every alteration discards them.
///
/// All kinds lie in the folder `snapshots`, because the erase of every released version empties that.
struct CacheFiles: Cache {
    /// A file that is intact, and was made in the reader's epoch.
    struct Saved {
        let checkpoint: Checkpoint
        /// It lies within `owner`.
        let content: Bytes
        let owner: SharedBytes
    }

    /// A cache is not worth holding anyone up for. After this many microseconds without the lock, it is not saved.
    private static var patience: Int { 100_000 }

    let name: String
    let folder: Folder
    /// Whether a file of the folder is one of these, or the draft of one.
    let owns: @Sendable (String) -> Bool
    let store: Folder
    /// The size that a retention allows the whole store.
    private let storeLimit: Int?
    private let lock: StoreLock

    init(
        _ name: String, in store: Folder, lock: StoreLock, storeLimit: Int?,
        owning owns: @escaping @Sendable (String) -> Bool
    ) {
        self.name = name
        self.store = store
        self.lock = lock
        self.storeLimit = storeLimit
        self.owns = owns
        folder = store.snapshots
    }

    var holdsEventData: Bool { true }

    func byteCount() throws -> Int { try folder.byteCount(where: owns) }
    func discard() throws { try folder.removeDurably(where: owns) }
    func closeFiles() {}

    /// What these files may take together: `usual`, unless that would take the store past its retention.
    func allowance(usual: Int) throws -> Int {
        guard let storeLimit else { return usual }
        return min(usual, try storeLimit - store.storeBytes() + byteCount())
    }

    /// Nil unless the file was saved under this very key. The caller has yet to ask how its checkpoint stands.
    func load(_ fileName: String, key: String, for log: LogReader) -> Saved? {
        guard let file = try? folder.open(fileName, for: .reading), let size = try? file.status().size,
            size <= Limits.commitBytes
        else { return nil }
        return load(size, from: file, named: fileName, key: key, for: log)
    }

    /// The same for a record of this size that more bytes follow.
    func load(_ size: Int, from file: any File, named fileName: String, key: String, for log: LogReader) -> Saved? {
        guard heading(of: file, matching: key)?.isMatch == true else { return nil }
        let bytes = SharedBytes(capacity: size)
        guard (try? file.read(size, at: 0, into: &bytes.buffer)) != nil else { return nil }
        return try? FileKind.cache.parse(bytes.buffer.bytes, from: fileName) { reader in
            _ = try reader.timestamp()
            guard try reader.countedText().utf8.elementsEqual(key.utf8), try LogID(&reader) == log.storeID,
                try reader.epoch() == log.epoch
            else { throw Malformed() }
            let checkpoint = try log.checkpoint(at: HistoryPoint(&reader))
            return Saved(checkpoint: checkpoint, content: reader.rest, owner: bytes)
        }
    }

    /// Of some files that may hold it, the one for a key: its own, or else a missing one, or else the one saved longest ago.
    func place(for key: String, among fileNames: [String]) -> String {
        func rank(_ fileName: String) -> Int64 {
            guard let file = try? folder.open(fileName, for: .reading), let heading = heading(of: file, matching: key)
            else { return .min + 1 }
            return heading.isMatch ? .min : heading.time
        }
        return fileNames.min { rank($0) < rank($1) } ?? fileNames[0]
    }

    /// What a file begins with. It is not checked, since a wrong answer only costs time.
    private func heading(of file: any File, matching key: String) -> (time: Int64, isMatch: Bool)? {
        try? file.withBytes(12 + key.utf8.count, at: FileKind.preambleSize) { bytes in
            var reader = ByteReader(bytes)
            return (try reader.read(), (try? reader.countedText()) == key)
        }
    }

    /// Saves what was made from the reader's events up to `position`, if `makeRoom` finds room for that many bytes.
    ///
    /// If an alteration has begun since the log was read, it writes nothing, so that erased bytes cannot come back.
    /// - Returns: False if the lock was busy or the log was altered, so that another file would fare no better.
    @discardableResult func save(
        _ fileName: String, key: String, through position: Int, of log: LogReader,
        makeRoom: (Int) throws -> Bool = { _ in true }, content: (inout ByteBuffer) -> Void
    ) throws -> Bool {
        guard let record = try record(key: key, through: position, of: log, content: content) else { return false }
        let hasHeldLock: Void? = try unlessAltered(since: log) {
            guard try makeRoom(record.count) else { return }
            let draft = try folder.draft(fileName)
            try draft.append(record.bytes)
            try draft.publish()
        }
        return hasHeldLock != nil
    }

    /// What `load` reads. Nil if the log has been altered since it was read.
    func record(key: String, through position: Int, of log: LogReader, content: (inout ByteBuffer) -> Void) throws
        -> ByteBuffer?
    {
        guard !log.epoch.isUnfinished, try !log.isOvertaken() else { return nil }
        let point: HistoryPoint
        do {
            point = try log.historyPoint(at: position)
        } catch  where log.mayBlameAlteration(for: error) {
            return nil
        }
        return FileKind.cache.record { output in
            output.append(littleEndian: store.files.now().microseconds)
            output.append(counted: key)
            log.storeID.write(to: &output)
            output.append(u64: log.epoch.number)
            point.write(to: &output)
            content(&output)
        }
    }

    /// Lets `body` make or rename a file, under the lock. Nil if that is busy, or if an alteration has begun since the log
    /// was read.
    func unlessAltered<Result>(since log: LogReader, _ body: () throws -> Result) throws -> Result? {
        try lock.holding(ifFreeWithin: Self.patience) { () -> Result? in
            // An erase records its epoch before it removes any cache, so one that is not recorded will remove this.
            guard try DurableEnd.read(in: store)?.end.epoch == log.epoch else { return nil }
            try folder.create()
            return try body()
        } ?? nil
    }
}
