/// The columns that questions have made. A file holds one column for one stretch of positions, and is tied to one
/// store, one epoch and one point in its history.
///
/// The files lie among the snapshots. An earlier version of this library knows nothing of them, but its erase empties
/// that folder.
struct ColumnCache: Cache {
    struct Key {
        let name: String
        /// The position of the first row.
        let first: Int

        /// What the files of all stretches of this column start with.
        var filePrefix: String { Folder.fileName(for: name) + "." }
        var fileName: String { filePrefix + String(first) + ColumnCache.suffix }
    }

    /// Columns may always take this much, and beyond it half as much as the log.
    static var leastAllowance: Int { 16 << 20 }

    private static var suffix: String { ".column" }
    /// Far above any column that is saved. A larger file is not read into memory.
    private static var largestFile: Int { 256 << 20 }

    private let store: Folder
    private let lock: StoreLock

    init(in folder: Folder, lock: StoreLock) { (store, self.lock) = (folder, lock) }

    var name: String { "columns" }
    var holdsEventData: Bool { true }

    /// Whether a file is a column, or the draft of one.
    static func owns(_ name: String) -> Bool { name.split(separator: ".").dropFirst(2).first == suffix.dropFirst() }

    func byteCount() throws -> Int { try store.snapshots.byteCount(where: Self.owns) }
    func discard() throws { try store.snapshots.removeDurably(where: Self.owns) }
    func closeFiles() {}

    /// The saved column, if it is intact and was made from this store since its last alteration. The caller has yet to
    /// confirm that the log holds the point.
    func load(_ key: Key, for log: LogReader) -> (column: StoredColumn, point: HistoryPoint)? {
        guard let file = try? store.snapshots.open(key.fileName, for: .reading), let size = try? file.status().size,
            size <= Self.largestFile
        else { return nil }
        let bytes = SharedBytes(capacity: size)
        guard (try? file.read(size, at: 0, into: &bytes.buffer)) != nil else { return nil }
        return try? FileKind.column.parse(bytes.buffer.bytes, from: key.fileName) { reader in
            _ = try reader.timestamp()
            guard try LogID(&reader) == log.storeID, try reader.epoch() == log.epoch,
                try reader.countedText().utf8.elementsEqual(key.name.utf8), try reader.u64() == key.first
            else { throw Malformed() }
            let point = try HistoryPoint(&reader)
            return (try StoredColumn(reader.rest, in: bytes), point)
        }
    }

    /// Saves a column that was made from the log up to `point`, if `makeRoom` finds room for that many bytes.
    ///
    /// If an alteration has begun since the log was read, it writes nothing, so that erased bytes cannot come back.
    /// - Returns: False if the lock was busy or the log was altered, so that a later column would fare no better.
    func save(
        _ column: StoredColumn, as key: Key, at point: HistoryPoint, of log: LogReader, makeRoom: (Int) throws -> Bool
    )
        throws -> Bool
    {
        let record = FileKind.column.record { output in
            output.reserve(column.content.count + key.name.utf8.count + 128)
            output.append(littleEndian: store.files.now().microseconds)
            log.storeID.write(to: &output)
            output.append(u64: log.epoch.number)
            output.append(counted: key.name)
            output.append(u64: key.first)
            point.write(to: &output)
            withExtendedLifetime(column) { output.append(column.content) }
        }
        return try lock.holding(ifFreeWithin: 100_000) {
            // An erase records its epoch before it removes any column, so one that is not recorded will remove this.
            guard try DurableEnd.read(in: store)?.end.epoch == log.epoch else { return false }
            try store.snapshots.create()
            guard try makeRoom(record.count) else { return true }
            let draft = try store.snapshots.draft(key.fileName)
            try draft.append(record.bytes)
            try draft.publish()
            return true
        } ?? false
    }

    /// The caller holds the lock.
    func room(atLeast least: Int) throws -> ColumnRoom {
        let logBytes = try Segment.list(in: store).reduce(0) { try $0 + store.size(of: Segment.name(first: $1)) }
        return try ColumnRoom(in: store.snapshots, allowance: max(least, logBytes / 2))
    }
}
