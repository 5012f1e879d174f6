import Dispatch
import EventStoreBase
import EventStoreSimulation

#if canImport(Darwin)
    import Darwin
#else
    import Glibc
#endif

let usage = """
    Usage: tools/simulate [--crashes N | --faults N] [--seconds N] [--seed N] [--jobs N]
           [--replicas] [--keys] [--trace] [--without PROMISE]

    Runs one seed after another, until so many crashes (by default 2000) or seconds have passed.
    It fails if a promise is broken, or if some kind of work never succeeded.
    The first seed is random unless given. --jobs says how many seeds run at once: by default, one for each core.
    --trace runs the first seed alone and prints every call.
    --faults also counts failed calls, partitions and restores.
    --replicas simulates replicas that work offline, in place of one store.
    --keys gives every seed an encrypted store. Otherwise every third has one.
    --without takes file-sync, directory-sync or fresh-nonces from the machine, which the simulation must notice.
    With --replicas, fresh-answers has syncs run inputs again on the wrong states.
    """

struct Settings {
    var crashes: Int?
    var faults: Int?
    var seconds: Int?
    var seed = Int.random(in: 1...1_000_000_000)
    var jobs = sysconf(Int32(_SC_NPROCESSORS_ONLN))
    var isTracing = false
    var hasKeys = false
    var hasReplicas = false
    var defect: SimulatedDisk.Defect?
    var rerunsWrongly = false

    init?(_ arguments: ArraySlice<String>) {
        var words = arguments
        while let word = words.popFirst() {
            if let flag = ["--trace": \Settings.isTracing, "--keys": \.hasKeys, "--replicas": \.hasReplicas][word] {
                self[keyPath: flag] = true
                continue
            }
            guard let value = words.popFirst() else { return nil }
            switch (word, Int(value), SimulatedDisk.Defect(rawValue: value)) {
            case ("--crashes", let number?, _): crashes = number
            case ("--faults", let number?, _): faults = number
            case ("--without", _, _) where value == "fresh-answers": rerunsWrongly = true
            case ("--seconds", let number?, _): seconds = number
            case ("--seed", let number?, _): seed = number
            case ("--jobs", let number?, _) where number > 0: jobs = number
            case ("--without", _, let named?): defect = named
            default: return nil
            }
        }
    }

    func run(seed: Int, trace: ((String) -> Void)? = nil) throws -> Tally {
        try hasReplicas
            ? ReplicaSimulation.run(
                seed: seed, alwaysWithKeys: hasKeys, defect: defect, rerunsWrongly: rerunsWrongly, trace: trace)
            : Simulation.run(seed: seed, alwaysWithKeys: hasKeys, defect: defect, trace: trace)
    }
}

enum Progress {
    static let shared = Guarded((nextSeed: 0, running: Set<Int>(), total: Tally()))

    /// A trap in the engine ends the process, so this says which seeds to try again. The trap then takes its course.
    static func reportTraps() {
        for number in [SIGILL, SIGTRAP, SIGSEGV] {
            signal(number) { number in
                let seeds = Progress.shared.withLock { $0.running.sorted() }
                print("One of the seeds \(seeds) has trapped. To see where: tools/simulate --seed N --trace")
                fflush(nil)
                signal(number, SIG_DFL)
            }
        }
    }
}

func trace(_ settings: Settings) throws {
    _ = try settings.run(seed: settings.seed) { line in
        print(line)
        fflush(nil)
    }
    print("Seed \(settings.seed): every promise held.")
}

func runSeeds(_ settings: Settings) {
    let crashes = settings.crashes ?? (settings.seconds == nil && settings.faults == nil ? 2000 : .max)
    let started = ContinuousClock.now
    Progress.shared.withLock { $0.nextSeed = settings.seed }
    Progress.reportTraps()
    print("Starting at seed \(settings.seed).")
    fflush(nil)

    DispatchQueue.concurrentPerform(iterations: settings.jobs) { _ in
        while started.duration(to: .now).components.seconds < settings.seconds ?? .max {
            let seed = Progress.shared.withLock { progress -> Int? in
                guard progress.total.crashes < crashes, progress.total.faults < settings.faults ?? .max else {
                    return nil
                }
                defer { progress.nextSeed &+= 1 }
                return progress.running.insert(progress.nextSeed).memberAfterInsert
            }
            guard let seed else { return }
            let result = Result { try settings.run(seed: seed) }
            Progress.shared.withLock { progress in
                progress.running.remove(seed)
                switch result {
                case .success(let tally): progress.total.add(tally)
                case .failure(let error):
                    let crashes = progress.total.crashes
                    let flags = (settings.hasReplicas ? " --replicas" : "") + (settings.hasKeys ? " --keys" : "")
                    let command = "tools/simulate --seed \(seed)\(flags) --trace"
                    fail("\(error)\nAfter \(crashes) crashes. To see every call: \(command)")
                }
            }
        }
    }

    let (nextSeed, _, total) = Progress.shared.withLock { $0 }
    for (name, count) in total.counts.sorted(by: { $0.key < $1.key }) { print("\(count)\t\(name)") }
    let missing = settings.hasReplicas ? total.missingReplicaFeats.map(\.rawValue) : total.missingFeats.map(\.rawValue)
    guard missing.isEmpty else { fail("The run proves too little. It had no \(missing.joined(separator: ", no ")).") }
    print(
        "Seeds \(settings.seed) to \(nextSeed &- 1): \(total.crashes) crashes among \(total.faults) faults, and every promise held."
    )
}

func fail(_ message: String, status: Int32 = 1) -> Never {
    print(message)
    exit(status)
}

guard let settings = Settings(CommandLine.arguments.dropFirst()) else { fail(usage, status: 2) }
do {
    if settings.isTracing { try trace(settings) } else { runSeeds(settings) }
} catch {
    fail("\(error)")
}
