import EventBus
import EventStore

/// Compares a whole store with the model, as a new process on a disk that has stopped failing.
struct Audit {
    let disk: SimulatedDisk
    private(set) var model: Model

    init(_ disk: SimulatedDisk, _ model: Model) {
        self.disk = disk
        self.model = model
    }

    /// Every acknowledged commit is there and whole, removed bytes are gone, base states are right, and
    /// the store takes appends.
    mutating func checkStore(at path: String) throws {
        let store = try openSettlingKey(at: path)
        try model.checkRemovedBytesAreGone(from: disk, under: disk.cluster == nil ? path : nil)
        if model.isDamaged {
            try store.repair()
            model.isDamaged = false
        }
        // Each of the three has its own way to find the end of the log, so each gets its turn to go first.
        switch disk.dice.below(3) {
        case 0: try checkIntact(store)
        case 1: try readAll(store)
        default: break
        }
        let commit = model.plan(withIDs: false, &disk.dice)
        try model.acknowledge(commit, store.append(model.batch(of: commit)))
        let (view, found) = try readAll(store)
        try resolveDoubts(found, from: view.firstPosition)
        try checkPruning(in: view, at: path)
        try checkForgetting(found, in: view)
        try checkFormat(of: store)
        try checkIntact(store)
        try model.checkRemovedBytesAreGone(from: disk, under: path)
        if disk.keys?.wasNeverPlain == true {
            try model.checkNothingIsPlain(on: disk, under: "/")
        } else if store.isEncrypted {
            try model.checkNothingIsPlain(on: disk, under: path)
        }
        try require(
            model.commits.allSatisfy { $0.outcome != .stored || $0.firstPosition != nil },
            "a commit that was called a duplicate is not in the log")
    }

    /// A backup holds all that was acknowledged when it began. One that was cut short must not pass for a store.
    mutating func checkBackup(at path: String, begun: Model.Moment, end: Int?) throws {
        do {
            let backup = try SimulatedProcess(on: disk).openStore(at: path, create: false, joinsCluster: false)
            let view = try backup.view()
            try model.learn(view.events(.all), after: 0, in: view, at: begun)
            try checkBaseStates(in: view, at: begun)
            try require(view.position == end ?? view.position, "a backup ends at \(view.position)")
            try checkIntact(backup)
        } catch let error as EventStoreError where end == nil && [.notAStore, .damaged].contains(error.kind) {}
    }

    /// Writes where the store itself will write too, which would repeat a nonce that followed from the place.
    func restoreBackup(at path: String) throws {
        let backup = try SimulatedProcess(on: disk).openStore(at: path, create: false)
        _ = try backup.append(EventBatch([NewEvent(type: "restored", stream: "audit")]))
        try checkIntact(backup)
    }

    /// An archive holds the events that a prune has given it, as they were, unless they were removed just before.
    func checkArchive(at path: String, holds events: [RecordedEvent]) throws {
        let archive = try SimulatedProcess(on: disk).openStore(at: path, create: false, joinsCluster: false)
        let found = Dictionary(uniqueKeysWithValues: try archive.view().events(.all).map { ($0.position, $0) })
        let first = try archive.view().firstPosition
        for event in events where event.position >= first {
            let known = model.event(at: event.position)
            let copy = found[event.position]
            let isSame =
                copy?.id == event.id
                && (copy.map { $0.data == event.data.blanked(like: $0.data) } == true || known.erased != .no)
            try require(isSame || known.mayBeGone, "\(path) lacks position \(event.position)")
        }
        try checkIntact(archive)
    }

    /// No other key than the one that it finds may open the store.
    private func openSettlingKey(at path: String) throws -> Store {
        let process = SimulatedProcess(on: disk)
        guard let keys = disk.keys else { return try process.openStore(at: path) }
        var found: EncryptionKey?
        let store = try process.openStore(at: path, onKey: { found = $0 })
        for other in keys.all where other?.secret !== found?.secret && !model.isDamaged {
            var options = process.options()
            options.key = other
            do {
                _ = try Store.open(at: path, options: options).view()
                throw Violation("two keys open the store")
            } catch let error as EventStoreError where error.isAboutKey {}
        }
        if disk.cluster == nil, let number = keys.all.lastIndex(where: { $0?.secret === found?.secret }) {
            disk.keys?.settle(on: number)
        }
        return store
    }

    @discardableResult private mutating func readAll(_ store: Store) throws -> (LogView, [RecordedEvent]) {
        let view = try store.view()
        let found = try view.events(.all)
        try model.learn(found, after: 0, in: view, at: model.now)
        return (view, found)
    }

    /// After a write, each prune has happened wholly or not at all.
    private mutating func checkPruning(in view: LogView, at path: String) throws {
        let cut = try view.firstPosition - 1
        try model.finishPrune(through: cut)
        try checkBaseStates(in: view, at: model.now)
        for file in disk.paths(under: path) where file.hasSuffix(".log") {
            let first = Int(file.dropLast(4).suffix(16)) ?? 0
            try require(first == 1 || first > cut, "\(file) has outlived a prune through \(cut)")
        }
        guard cut > 0 || disk.dice.oneIn(4) else { return }
        for stream in Selection.streams {
            let version = try view.version(of: stream)
            try require(
                model.versions(of: stream, through: view.position).contains(version), "\(stream) is at \(version)")
        }
    }

    private func checkBaseStates(in view: LogView, at moment: Model.Moment) throws {
        guard try view.firstPosition > 1 else { return }
        do {
            var projection = Projector(ProjectionFold(Secrets()))
            try projection.catchUp(to: view)
            try model.check(projection.fold.state, of: .all, through: view.position, at: moment)
            for stream in Account.streams {
                let secrets = try view.state(of: Account(stream: stream)).secrets
                try model.check(secrets, of: .stream(stream), through: view.position, at: moment)
            }
            var servers = Projector(try ServerSet([Clerk()], stream: Desk.stream))
            try servers.catchUp(to: view)
            let heard = servers.fold.server(Clerk.self)?.heard ?? Secrets()
            try model.check(heard, of: .stream(Desk.stream), through: view.position, at: moment)
        } catch let error as EventStoreError where error.kind == .pruned && model.mayLackPrologue {}
    }

    /// After a write, each forgetting has happened wholly or not at all.
    private func checkForgetting(_ found: [RecordedEvent], in view: LogView) throws {
        guard !model.wasEverDamaged else { return }
        for person in found.compactMap(\.person) {
            try require(
                (person.value == nil) == view.hasForgotten(person.subject), "\(person.subject) is half forgotten")
        }
    }

    /// The audit has written to the store, which upgrades one of format 1.
    private func checkFormat(of store: Store) throws {
        guard disk.dice.oneIn(4) else { return }
        let format = try store.summary().format
        try require(format == 2, "the store is in format \(format)")
    }

    private func checkIntact(_ store: Store) throws {
        let damage = try store.verify().damage
        try require(damage.isEmpty, "verify finds \(damage)")
    }

    /// After a write, each erase and retraction has happened wholly or not at all, and each event is either lost or kept.
    /// Of pruned events, there is no telling.
    private mutating func resolveDoubts(_ found: [RecordedEvent], from first: Int) throws {
        let present = Set(found.map(Model.number(of:)))
        let readable = Set(found.filter { !$0.isErased }.map(Model.number(of:)))
        for erasure in model.doubtfulErasures where readable.isDisjoint(with: erasure) {
            model.settle(\.erased, of: erasure.filter(present.contains))
        }
        model.doubtfulErasures = []
        let absent = Set(stride(from: first, through: model.end, by: 1).compactMap { model.log[$0] }).subtracting(
            present)
        for retraction in model.doubtfulRetractions {
            let gone = retraction.filter { absent.contains($0) && model.events[$0].lost == .no }
            if present.isDisjoint(with: retraction) { model.finishRetraction(of: gone) }
        }
        model.doubtfulRetractions = []
        for number in absent.sorted() where model.events[number].lost == .no {
            try require(model.events[number].retracted != .maybe, "a retraction was left half done")
        }
        model.settle(\.lost, of: absent.filter { model.events[$0].lost == .maybe && model.events[$0].retracted == .no })
        for number in present {
            if model.events[number].lost == .maybe { model.events[number].lost = .no }
            if model.events[number].retracted == .maybe { model.events[number].retracted = .no }
            guard model.events[number].erased == .maybe else { continue }
            try require(readable.contains(number), "an erase was left half done")
            model.events[number].erased = .no
        }
    }
}
