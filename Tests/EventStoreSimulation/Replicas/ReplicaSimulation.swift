import EventBus
import EventReplay
import EventStore

/// The life of three replicas of one shared log, decided by a seed. They write and sync while they are cut off, calls and answers get
/// lost or come late, programs are killed, the power goes, backups are restored, and the log is erased and pruned.
///
/// The first replica has two programs. The last begins as a store of its own, and joins later. A further machine writes to the shared
/// log directly. Every third seed has a key. In the end all must have converged.
///
/// Sendable only because the engine's callbacks must be.
package final class ReplicaSimulation: @unchecked Sendable {
    final class Replica {
        var path: String
        var hasJoined: Bool
        var isCutOff = false
        /// Each with the writes that had been promised when it began.
        var backups: [(path: String, promised: Set<String>)] = []

        init(at path: String, hasJoined: Bool) { (self.path, self.hasJoined) = (path, hasJoined) }
    }

    /// A process, with what it keeps open.
    final class Device {
        /// Nil for a machine that uses the shared log directly.
        let replica: Int?
        var process: SimulatedProcess?
        var store: Store?
        var bus: BlockingBus?
        var writes = Projector(ProjectionFold(Writes()))

        init(of replica: Int?) { self.replica = replica }

        func close() {
            process?.kill()
            (process, store, bus, writes) = (nil, nil, nil, Projector(ProjectionFold(Writes())))
        }
    }

    static var secretLength: Int { 12 }

    let disk: SimulatedDisk
    let replicas = [
        Replica(at: "/a", hasJoined: true), Replica(at: "/b", hasJoined: true), Replica(at: "/c", hasJoined: false),
    ]
    let devices = [0, 0, 1, 2, nil].map(Device.init)
    var ledger = Ledger()
    var tally = Tally()
    /// The latest time that the clock showed before a power cut set it back.
    private(set) var highestClock: Int64 = 0

    /// It follows the shared log undisturbed, and tells the ledger.
    private let observer = Device(of: nil)
    private let segmentBytes: Int
    private let rerunsWrongly: Bool
    private let trace: ((String) -> Void)?
    private var stack: [Device] = []
    private var odds = Odds()
    private var innerFailure: (any Error)?

    var dice: Dice {
        get { disk.dice }
        set { disk.dice = newValue }
    }

    private init(
        seed: Int, hasKey: Bool, defect: SimulatedDisk.Defect?, rerunsWrongly: Bool, trace: ((String) -> Void)?
    ) throws {
        disk = SimulatedDisk(seed: seed)
        disk.defect = defect
        disk.shortOdds = disk.dice.pick([0, 0, 30])
        disk.cluster = SimulatedCluster(timeout: .milliseconds(disk.dice.pick([0, 30, 300])))
        if hasKey { disk.keys = try Keys(seed: seed, startingPlain: false) }
        segmentBytes = disk.dice.pick([600, 3000, 1 << 20, 1 << 20])
        self.rerunsWrongly = rerunsWrongly
        self.trace = trace
    }

    /// Throws a `Violation` that names the seed.
    ///
    /// - Parameter rerunsWrongly: Has syncs run inputs on servers that have heard nothing, which the simulation must notice.
    package static func run(
        seed: Int, alwaysWithKeys: Bool = false, defect: SimulatedDisk.Defect? = nil, rerunsWrongly: Bool = false,
        trace: ((String) -> Void)? = nil
    ) throws -> Tally {
        let simulation = try ReplicaSimulation(
            seed: seed, hasKey: alwaysWithKeys || seed.isMultiple(of: 3), defect: defect, rerunsWrongly: rerunsWrongly,
            trace: trace)
        do {
            for _ in 0..<simulation.dice.pick([30, 60, 60, 200]) { try simulation.advance() }
            try simulation.converge()
        } catch {
            throw Violation("Seed \(seed): \(error)")
        }
        simulation.tally.count(replicas: .lostRace, times: simulation.disk.cluster?.lostRaces ?? 0)
        return simulation.tally
    }

    func log(_ line: @autoclosure () -> String) { trace?(String(repeating: "    ", count: stack.count) + line()) }

    // MARK: Steps and faults

    private func advance() throws {
        if dice.oneIn(20) { disk.writeBack() }
        if dice.oneIn(12), case let replica = dice.pick(replicas) {
            replica.isCutOff.toggle()
            if replica.isCutOff { tally.count("partitions") }
        }
        if dice.oneIn(10) { restore(dice.below(replicas.count)) }
        odds = Odds(
            crash: dice.pick([0, 0, 0, 100, 25, 8]), failure: dice.pick([0, 0, 0, 80, 10]),
            overlap: dice.pick([0, 0, 60]), overlapsLeft: 10)
        disk.beforeCall = { [unowned self] in try disturb($0) }
        defer { disk.beforeCall = nil }
        try step(dice.pick(devices))
        if let innerFailure { throw innerFailure }
        if dice.oneIn(15) { cutPower() }
    }

    /// Runs one random step, and accepts only the errors that have a cause.
    private func step(_ device: Device) throws {
        let step = ReplicaStep.random(isReplica: device.replica != nil, &dice)
        let isOverlapping = !stack.isEmpty
        log("\(device.replica.map { replicas[$0].path } ?? "/hub"): \(step)")
        if device.process?.isAlive != true { device.close() }
        let process = device.process ?? SimulatedProcess(on: disk)
        device.process = process
        let failuresBefore = process.failureCount
        stack.append(device)
        defer { stack.removeLast() }
        do {
            try perform(step, as: device)
            tally.count("\(step) steps")
        } catch let error where !(error is Violation) {
            log("\(error)")
            let hasFailedCall = process.failureCount > failuresBefore
            let hasCause =
                switch (error as? EventStoreError)?.kind {
                case .io?, .outcomeUnknown?: hasFailedCall
                // Also a replica whose pull of an erase or a prune was cut off, until its next sync.
                case .unavailable?:
                    step.needsServer || device.replica == nil
                        || "\(error)".firstRange(of: "was interrupted as it caught up") != nil
                case .lockTimeout?: isOverlapping || step == .backUp
                default: false
                }
            try require(hasCause || !process.isAlive, "\(step) failed without cause: \(error)")
        }
    }

    private func disturb(_ call: Call) throws {
        let idle = devices.filter { device in !stack.contains { $0 === device } }
        if innerFailure == nil, odds.letsOverlap(idleCount: idle.count, &dice) {
            tally.count("overlaps")
            do { try step(dice.pick(idle)) } catch { innerFailure = error }
            guard call.process.isAlive else { return }
        }
        log("\(call.kind) \(call.path)")
        if [.fetch, .publish, .answer].contains(call.kind), stack.last?.replica.map({ replicas[$0].isCutOff }) == true {
            throw call.inputOutputError
        }
        switch odds.fault(of: call, &dice) {
        case .powerCut: cutPower()
        case .kill:
            log("KILLED")
            tally.count("kills")
            call.process.kill()
        case .failure(let error):
            tally.count("failed calls")
            log("FAILS")
            throw error
        case nil: break
        }
    }

    private func cutPower() {
        log("POWER CUT")
        tally.count("power cuts")
        highestClock = max(highestClock, disk.clock)
        disk.cutPower()
    }

    /// The replica goes on in one of its backups. What it was promised since may never be stored.
    private func restore(_ number: Int) {
        let replica = replicas[number]
        guard !replica.backups.isEmpty else { return }
        let backup = replica.backups.remove(at: dice.below(replica.backups.count))
        log("RESTORE \(replica.path) from \(backup.path)")
        tally.count("restores")
        for device in devices where device.replica == number { device.close() }
        replica.path = backup.path
        for name in ledger.promised(by: number) where !backup.promised.contains(name) {
            ledger.writes[name]?.isPromised = false
        }
    }

    // MARK: Handles

    func open(_ device: Device) throws -> Store {
        if let store = device.store { return store }
        guard let process = device.process else { preconditionFailure("it has not started") }
        let replica = device.replica.map { replicas[$0] }
        var options = process.options(segmentBytes: segmentBytes)
        options.key = disk.keys?.latest
        options.onDiagnostic = { _ in }
        options.isReplica = replica?.hasJoined == true
        if replica?.hasJoined != false, let timeout = disk.cluster?.timeout {
            options.sharing = Sharing(ClusterConnection(process), timeout: timeout) { _ in }
        }
        let store = try Store.open(at: replica?.path ?? (device === observer ? "/observer" : "/hub"), options: options)
        device.bus = BlockingBus(store, servers: try ServerSet([Till()], stream: Sale.stream), keepsInputs: false)
        device.store = store
        // Some programs are like a command that syncs an app's replica, and lacks its servers.
        if !dice.oneIn(4) { try lendServers(to: store) }
        return store
    }

    private func lendServers(to store: Store) throws {
        Rerunner.lend(try ServerSet([rerunsWrongly ? ForgetfulTill() : Till()], stream: Sale.stream), to: store)
    }

    /// Has the ledger catch up with the shared log, and returns the observer's store.
    @discardableResult func observe() throws -> Store {
        let (disturb, timeout) = (disk.beforeCall, disk.cluster?.timeout ?? .zero)
        (disk.beforeCall, disk.cluster!.timeout) = (nil, .seconds(10))
        defer { (disk.beforeCall, disk.cluster!.timeout) = (disturb, timeout) }
        if observer.process?.isAlive != true {
            observer.close()
            observer.process = SimulatedProcess(on: disk)
        }
        let store = try open(observer)
        for event in try store.read({ try $0.events(.all.after(ledger.end)) }) {
            try ledger.take(event)
            if event.isErased { tally.count(replicas: .erasedWhileWaiting) }
        }
        return store
    }

    // MARK: The end

    private func converge() throws {
        log("CONVERGE")
        disk.cluster?.timeout = .seconds(10)
        disk.cluster?.dropLateMessages()
        cutPower()
        for replica in replicas { replica.hasJoined = true }
        let stores = try devices.dropFirst().dropLast().map { device in
            device.close()
            device.process = SimulatedProcess(on: disk)
            let store = try open(device)
            try lendServers(to: store)
            return store
        }
        for store in stores + stores {
            try require(store.sync().obstacle == nil, "a sync with its servers held an input back")
        }

        let truth = try observe()
        let (expected, first) = try truth.read { (try $0.events(.all).map(\.transcript), try $0.firstPosition) }
        for (number, store) in stores.enumerated() {
            let outbox = try store.outboxStatus()
            try require(outbox.pending == 0, "\(outbox.pending) events still wait in \(replicas[number].path)")
            let events = try store.read { try $0.events(.all) }
            try require(events.map(\.transcript) == expected, "\(replicas[number].path) has not converged")
            let refused = outbox.refused.flatMap(\.events).compactMap(\.write)
            try ledger.requireKept(
                ledger.promised(by: number), shown: events.compactMap(\.write), refused: refused, from: first)
            for name in refused {
                try require(ledger.stored[name] == nil, "\(name) is listed as refused, and was stored")
            }
            try require(store.verify().isIntact, "\(replicas[number].path) is damaged")
            let bus = BlockingBus(store, servers: try ServerSet([Till()], stream: Sale.stream))
            try bus.catchUp()
            try require(
                bus.servers.server(Till.self)?.cents == ledger.cents,
                "the servers of \(replicas[number].path) are wrong")
        }
        let session = try truth.read { try LogExcerpt($0).export(servers: [Till()], stream: Sale.stream).session }
        try require(session.replay(on: [Till()]).divergence == nil, "the confirmed log diverges in a replay")
        try requireSecretsGone()
    }

    private func requireSecretsGone() throws {
        let files = replicas.flatMap { disk.paths(under: $0.path) }.map { ($0, disk[$0] ?? []) }
        let hidden =
            disk.keys == nil
            ? ledger.erasedSecrets : Set(ledger.writes.values.map(\.secret))
        for (place, bytes) in files + (disk.cluster?.messages ?? []).map({ ("the shared log", $0) }) {
            // A secret is its mark and letters.
            for start in bytes.indices where bytes[start] == UInt8(ascii: "~") {
                let text = String(decoding: bytes[start...].prefix(Self.secretLength), as: UTF8.self)
                try require(!hidden.contains(text), "\(place) holds the secret \(text)")
            }
        }
    }
}

extension RecordedEvent {
    fileprivate var transcript: String {
        "\(position) \(stream) \(version) \(id) \(type) \(time) \(recorded) \(tags) \(data)"
    }
}
