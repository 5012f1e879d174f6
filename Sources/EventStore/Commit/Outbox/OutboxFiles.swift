/// One handle's access to a replica's outbox: its record, and the files which that names. Only the holder of the store's lock
/// changes them.
final class OutboxFiles: Sendable {
    /// The outbox at one moment.
    struct State {
        let record: OutboxRecord
        /// Nil if nothing waits.
        let log: WaitingLog?
    }

    static var rulingsName: String { "rulings" }
    static var storedName: String { "stored" }
    /// As for the store's own index.
    static var unindexedWhileOpen: Int { 1 << 16 }
    static var unindexedAtClose: Int { 2048 }

    private let store: OpenLog
    private let idleness: IdleWatch?
    /// The file is kept open, so that one look tells whether it has been replaced.
    private let known = Guarded<(file: any File, state: State)?>(nil)
    /// The commits that are refused in the file of rulings with this number.
    private let refused = Guarded((file: 0, ids: [CommitID]()))

    var folder: Folder { store.folder }

    init(of store: OpenLog, closesIdleFiles: Bool) {
        self.store = store
        idleness = closesIdleFiles ? IdleWatch() : nil
        idleness?.onTick { [weak self] isIdle in
            if isIdle || (try? self?.known.withLock { $0 }?.file.status().isLinked) == false { self?.closeFiles() }
            return true
        }
    }

    func closeFiles() { known.withLock { $0 = nil } }

    // MARK: The record

    func state() throws -> State {
        idleness?.noteUse()
        let last = known.withLock { $0 }
        if let last, try last.file.status().isLinked { return last.state }
        let name = OutboxRecord.fileName
        guard let file = try unlessMissing({ try folder.open(name, for: .reading) }),
            let record = try FileKind.outbox.parse(file, named: name, { try OutboxRecord(&$0) })
        else { throw EventStoreError(Damage(file: name, from: 1, through: 0, "is missing or fails its checksum")) }
        let log =
            record.log == last?.state.record.log
            ? last?.state.log
            : record.log == 0 ? nil : WaitingLog(numbered: record.log, after: record.base, beside: store)
        let state = State(record: record, log: log)
        known.withLock { $0 = (file, state) }
        return state
    }

    /// Runs `body` on the latest state. Files that a sync has removed meanwhile look like damage, so that is `.overtaken` then.
    func reading<Result>(_ body: (State) throws -> Result) throws -> Result {
        let state = try state()
        do {
            return try body(state)
        } catch let error as EventStoreError where error.kind == .damaged || error.kind == .io {
            throw try self.state().record == state.record ? error : .overtaken
        }
    }

    /// Makes this the outbox, and removes the files that it does not name.
    func replace(with record: OutboxRecord) throws {
        let encoded = record.encoded()
        try folder.replace(OutboxRecord.fileName, with: encoded.bytes)
        try removeFiles(notNamedBy: record)
    }

    /// Also those that a process left which died before it had replaced the record, or just after.
    func removeFiles(notNamedBy record: OutboxRecord) throws {
        func isUnnamed(_ name: String) -> Bool {
            OutboxRecord.number(in: name).map { $0 != record.log && $0 != record.rulings } ?? false
        }
        for folder in [folder, folder.snapshots] where try folder.list().contains(where: isUnnamed) {
            // That process may have died before the record was durable.
            try self.folder.sync()
            try folder.removeDurably(where: isUnnamed)
        }
    }

    // MARK: Waiting commits

    /// Begins a log of waiting commits at the end of the confirmed one. It counts once `record` has been put in place.
    func draftLog(after confirmed: LogReader, names: NameCatalog, in record: inout OutboxRecord) throws -> WaitingLog {
        try removeFiles(notNamedBy: state().record)
        record.lastNumber += 1
        record.log = record.lastNumber
        record.base = confirmed.position
        record.epoch = confirmed.epoch
        let log = WaitingLog(numbered: record.log, after: record.base, beside: store)
        try log.create(beside: confirmed, names: names)
        return log
    }

    func logForWriting(after confirmed: LogReader) throws -> WaitingLog? {
        let state = try state()
        if let log = state.log {
            // No commit may be acknowledged in a log that a power cut could take out of the record again.
            if !log.hasResumed { try removeFiles(notNamedBy: state.record) }
            return log
        }
        var record = state.record
        _ = try draftLog(after: confirmed, names: confirmed.names(), in: &record)
        try replace(with: record)
        return try self.state().log
    }

    /// Has readers and writers stay with the confirmed log as it is now, while a pull takes that through an erase or a prune. They
    /// can then go on if the pull is cut off. A log of waiting commits does that, even an empty one.
    func holdMoment(of confirmed: LogReader) throws {
        guard try isReadable(state(), with: confirmed) else { return }
        _ = try logForWriting(after: confirmed)
    }

    /// False if the outbox must be renewed first, or a pull must end.
    func isReadable(_ state: State, with confirmed: LogReader) throws -> Bool {
        try state.fits(confirmed) && (state.log != nil || AwaitedMessage(folder: folder).isReached(by: confirmed))
    }

    func saveIndex(ifLacking limit: Int) {
        guard let log = known.withLock({ $0?.state.log }) else { return }
        // It is a cache, and a sync may be removing it.
        try? store.lock.suspension.holding { try log.saveIndex(ifLacking: limit) }
    }

    // MARK: Commits that the shared log is known to hold

    /// Call it before the cache takes these messages in, since a prune or a retraction may take their events again.
    func noteStored(in messages: [SharedMessage], after cached: Int, of storeID: LogID) throws {
        guard case let new = messages.filter({ !$0.commitIDs.isEmpty }), !new.isEmpty else { return }
        try withdrawRefusals(of: new.reduce(into: CommitIDs()) { $0.formUnion($1.commitIDs) }, in: storeID)
        guard let log = try state().log else { return }
        let entries = [(cached, try stored(in: log, through: cached))] + new.map { ($0.sequence, $0.commitIDs) }
        let record = FileKind.storedCommits.record { output in
            for (sequence, ids) in entries {
                var listed = ByteBuffer()
                ids.write(to: &listed)
                output.append(u64: sequence)
                output.append(u32: listed.count)
                output.append(listed.bytes)
            }
        }
        try log.folder.replace(Self.storedName, with: record.bytes)
    }

    /// A restored replica may refuse a commit before it has pulled far enough to see that its lost self had stored it.
    private func withdrawRefusals(of stored: CommitIDs, in storeID: LogID) throws {
        var record = try state().record
        if refused.withLock({ $0.file }) != record.rulings {
            let ids = try rulings(in: record).filter { $0.reason != nil }.map(\.commit)
            refused.withLock { $0 = (record.rulings, ids) }
        }
        guard refused.withLock({ $0.ids.contains(where: stored.contains) }) else { return }
        try removeFiles(notNamedBy: record)
        try draft(
            rulings(in: record).filter { $0.reason == nil || !stored.contains($0.commit) }, of: storeID, in: &record)
        try replace(with: record)
    }

    /// Those of the messages that the cache has had. If the file is damaged, the events' own ids have to serve.
    func stored(in log: WaitingLog, through cached: Int) throws -> CommitIDs {
        let file = try unlessMissing { try log.folder.open(Self.storedName, for: .reading) }
        return try file.flatMap { file in
            try FileKind.storedCommits.parse(file, named: Self.storedName) { reader in
                var all = CommitIDs()
                while !reader.rest.isEmpty, try reader.u64() <= cached {
                    var listed = ByteReader(try reader.bytes(reader.u32()))
                    all.formUnion(try CommitIDs(&listed))
                }
                return all
            }
        } ?? CommitIDs()
    }

    // MARK: Rulings

    /// Their file is laid out as a segment, and so is encrypted as one.
    func fileOfRulings(in record: OutboxRecord) throws -> Segment? {
        guard record.rulings > 0 else { return nil }
        return try Segment(
            first: 1, through: 0, named: OutboxRecord.prefix(record.rulings) + Self.rulingsName, in: folder)
    }

    /// Oldest first.
    func rulings(in record: OutboxRecord) throws -> [Ruling] {
        var rulings: [Ruling] = []
        try fileOfRulings(in: record)?.forEachFrame(through: 0) { rulings.append(try Ruling($0)) }
        return rulings
    }

    /// They count once `record` has been put in place.
    func draft(_ rulings: [Ruling], of storeID: LogID, in record: inout OutboxRecord) throws {
        record.hasNews = rulings.contains(where: \.isNews)
        record.rulings = 0
        guard !rulings.isEmpty else { return }
        record.lastNumber += 1
        record.rulings = record.lastNumber
        let header = SegmentHeader(store: storeID, id: folder.files.random(), features: .replica)
        let draft = try SegmentDraft(header, named: OutboxRecord.prefix(record.rulings) + Self.rulingsName, in: folder)
        for ruling in rulings { try draft.append(ruling.frame) }
        try draft.seal(nextID: 0)
        try draft.publish()
    }

    // MARK: The address

    func address() throws -> String? {
        let stored = try state().record.address
        guard !stored.isEmpty else { return nil }
        guard let key = folder.lastingKey else { return String(decoding: stored, as: UTF8.self) }
        return stored.withUnsafeBytes(key.decrypt).map { String(decoding: $0, as: UTF8.self) }
    }

    func remember(address: String) throws {
        var stored = ByteBuffer()
        address.withBytes { text in
            if let key = folder.lastingKey { key.encrypt(text, to: &stored) } else { stored.append(text) }
        }
        var record = try state().record
        record.address = Array(stored.bytes)
        try replace(with: record)
    }
}

extension OutboxFiles.State {
    /// Whether it can be read with this confirmed log. After an alteration it may hold removed text, or stand on pruned positions.
    /// And a sealed segment may be repacked across its base.
    func fits(_ confirmed: LogReader) -> Bool {
        guard log != nil else { return record.rulings == 0 || record.epoch == confirmed.epoch }
        return record.epoch == confirmed.epoch
            && (confirmed.active.segment.first - 1...confirmed.position).contains(record.base)
    }
}
