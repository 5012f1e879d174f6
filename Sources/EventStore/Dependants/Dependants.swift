/// One handle's access to the store's list of dependants, which is the files on its ``Shelf``.
package final class Dependants: Sendable {
    private struct WeakTracker { weak var tracker: ReadModelTracker? }

    private struct State {
        /// The buses, the entities and the seeds of read models that are in use here, by the files of their records. Only
        /// their code can bring their states up to date.
        var kept: [String: KeptState] = [:]
        /// The types that `decide` has put on the list.
        var decidedOn: Set<ObjectIdentifier> = []
        var trackers: [WeakTracker] = []
        /// The files of a replica's records that the shared log has been given.
        var shown: Set<String> = []
    }

    let store: Folder
    let lock: StoreLock
    let diagnostics: Diagnostics
    /// False in a simulation, which has one thread.
    let usesTimers: Bool
    private let state = Guarded(State())

    private let shared: (any RemoteShelf)?
    /// A replica keeps its own list, so that it needs no server. This is the shared log's, which its prunes must heed too.
    private let elsewhere: (any RemoteShelf)?

    var shelf: any Shelf {
        get throws {
            if let shared { return shared }
            let sign = try unlessMissing { try store.cursors.asStored.open(AbsentShelf.signName, for: .reading) }
            return sign == nil ? FolderShelf(store: store) : AbsentShelf(path: store.path)
        }
    }

    /// What comes before the path of one of this machine's files, in a list that others share.
    var pathPrefix: String { shared.map { $0.machine + ":" } ?? "" }

    init(
        in store: Folder, sharedOn shared: (any RemoteShelf)?, isReplica: Bool, lock: StoreLock,
        diagnostics: Diagnostics,
        usesTimers: Bool
    ) {
        self.shared = isReplica ? nil : shared
        elsewhere = isReplica ? shared : nil
        self.usesTimers = usesTimers
        self.store = store
        self.lock = lock
        self.diagnostics = diagnostics
    }

    // MARK: Joining and leaving

    /// Every later prune of this handle keeps this state.
    ///
    /// - Parameter owner: Tells apart the read models that each have a check for one state.
    package func keep(_ kept: KeptState, for owner: String = "") {
        diagnostics.attempt("Naming a state to keep") {
            let key = try kept.record().fileName(on: FolderShelf(store: store)) + owner
            state.withLock { $0.kept[key] = kept }
        }
    }

    private var kept: [KeptState] { state.withLock { $0.kept }.sorted { $0.key < $1.key }.map(\.value) }

    /// These states and the handle's own. One that comes again keeps only its check, so that it is computed once.
    func adding(toKept given: [KeptState]) throws -> [KeptState] {
        var seen: [ObjectIdentifier: Set<DependantRecord>] = [:]
        return try (given + kept).compactMap { kept in
            guard let type = kept.type, try !seen[type, default: []].insert(kept.record()).inserted else { return kept }
            return kept.check.map { KeptState(bus: nil, record: kept.record, states: { _ in [] }, check: $0) }
        }
    }

    /// Calls `join` the first time that a decision rests on a type.
    func noteDecision(on type: Any.Type, join: () -> Void) {
        if state.withLock({ $0.decidedOn.insert(ObjectIdentifier(type)).inserted }) { join() }
    }

    /// Puts a bus or a projection on the list, so that no other handle's prune loses its state. Nothing else depends on
    /// that, so a failure is only reported.
    package func enrol(_ kept: KeptState) {
        diagnostics.attempt("Adding to the list of dependants") { try save(kept.record()) }
    }

    func add(_ tracker: ReadModelTracker) {
        state.withLock { $0.trackers = $0.trackers.filter { $0.tracker != nil } + [WeakTracker(tracker: tracker)] }
    }

    /// Returns once the record is durable. It writes nothing if the store has it already.
    func save(_ record: DependantRecord, on given: (any Shelf)? = nil) throws {
        let shelf = try given ?? shelf
        let fileName = try record.fileName(on: shelf)
        guard try load(fileName, from: shelf) != record else { return }
        let encoded = record.encoded()
        try shelf.replace(fileName, with: encoded.bytes)
    }

    /// Puts a replica's records on the shared log's list, so that no machine's prune loses their states, or leaves a read model
    /// with no way to be built anew. How far its readers have got stays off it, since a device may be away for good.
    func showStatesToSharedLog() throws {
        guard let elsewhere else { return }
        let shown = state.withLock { $0.shown }
        for name in try shelf.list() where name.hasSuffix(DependantRecord.suffix) && !shown.contains(name) {
            if let record = try load(name), record.role != .readModel || isThere(record.detail) {
                try save(record.forOtherMachines, on: elsewhere)
            }
            state.withLock { _ = $0.shown.insert(name) }
        }
    }

    /// What the list has for the same dependant.
    func stored(_ record: DependantRecord) throws -> DependantRecord? { try load(record.fileName(on: shelf)) }

    /// Nil if the file is missing or damaged.
    private func load(_ fileName: String, from given: (any Shelf)? = nil) throws -> DependantRecord? {
        let shelf = try given ?? shelf
        return try shelf.contents(of: fileName).flatMap { try DependantRecord($0, named: fileName, on: shelf) }
    }

    /// Removes the records and damaged files that go by this name in the list. Returns false if there are none.
    func removeRecords(named name: String) throws -> Bool {
        let shelf = try (name.hasSuffix(" in \(DependantRecord.someReplica)") ? elsewhere : nil) ?? shelf
        let files = try shelf.list().filter { fileName in
            guard fileName.hasSuffix(DependantRecord.suffix) || fileName.hasSuffix(Cursors.suffix) else { return false }
            guard fileName.hasSuffix(DependantRecord.suffix), let record = try load(fileName, from: shelf) else {
                return fileName == name
            }
            guard record.role == .readModel else { return name == record.name }
            return name == record.title || name == record.moved(withStoreTo: store.path)?.title
        }
        try shelf.remove(files)
        return !files.isEmpty
    }

    // MARK: Reading the list

    func list(in view: LogView) throws -> DependantList {
        let shelf = try shelf
        var list = DependantList(view: view.confirmed, shelf: shelf)
        // This handle's read models may have got further than they have said so far.
        let trackers = state.withLock { $0.trackers.compactMap(\.tracker) }
        for tracker in trackers { tracker.saveIfPossible() }
        list.records = trackers.compactMap(\.recordInMemory)
        try add(from: shelf, to: &list)
        return list
    }

    /// The same with, on a replica, the dependants of the machines that write to the shared log directly.
    func wholeList(in view: LogView) throws -> DependantList {
        var list = try list(in: view)
        if let elsewhere { try add(from: elsewhere, to: &list) }
        return list
    }

    private func add(from shelf: any Shelf, to list: inout DependantList) throws {
        let view = list.view
        let isOfOthers = shelf.isShared && shared == nil
        let files = try shelf.list()
        let parked = Dictionary(grouping: files.filter(ParkingLot.isParked)) { $0.prefix { $0 != "." } }
        for fileName in files where fileName.hasSuffix(Cursors.suffix) || fileName.hasSuffix(DependantRecord.suffix) {
            guard let file = try shelf.contents(of: fileName) else { continue }
            if fileName.hasSuffix(Cursors.suffix) {
                let own = parked[fileName.dropLast(Cursors.suffix.count)] ?? []
                list.consumers.append(try consumer(in: file, named: fileName, parkedIn: own, on: shelf, view))
            } else if let record = try DependantRecord(file, named: fileName, on: shelf) {
                if isOfOthers {
                    if !list.records.contains(record) { list.records.append(record) }
                    continue
                }
                if record.role != .readModel || isThere(record.detail) { list.records.append(record) }
                // Once it has run in its new place, it has a record of its own there.
                if let moved = record.moved(withStoreTo: store.path), try !files.contains(moved.fileName(on: shelf)) {
                    if isThere(moved.detail) { list.records.append(moved) }
                }
            } else {
                list.damaged.append(fileName)
            }
        }
        list.consumers.sort { $0.name.utf8.lexicographicallyPrecedes($1.name.utf8) }
    }

    /// The read models' files that may still hold removed text. A list that cannot be read refuses only prunes.
    package func copiesOfRemovedText(in view: LogView) -> [String] {
        var copies: [String] = []
        diagnostics.attempt("Reading the list of dependants") { copies = try list(in: view).copiesOfRemovedText() }
        return copies
    }

    /// The list as far as a removal needs it. Only on a pruned log can a read model fail to take one in.
    func readModels(ofPruned view: LogView) throws -> DependantList {
        try view.firstPosition > 1 ? wholeList(in: view) : DependantList(view: view, shelf: FolderShelf(store: store))
    }

    /// The rules of every bus that the store or this handle knows. A folder that cannot be read refuses only prunes.
    func tagRules() throws -> TagRules {
        func unlessUnreadable<Value>(_ read: () throws -> Value?) throws -> Value? {
            shared == nil ? try? read() : try read()
        }
        let files = try unlessUnreadable { try shelf.list() }?.filter { $0.hasSuffix(DependantRecord.suffix) } ?? []
        var records = try files.compactMap { name in try unlessUnreadable { try load(name) } }
        if let elsewhere {
            records += try elsewhere.list().filter { $0.hasSuffix(DependantRecord.suffix) }.compactMap {
                try load($0, from: elsewhere)
            }
        }
        return TagRules(joining: (records + kept.compactMap(\.bus?.record)).map(\.tagRules))
    }

    /// The cursors and records in a store's folder that are damaged, as paths within it. It reads them whatever state the log is in.
    static func damagedFiles(in store: Folder) throws -> [String] {
        let shelf = FolderShelf(store: store.with(store.keyring.mixed()))
        return try shelf.list().filter { fileName in
            guard fileName.hasSuffix(Cursors.suffix) || fileName.hasSuffix(DependantRecord.suffix),
                let file = try shelf.contents(of: fileName)
            else { return false }
            if !store.keyring.hasKey, file.withUnsafeBytes(FileCipher.pageBytes) != nil {
                return !file.withUnsafeBytes(FileCipher.passesChecksum)
            }
            return try fileName.hasSuffix(Cursors.suffix)
                ? Cursors(on: shelf).parse(file, named: fileName) == nil
                : DependantRecord(file, named: fileName, on: shelf) == nil
        }.map { "cursors/\($0)" }
    }

    /// A damaged cursor has lost its name and will start over. It stands at 0, under the name of its file.
    private func consumer(
        in file: [UInt8], named fileName: String, parkedIn parkedFiles: [String], on shelf: any Shelf, _ view: LogView
    )
        throws
        -> DependantList.ConsumerEntry
    {
        guard let saved = try Cursors(on: shelf).parse(file, named: fileName) else {
            return .init(name: fileName, position: 0, parked: [], firstNeeded: nil)
        }
        let parked = try ParkingLot(of: saved.name, on: shelf).events(in: view, among: parkedFiles)
        return .init(
            name: saved.name, position: saved.position(given: try saved.standing(in: view.log, on: shelf)),
            parked: parked.map(\.position), firstNeeded: parked.first { $0.record != nil }?.position)
    }

    /// It does not open the file: closing that again would drop the locks that SQLite holds on it in this process. A file
    /// that cannot be looked for, as on another machine, counts as being there.
    private func isThere(_ detail: String) -> Bool {
        guard detail.hasPrefix(pathPrefix) else { return true }
        let path = String(detail.dropFirst(pathPrefix.count))
        do {
            let name = String(path.split(separator: "/").last ?? "")
            return try unlessMissing { try store.files.list(Folder.parent(of: path)) }?.contains(name) ?? false
        } catch {
            return (error as? EventStoreError)?.isNotADirectory != true
        }
    }
}
