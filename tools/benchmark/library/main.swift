// The benchmark's rows that only a Swift program can measure. It uses nothing but the public API, and prints JSON.
import EventStore

let arguments = Array(CommandLine.arguments.dropFirst())
let figures =
    switch arguments.first {
    case "read": try await measureReading(path: arguments[1], streamsFile: arguments[2])
    case "latency": try await measureLatency(path: arguments[1], streamsFile: arguments[2])
    case "calls": try await measureCalls(folder: arguments[1], count: Int(arguments[2]) ?? 0)
    case "decode": try await measureDecoding(log: .open(at: arguments[1]))
    case "lookups": try await measureLookups(path: arguments[1], count: Int(arguments[2]) ?? 0)
    case "tasks": try await measureTasks(folder: arguments[1])
    case "decide": try await measureDeciding(folder: arguments[1])
    case "observers": try await measureObservers()
    case "timers": try await measureTimers(folder: arguments[1])
    case "keeping": try await measureKeepingInputs(folder: arguments[1])
    case "coding": try await measureDirectCoding()
    case "retention":
        try await measureRetention(folder: arguments[1], inputs: Int(arguments[2]) ?? 0, limit: Int(arguments[3]) ?? 0)
    case "load-entities": try await loadEntities(folder: arguments[1], count: Int(arguments[2]) ?? 0)
    case "decide-entities": try await measureEntityDecisions(folder: arguments[1], count: Int(arguments[2]) ?? 0)
    case "prune-entities": try await measurePruningEntities(folder: arguments[1], count: Int(arguments[2]) ?? 0)
    case "load-orders": try await loadOrders(folder: arguments[1], count: Int(arguments[2]) ?? 0)
    case "bare-inserts": try await measureBareInserts(folder: arguments[1], count: Int(arguments[2]) ?? 0)
    case "build-table": try await measureBuildingTable(folder: arguments[1])
    case "fetch-rows": try await measureFetchingRows(folder: arguments[1], count: Int(arguments[2]) ?? 0)
    case "sharing":
        try await measureSharing(
            address: arguments[1], folder: arguments[2], batches: Int(arguments[3]) ?? 0,
            streams: Int(arguments[4]) ?? 1)
    default: fatalError("Run this through tools/bench.")
    }
print(try JSON(encoding: figures))

func seconds(_ work: () async throws -> Void) async rethrows -> Double {
    let start = ContinuousClock.now
    try await work()
    return start.duration(to: .now) / .seconds(1)
}
