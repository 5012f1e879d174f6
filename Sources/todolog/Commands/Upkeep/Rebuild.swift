import EventAnalytics
import EventBus
import EventFormats
import EventStore
import EventStoreCommandLine

extension Command {
    static let rebuild = Command(
        name: "rebuild",
        summary: "Discard indexes and snapshots, and make them again from the log",
        details: "Caches that are missing or damaged are rebuilt without asking, so this is seldom needed.",
        examples: [Example("Start all caches afresh", "todolog rebuild")]
    ) { call in
        try call.withLog(for: .existing, "Rebuilding the index") { try await $0.rebuild(progress: $1) }
        _ = try call.withLog(for: .existing, "Replaying the log") { log, _ in try await log.state(of: Counters()) }
        let bus = try call.app.bus(on: call.store(for: .existing))
        let position = try Progress.show("Replaying the log") { _ in try bus.catchUp() }
        bus.saveSnapshotIfDue()
        if call.wantsJSON {
            try call.output.line(json: ["position": JSON(position)])
        } else {
            try call.output.line("Rebuilt the caches through position \(position.grouped).")
        }
        return .done
    }
}
