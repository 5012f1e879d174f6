/// The saved states of projections. Each is tied to one store, one epoch and one point in its history.
struct SnapshotCache: Cache {
    struct Key {
        /// Snapshots of one family share a file, so a new version of a projection replaces the old one's.
        let family: String
        /// Must match exactly.
        let text: String

        fileprivate var fileName: String { Folder.fileName(for: family) + ".snapshot" }
    }

    private let store: Folder
    private let lock: StoreLock

    init(in folder: Folder, lock: StoreLock) { (store, self.lock) = (folder, lock) }

    var name: String { "snapshots" }
    var holdsEventData: Bool { true }

    func byteCount() throws -> Int { try store.snapshots.byteCount { !ColumnCache.owns($0) } }
    func discard() throws { try store.snapshots.removeDurably { !ColumnCache.owns($0) } }
    func closeFiles() {}

    /// The saved state, if it is intact and was made from this log since its last erase or repair.
    func load(_ key: Key, for log: LogReader) throws -> (position: Int, state: SharedBytes)? {
        guard let file = try? store.snapshots.open(key.fileName, for: .reading) else { return nil }
        let saved = try? FileKind.snapshot.parse(file, named: key.fileName) { reader in
            guard try LogID(&reader) == log.storeID, try reader.epoch() == log.epoch,
                try reader.countedText().utf8.elementsEqual(key.text.utf8)
            else { throw Malformed() }
            return (point: try HistoryPoint(&reader), state: try reader.packedRest())
        }
        guard let saved, try log.confirms(saved.point) else { return nil }
        return (saved.point.position, saved.state)
    }

    /// Saves the state at `position`, unless the lock is busy.
    ///
    /// If an erase or repair has begun since `epoch`, it writes nothing, so that erased bytes cannot come back.
    func save(_ state: Bytes, as key: Key, at position: Int, epoch: Epoch, of log: LogReader) throws {
        guard log.epoch == epoch, !epoch.isUnfinished, position <= log.position, state.count <= Limits.commitBytes
        else { return }
        let point = try log.historyPoint(at: position)
        let record = FileKind.snapshot.record { output in
            log.storeID.write(to: &output)
            output.append(u64: epoch.number)
            output.append(counted: key.text)
            point.write(to: &output)
            output.append(packing: state)
        }
        try lock.holding(ifFreeWithin: 100_000) {
            // An erase records its epoch before it removes any snapshot, so one that is not recorded will remove this.
            guard try DurableEnd.read(in: store)?.end.epoch == epoch else { return }
            try store.snapshots.create()
            let draft = try store.snapshots.draft(key.fileName)
            try draft.append(record.bytes)
            try draft.publish()
        } ?? ()
    }
}
