/// The backup that an update is about to replace. It may be the only copy of some events, and then it must stay.
struct EarlierBackup {
    private let path: String
    private let store: LogID
    private let position: Int
    private let epoch: Epoch
    /// Nil if the event at its end is gone or damaged.
    private let lastCommit: HistoryPoint?
    private let lastRecorded: Timestamp?
    /// Whether no one has written to it since it was made.
    private let isUntouched: Bool
    /// Every archive has this feature.
    private let hasRemovals: Bool
    /// Nil if it is damaged there.
    private let origin: UInt64?

    /// Damage does not stop it, since the update replaces whatever differs from the store.
    ///
    /// - Parameter keyring: The store's. A backup that is plain, or under an earlier key, is looked at without it.
    init(in root: Folder, with keyring: Keyring, under lock: StoreLock) throws {
        var folder = root.with(keyring.forAnotherStore(isLenient: true))
        do {
            try folder.requireFittingKey()
        } catch let error as EventStoreError where error.kind == .wrongKey {
            folder = root.with(Keyring(nil, isLenient: true))
        }
        path = folder.path
        guard try !Segment.list(in: folder).isEmpty else {
            throw EventStoreError(
                .invalidInput, "\(path) holds other files and no backup. Choose a new or empty folder.")
        }
        let log = try ExpectedLog(folder, under: lock)
        store = log.store
        position = log.position
        epoch = (log.recovery?.active.end ?? log.record?.end)?.epoch ?? .first
        lastRecorded = log.recovery?.active.end.recorded
        isUntouched = log.record?.bootID == DurableEnd.backupBootID && log.record?.end.position == log.position
        hasRemovals = log.recovery?.active.segment.header.features.contains(.removals) == true
        let files = LogFiles(in: folder)
        func unlessDamaged<Fact>(_ ask: (LogReader) throws -> Fact?) throws -> Fact? {
            do {
                return try log.recovery.flatMap { try ask(LogReader($0.active, from: files)) }
            } catch let error as EventStoreError where error.kind == .damaged {
                return nil
            }
        }
        lastCommit = try unlessDamaged { try $0.commit(at: $0.position) }
        origin = try unlessDamaged { try $0.origin() }
    }

    /// Throws unless `log` is what became of this backup's log, and has lost nothing of it by accident.
    func requireContinued(by log: LogReader) throws {
        guard store == log.storeID else { throw refusal("is a backup of another store") }
        guard position <= log.position else {
            throw refusal("reaches position \(position), and the store only \(log.position)")
        }
        if hasRemovals, try !isUntouched || origin ?? log.origin() != log.origin() {
            throw refusal("is an archive or a copy of one, or has been written to")
        }
        guard epoch <= log.epoch else { throw refusal("has had an erase or another change that the store has not") }
        if let lastCommit, let present = try log.commit(at: position) {
            guard present == lastCommit else {
                throw refusal("has other events than the store at position \(position)")
            }
        } else if let lastRecorded, try log.recordingTimes(around: position)?.contains(lastRecorded) == false {
            throw refusal("has other events than the store at position \(position)")
        } else if !isUntouched {
            throw refusal("may have been written to, and its last event cannot be compared with the store's")
        }
        for repair in try log.alterations() where repair.epoch > epoch && repair.from <= position {
            guard case .repair = repair.job else { continue }
            throw refusal("has events from position \(repair.from) on that the store has since lost to damage")
        }
    }

    private func refusal(_ reason: String) -> EventStoreError {
        EventStoreError(
            .invalidInput, "\(path) \(reason). It was left as it is, so that nothing is lost. Back up to a new folder.")
    }
}

extension LogReader {
    /// The id of the first segment, which outlasts every rewrite. A backup has its store's, and an archive has its own.
    func origin() throws -> UInt64 { try span(holding: 1).segment.header.id }

    /// When the commits of the block that holds a position were recorded. That much is known without a key.
    fileprivate func recordingTimes(around position: Int) throws -> ClosedRange<Timestamp>? {
        guard try position > prunedThrough() else { return nil }
        var cursor = cursor()
        let frame = try cursor.frame(holding: position, withPayload: false).frame
        let exact = (try? Block(envelopeOf: frame))?.commit(at: position - frame.header.first).recorded
        return exact.map { $0...$0 } ?? BlockOutline(frame)?.recorded
    }

    /// Nil if the log no longer has the event at `position`, or it cannot be decrypted.
    fileprivate func commit(at position: Int) throws -> HistoryPoint? {
        guard try position >= prunedThrough(), !active.segment.header.isEncrypted || active.segment.access.key != nil
        else { return nil }
        let point = try historyPoint(at: position)
        return position > 0 && point == .lost(at: position) ? nil : point
    }
}
