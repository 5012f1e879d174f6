import EventStore

/// The life of one store, decided by a seed: three programs use it while calls fail, they are killed, and the power goes.
///
/// There is one thread. Programs overlap because any call of one may first run a whole step of another.
/// After each crash, a copy of the disk is audited, and the programs go on with the original as the crash left it.
///
/// With every fourth seed the store is a cache of a shared log, and the third program has a cache of its own. All
/// of them alter that log, and new machines audit it too. Other
/// seeds start from format 1, give one program a retention, or keep tombstones in files. The first program's copy is a
/// read model. A second store holds an app with timers. Every third seed has keys, which it changes as it goes.
///
/// Sendable only because the engine's callbacks must be.
package final class Simulation: @unchecked Sendable {
    static var path: String { "/store" }

    let disk: SimulatedDisk
    let segmentBytes: Int
    var model = Model()
    var tally = Tally()
    /// Commits with ids that may be sent again.
    var retryable: [Int] = []
    /// The store counts as mended only once the steps that overlapped the repair have ended too.
    var hasRepaired = false
    /// Checks that must wait until no step is running.
    var backupsToCheck: [(path: String, begun: Model.Moment, end: Int?)] = []
    var archivesToCheck: [(path: String, events: [RecordedEvent])] = []
    var archivePath = "/archive"
    /// Whether some prunes go past consumers and read models, and whether one may have.
    let forcesPrunes: Bool
    var mayHavePassedReadModels = false
    var isChangingKey = false
    var alarmCount = 0
    var acknowledgedAlarms: [Int] = []
    /// The engine may swallow an error that passes through one of its calls, so an inner step's is kept here.
    var innerFailure: (any Error)?
    let programs: [Program]
    private(set) var overlaps = 0

    /// The programs that are in a step, the innermost last.
    private var stack: [Program] = []
    private let retainedAge: Duration?
    private let tombstonePages: Int?
    private let trace: ((String) -> Void)?
    private var odds = Odds()

    var dice: Dice {
        get { disk.dice }
        set { disk.dice = newValue }
    }

    var isShared: Bool { disk.cluster != nil }
    /// The program whose step is making calls.
    var running: Program { stack[stack.count - 1] }

    private init(seed: Int, hasKeys: Bool, defect: SimulatedDisk.Defect?, trace: ((String) -> Void)?) throws {
        disk = SimulatedDisk(seed: seed)
        disk.defect = defect
        disk.shortOdds = disk.dice.pick([0, 4, 30])
        segmentBytes = disk.dice.pick([600, 3000, 3000, 20_000])
        self.trace = trace
        let isShared = seed.isMultiple(of: 4)
        if isShared {
            disk.cluster = SimulatedCluster(timeout: .milliseconds(disk.dice.pick([0, 30, 10_000, 10_000])))
        }
        if seed % 4 == 1 { try disk.makeEmptyStoreOfFormat1(at: Self.path) }
        if hasKeys {
            disk.keys = try Keys(seed: seed, startingPlain: seed % 4 == 1 || !isShared && disk.dice.oneIn(3))
            disk.keys?.suite.repeatsNonces = defect == .repeatsNonces
        }
        tombstonePages = disk.dice.oneIn(2) ? 0 : nil
        forcesPrunes = disk.dice.oneIn(2)
        retainedAge = seed % 8 == 2 || seed % 32 == 4 ? .milliseconds(disk.dice.pick([2, 20])) : nil
        programs = zip(1..., [Selection.all, .tag("red"), .stream("order-1")]).map { number, selection in
            Program(
                name: "program-\(number)", path: isShared && number == 3 ? "/other" : Self.path, mirroring: selection)
        }
        model.isShared = isShared
        programs[0].syncedMirror = programs[0].mirror
        disk[programs[0].copyPath] = []
    }

    /// Throws a `Violation` that names the seed.
    package static func run(
        seed: Int, alwaysWithKeys: Bool = false, defect: SimulatedDisk.Defect? = nil, trace: ((String) -> Void)? = nil
    ) throws -> Tally {
        let hasKeys = alwaysWithKeys || seed.isMultiple(of: 3)
        let simulation = try Simulation(seed: seed, hasKeys: hasKeys, defect: defect, trace: trace)
        do {
            for _ in 0..<simulation.dice.pick([15, 30, 30, 60, 150]) { try simulation.advance() }
            try simulation.audit()
        } catch {
            throw Violation("Seed \(seed): \(error)")
        }
        simulation.tally.count(.lostRace, times: simulation.disk.cluster?.lostRaces ?? 0)
        return simulation.tally
    }

    /// Audits the disk itself, which settles every doubt.
    func audit() throws {
        // A late message may win a race against the audit's append, which must then try again.
        let timeout = disk.cluster?.timeout ?? .zero
        disk.cluster?.timeout = .seconds(10)
        defer { disk.cluster?.timeout = timeout }
        var audit = Audit(disk, model)
        try audit.checkStore(at: Self.path)
        model = audit.model
    }

    /// Only the first of two caches is ever harmed.
    func isDamaged(for program: Program) -> Bool { model.isDamaged && program.path == Self.path }

    func log(_ line: @autoclosure () -> String) {
        trace?(String(repeating: "    ", count: stack.count) + line())
    }

    private func advance() throws {
        let crashesBefore = tally.crashes
        if dice.oneIn(20) { try harm() }
        if dice.oneIn(20) { disk.writeBack() }
        odds = Odds(
            crash: dice.pick([0, 0, 60, 20, 6, 2]), failure: dice.pick([0, 0, 0, 60, 8]), overlap: dice.pick([0, 25]),
            hasJustFailed: odds.hasJustFailed)
        disk.room = dice.oneIn(15) ? dice.pick([0, 100, 3000]) : .max
        disk.beforeCall = { [unowned self] in try disturb($0) }
        defer { disk.beforeCall = nil }
        try step(dice.pick(programs))
        if let innerFailure { throw innerFailure }
        if dice.oneIn(6) { cutPower() }
        disk.room = .max
        if hasRepaired { (model.isDamaged, hasRepaired) = (false, false) }

        if tally.crashes > crashesBefore {
            log("audit a copy")
            var audit = Audit(disk.copy(), model)
            let mayBeAnyMachine = isShared && !model.isDamaged
            try audit.checkStore(at: mayBeAnyMachine ? dice.pick([Self.path, "/other", "/new"]) : Self.path)
            if alarmCount > 0 {
                try Alarms.check(Alarms.bus(in: SimulatedProcess(on: audit.disk)), has: acknowledgedAlarms)
            }
        }
        while let archive = archivesToCheck.popLast() {
            let audit = Audit(disk.copy(), model)
            audit.disk.cutPower()
            try audit.checkArchive(at: archive.path, holds: archive.events)
            tally.count(.archive)
        }
        while let backup = backupsToCheck.popLast() {
            var audit = Audit(disk.copy(), model)
            audit.disk.cutPower()
            try audit.checkBackup(at: backup.path, begun: backup.begun, end: backup.end)
            if backup.end != nil { tally.count(.backup) }
            if backup.end != nil, disk.keys != nil, !isShared {
                try audit.restoreBackup(at: backup.path)
                tally.count(.restore)
            }
        }
        try require(disk.keys?.suite.hasRepeatedNonce != true, "a nonce has come twice under one key")
    }

    /// Runs one random step, and accepts only the errors that have a cause.
    private func step(_ program: Program) throws {
        // Any other write upgrades the store too, so only an empty one is left for this step to do.
        var step = model.end == 0 && dice.oneIn(6) ? .upgrade : Step.random(isDamaged: isDamaged(for: program), &dice)
        if disk.keys != nil, dice.oneIn(20) { step = .changeKey }
        let isOverlapping = !stack.isEmpty
        log("\(program.name): \(step)")
        let process = program.start(on: disk)
        let failuresBefore = process.failureCount
        let overlapsBefore = overlaps
        stack.append(program)
        defer { stack.removeLast().sending = [] }
        do {
            let retention = try retainedAge.flatMap {
                program === programs[0] ? Retention(age: $0, keeping: try keptStates()) : nil
            }
            let store = try program.open(
                segmentBytes: segmentBytes, retention: retention, tombstonePages: tombstonePages)
            try perform(step, as: program, on: store)
            tally.count("\(step) steps")
        } catch let error where !(error is Violation) {
            log("\(error)")
            let hasFailedCall = process.failureCount > failuresBefore
            let mayBeOvertaken = step.keepsItsView && overlaps > overlapsBefore
            let mayLackKey = disk.keys.map { $0.all.count != program.keysKnown } ?? false
            let isAboutKey = error is NoKeyFits || (error as? EventStoreError)?.isAboutKey == true
            if isAboutKey { program.dropHandle() }
            let hasCause =
                switch (error as? EventStoreError)?.kind {
                case .io?, .outcomeUnknown?: hasFailedCall
                // An impatient writer also gives up when it has lost a race.
                case .unavailable?: disk.cluster.map { $0.timeout < .seconds(1) || hasFailedCall } ?? false
                case .lockTimeout?: isOverlapping || step == .backup
                case .damaged?: isDamaged(for: program)
                // A repair has lost a base state, or events went while the step was reading them.
                case .pruned?: model.mayLackPrologue || mayBeOvertaken || step == .retract && overlaps > overlapsBefore
                case .overtaken?: mayBeOvertaken && step != .stream
                case .stillNeeded?: model.mayLackPrologue
                default: error is CalledOff || isAboutKey && mayLackKey
                }
            try require(hasCause || !process.isAlive, "\(step) failed without cause: \(error)")
        }
    }

    private func disturb(_ call: Call) throws {
        let idle = programs.filter { program in !stack.contains { $0 === program } }
        if innerFailure == nil, odds.letsOverlap(idleCount: idle.count, &dice) {
            overlaps += 1
            tally.count("overlaps")
            do { try step(dice.pick(idle)) } catch { innerFailure = error }
            guard call.process.isAlive else { return }
        }
        log("\(call.kind) \(call.path)")
        switch odds.fault(of: call, &dice) {
        case .powerCut: cutPower()
        case .kill: kill(call.process)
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
        disk.cutPower()
        for program in programs { program.mirror = program.syncedMirror ?? program.mirror }
    }

    private func kill(_ process: SimulatedProcess) {
        log("KILLED")
        tally.count("kills")
        process.kill()
    }
}
