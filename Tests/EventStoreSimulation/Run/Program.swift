import EventBus
import EventStore

/// One user of the store, which is started again whenever it has died.
///
/// Sendable only because the engine's callbacks must be.
final class Program: @unchecked Sendable {
    let name: String
    /// Its store. On a shared log, programs with different paths stand for different machines.
    let path: String
    /// What its store is known to have caught up with.
    var cached = Model.Moment(tick: 0, end: 0, cut: 0)
    /// The last position that it has followed. It outlives a restart, as if it had been told to the outside world.
    var followed = 0
    /// What its consumer's cursor may be: the last that was saved, and any tried since.
    var possibleCursors = [0]
    var hasSavedCursor = false
    /// It outlives a restart, like a table in another database.
    var mirror: Mirror
    /// Set if the mirror is a read model, which prunes must wait for, and which a power cut takes back to its last sync.
    var syncedMirror: Mirror?
    /// The commits that its current step sends.
    var sending: [Int] = []
    /// The folder of the last backup that it finished.
    var lastBackup: String?
    /// What its handle was opened with, and how many keys there had been by then if that one was certain.
    var key: EncryptionKey?
    private(set) var keysKnown: Int?
    var projector = Projector(ProjectionFold(Secrets()))

    private var process: SimulatedProcess?
    private var store: Store?
    private var bus: BlockingBus?
    private var tracker: ReadModelTracker?
    private var alarmBus: BlockingBus?

    init(name: String, path: String, mirroring selection: Selection) {
        (self.name, self.path, mirror) = (name, path, Mirror(of: selection))
    }

    var isAlive: Bool { process?.isAlive == true }
    var failureCount: Int { process?.failureCount ?? 0 }

    func start(on disk: SimulatedDisk) -> SimulatedProcess {
        if let process, process.isAlive { return process }
        let started = SimulatedProcess(on: disk)
        (process, alarmBus) = (started, nil)
        dropHandle()
        return started
    }

    func dropHandle() { (store, bus, tracker, projector) = (nil, nil, nil, Projector(ProjectionFold(Secrets()))) }

    func open(segmentBytes: Int, retention: Retention?, tombstonePages: Int?) throws -> Store {
        guard let process else { preconditionFailure("\(name) has not started") }
        if let store { return store }
        keysKnown = process.disk.keys.flatMap { $0.possible.count == 1 ? $0.all.count : nil }
        let opened = try process.openStore(
            at: path, segmentBytes: segmentBytes, retention: retention, tombstonePagesInSegment: tombstonePages,
            onKey: { key = $0 })
        store = opened
        return opened
    }

    func bus(on store: Store) throws -> BlockingBus {
        let running = try bus ?? BlockingBus(store, servers: ServerSet([Clerk()], stream: Desk.stream))
        bus = running
        return running
    }

    /// The file that stands for its read model.
    var copyPath: String { "/\(name).db" }

    func tracker(on store: Store) -> ReadModelTracker {
        let running =
            tracker
            ?? ReadModelTracker(
                named: "copy", at: copyPath, taking: .all,
                abilities: [.removesByPosition, .erasesPrunedEvents, .forgetsPrunedValues], among: store.dependants
            ) { [weak self, process] in
                guard let self, process?.isAlive == true else { throw Death() }
                syncedMirror = mirror
            }
        tracker = running
        return running
    }

    func busOfAlarms() throws -> BlockingBus {
        guard let process else { preconditionFailure("\(name) has not started") }
        let running = try alarmBus ?? Alarms.bus(in: process)
        alarmBus = running
        return running
    }

    func exit() {
        store?.finishBackgroundWork()
        process?.kill()
    }

    /// The engine may swallow a `Death` and return. What a dead program was told counts for nothing.
    func surviving<Result>(_ result: Result) throws -> Result {
        guard isAlive else { throw Death() }
        return result
    }
}
