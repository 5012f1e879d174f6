import EventFormats
import EventStore
import EventStoreCommandLine

extension Command {
    static let compact = Command(
        name: "compact",
        summary: "Seal the active segment, repack small commits and merge small segments",
        details: "No event changes, and readers and writers go on. Full segments are repacked without asking.",
        examples: [Example("Shrink a store before archiving it", "todolog compact")]
    ) { call in
        let (before, after) = try call.withLog(for: .existing, "Compacting") { log, progress in
            let before = try await log.byteCount
            try await log.compact(progress: progress)
            return (before, try await log.byteCount)
        }
        if call.wantsJSON {
            try call.output.line(json: ["bytesBefore": JSON(before), "bytes": JSON(after)])
        } else {
            try call.output.line("The store took \(before.asByteSize), and now takes \(after.asByteSize).")
        }
        return .done
    }
}
